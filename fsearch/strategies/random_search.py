"""Random subsets."""

import attrs
import numpy as np

from ..core.evaluator import Evaluator
from ..core.strategy import Strategy
from ..core.validators import whole

_BATCH_SIZE = 50


@attrs.frozen
class RandomSearch(Strategy):
    """Random search over subsets of uniformly distributed size; a baseline for other strategies.

    Parameters
    ----------
    draws : int
        Number of subsets to sample if there is no budget.
    """

    draws: int = attrs.field(default=1000, validator=whole(1))

    def search(self, evaluator: Evaluator, rng: np.random.Generator) -> None:
        sample_count = 0
        while evaluator.has_budget or sample_count < self.draws:
            count = (
                _BATCH_SIZE if evaluator.has_budget else min(_BATCH_SIZE, self.draws - sample_count)
            )
            evaluator.subsets([evaluator.random_subset(rng) for _ in range(count)])
            sample_count += count

"""The prefixes of a ranking."""

import attrs
import numpy as np

from ..core.evaluator import Evaluator
from ..core.ranker import Ranker
from ..core.registry import as_ranker
from ..core.strategy import Strategy
from .elimination import sort_by_importance


@attrs.frozen
class Ranked(Strategy):
    """Score every prefix of a ranking of the units.

    Parameters
    ----------
    ranker : Ranker or registered name, optional
        Ranks the units. By default they are in index order, which on principal components is
        conventional principal component regression.
    """

    ranker: Ranker | None = attrs.field(
        default=None, converter=attrs.converters.optional(as_ranker)
    )

    def search(self, evaluator: Evaluator, rng: np.random.Generator) -> None:
        order = evaluator.free
        if self.ranker is not None and len(order):
            order = sort_by_importance(evaluator, order, self.ranker)
        evaluator.prefixes(np.concatenate([evaluator.included, order])[: evaluator.max_size])

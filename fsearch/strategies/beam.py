"""Beam search."""

import attrs
import numpy as np

from ..core.evaluator import Evaluator
from ..core.strategy import Strategy
from ..core.validators import whole
from .local import exceeds_default_budget, finish_truncated_search, is_better


@attrs.frozen
class Beam(Strategy):
    """Forward selection that extends the best `width` subsets of each size.

    With a budget, the search repeats with twice the width until the budget is exhausted.

    Parameters
    ----------
    width : int
        Number of subsets retained per size.
    patience : int
        Stop after this many consecutive sizes without improvement.
    """

    width: int = attrs.field(default=5, validator=whole(1))
    patience: int = attrs.field(default=3, validator=whole(1))

    def search(self, evaluator: Evaluator, rng: np.random.Generator) -> None:
        width, max_stalls = self.width, self.patience
        while not _run_beam(evaluator, width, max_stalls) and evaluator.has_budget:
            width, max_stalls = 2 * width, max_stalls + 1


def _run_beam(evaluator: Evaluator, width: int, max_stalls: int) -> bool:
    """Run one beam search, and return whether it enumerated every subset."""
    beam, is_complete = [tuple(evaluator.included.tolist())], True
    evaluator.cost(evaluator.included)
    stall_count = 0
    for size in range(len(evaluator.included) + 1, evaluator.max_size + 1):
        previous_best = evaluator.best
        if size > evaluator.min_size and exceeds_default_budget(evaluator):
            finish_truncated_search(evaluator)
            return False
        costs: dict[tuple[int, ...], float] = {}
        for parent in beam:
            children = evaluator.additions(parent, any_size=True)
            for index in np.argsort(children.costs, kind="stable")[: width + 1]:
                subset, cost = children[index]
                costs[tuple(subset.tolist())] = cost
        beam = sorted(costs, key=costs.__getitem__)[:width]
        is_complete &= len(costs) <= width
        has_improved = size <= evaluator.min_size or is_better(evaluator.best, previous_best)
        stall_count = 0 if has_improved else stall_count + 1
        if stall_count >= max_stalls:
            return False
    return is_complete

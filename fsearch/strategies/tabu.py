"""Tabu search."""

import attrs
import numpy as np

from ..core.evaluator import Evaluator
from ..core.strategy import Strategy
from ..core.validators import whole
from .local import (
    exceeds_default_budget,
    is_better,
    iterate_rounds,
    sample_initial_candidate,
    score_neighbours,
)


@attrs.frozen
class Tabu(Strategy):
    """Tabu search: apply the best move, even a worsening one, excluding recently moved units.

    Each step scores every addition and removal, and at a size limit a sample of swaps. A tabu
    move is accepted if it improves on the best subset since the last restart.

    Parameters
    ----------
    tenure : int
        A moved unit is tabu for a random number of steps from 1 to `tenure`.
    restart_after : int
        Restart from a random subset after this many consecutive steps without improvement.
    patience : int
        Without a budget, stop after this many consecutive restarts without improvement.
    """

    tenure: int = attrs.field(default=7, validator=whole(1))
    restart_after: int = attrs.field(default=30, validator=whole(1))
    patience: int = attrs.field(default=5, validator=whole(1))

    def search(self, evaluator: Evaluator, rng: np.random.Generator) -> None:
        for _ in iterate_rounds(evaluator, self.patience):
            self._run_from_random_start(evaluator, rng)

    def _run_from_random_start(self, evaluator: Evaluator, rng: np.random.Generator) -> None:
        current = run_best = sample_initial_candidate(evaluator, rng)
        # The extra last element corresponds to NO_UNIT, which is never tabu.
        remaining_tenure = np.zeros(evaluator.n_units + 1, dtype=np.int64)
        stall_count = 0
        while stall_count < self.restart_after and not exceeds_default_budget(evaluator):
            at_limit = len(current.subset) in (evaluator.min_size, evaluator.max_size)
            n_swaps = 4 * len(evaluator.free) if at_limit else 0
            steps = score_neighbours(evaluator, current.subset, rng, n_swaps)
            add, drop = steps.batch.add, steps.batch.drop
            allowed = (
                (remaining_tenure[add] <= 0)
                & (remaining_tenure[drop] <= 0)
                & np.isfinite(steps.costs)
            )
            if is_better(steps.best, run_best):
                move_index, run_best, stall_count = steps.get_best_index(), steps.best, 0
            elif allowed.any():
                move_index, stall_count = steps.get_best_index(allowed), stall_count + 1
            else:
                return
            current = steps[move_index]
            remaining_tenure -= 1
            remaining_tenure[[add[move_index], drop[move_index]]] = rng.integers(
                1, self.tenure + 1, size=2
            )
            remaining_tenure[-1] = 0

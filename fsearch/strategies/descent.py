"""Steepest descent with restarts."""

import attrs
import numpy as np

from ..core.evaluator import Evaluator
from ..core.strategy import Strategy
from ..core.validators import whole
from .local import (
    exceeds_default_budget,
    find_local_optimum,
    iterate_rounds,
    sample_initial_candidate,
)
from .warm_start import run_warm_start


@attrs.frozen
class Descent(Strategy):
    """Steepest descent over additions, removals and swaps, with random restarts.

    If the objective scores moves incrementally, the first descent starts from floating forward
    search. If a subset has more than 20,000 swaps, each step scores one block of about that many.

    Parameters
    ----------
    patience : int
        Without a budget, stop after this many consecutive descents without improvement.
    """

    patience: int = attrs.field(default=10, validator=whole(1))

    def search(self, evaluator: Evaluator, rng: np.random.Generator) -> None:
        run_warm_start(evaluator)
        for _ in iterate_rounds(evaluator, self.patience):
            start = sample_initial_candidate(evaluator, rng)
            find_local_optimum(evaluator, start, lambda: exceeds_default_budget(evaluator))

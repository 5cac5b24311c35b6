"""Exhaustive search, with branch and bound if the objective has a bound."""

import math

import attrs
import numpy as np

from ..core.evaluator import Evaluator
from ..core.strategy import Strategy
from .warm_start import run_warm_start

_MIN_SUBSETS_FOR_WARM_START = 10**6
_MAX_WARM_START_PASSES = 200


@attrs.frozen
class Exhaustive(Strategy):
    """Exact search by enumeration, or by branch and bound if the objective has a bound.

    Without a bound or a budget, an intractable number of subsets raises `InputError`. If the
    budget is exhausted first, the result contains the best subset so far and its optimality
    `gap`.

    Parameters
    ----------
    each_size : bool
        Prove the optimum of every feasible size. If False, prove only the global optimum, which
        is faster.
    """

    each_size: bool = True

    def search(self, evaluator: Evaluator, rng: np.random.Generator) -> None:
        if evaluator.has_bound and (limit := _get_warm_start_limit(evaluator)):
            run_warm_start(evaluator, limit)
        evaluator.best_in(each_size=self.each_size)


def _get_warm_start_limit(evaluator: Evaluator) -> int:
    """Return the evaluations to spend on an incumbent: a fraction of the proof's, or 0."""
    n_free, depth = len(evaluator.free), evaluator.max_size - len(evaluator.included)
    if math.comb(n_free, min(depth, n_free // 2)) < _MIN_SUBSETS_FOR_WARM_START:
        return 0
    limit = _MAX_WARM_START_PASSES * n_free
    if evaluator.max_evaluations is None:
        return limit
    return min(limit, (evaluator.max_evaluations - evaluator.n_evaluations) // 2)

"""A deterministic starting subset for scorers whose moves are inexpensive."""

import math

import numpy as np

from ..core.evaluator import Candidate, Evaluator
from .local import find_local_optimum
from .sequential import Forward


def find_starting_subset(evaluator: Evaluator, *, each_size: bool = True) -> Candidate:
    """Run floating forward search, descend to a local optimum, and return the best candidate.

    With `each_size`, the forward search continues to `max_size`, so that the archive has a subset
    of every size. Otherwise it stops when no addition improves the cost.
    """
    n_required = evaluator.min_size - len(evaluator.included)
    if evaluator.has_budget and n_required > 1:
        # The budget may end before the forward search reaches min_size.
        evaluator.cost(np.concatenate([evaluator.included, evaluator.free[:n_required]]))
    forward = Forward(tol=-math.inf if each_size else 0, floating=True)
    forward.search(evaluator, np.random.default_rng(0))
    if math.isfinite(evaluator.best.cost):
        find_local_optimum(evaluator, evaluator.best)
    return evaluator.best


def run_warm_start(evaluator: Evaluator, max_evaluations: int | None = None) -> None:
    """Find a starting subset within `max_evaluations`, if the scorer is incremental."""
    # An incomplete forward search could spend the budget on subsets below min_size.
    required_count = (evaluator.min_size - len(evaluator.included)) * len(evaluator.free)
    if evaluator.max_evaluations is not None and max_evaluations is None:
        max_evaluations = evaluator.max_evaluations - evaluator.n_evaluations
    if evaluator.is_incremental and (max_evaluations is None or required_count < max_evaluations):
        with evaluator.limit_evaluations(max_evaluations):
            find_starting_subset(evaluator, each_size=False)

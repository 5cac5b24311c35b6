"""The default strategy: exact search where feasible, otherwise iterated local search."""

import itertools
import math

import attrs
import numpy as np

from ..core.evaluator import Evaluator
from ..core.strategy import Strategy
from .iterated_local_search import IteratedLocalSearch
from .local import finish_truncated_search, get_default_budget
from .warm_start import run_warm_start

_MAX_STALLS, _MAX_STALLS_BEFORE_PROOF = 20, 2
# Evaluation limits of a proof if max_evaluations is None: generic, and in compiled code.
_MAX_PROOF_EVALUATIONS, _MAX_COMPILED_EVALUATIONS = 10_000, 10_000_000
# Branch and bound is attempted up to this unit count, or this multiple of the evaluation limit.
_MAX_PROVABLE_UNITS, _EXPECTED_PRUNING_FACTOR = 64, 100
_WARM_START_THRESHOLD = 1000


@attrs.frozen
class Auto(Strategy):
    """Exact search if the budget allows it, otherwise iterated local search.

    The local search uses a surrogate model to select the neighbours to evaluate. The result's
    `optimal` attribute reports whether optimality was proven. The search terminates without a
    budget.

    Examples
    --------
    >>> import fsearch as fs
    >>> data = fs.datasets.make_xor(copies=4)
    >>> result = fs.Search(objective=fs.BIC(), strategy=fs.Auto()).run(data.X, data.y)
    >>> result.names, result.optimal
    (('x1', 'x4'), True)
    """

    def search(self, evaluator: Evaluator, rng: np.random.Generator) -> None:
        n_subsets, heuristic = _count_subsets(evaluator), IteratedLocalSearch(evaluator, rng)
        remaining = _get_remaining_evaluations(evaluator)
        surplus = (remaining if evaluator.max_evaluations else _MAX_PROOF_EVALUATIONS) - n_subsets
        if surplus >= 0:
            # A warm start improves pruning, and provides a result if max_seconds expires.
            if n_subsets > _WARM_START_THRESHOLD and (evaluator.has_bound or evaluator.has_budget):
                limit = int(min(surplus, n_subsets // 10)) // 2
                run_warm_start(evaluator, limit)
                heuristic.run(_MAX_STALLS_BEFORE_PROOF, limit)
            evaluator.best_in(each_size=False)
        elif evaluator.max_evaluations:
            # On few units, the surrogate makes better use of limited evaluations.
            if len(evaluator.free) > _MAX_PROVABLE_UNITS:
                run_warm_start(evaluator, remaining // 2)
            heuristic.run(_MAX_STALLS)
            limit = _get_remaining_evaluations(evaluator) * 4 // 5
            is_feasible = _is_proof_feasible(evaluator, n_subsets, limit, limit)
            if not (is_feasible and _attempt_proof(evaluator, limit, limit)):
                heuristic.run()
        else:
            run_warm_start(evaluator)
            _alternate_proof_and_heuristic(evaluator, heuristic, n_subsets)


def _alternate_proof_and_heuristic(
    evaluator: Evaluator, heuristic: IteratedLocalSearch, n_subsets: float
) -> None:
    """Run a proof, then the heuristic; under a time limit, repeat with increasing limits."""
    for iteration in itertools.count() if evaluator.has_budget else [0]:
        scale = 4**iteration
        limits = scale * _MAX_PROOF_EVALUATIONS, scale * _get_compiled_limit(evaluator)
        if _is_proof_feasible(evaluator, n_subsets, *limits):
            heuristic.run(_MAX_STALLS_BEFORE_PROOF, get_default_budget(evaluator))
            if _attempt_proof(evaluator, *limits):
                return
        has_converged = heuristic.run(scale * _MAX_STALLS, scale * get_default_budget(evaluator))
    if evaluator.is_incremental or not has_converged:
        finish_truncated_search(evaluator)


def _get_compiled_limit(evaluator: Evaluator) -> int:
    """Return the compiled evaluation limit, reduced for large trees, where bounds dominate."""
    breadth = min(len(evaluator.free), 4 * (evaluator.max_size - len(evaluator.included)))
    return max(_MAX_PROOF_EVALUATIONS, int(_MAX_COMPILED_EVALUATIONS * min(1, 32 / breadth) ** 4))


def _is_proof_feasible(
    evaluator: Evaluator, n_subsets: float, generic_limit: int, compiled_limit: int
) -> bool:
    if not evaluator.has_bound:
        return n_subsets <= generic_limit
    return (
        len(evaluator.free) <= _MAX_PROVABLE_UNITS
        or n_subsets <= _EXPECTED_PRUNING_FACTOR * compiled_limit
    )


def _attempt_proof(evaluator: Evaluator, generic_limit: int, compiled_limit: int) -> bool:
    evaluator.best_in(
        each_size=False, max_evaluations=generic_limit, max_compiled_evaluations=compiled_limit
    )
    return evaluator.proof is not None and evaluator.proof.complete


def _get_remaining_evaluations(evaluator: Evaluator) -> int:
    return (evaluator.max_evaluations or 0) - evaluator.n_evaluations


def _count_subsets(evaluator: Evaluator) -> float:
    """Return the number of feasible subsets, or infinity if it exceeds 10**18."""
    n_subsets = 0
    for size in range(evaluator.min_size, evaluator.max_size + 1):
        n_subsets += math.comb(len(evaluator.free), size - len(evaluator.included))
        if n_subsets > 10**18:
            return math.inf
    return n_subsets

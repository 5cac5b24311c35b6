"""Runs a compiled proof in short steps: sequentially, in threads or on a cluster.

The frontier lists the unsearched parts of the tree. Workers take their tasks from it, and a
checkpoint stores it. docs/proofs.md describes both.
"""

import math
import sys
import time
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, Protocol

import attrs
import numpy as np

from ..utils.job_count import get_worker_count
from ..utils.parallel import map_in_parallel
from .batch import Subsets
from .snapshots import ProofSnapshots
from .subtree import Subtree

_SEQUENTIAL_SECONDS = 0.05
_THREAD_ROUND_SECONDS, _CLUSTER_ROUND_SECONDS = 0.25, 0.75
_TASKS_PER_WORKER = 4
_MAX_CANDIDATES_PER_TASK = 4096


@attrs.frozen(eq=False)
class Branch:
    """An unsearched part of a tree, identified by the JSON-compatible `position`.

    `workspace` saves recomputation in the next step, and is not pickled.
    """

    position: Any
    lower_bound: float = -math.inf
    workspace: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Branch, (self.position, self.lower_bound)


class Step(NamedTuple):
    """The remainder of a branch, if any, and the subsets that may be within the cost limits."""

    remainder: Branch | None
    n_evaluations: int
    candidates: list[np.ndarray]


class CompiledSearch(Protocol):
    """A picklable, immutable search whose methods may run in several threads."""

    def create_branches(self) -> list[Branch]:
        """Return the branches that partition the tree, in search order."""

    def advance(self, branch: Branch, limits: np.ndarray, max_evaluations: int) -> Step:
        """Search for a fraction of a second, with the `limits` of `compute_cost_limits`."""

    def split(self, branch: Branch) -> list[Branch]:
        """Partition `branch` into two, in search order, or return it alone."""


def search_frontier(
    tree: Subtree, search: CompiledSearch, should_stop: Callable[[int], bool] = lambda _: False
) -> bool:
    """Return whether `search` finished before ``should_stop(n_evaluations)`` was true."""
    budget, snapshots = tree.budget, ProofSnapshots(tree, type(search).__name__)
    n_initial, start_time = budget.n_evaluations, time.perf_counter()
    stored = snapshots.restore()
    frontier = search.create_branches() if stored is None else [Branch(*item) for item in stored]
    # The subsets that fit in an evaluation limit must not depend on timing.
    n_workers, is_cluster = _get_workers(tree) if budget.evaluation_limit is None else (1, False)
    max_round_seconds = _CLUSTER_ROUND_SECONDS if is_cluster else _THREAD_ROUND_SECONDS
    limits = tree.compute_cost_limits()

    def save_snapshot() -> None:
        snapshots.save([(branch.position, branch.lower_bound) for branch in frontier])

    with ThreadPoolExecutor(n_workers) as pool:
        try:
            while frontier and not should_stop(budget.n_evaluations - n_initial):
                if budget.is_limited:
                    tree.set_lower_bound(min(branch.lower_bound for branch in frontier))
                max_evaluations = budget.get_remaining_evaluations()
                elapsed = time.perf_counter() - start_time
                if n_workers == 1 or elapsed < _SEQUENTIAL_SECONDS:
                    steps = [search.advance(frontier[0], limits, max_evaluations)]
                else:
                    frontier = _split_branches(search, frontier, _TASKS_PER_WORKER * n_workers)
                    # Early rounds are short, because the limits then improve most often.
                    seconds = min(elapsed / 2, max_round_seconds, budget.get_remaining_seconds())
                    tasks = frontier[: (1 if is_cluster else _TASKS_PER_WORKER) * n_workers]
                    steps = _run_round(search, tasks, limits, seconds, None if is_cluster else pool)
                budget.consume_evaluations(sum(step.n_evaluations for step in steps))
                if candidates := [subset for step in steps for subset in step.candidates]:
                    tree.rescore_batch(Subsets.from_lists(candidates))
                    limits = tree.compute_cost_limits()
                # Assigned last, so that an interrupt cannot drop a candidate from the snapshot.
                remainders = [step.remainder for step in steps if step.remainder]
                frontier = remainders + frontier[len(steps) :]
                if snapshots.is_due:
                    save_snapshot()
        finally:
            tree.set_lower_bound(min((branch.lower_bound for branch in frontier), default=math.inf))
            save_snapshot()
    return not frontier


def _get_workers(tree: Subtree) -> tuple[int, bool]:
    """Return the worker count, and whether the workers belong to a Dask cluster."""
    if tree.runner.n_jobs == 1:
        return 1, False
    from joblib.parallel import get_active_backend

    if client := getattr(get_active_backend()[0], "client", None):
        return max(2, sum(client.nthreads().values())), True
    return get_worker_count(tree.runner.n_jobs), False


def _split_branches(search: CompiledSearch, frontier: list[Branch], count: int) -> list[Branch]:
    """Split branches until there are at least `count`, or none can be split."""
    while len(frontier) < count:
        parts = [part for branch in frontier for part in search.split(branch)]
        if len(parts) == len(frontier):
            break
        frontier = parts
    return frontier


def _run_round(
    search: CompiledSearch,
    branches: list[Branch],
    limits: np.ndarray,
    seconds: float,
    pool: Executor | None,
) -> list[Step]:
    """Advance `branches` for `seconds` in `pool`, or on the cluster if it is None."""
    if pool is None:
        return list(map_in_parallel(_advance_for_duration, branches, (search, limits, seconds)))
    deadline = time.perf_counter() + seconds
    return list(pool.map(partial(_advance_until, search, limits, deadline), branches))


def _advance_for_duration(shared: tuple[CompiledSearch, np.ndarray, float], branch: Branch) -> Step:
    search, limits, seconds = shared
    return _advance_until(search, limits, time.perf_counter() + seconds, branch)


def _advance_until(
    search: CompiledSearch, limits: np.ndarray, deadline: float, branch: Branch | None
) -> Step:
    n_evaluations, candidates = 0, list[np.ndarray]()
    while branch and time.perf_counter() < deadline and len(candidates) < _MAX_CANDIDATES_PER_TASK:
        branch, count, new_candidates = search.advance(branch, limits, sys.maxsize)
        n_evaluations += count
        candidates += new_candidates
    return Step(branch, n_evaluations, candidates)

"""Enumeration by tests of positive definiteness, for data on which no subtree can be pruned."""

import math

import attrs
import numpy as np

from ...runner.batch import Subsets
from ...runner.budget import Budget
from ...runner.frontier import Branch, Step, search_frontier
from ...runner.subtree import Subtree, check_enumeration_duration
from .scan_kernels import Scan, advance_scan, eliminate

_MAX_SCAN_BYTES = 1 << 29
_MAX_WORK_PER_CALL = 20_000_000
_MIN_CANDIDATE_CAPACITY = 256
_MIN_SUBSETS_FOR_COARSE_SCAN, _MAX_COARSE_SUBSETS = 5e6, 5e7
_UNIT_ROUNDOFF = 2.0**-53
# The relative rounding error of the scorer that ranks the candidates.
_SCORE_TOLERANCE = 1e-7
_MAX_UNIT_WIDTH = 12
_SECONDS_PER_SUBSET, _SECONDS_PER_BAND_SUBSET = 1e-9, 1e-7
# The first subsets are slower, because their incumbent is poor.
_RATE_MEASUREMENT_SECONDS = 30


@attrs.frozen(eq=False)
class ScanSearch:
    """Tests every subset of each of `sizes` free units. docs/proofs.md derives the tests.

    A position is ``(subset, stop_unit)``: the subsets of that size from `subset` on, in
    lexicographic order, whose first unit is below `stop_unit`.
    """

    forced: np.ndarray
    free: np.ndarray
    sizes: range
    n_repeats: int
    edges: np.ndarray
    grams: np.ndarray
    loss_scale: float
    lower_bound: float

    def create_branches(self) -> list[Branch]:
        return [
            Branch((list(range(size)), len(self.free) - size + 1), self.lower_bound)
            for size in self.sizes
        ]

    def split(self, branch: Branch) -> list[Branch]:
        subset, stop_unit = branch.position
        if len(subset) == 1 or subset[0] + 1 == stop_unit:
            return [branch]
        # A lower first unit has more subsets.
        middle = subset[0] + max(1, (stop_unit - subset[0]) // len(subset))
        return [
            attrs.evolve(branch, position=(subset, middle)),
            Branch((list(range(middle, middle + len(subset))), stop_unit), self.lower_bound),
        ]

    def advance(self, branch: Branch, limits: np.ndarray, max_evaluations: int) -> Step:
        subset, stop_unit = branch.position
        limit = float(limits[len(self.forced) + len(subset)]) / self.loss_scale
        if limit < 0:
            return Step(None, 0, [])
        limit, n_repeats = limit * (1 + _SCORE_TOLERANCE), max(self.n_repeats, 1)
        scan, root_limit = branch.workspace or (self._create_scan(subset), None)
        if limit != root_limit:
            root = scan.stack[0]
            root[:] = self.grams[:, :, 0]
            root[0, 0] -= limit / n_repeats
            eliminate(root, root, 0, int(self.edges[0]), scan.vectors[0])
        # The kernel's work units assume a second test of about 3,000 operations.
        max_work = _MAX_WORK_PER_CALL / max(1, scan.fold_factor.size * len(scan.rows) / 18_000)
        n_tested, n_candidates = advance_scan(
            scan, stop_unit, limit, n_repeats, max_evaluations, int(max_work)
        )
        units = self.free[scan.candidates[:n_candidates]]
        candidates = list(np.hstack([np.tile(self.forced, (n_candidates, 1)), units]))
        if scan.subset[0] >= stop_unit:
            return Step(None, n_tested, candidates)
        remainder = Branch((scan.subset.tolist(), stop_unit), self.lower_bound, (scan, limit))
        return Step(remainder, n_tested, candidates)

    def _create_scan(self, subset: list[int]) -> Scan:
        size, (order, _, n_lanes) = len(subset), self.grams.shape
        n_rows = _count_submatrix_rows(self.edges, size)
        return Scan(
            self.edges,
            np.array(subset, dtype=np.int64),
            np.empty((max(size - 1, 1), order, order)),
            np.empty((2, order)),
            self.grams,
            np.empty((n_rows + 1, n_rows, n_lanes)),
            np.arange(n_rows),
            np.empty((len(self.free) + _MIN_CANDIDATE_CAPACITY, size), dtype=np.int64),
        )


def estimate_scan_seconds(tree: Subtree, widths: np.ndarray, n_targets: int) -> float:
    """Return the approximate duration of a scan of `tree`, or infinity if it cannot be scanned."""
    depth, max_width = tree.max_size - len(tree.forced), widths[tree.free].max()
    order = 2 + int(widths[tree.forced].sum() + widths[tree.free].sum())
    is_too_large = 8 * max(depth - 1, 1) * order**2 > _MAX_SCAN_BYTES
    if n_targets > 1 or depth < 2 or max_width > _MAX_UNIT_WIDTH or is_too_large:
        return math.inf
    rate = _SECONDS_PER_SUBSET if max_width == 1 else _SECONDS_PER_BAND_SUBSET
    return tree.count_subsets() * rate


def run_scan(tree: Subtree, search: ScanSearch) -> None:
    """Run `search`. Without a budget, raise `InputError` if it is intractable."""
    budget, count = tree.budget, tree.count_subsets()
    start_time = budget.elapsed_seconds

    def check_rate(n_tested: int) -> bool:
        seconds = budget.elapsed_seconds - start_time
        if not budget.is_limited and n_tested and seconds > _RATE_MEASUREMENT_SECONDS:
            check_enumeration_duration(count - n_tested, seconds / n_tested)
        return False

    if not budget.is_limited:
        check_enumeration_duration(count, _SECONDS_PER_SUBSET)
        budget.progress.total = budget.n_evaluations + count
    if budget.evaluation_limit is None and count > _MIN_SUBSETS_FOR_COARSE_SCAN:
        _run_coarse_scan(tree, search)
    search_frontier(tree, search, check_rate)


def _run_coarse_scan(tree: Subtree, search: ScanSearch) -> None:
    """Scan evenly spaced units for an incumbent: a poor one makes the second test frequent."""
    size, n_free = search.sizes[-1], len(search.free)
    subset_count = min(tree.count_subsets() / 30, _MAX_COARSE_SUBSETS)
    stride = math.ceil((tree.count_subsets() / subset_count) ** (1 / size))
    if (units := np.arange(0, n_free, stride)).size <= size:
        return
    edges = search.edges
    rows = np.concatenate([range(edges[0]), *(range(edges[i], edges[i + 1]) for i in units)])
    coarse = attrs.evolve(
        search,
        free=search.free[units],
        sizes=search.sizes[-1:],
        edges=np.cumsum([edges[0], *np.diff(edges)[units]]),
        grams=np.ascontiguousarray(search.grams[np.ix_(rows, rows)]),
    )
    branch: Branch | None = coarse.create_branches()[0]
    while branch is not None:
        max_evaluations = tree.budget.get_remaining_evaluations()
        branch, _, candidates = coarse.advance(branch, tree.compute_cost_limits(), max_evaluations)
        if candidates:
            tree.rescore_batch(Subsets.from_lists(candidates))


def build_shifted_grams(
    vectors: np.ndarray, weights: np.ndarray, edges: np.ndarray, max_size: int, budget: Budget
) -> np.ndarray:
    """Return the Gram matrices of `vectors` under each row of `weights`, along the last axis.

    `vectors` are zero or have unit norm under ``weights[0]``. The first matrix is shifted down by
    the rounding margin and the others up. They are omitted if they exceed `_MAX_SCAN_BYTES`.
    """
    order, n_rows = len(vectors), _count_submatrix_rows(edges, max_size)
    if 8 * len(weights) * order**2 > _MAX_SCAN_BYTES:
        weights = weights[:1]
    margin = 2 * n_rows * (vectors.shape[1] + n_rows + 8) * _UNIT_ROUNDOFF
    # A zero column changes no fit, like a unit vector that is orthogonal to all others.
    is_zero = ~vectors.any(axis=1)
    grams = np.empty((order, order, len(weights)))
    for lane, row_weights in enumerate(weights):
        budget.check_deadline()
        weighted = vectors * np.sqrt(row_weights)
        gram = weighted @ weighted.T
        gram[np.diag_indices(order)] += is_zero + (margin if lane else -margin)
        grams[:, :, lane] = gram
    return grams


def _count_submatrix_rows(edges: np.ndarray, size: int) -> int:
    """Return the maximum order of the submatrix of `size` free units."""
    return int(edges[0] + np.sort(np.diff(edges))[-size:].sum())

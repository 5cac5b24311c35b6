"""The compiled branch and bound, in resumable steps."""

import attrs
import numpy as np

from ...runner.frontier import Branch, Step
from .branching import SearchStack, advance_search

_MAX_NODES_PER_CALL = 30_000
_MAX_CANDIDATES = 256


@attrs.frozen(eq=False)
class PrunedSearch:
    """Searches the tree below its root, whose `matrices` give losses in multiples of `loss_scale`.

    A position is ``(min_depth, levels)``. Each level of the path from the root has the number of
    unvisited children, the maximum depth and the order of the free units. The branch consists of
    the unvisited children at `min_depth` and below. The order is stored, because another machine
    could round the importances differently.
    """

    forced: np.ndarray
    free: np.ndarray
    widths: np.ndarray
    max_depth: int
    n_repeats: int
    matrices: np.ndarray
    n_targets: int
    loss_scale: float
    tolerance: float

    def create_branches(self) -> list[Branch]:
        return [Branch((0, []))]

    def split(self, branch: Branch) -> list[Branch]:
        min_depth, levels = branch.position
        if min_depth + 1 >= len(levels):
            return [branch]
        return [
            attrs.evolve(branch, position=(min_depth + 1, levels)),
            Branch((min_depth, levels[: min_depth + 1]), branch.lower_bound),
        ]

    def advance(self, branch: Branch, limits: np.ndarray, max_evaluations: int) -> Step:
        min_depth, levels = branch.position
        stack, n_forced = branch.workspace or self._create_stack(levels), len(self.forced)
        candidates = np.empty((_MAX_CANDIDATES, self.max_depth), dtype=np.int64)
        sizes = np.empty(_MAX_CANDIDATES, dtype=np.int64)
        n_scored, n_candidates, lower_bound = advance_search(
            stack,
            limits[n_forced:] / self.loss_scale + self.tolerance,
            self.n_repeats,
            min_depth,
            max_evaluations,
            max(1, int(_MAX_NODES_PER_CALL * min(1, 2e4 / self.matrices.size))),
            candidates,
            sizes,
        )
        subsets = [
            np.concatenate([self.forced, self.free[units[:size]]])
            for units, size in zip(candidates[:n_candidates], sizes, strict=False)
        ]
        if stack.depth[0] < min_depth:
            return Step(None, n_scored, subsets)
        counts = [len(self.free), *stack.left[: stack.depth[0] + 1].tolist()]
        levels = [
            (counts[depth + 1], int(stack.largest[depth]), stack.units[depth, :count].tolist())
            for depth, count in enumerate(counts[:-1])
        ]
        lower_bound = max(lower_bound - self.tolerance, 0.0) * self.loss_scale
        return Step(Branch((min_depth, levels), lower_bound, stack), n_scored, subsets)

    def _create_stack(self, levels: list[tuple[int, int, list[int]]]) -> SearchStack:
        n_levels, n_free, order = self.max_depth + 1, len(self.free), self.matrices.shape[1]
        stack = SearchStack(
            np.empty((n_levels, *self.matrices.shape)),
            np.empty((n_levels, n_free), dtype=np.int64),
            np.empty((n_levels, n_free + 1), dtype=np.int64),
            np.zeros((n_levels, n_free)),
            np.zeros(n_levels, dtype=np.int64),
            np.zeros(n_levels, dtype=np.int64),
            np.array([-2, 0, len(levels)]),
            np.zeros((n_levels, n_free + 1), dtype=np.int64),
            np.empty((order, order)),
            np.empty((2, order)),
            np.empty((3, order), dtype=np.int64),
        )
        stack.matrices[0], stack.units[0] = self.matrices, np.arange(n_free)
        stack.edges[0] = self.n_targets + np.concatenate([[0], np.cumsum(self.widths)])
        stack.left[0], stack.largest[0] = n_free, self.max_depth
        for depth, (n_unvisited, max_depth, units) in enumerate(levels):
            stack.path[depth, units], stack.path[depth, -1] = np.arange(len(units)), n_unvisited
            stack.largest[depth] = max_depth
        return stack

"""Depth-first enumeration of a subtree in blocks, pruned where there is a bound."""

from collections.abc import Callable

import numpy as np

from .batch import Subsets, concatenate_ranges
from .budget import Budget
from .subtree import Subtree, make_enumeration_callback

BoundFunction = Callable[[Subsets, Subsets], np.ndarray]

_MAX_BLOCK_ELEMENTS = 1 << 17
_BOUND_CALL_SECONDS = 0.1


def search_subtree(
    tree: Subtree,
    bounds: BoundFunction | None = None,
    *,
    ascending: bool = False,
    importances: np.ndarray | None = None,
) -> None:
    """Score every subset of the tree that `bounds` cannot prune.

    Units are ordered by how much their removal worsens the bound, so that the subsets without
    them are pruned early. With `ascending` they stay in index order, which allows pruning ties.
    `importances` has that change for each free unit, if the caller can compute it faster.
    """
    if bounds is None:
        _DepthFirstSearch(tree, tree.free, make_enumeration_callback(tree), None, True).run()
        return
    order, bounds = tree.free, _add_deadline_checks(bounds, tree.budget)
    if importances is not None:
        order = order[np.argsort(-importances, kind="stable")]
    elif not ascending and 1 < len(order) <= 1000:
        all_units = np.concatenate([tree.forced, order])
        leave_one_out = Subsets.from_lists([all_units[all_units != unit] for unit in order])
        losses = tree.sign * bounds(Subsets.from_lists([tree.forced] * len(order)), leave_one_out)
        order = order[np.argsort(-losses, kind="stable")]
    _DepthFirstSearch(tree, order, tree.score, bounds, np.array_equal(order, tree.free)).run()


def _add_deadline_checks(bounds: BoundFunction, budget: Budget) -> BoundFunction:
    """Wrap `bounds` to run in short calls, between which timeouts and interrupts take effect."""
    chunk_size = 1

    def compute_bounds(forced: Subsets, possible: Subsets) -> np.ndarray:
        nonlocal chunk_size
        values, start = np.empty(len(possible)), 0
        while start < len(values):
            budget.check_deadline()
            chunk, start_time = slice(start, start + chunk_size), budget.elapsed_seconds
            values[chunk] = bounds(forced.take(chunk), possible.take(chunk))
            count, start = len(values[chunk]), chunk.stop
            rate = count / max(budget.elapsed_seconds - start_time, 1e-6)
            chunk_size = max(1, min(max(chunk_size, 4 * count), int(rate * _BOUND_CALL_SECONDS)))
        return values

    return compute_bounds


class _DepthFirstSearch:
    """A node is a row of increasing positions in `order`; its descendants add later positions."""

    def __init__(
        self,
        tree: Subtree,
        order: np.ndarray,
        score: Callable[[Subsets], None],
        bounds: BoundFunction | None,
        ascending: bool,
    ) -> None:
        self.tree, self.order, self.score = tree, order, score
        self.bounds, self.ascending = bounds, ascending
        self.n_visited = 0

    def run(self) -> None:
        root = np.empty((1, 0), dtype=np.int64)
        stack = [self._visit_nodes(root, np.array([-np.inf]))]
        while stack:
            nodes, lower_bounds = stack.pop()
            if self.bounds is not None:
                self.tree.budget.get_remaining_evaluations()
                nodes, lower_bounds = self._prune_nodes(nodes, lower_bounds)
            if not len(nodes):
                continue
            if self.bounds is not None:
                self.tree.set_lower_bound(
                    min(
                        open_bounds.min(initial=np.inf)
                        for _, open_bounds in [*stack, (0, lower_bounds)]
                    )
                )
            children, parents = self._expand_nodes(nodes)
            if (n_expanded := parents[-1] + 1) < len(nodes):
                stack.append((nodes[n_expanded:], lower_bounds[n_expanded:]))
            stack.append(self._visit_nodes(children, lower_bounds[parents]))

    def _get_subset_size(self, nodes: np.ndarray) -> int:
        return len(self.tree.forced) + nodes.shape[1]

    def _get_next_positions(self, nodes: np.ndarray) -> np.ndarray:
        return nodes[:, -1] + 1 if nodes.shape[1] else np.zeros(len(nodes), dtype=np.int64)

    def _build_subsets(self, nodes: np.ndarray) -> Subsets:
        forced = np.broadcast_to(self.tree.forced, (len(nodes), len(self.tree.forced)))
        return Subsets.from_lists(np.hstack([forced, self.order[nodes]]))

    def _expand_nodes(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a block of children of the first nodes, and the parent index of each."""
        size = self._get_subset_size(nodes) + 1
        block_size = _MAX_BLOCK_ELEMENTS // size
        if self.bounds is not None:
            # Small blocks reach deep nodes early, which yields the incumbents that pruning needs.
            block_size = min(_MAX_BLOCK_ELEMENTS // len(self.order), self.n_visited // 32)
        starts = self._get_next_positions(nodes)
        stop = len(self.order) - max(0, self.tree.min_size - size)
        starts = starts[: max(1, np.searchsorted(np.cumsum(stop - starts), block_size))]
        parents = np.repeat(np.arange(len(starts)), stop - starts)
        added = concatenate_ranges(starts, np.full(len(starts), stop))
        return np.column_stack([nodes[parents], added]), parents

    def _visit_nodes(
        self, nodes: np.ndarray, lower_bounds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Score the nodes, and return those with descendants and their lower bounds."""
        self.n_visited += len(nodes)
        size = self._get_subset_size(nodes)
        if size >= self.tree.min_size:
            self.score(self._build_subsets(nodes))
        has_children = (self._get_next_positions(nodes) < len(self.order)) & (
            size < self.tree.max_size
        )
        nodes, lower_bounds = nodes[has_children], lower_bounds[has_children]
        if self.bounds is not None and len(nodes):
            lower_bounds = np.fmax(
                lower_bounds,
                self.tree.sign
                * self.bounds(self._build_subsets(nodes), self._build_supersets(nodes)),
            )
        return nodes, lower_bounds

    def _build_supersets(self, nodes: np.ndarray) -> Subsets:
        """Return, for each node, the union of its units and those of its descendants."""
        forced = self.tree.forced
        mask = np.arange(-len(forced), len(self.order)) >= self._get_next_positions(nodes)[:, None]
        mask[:, : len(forced)] = True
        np.put_along_axis(mask, nodes + len(forced), True, axis=1)
        positions = Subsets.from_lists(mask)
        return Subsets(
            np.concatenate([forced, self.order])[positions.units], positions.starts, positions.stops
        )

    def _prune_nodes(
        self, nodes: np.ndarray, lower_bounds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        if not len(nodes):
            return nodes, lower_bounds
        max_limits = np.maximum.accumulate(
            self.tree.compute_cost_limits(self.ascending)[self._get_subset_size(nodes) + 1 :]
        )
        n_remaining = len(self.order) - self._get_next_positions(nodes)
        keep_mask = lower_bounds <= max_limits[np.minimum(n_remaining, len(max_limits)) - 1]
        return nodes[keep_mask], lower_bounds[keep_mask]

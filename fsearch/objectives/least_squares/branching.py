"""Compiled branch and bound over the subset tree, on Gram matrices.

A node stores the Gram matrices of the targets and its free columns, with its selected columns
eliminated: the all-rows matrix, each fold's training matrix, then each fold's test matrix. Only the
lower triangles are stored. Free units are in ascending order of importance. Child ``i`` selects
unit ``i`` and leaves the preceding units free, so its matrices are leading blocks of its parent's.

The search only yields candidates. Each is rescored by QR factorisation before it is accepted.
"""

from typing import NamedTuple

import numpy as np

from ...utils.jit import compile_inline, compile_without_refcounts

_MAX_NODES_AFTER_CANDIDATE = 400
# Sorting smaller nodes pays only under the weak bound of a large cross-validated proof.
_MIN_UNITS_TO_SORT, _MIN_UNITS_TO_SORT_IF_LARGE, _MIN_LARGE_UNIT_COUNT = 16, 11, 36


class SearchStack(NamedTuple):
    """The state of the depth-first search, indexed by depth."""

    matrices: np.ndarray  # (depths, 1 + 2 * folds, order, order)
    units: np.ndarray  # (depths, units): the free units
    edges: np.ndarray  # (depths, units + 1): each unit's first row, after the targets
    bounds: np.ndarray  # (depths, units): a lower bound on each child's subtree
    left: np.ndarray  # (depths,) the number of unvisited children
    largest: np.ndarray  # (depths,) the maximum depth that is not pruned
    # The current depth (-2 before the search), the last with valid test matrices, and the number
    # of levels in `path`.
    depth: np.ndarray
    path: np.ndarray  # (depths, units + 1): the rank of each unit and `left`, to resume from
    form: np.ndarray  # (order, order), scratch space for the bounding form
    scratch: np.ndarray  # (2, order)
    index_scratch: np.ndarray  # (3, order)


@compile_inline
def _eliminate_column(
    source: np.ndarray, out: np.ndarray, pivot: int, order: int, n_full: int, ratios: np.ndarray
) -> None:
    """Eliminate a column from the leading blocks of the all-rows and training matrices.

    Only their first `n_full` columns and their diagonals are computed.
    """
    for layer in range(len(source) // 2 + 1):
        inverse = 1 / source[layer, pivot, pivot]
        for row in range(order):
            entry = source[layer, pivot, row]
            ratios[0, row] = entry * inverse
            for column in range(min(row, n_full)):
                out[layer, row, column] = source[layer, row, column] - entry * ratios[0, column]
            out[layer, row, row] = source[layer, row, row] - entry * ratios[0, row]


@compile_inline
def _eliminate_test_column(
    source: np.ndarray, out: np.ndarray, pivot: int, order: int, n_full: int, ratios: np.ndarray
) -> None:
    """Eliminate a column from each test matrix, using the fit of its training matrix."""
    n_folds = len(source) // 2
    for layer in range(1, n_folds + 1):
        test_layer, inverse = layer + n_folds, 1 / source[layer, pivot, pivot]
        for row in range(order):
            ratio = ratios[0, row] = source[layer, pivot, row] * inverse
            cross_term = ratios[1, row] = (
                source[test_layer, pivot, row] - source[test_layer, pivot, pivot] / 2 * ratio
            )
            for column in range(min(row, n_full)):
                out[test_layer, row, column] = (
                    source[test_layer, row, column]
                    - ratio * ratios[1, column]
                    - cross_term * ratios[0, column]
                )
            out[test_layer, row, row] = source[test_layer, row, row] - 2 * ratio * cross_term


@compile_inline
def _compute_child_matrices(stack: SearchStack, depth: int, is_test: bool) -> None:
    """Compute the entries of the current child's matrices that its subtree needs."""
    offsets, child = stack.edges[depth], stack.left[depth]
    first, levels_below = offsets[child], stack.largest[depth + 1] - depth - 1
    source, out = stack.matrices[depth], stack.matrices[depth + 1]
    for pivot in range(offsets[child + 1] - 1, first - 1, -1):
        order, n_full = pivot, pivot
        if pivot == first and levels_below == 0:
            order = offsets[0]
        elif pivot == first and levels_below == 1 and first == offsets[0] + child:
            n_full = offsets[0]  # all children are single-column leaves
        if is_test:
            _eliminate_test_column(source, out, pivot, order, n_full, stack.scratch)
        else:
            _eliminate_column(source, out, pivot, order, n_full, stack.scratch)
        source = out


@compile_inline
def _update_test_matrices(stack: SearchStack, depth: int) -> None:
    """Update the test matrices down to `depth`. This is lazy: most nodes never need them."""
    while stack.depth[1] < depth:
        _compute_child_matrices(stack, stack.depth[1], True)
        stack.depth[1] += 1


@compile_inline
def _sum_target_squares(
    matrices: np.ndarray, n_targets: int, first_layer: int, last_layer: int
) -> float:
    total = 0.0
    for layer in range(first_layer, last_layer + 1):
        for target in range(n_targets):
            total += matrices[layer, target, target]
    return total


@compile_inline
def _compute_residual_and_gain(matrices: np.ndarray, n_targets: int) -> tuple[float, float]:
    """Return the all-rows residual, and the sum over folds of its decrease without the fold."""
    n_folds, residual = len(matrices) // 2, _sum_target_squares(matrices, n_targets, 0, 0)
    return residual, n_folds * residual - _sum_target_squares(matrices, n_targets, 1, n_folds)


@compile_inline
def _can_improve(stack: SearchStack, depth: int, limit: float, n_repeats: int) -> bool:
    """Return whether the loss of the subset at `depth` is at most `limit`."""
    matrices, n_targets = stack.matrices[depth], stack.edges[0, 0]
    residual, gain = _compute_residual_and_gain(matrices, n_targets)
    if not n_repeats:
        return not residual > limit
    if gain * gain > limit * n_repeats * residual:  # this subset's bound at the optimal c
        return False
    _update_test_matrices(stack, depth)
    n_folds = len(matrices) // 2
    return not _sum_target_squares(matrices, n_targets, n_folds + 1, len(matrices) - 1) > limit


@compile_inline
def _build_bounding_form(
    matrices: np.ndarray, order: int, n_targets: int, n_repeats: int, form: np.ndarray
) -> None:
    """Build the quadratic form whose minimum is a lower bound on every descendant's loss.

    docs/proofs.md derives the form and its parameter c.
    """
    n_folds = len(matrices) // 2
    full_weight, train_weight = 1.0, 0.0
    if n_folds:
        residual, gain = _compute_residual_and_gain(matrices, n_targets)
        c = min(max(gain / (n_repeats * residual), 1.0), 1.9)
        full_weight, train_weight = 2 * c * n_folds - n_repeats * c * c, -2 * c
    for row in range(order):
        for column in range(row + 1):
            form[row, column] = full_weight * matrices[0, row, column]
    for layer in range(1, n_folds + 1):
        for row in range(order):
            for column in range(row + 1):
                form[row, column] += train_weight * matrices[layer, row, column]


@compile_inline
def _factorise_cholesky(
    form: np.ndarray, order: int, n_targets: int, scratch: np.ndarray, minima: np.ndarray
) -> None:
    """Factorise the free columns in place; ``minima[j]`` is the minimum over columns up to j.

    The factor is written to the upper triangle and the diagonal, where a row is contiguous.
    """
    minimum = 0.0
    for target in range(n_targets):
        minimum += form[target, target]
    for pivot in range(n_targets, order):
        for j in range(pivot, order):
            scratch[j] = form[j, pivot]
        for k in range(n_targets, pivot):
            entry, factor_row = form[k, pivot], form[k, pivot:order]
            remainder = scratch[pivot:order]
            for j in range(len(remainder)):
                remainder[j] -= entry * factor_row[j]
            for target in range(n_targets):
                form[pivot, target] -= entry * form[k, target]
        inverse = 1 / np.sqrt(scratch[pivot])
        for j in range(pivot, order):
            form[pivot, j] = scratch[j] * inverse
        for target in range(n_targets):
            form[pivot, target] *= inverse
            minimum -= form[pivot, target] ** 2
        minima[pivot] = minimum if minimum > 0 else 0.0  # also for NaN, from a non-positive pivot


@compile_inline
def _compute_importances(
    form: np.ndarray, order: int, n_targets: int, scratch: np.ndarray, out: np.ndarray
) -> None:
    """Compute, from the Cholesky factor, the increase of the minimum without each column."""
    for column in range(n_targets, order):
        for j in range(column, order):
            scratch[j] = 0.0
        scratch[column] = 1.0
        variance, increase = 0.0, 0.0
        for pivot in range(column, order):
            entry = scratch[pivot] = scratch[pivot] / form[pivot, pivot]
            variance += entry * entry
            remainder, factor_row = scratch[pivot + 1 : order], form[pivot, pivot + 1 : order]
            for j in range(len(remainder)):
                remainder[j] -= entry * factor_row[j]
        for target in range(n_targets):
            coefficient = 0.0
            for pivot in range(column, order):
                coefficient += scratch[pivot] * form[pivot, target]
            increase += coefficient**2
        out[column] = increase / variance if variance > 0 else 0.0


@compile_inline
def _sort_units(
    matrices: np.ndarray,
    units: np.ndarray,
    offsets: np.ndarray,
    importance: np.ndarray,
    scratch: np.ndarray,
    index_scratch: np.ndarray,
) -> None:
    """Sort a node's free units by ascending importance, and permute its matrices to match."""
    n_units, order = len(units), offsets[len(units)]
    ranks, permutation, old_units = index_scratch[0], index_scratch[1], index_scratch[2]
    for unit in range(n_units):
        total = 0.0
        for row in range(offsets[unit], offsets[unit + 1]):
            total += importance[row]
        position = unit
        while position and scratch[0, position - 1] > total:
            scratch[0, position], ranks[position] = scratch[0, position - 1], ranks[position - 1]
            position -= 1
        scratch[0, position], ranks[position], old_units[unit] = total, unit, units[unit]
    for row in range(offsets[0]):
        permutation[row] = row
    n_filled = offsets[0]
    for position in range(n_units):
        unit = ranks[position]
        for row in range(offsets[unit], offsets[unit + 1]):
            permutation[n_filled] = row
            n_filled += 1
        units[position], ranks[position] = old_units[unit], n_filled
    for position in range(n_units):
        offsets[position + 1] = ranks[position]
    for layer in range(len(matrices)):
        for row in range(order):
            for column in range(row + 1):
                scratch[row, column] = scratch[column, row] = matrices[layer, row, column]
        for row in range(order):
            for column in range(row + 1):
                i, j = np.uint64(permutation[row]), np.uint64(permutation[column])
                matrices[layer, row, column] = scratch[i, j]


@compile_without_refcounts
def advance_search(
    stack: SearchStack,
    limits: np.ndarray,
    n_repeats: int,
    min_depth: int,
    max_scored: int,
    max_nodes: int,
    candidates: np.ndarray,
    sizes: np.ndarray,
) -> tuple[int, int, float]:
    """Resume the search until it ends, reaches `max_scored` or `max_nodes`, or fills `candidates`.

    `limits` is the pruning threshold on the loss at each depth. A new stack first descends its
    `path`. The search ends above `min_depth`. Return the number of subsets scored, the number of
    candidates and a lower bound on the unexplored nodes.
    """
    matrices, units, offsets, bounds, n_remaining, max_depths, _, path, form, scratch, indices = (
        stack
    )
    n_targets = offsets[0, 0]
    is_new, depth = stack.depth[0] == -2, max(stack.depth[0], 0)
    n_nodes, n_scored, n_candidates = 0, 0, 0
    n_path_levels = stack.depth[2] if is_new else 0
    while depth >= min_depth or n_path_levels:
        if is_new and max_depths[depth] > depth + 1:
            n_units = n_remaining[depth]
            order = offsets[depth, n_units]
            _build_bounding_form(matrices[depth], order, n_targets, n_repeats, form)
            _factorise_cholesky(form, order, n_targets, scratch[0], scratch[1])
            # Sorting is wasted on a node whose bound prunes all of its children.
            is_open = False
            for level in range(depth + 1, max_depths[depth] + 1):
                is_open |= scratch[1, order - 1] <= limits[level]
            is_large = n_repeats > 0 and units.shape[1] >= _MIN_LARGE_UNIT_COUNT
            min_units = _MIN_UNITS_TO_SORT_IF_LARGE if is_large else _MIN_UNITS_TO_SORT
            if depth == 0 or n_path_levels or (n_units >= min_units and is_open):
                _update_test_matrices(stack, depth)
                if n_path_levels:
                    for unit in range(n_units):
                        for row in range(offsets[depth, unit], offsets[depth, unit + 1]):
                            scratch[1, row] = 0.0
                        scratch[1, offsets[depth, unit]] = path[depth, units[depth, unit]]
                else:
                    _compute_importances(form, order, n_targets, scratch[0], scratch[1])
                free_units = units[depth, :n_units]
                _sort_units(matrices[depth], free_units, offsets[depth], scratch[1], form, indices)
                _build_bounding_form(matrices[depth], order, n_targets, n_repeats, form)
                _factorise_cholesky(form, order, n_targets, scratch[0], scratch[1])
            for child in range(n_units):
                minimum = scratch[1, offsets[depth, child + 1] - 1]
                bounds[depth, child] = max(bounds[depth, child], minimum)
        is_new = False

        if n_path_levels == depth + 1:
            n_remaining[depth], n_path_levels = path[depth, -1], 0
        if n_path_levels:
            child, max_depth = path[depth, -1], max_depths[depth + 1]
        else:
            child = n_remaining[depth] - 1
            max_depth = min(max_depths[depth], depth + 1 + child)
            while max_depth > depth and bounds[depth, child] > limits[max_depth]:
                max_depth -= 1
            if max_depth <= depth:  # the remaining children have higher bounds and lower depths
                depth -= 1
                continue
            if n_nodes >= max_nodes or n_scored == max_scored or n_candidates == len(candidates):
                break
            n_nodes += 1
        n_remaining[depth], max_depths[depth + 1] = child, max_depth
        stack.depth[1] = min(stack.depth[1], depth)
        _compute_child_matrices(stack, depth, False)

        if limits[depth + 1] > -np.inf and not n_path_levels:
            n_scored += 1
            if _can_improve(stack, depth + 1, limits[depth + 1], n_repeats):
                for level in range(depth + 1):
                    candidates[n_candidates, level] = units[level, n_remaining[level]]
                sizes[n_candidates] = depth + 1
                n_candidates += 1
                max_nodes = min(max_nodes, n_nodes + _MAX_NODES_AFTER_CANDIDATE)
        if max_depth > depth + 1:
            for unit in range(child):
                units[depth + 1, unit] = units[depth, unit]
                offsets[depth + 1, unit] = offsets[depth, unit]
                bounds[depth + 1, unit] = bounds[depth, child]
            depth += 1
            offsets[depth, child] = offsets[depth - 1, child]
            n_remaining[depth], is_new = child, True

    stack.depth[0] = depth
    lower_bound = np.inf
    for level in range(min_depth, depth + 1):
        if n_remaining[level]:
            lower_bound = min(lower_bound, bounds[level, n_remaining[level] - 1])
    return n_scored, n_candidates, lower_bound

"""Compiled enumeration of the subsets of one size, by tests of positive definiteness.

Subtract a limit from the target's entry of the Gram matrix of [y, X]. A subset's residual sum of
squares exceeds the limit if its principal submatrix is positive definite, which a Cholesky
elimination shared between subsets decides. Only upper triangles are stored. A pivot that is not
positive makes everything after it NaN, which fails every test. docs/proofs.md derives the margin.
"""

from typing import NamedTuple

import numpy as np

from fsearch.utils.jit import compile_inline, compile_without_refcounts


class Scan(NamedTuple):
    """The position and workspace of one enumeration."""

    edges: np.ndarray  # (units + 1,): each unit's first row in the matrices
    subset: np.ndarray  # (size,): the next subset, as ascending indices into edges
    stack: np.ndarray  # (depths, order, order): the Schur complement after each prefix
    vectors: np.ndarray  # (2, order)
    # The second test, for cross-validation. The last axis holds all rows, then each training fold.
    fold_grams: np.ndarray  # (order, order, lanes)
    fold_factor: np.ndarray  # (rows of a subset + 1, rows of a subset, lanes)
    rows: np.ndarray  # (rows of a subset,)
    candidates: np.ndarray  # (capacity, size)


@compile_without_refcounts
def eliminate(
    source: np.ndarray, out: np.ndarray, first: int, stop: int, ratios: np.ndarray
) -> None:
    """Write the Schur complement of rows `first` to `stop` over the later rows."""
    order = len(source)
    for pivot in range(first, stop):
        inverse = 1 / np.sqrt(source[pivot, pivot])
        for row in range(pivot + 1, order):
            ratios[row] = source[pivot, row] * inverse
        for row in range(pivot + 1, order):
            ratio, old, new, later = ratios[row], source[row, row:], out[row, row:], ratios[row:]
            for column in range(len(new)):
                new[column] = old[column] - ratio * later[column]
        source = out


@compile_inline
def _list_rows(edges: np.ndarray, units: np.ndarray, rows: np.ndarray, count: int) -> int:
    for unit in units:
        for row in range(edges[unit], edges[unit + 1]):
            rows[count] = row
            count += 1
    return count


@compile_inline
def _factorize_lanes(factor: np.ndarray, order: int) -> None:
    """Eliminate in every lane from the last row up, leaving the last pivot in ``factor[0, 0]``."""
    ratios = factor[len(factor) - 1]
    for pivot in range(order - 1, 0, -1):
        for lane in range(factor.shape[2]):
            value = factor[pivot, pivot, lane]
            ratios[pivot, lane] = 1 / value if value > 0 else np.nan
        for row in range(pivot):
            for lane in range(factor.shape[2]):
                ratios[row, lane] = factor[row, pivot, lane] * ratios[pivot, lane]
            for column in range(row, pivot):
                for lane in range(factor.shape[2]):
                    factor[row, column, lane] -= ratios[row, lane] * factor[column, pivot, lane]


@compile_inline
def _passes_fold_bound(scan: Scan, limit: float, repeats: int) -> bool:
    """Return whether the bound on the cross-validated loss of `scan.subset` is within the limit."""
    grams, factor, rows = scan.fold_grams, scan.fold_factor, scan.rows
    n_folds = grams.shape[2] - 1
    if n_folds <= 0:
        return True
    order = _list_rows(scan.edges, scan.subset, rows, scan.edges[0])
    for row in range(order):
        for column in range(row, order):
            source = grams[rows[row], rows[column]]
            for lane in range(len(source)):
                factor[row, column, lane] = source[lane]
    _factorize_lanes(factor, order)
    residual, gain = factor[0, 0, 0], 0.0
    for lane in range(1, n_folds + 1):
        gain += residual - factor[0, 0, lane]
    multiplier = min(max(gain / (repeats * residual), 1.0), 2.0)
    return not multiplier * (2 * gain - repeats * multiplier * residual) > limit


@compile_inline
def _is_definite(matrix: np.ndarray, scan: Scan, units: np.ndarray) -> bool:
    factor, rows = scan.fold_factor[:, :, :1], scan.rows[scan.edges[0] :]
    order = _list_rows(scan.edges, units, rows, 0)
    for row in range(order):
        for column in range(row, order):
            factor[row, column, 0] = matrix[rows[row], rows[column]]
    for pivot in range(order):
        if not factor[pivot, pivot, 0] > 0:
            return False
        for row in range(pivot + 1, order):
            ratio = factor[pivot, row, 0] / factor[pivot, pivot, 0]
            for column in range(row, order):
                factor[row, column, 0] -= ratio * factor[pivot, column, 0]
    return True


@compile_without_refcounts
def advance_scan(
    scan: Scan, stop_unit: int, limit: float, repeats: int, max_subsets: int, max_work: int
) -> tuple[int, int]:
    """Test subsets in lexicographic order from `scan.subset`, while its first unit is below
    `stop_unit`. Return the numbers of subsets tested and of candidates written."""
    edges, subset, stack, candidates = scan.edges, scan.subset, scan.stack, scan.candidates
    size, n_units, offset = len(subset), len(edges) - 1, edges[0]
    is_fused = size > 2 and edges[n_units] - offset == n_units
    # The units from this depth on are tested without storing their Schur complements.
    leaf_depth = size - 3 if is_fused else max(size - 2, 0)
    ratios, diagonal = scan.vectors[0], scan.vectors[1]
    n_tested, n_candidates, work, changed = 0, 0, 0, 0
    while subset[0] < stop_unit:
        for depth in range(changed, leaf_depth):
            first, stop = edges[subset[depth]], edges[subset[depth] + 1]
            eliminate(stack[depth], stack[depth + 1], first, stop, ratios)
        matrix = stack[leaf_depth]
        if is_fused and changed <= leaf_depth:
            pivot = offset + subset[leaf_depth]
            inverse = 1 / np.sqrt(matrix[pivot, pivot])
            for row in range(pivot + 1, len(matrix)):
                ratios[row] = matrix[pivot, row] * inverse
                diagonal[row] = matrix[row, row] - ratios[row] ** 2
        first = subset[size - 1]
        count = min(n_units - first, max_subsets - n_tested)
        if count == 0 or work > max_work or n_candidates + count > len(candidates):
            break
        n_tested, work = n_tested + count, work + count + 20
        row, start, n_definite = offset + subset[size - 2], offset + first, 0
        if is_fused and diagonal[row] > 0:
            ratio, scale = ratios[row], diagonal[row]
            entries, later, others = matrix[row, start:], ratios[start:], diagonal[start:]
            for index in range(count):
                entry = entries[index] - ratio * later[index]
                n_definite += entry * entry < scale * others[index]
        if n_definite < count:
            for unit in range(first, first + count):
                subset[size - 1] = unit
                if is_fused:
                    entry = matrix[row, offset + unit] - ratios[row] * ratios[offset + unit]
                    scale = diagonal[row]
                    if scale > 0 and entry * entry < scale * diagonal[offset + unit]:
                        continue
                else:
                    work += 100
                    if _is_definite(matrix, scan, subset[leaf_depth:]):
                        continue
                work += 1000
                if _passes_fold_bound(scan, limit, repeats):
                    for depth in range(size):
                        candidates[n_candidates, depth] = subset[depth]
                    n_candidates += 1
        subset[size - 1], changed = first + count - 1, size - 1
        while changed and subset[changed] == n_units - size + changed:
            changed -= 1
        subset[changed] += 1
        for depth in range(changed + 1, size):
            subset[depth] = subset[depth - 1] + 1
    return n_tested, n_candidates

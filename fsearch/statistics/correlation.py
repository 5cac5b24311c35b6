"""Correlation of each column with one target, in one pass over C- or Fortran-ordered data."""

import numpy as np

from ..utils.jit import compile_without_refcounts
from .centring import CONSTANT_TOLERANCE, normalize_columns

_BLOCK_CELL_COUNT = 1 << 16
_ZERO_PADDING = np.zeros(3)


def compute_correlations(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return weighted Pearson correlations: 0 for a constant column, NaN for a non-finite one."""
    target = normalize_columns(y[:, None], weights)[:, 0] * np.sqrt(weights)
    # Shifting each column by one of its values avoids catastrophic cancellation.
    origin = X[weights.argmax()].copy()
    sums = np.zeros((3, X.shape[1]))
    if X.flags.c_contiguous:
        _accumulate_by_row(
            X, origin, np.append(target, _ZERO_PADDING), np.append(weights, _ZERO_PADDING), *sums
        )
    else:
        _accumulate_by_column(np.asfortranarray(X).T, origin, target, weights, *sums)
    linear_sums, squares, products = sums
    total_weight = weights.sum()
    with np.errstate(invalid="ignore"):
        centred_squares = squares - linear_sums**2 / total_weight
        is_constant = centred_squares <= CONSTANT_TOLERANCE * total_weight * origin**2
        return np.clip(products / np.sqrt(np.where(is_constant, np.inf, centred_squares)), -1, 1)


def compute_midranks(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each value's rank in its column: the weight of lower values plus half that of ties."""
    ranks = np.empty(X.shape[::-1])
    block_size = max(1, _BLOCK_CELL_COUNT // len(X))
    for start in range(0, len(ranks), block_size):
        block = np.ascontiguousarray(X.T[start : start + block_size])
        _fill_midranks(
            block, np.argsort(block).view(np.uint64), weights, ranks[start : start + block_size]
        )
    return ranks.T


@compile_without_refcounts
def _accumulate_by_column(
    columns: np.ndarray,
    origin: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    linear_sums: np.ndarray,
    squares: np.ndarray,
    products: np.ndarray,
) -> None:
    for column in range(len(columns)):
        linear_sum, square_sum, product_sum = 0.0, 0.0, 0.0
        for row in range(len(target)):
            value = columns[column, row] - origin[column]
            linear_sum += weights[row] * value
            square_sum += weights[row] * value * value
            product_sum += target[row] * value
        linear_sums[column], squares[column], products[column] = linear_sum, square_sum, product_sum


@compile_without_refcounts
def _accumulate_by_row(
    rows: np.ndarray,
    origin: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    linear_sums: np.ndarray,
    squares: np.ndarray,
    products: np.ndarray,
) -> None:
    # Unrolled by 4 to reduce stores. The last row is repeated with zero weight as padding.
    last = len(rows) - 1
    for row in range(0, len(rows), 4):
        indices = (row, min(row + 1, last), min(row + 2, last), min(row + 3, last))
        r0, r1, r2, r3 = rows[indices[0]], rows[indices[1]], rows[indices[2]], rows[indices[3]]
        w0, w1, w2, w3 = weights[row], weights[row + 1], weights[row + 2], weights[row + 3]
        t0, t1, t2, t3 = target[row], target[row + 1], target[row + 2], target[row + 3]
        for column in range(len(origin)):
            shift = origin[column]
            a, b = r0[column] - shift, r1[column] - shift
            c, d = r2[column] - shift, r3[column] - shift
            linear_sums[column] += w0 * a + w1 * b + w2 * c + w3 * d
            squares[column] += w0 * a * a + w1 * b * b + w2 * c * c + w3 * d * d
            products[column] += t0 * a + t1 * b + t2 * c + t3 * d


@compile_without_refcounts
def _fill_midranks(
    block: np.ndarray, orders: np.ndarray, weights: np.ndarray, ranks: np.ndarray
) -> None:
    for column in range(len(block)):
        values, order, out = block[column], orders[column], ranks[column]
        start, lower_weight = 0, 0.0
        while start < len(order):
            stop, tied_weight = start + 1, weights[order[start]]
            while stop < len(order) and values[order[stop]] == values[order[start]]:
                tied_weight += weights[order[stop]]
                stop += 1
            for position in range(start, stop):
                out[order[position]] = lower_weight + tied_weight / 2
            start, lower_weight = stop, lower_weight + tied_weight

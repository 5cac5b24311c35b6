"""Fayyad and Irani's minimum description length (MDL) discretization of numeric columns."""

import numpy as np

from ..utils.jit import compile_inline, kernel

_BLOCK_CELL_COUNT = 1 << 16
_FIXED_POINT_SCALE = 2.0**52


def discretize_mdl(
    values: np.ndarray,
    columns: np.ndarray,
    classes: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray | None = None,
) -> None:
    """Write each row's interval index into ``codes[column]``. NaN gets a separate code.

    `values` has shape (n_columns, n_rows). Integer weights are frequency weights. Other weights do
    not define a sample size, so they are normalized to a mean of 1.
    """
    integer_weights, scale, lookup = _quantize_weights(len(classes), weights)
    block_size = max(1, _BLOCK_CELL_COUNT // len(classes))
    for start in range(0, len(columns), block_size):
        block_columns = columns[start : start + block_size]
        block = np.ascontiguousarray(values[block_columns])
        _discretize_block(
            block, np.argsort(block), classes, integer_weights, scale, lookup, block_columns, codes
        )


def _quantize_weights(
    n_rows: int, weights: np.ndarray | None
) -> tuple[np.ndarray, float, np.ndarray]:
    """Return fixed-point weights (for exact sums), their scale and an x log x lookup table."""
    if weights is None:
        counts = np.arange(n_rows + 1)
        return np.ones(n_rows, dtype=np.int64), 1.0, counts * np.log(np.maximum(counts, 1))
    if (weights == np.round(weights)).all() and weights.sum() < _FIXED_POINT_SCALE:
        return weights.astype(np.int64), 1.0, np.empty(0)
    integer_weights = np.round(weights / weights.sum() * _FIXED_POINT_SCALE).astype(np.int64)
    return integer_weights, np.count_nonzero(weights) / _FIXED_POINT_SCALE, np.empty(0)


@compile_inline
def _compute_x_log_x(count: int, scale: float, lookup: np.ndarray) -> float:
    if len(lookup):
        return lookup[np.uint64(count)]
    return count * scale * np.log(max(count, 1) * scale)


@compile_inline
def _compute_class_entropy(
    counts: np.ndarray, scale: float, lookup: np.ndarray
) -> tuple[float, int]:
    """Return the entropy of `counts` and the number of non-empty classes."""
    total, terms, n_classes = 0, 0.0, 0
    for count in counts:
        total += count
        terms += _compute_x_log_x(count, scale, lookup)
        n_classes += count > 0
    return (_compute_x_log_x(total, scale, lookup) - terms) / (total * scale), n_classes


@compile_inline
def _find_cut_point(
    values: np.ndarray,
    classes: np.ndarray,
    integer_weights: np.ndarray,
    counts: np.ndarray,
    scale: float,
    lookup: np.ndarray,
) -> int:
    """Return the index of the first sorted row above the best cut point, or 0 if MDL rejects it."""
    left, right = counts[0], counts[1]
    left[:] = 0
    right[:] = 0
    for row in range(len(values)):
        right[classes[row]] += integer_weights[row]
    total = right.sum()
    sample_size = total * scale
    entropy, n_classes = _compute_class_entropy(right, scale, lookup)
    if n_classes == 1 or sample_size <= 1:
        return 0
    terms = _compute_x_log_x(total, scale, lookup) - sample_size * entropy
    best_cut, min_information, left_weight = 0, np.inf, 0
    for row in range(len(values) - 1):
        label, weight = classes[row], integer_weights[row]
        left_count, right_count = left[label], right[label]
        left_change = _compute_x_log_x(left_count + weight, scale, lookup) - _compute_x_log_x(
            left_count, scale, lookup
        )
        right_change = _compute_x_log_x(right_count, scale, lookup) - _compute_x_log_x(
            right_count - weight, scale, lookup
        )
        terms += left_change - right_change
        left[label], right[label] = left_count + weight, right_count - weight
        left_weight += weight
        information = (
            _compute_x_log_x(left_weight, scale, lookup)
            + _compute_x_log_x(total - left_weight, scale, lookup)
            - terms
        )
        # The tolerance selects the lowest of tied cut points regardless of rounding error.
        if information < min_information - 1e-11 * sample_size and values[row] != values[row + 1]:
            best_cut, min_information = row + 1, information
    # Early exit on a lower bound of the coding cost, which rejects most columns.
    if (
        best_cut == 0
        or sample_size * entropy - min_information <= np.log(sample_size - 1) - n_classes * entropy
    ):
        return 0
    for row in range(best_cut, len(values) - 1):
        left[classes[row]] -= integer_weights[row]
        right[classes[row]] += integer_weights[row]
    left_entropy, n_left_classes = _compute_class_entropy(left, scale, lookup)
    right_entropy, n_right_classes = _compute_class_entropy(right, scale, lookup)
    coding_cost = n_classes * np.log(3.0) + np.log1p(-2 * 3.0**-n_classes)
    coding_cost -= (
        n_classes * entropy - n_left_classes * left_entropy - n_right_classes * right_entropy
    )
    return (
        best_cut
        if sample_size * entropy - min_information > np.log(sample_size - 1) + coding_cost
        else 0
    )


@kernel
def _discretize_block(
    block: np.ndarray,
    orders: np.ndarray,
    classes: np.ndarray,
    integer_weights: np.ndarray,
    scale: float,
    lookup: np.ndarray,
    columns: np.ndarray,
    codes: np.ndarray,
) -> None:
    n_rows = len(classes)
    values, rows = np.empty(n_rows), np.empty(n_rows, dtype=np.uint32)
    sorted_classes, sorted_weights = np.empty_like(rows), np.empty_like(integer_weights)
    stops = np.empty(n_rows + 1, dtype=np.int64)
    counts = np.empty((2, classes.max() + 1), dtype=np.int64)
    for index in range(len(block)):
        out, n_weighted, n_present = codes[columns[index]], 0, 0
        out[:] = 0
        for position in range(n_rows):
            row = np.uint32(orders[index, position])
            if integer_weights[row]:
                rows[n_weighted], values[n_weighted] = row, block[index, row]
                sorted_classes[n_weighted] = classes[row]
                sorted_weights[n_weighted] = integer_weights[row]
                n_present += not np.isnan(block[index, row])
                n_weighted += 1
        # `stops` is a stack of the end indices of intervals that may still be split.
        start, code, depth = 0, 0, 0
        stops[0] = n_present
        while start < n_present:
            interval = slice(start, stops[depth])
            cut = _find_cut_point(
                values[interval],
                sorted_classes[interval],
                sorted_weights[interval],
                counts,
                scale,
                lookup,
            )
            if cut:
                depth += 1
                stops[depth] = start + cut
                continue
            if code:
                for row in rows[interval]:
                    out[row] = code
            start, code, depth = stops[depth], code + 1, depth - 1
        for row in rows[n_present:n_weighted]:
            out[row] = code

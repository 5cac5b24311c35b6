"""Modified Gram-Schmidt orthogonalisation in all folds at once.

A vector has one entry per row, training and test alike, followed by one coefficient per basis slot.
Inner products use the fold's training weights, so the test entries of a residual are its held-out
errors. The coefficients express the vector in the original columns. They give the inverse
triangular factor (for removals), the condition number and, weighted by the penalties, ridge
regression.
"""

from typing import NamedTuple

import numpy as np

from ...statistics.vector_kernels import add_scaled, compute_dot
from ...utils.jit import compile_inline, compile_without_refcounts

# Thresholds on the fraction of a column's sum of squares that is orthogonal to the basis.
_REORTHOGONALISATION_THRESHOLD = 1e-4
_MIN_RELATIVE_PIVOT = 1e-15
_DEPENDENCE_TOLERANCE = 1e-24

INDEPENDENT, REDUNDANT, UNRELIABLE = 0, 1, 2


class LinearModel(NamedTuple):
    """The data and the parameters of the linear model.

    `penalty` and `column_scales` have shape (folds, columns). The squared condition number of the
    columns divided by ``sqrt(column_scales)`` must not exceed `max_condition`.
    """

    X: np.ndarray
    train_weights: np.ndarray
    test_weights: np.ndarray
    sum_squares: np.ndarray
    penalty: np.ndarray
    column_scales: np.ndarray
    max_condition: float
    absolute: bool
    leave_one_out: bool


class Basis(NamedTuple):
    """The factorisation after each slot.

    Slot 0 is the intercept, and ``columns[0]`` is the number of other slots in use.
    """

    columns: np.ndarray  # (slots,)
    status: np.ndarray  # (slots,) the maximum status up to each slot
    vectors: np.ndarray  # (folds, slots, length), of unit length or zero
    duals: np.ndarray  # vectors * weights
    weights: np.ndarray  # (folds, length)
    residuals: np.ndarray  # (folds, slots, targets, length)
    projections: np.ndarray  # (folds, slots, targets): each target's coordinates
    traces: np.ndarray  # (folds, slots, 2): of the scaled Gram matrix and of its inverse
    leverage: np.ndarray  # (slots, rows), for leave-one-out
    workspace: np.ndarray  # (folds + 1, targets + 2, length)


@compile_inline
def _compute_weighted_dot(
    weights: np.ndarray, left: np.ndarray, right: np.ndarray, length: int
) -> float:
    total = 0.0
    for i in range(length):
        total += weights[i] * left[i] * right[i]
    return total


@compile_inline
def _write_axpy(
    out: np.ndarray, first: np.ndarray, factor: float, second: np.ndarray, length: int
) -> None:
    """Set ``out = first + factor * second``."""
    for i in range(length):
        out[i] = first[i] + factor * second[i]


@compile_inline
def _copy_padded(out: np.ndarray, column: np.ndarray) -> None:
    for i in range(len(column)):
        out[i] = column[i]
    for i in range(len(column), len(out)):
        out[i] = 0.0


@compile_inline
def _orthogonalise(
    vector: np.ndarray, vectors: np.ndarray, duals: np.ndarray, first: int, last: int, n_rows: int
) -> None:
    """Orthogonalise `vector` in place against the slots from `first` to `last`, inclusive."""
    for slot in range(first, last + 1):
        length = min(len(vector), n_rows + slot + 1)
        add_scaled(vector, -compute_dot(duals[slot], vector, length), vectors[slot], length)


@compile_inline
def _compute_scaled_norm2(
    vector: np.ndarray, column_scales: np.ndarray, columns: np.ndarray, last: int, n_rows: int
) -> float:
    """Return the squared norm of the coefficients in `vector`, weighted by `column_scales`."""
    total = 0.0
    for slot in range(1, last + 1):
        total += column_scales[columns[slot]] * vector[n_rows + slot] ** 2
    return total


@compile_inline
def _compute_loss(
    test_weights: np.ndarray, residual: np.ndarray, step: float, vector: np.ndarray, absolute: bool
) -> float:
    total = 0.0
    if absolute:
        for row in range(len(test_weights)):
            total += test_weights[row] * abs(residual[row] - step * vector[row])
    else:
        for row in range(len(test_weights)):
            total += test_weights[row] * (residual[row] - step * vector[row]) ** 2
    return total


@compile_inline
def _compute_loo_weights(
    out: np.ndarray,
    test_weights: np.ndarray,
    train_weights: np.ndarray,
    leverage: np.ndarray,
    vector: np.ndarray,
    inverse_pivot: float,
    absolute: bool,
) -> None:
    """Compute the test weights that convert full-fit residuals to leave-one-out errors."""
    for row in range(len(test_weights)):
        complement = 1 - leverage[row] - train_weights[row] * vector[row] ** 2 * inverse_pivot
        weight = test_weights[row] / (complement if absolute else complement * complement)
        out[row] = weight if complement > 1e-7 else np.nan


@compile_inline
def _append_column(model: LinearModel, basis: Basis, column: int, slot: int) -> None:
    """Orthonormalise `column` into `slot`, which becomes the last slot of the basis."""
    n_rows, columns = model.X.shape[1], basis.columns
    length, status = n_rows + slot + 1, basis.status[slot - 1]
    columns[0], columns[slot] = slot, column
    for fold in range(len(model.train_weights) if status != UNRELIABLE else 0):
        vectors, duals, weights = basis.vectors[fold], basis.duals[fold], basis.weights[fold]
        vector, sum_squares = vectors[slot], model.sum_squares[fold, column]
        _copy_padded(vector, model.X[column])
        vector[n_rows + slot], weights[n_rows + slot] = 1.0, model.penalty[fold, column]
        _orthogonalise(vector, vectors, duals, 0, slot - 1, n_rows)
        pivot = _compute_weighted_dot(weights, vector, vector, length)
        if pivot < _REORTHOGONALISATION_THRESHOLD * sum_squares:
            _orthogonalise(vector, vectors, duals, 0, slot - 1, n_rows)
            pivot = _compute_weighted_dot(weights, vector, vector, length)

        trace = basis.traces[fold, slot - 1, 0] + sum_squares / model.column_scales[fold, column]
        inverse_trace, scale = basis.traces[fold, slot - 1, 1], 0.0
        if sum_squares > 0 and pivot > _DEPENDENCE_TOLERANCE * sum_squares:
            scales = model.column_scales[fold]
            inverse_trace += _compute_scaled_norm2(vector, scales, columns, slot, n_rows) / pivot
            scale = 1 / np.sqrt(pivot)
        elif sum_squares > 0:
            # The column is redundant only if the test rows have the same linear dependence.
            test_weights = model.test_weights[fold]
            test_squares = _compute_weighted_dot(test_weights, vector, vector, n_rows)
            is_redundant = test_squares <= 1e4 * _DEPENDENCE_TOLERANCE * _compute_weighted_dot(
                test_weights, model.X[column], model.X[column], n_rows
            )
            status = max(status, REDUNDANT if is_redundant else UNRELIABLE)
        if trace * inverse_trace > model.max_condition:
            status = UNRELIABLE
        basis.traces[fold, slot, 0], basis.traces[fold, slot, 1] = trace, inverse_trace

        for i in range(length):
            vector[i] *= scale
            duals[slot, i] = weights[i] * vector[i]
        for target in range(basis.projections.shape[2]):
            residual = basis.residuals[fold, slot - 1, target]
            projection = basis.projections[fold, slot, target] = compute_dot(
                duals[slot], residual, length
            )
            _write_axpy(basis.residuals[fold, slot, target], residual, -projection, vector, length)
        if model.leave_one_out:
            for row in range(n_rows):
                basis.leverage[slot, row] = (
                    basis.leverage[slot - 1, row] + duals[slot, row] * vector[row]
                )
    basis.status[slot] = status


@compile_without_refcounts
def compute_subset_losses(
    model: LinearModel,
    basis: Basis,
    columns: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    out: np.ndarray,
) -> int:
    """Write each subset's loss in each fold to `out`, or NaN if it is unreliable.

    Return the number of leading slots that are unchanged.
    """
    n_unchanged = basis.columns[0]
    loo_weights = basis.workspace[-1, 0, : model.X.shape[1]]
    for index in range(len(starts)):
        size = stops[index] - starts[index]
        for slot in range(1, size + 1):
            column = columns[starts[index] + slot - 1]
            if slot > basis.columns[0] or basis.columns[slot] != column:
                n_unchanged = min(n_unchanged, slot - 1)
                _append_column(model, basis, column, slot)
        for fold in range(len(model.train_weights)):
            test, loss = model.test_weights[fold], 0.0
            if model.leave_one_out:
                train, leverage = model.train_weights[fold], basis.leverage[size]
                _compute_loo_weights(loo_weights, test, train, leverage, test, 0.0, model.absolute)
                test = loo_weights
            for target in range(basis.projections.shape[2]):
                residual = basis.residuals[fold, size, target]
                loss += _compute_loss(test, residual, 0.0, residual, model.absolute)
            out[index, fold] = np.nan if basis.status[size] == UNRELIABLE else loss
    return n_unchanged


@compile_inline
def _remove_column(
    model: LinearModel, basis: Basis, size: int, column: int, leverage: np.ndarray
) -> None:
    """Write the residuals without `column` to each fold's workspace.

    The last workspace row receives the unit vector in the span of the basis that is orthogonal to
    all other columns.
    """
    n_rows = model.X.shape[1]
    column_slot, length = 1, n_rows + size + 1
    while basis.columns[column_slot] != column:
        column_slot += 1
    for fold in range(len(model.train_weights)):
        vectors, direction, squared_norm = basis.vectors[fold], basis.workspace[fold, -1], 0.0
        for slot in range(column_slot, size + 1):
            squared_norm += vectors[slot, n_rows + column_slot] ** 2
        scale = 1 / np.sqrt(squared_norm) if squared_norm else 0.0
        _copy_padded(direction, leverage[:0])
        for slot in range(column_slot, size + 1):
            add_scaled(
                direction, scale * vectors[slot, n_rows + column_slot], vectors[slot], length
            )
        for target in range(basis.projections.shape[2]):
            projection = 0.0
            for slot in range(column_slot, size + 1):
                coefficient = vectors[slot, n_rows + column_slot]
                projection += scale * coefficient * basis.projections[fold, slot, target]
            residual = basis.residuals[fold, size, target]
            _write_axpy(basis.workspace[fold, target], residual, projection, direction, length)
    if model.leave_one_out:
        for row in range(n_rows):
            decrease = model.train_weights[0, row] * basis.workspace[0, -1, row] ** 2
            leverage[row] = basis.leverage[size, row] - decrease


@compile_without_refcounts
def compute_move_losses(
    model: LinearModel,
    basis: Basis,
    size: int,
    add: np.ndarray,
    drop: np.ndarray,
    cache: np.ndarray,
    depths: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write each move's loss in each fold to `out`, or NaN if it is unreliable.

    The base occupies the first `size` slots. ``cache[column]`` is that column orthogonalised
    against ``depths[column]`` slots. The last item is shared by the columns beyond the cache's
    capacity.
    """
    n_folds, _, n_targets, full_length = basis.residuals.shape
    n_rows, has_coefficients = model.X.shape[1], cache.shape[2] == full_length
    length = min(cache.shape[2], n_rows + size + 1)
    workspace = basis.workspace
    restored, reduced_leverage = workspace[-1, 0], workspace[-1, 2]
    loo_weights = workspace[-1, 1, :n_rows]
    removed_column = -1
    for index in range(len(add)):
        column, is_removal = add[index], drop[index] >= 0
        if is_removal and drop[index] != removed_column:
            removed_column = drop[index]
            _remove_column(model, basis, size, removed_column, reduced_leverage)
        cache_index = min(max(column, 0), len(cache) - 1)
        depth = depths[cache_index] if cache_index + 1 < len(cache) else 0
        for fold in range(n_folds):
            weights, direction, inverse_pivot = basis.weights[fold], workspace[fold, -1], 0.0
            vector = direction
            if column >= 0 and model.sum_squares[fold, column] > 0:
                vector, sum_squares = cache[cache_index, fold], model.sum_squares[fold, column]
                if depth == 0:
                    _copy_padded(vector, model.X[column])
                _orthogonalise(vector, basis.vectors[fold], basis.duals[fold], depth, size, n_rows)
                if is_removal:
                    projection = _compute_weighted_dot(weights, direction, model.X[column], n_rows)
                    _write_axpy(restored, vector, projection, direction, length)
                    vector = restored
                pivot = (
                    _compute_weighted_dot(weights, vector, vector, length)
                    + model.penalty[fold, column]
                )
                inverse_pivot = 1 / pivot if pivot > _MIN_RELATIVE_PIVOT * sum_squares else np.nan
                if has_coefficients:
                    scales = model.column_scales[fold]
                    norm2 = _compute_scaled_norm2(vector, scales, basis.columns, size, n_rows)
                    inverse_trace = basis.traces[fold, size, 1] + (scales[column] + norm2) / pivot
                    trace = basis.traces[fold, size, 0] + sum_squares / scales[column]
                    if trace * inverse_trace > model.max_condition:
                        inverse_pivot = np.nan
            elif not is_removal:
                vector = basis.vectors[fold, 0]
            test, loss = model.test_weights[fold], 0.0
            if model.leave_one_out:
                leverage = reduced_leverage if is_removal else basis.leverage[size]
                _compute_loo_weights(
                    loo_weights, test, weights, leverage, vector, inverse_pivot, model.absolute
                )
                test = loo_weights
            for target in range(n_targets):
                residual = (
                    workspace[fold, target] if is_removal else basis.residuals[fold, size, target]
                )
                step = _compute_weighted_dot(weights, vector, residual, length) * inverse_pivot
                loss += _compute_loss(test, residual, step, vector, model.absolute)
            out[index, fold] = loss
        if column >= 0:
            depths[cache_index] = size + 1

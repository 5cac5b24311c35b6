"""Compiled Newton iterations for binary and multinomial logistic regression.

Two classes have one linear predictor, and more classes have one each. A row of `X` is a column of
the data, and the last row is the intercept's.
"""

import numpy as np

from ...statistics.vector_kernels import compute_dot
from ...utils.jit import compile_inline, kernel

_MAX_ITERATIONS = 200
# Convergence is quadratic, so the step after this Newton decrement leaves about its square.
_DECREMENT_TOLERANCE = 1e-7
# Relative damping of the Hessian, for dependent columns and the multinomial's free direction.
_MIN_RELATIVE_PIVOT = 1e-9
_DAMPING = 1e-12


@compile_inline
def _compute_predictors(
    X: np.ndarray, columns: np.ndarray, coefficients: np.ndarray, out: np.ndarray
) -> None:
    for output in range(len(out)):
        predictor = out[output]
        predictor[:] = 0.0
        for index in range(len(columns)):
            coefficient, values = coefficients[output * len(columns) + index], X[columns[index]]
            for row in range(len(predictor)):
                predictor[row] += coefficient * values[row]


@compile_inline
def _convert_to_probabilities(values: np.ndarray) -> None:
    if len(values) == 1:
        for row in range(values.shape[1]):
            values[0, row] = 1 / (1 + np.exp(-values[0, row]))
        return
    for row in range(values.shape[1]):
        largest, total = values[0, row], 0.0
        for output in range(len(values)):
            largest = max(largest, values[output, row])
        for output in range(len(values)):
            values[output, row] = np.exp(values[output, row] - largest)
            total += values[output, row]
        for output in range(len(values)):
            values[output, row] /= total


@compile_inline
def _compute_full_dot(first: np.ndarray, second: np.ndarray) -> float:
    return compute_dot(first, second, len(first))


@compile_inline
def _fill_hessian(
    X: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    probabilities: np.ndarray,
    buffer: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the lower triangle of the loss's Hessian."""
    size = len(columns)
    for first in range(len(probabilities)):
        for second in range(first + 1):
            left, right, delta = (
                probabilities[first],
                probabilities[second],
                1.0 * (first == second),
            )
            for index in range(size):
                values = X[columns[index]]
                for row in range(len(buffer)):
                    buffer[row] = weights[row] * left[row] * (delta - right[row]) * values[row]
                for other in range(index + 1 if first == second else size):
                    out[first * size + index, second * size + other] = _compute_full_dot(
                        buffer, X[columns[other]]
                    )


@compile_inline
def _solve_damped(hessian: np.ndarray, gradient: np.ndarray, step: np.ndarray, size: int) -> bool:
    """Solve by Cholesky factorisation in place. A dependent direction gets no step.

    Return whether the first `size` columns, those of one output, are well conditioned.
    """
    order, is_well_conditioned = len(step), True
    for row in range(order):
        for column in range(row):
            remainder = hessian[row, column] - _compute_full_dot(
                hessian[row, :column], hessian[column, :column]
            )
            hessian[row, column] = remainder / hessian[column, column]
        pivot = hessian[row, row] - _compute_full_dot(hessian[row, :row], hessian[row, :row])
        if row < size and pivot < _MIN_RELATIVE_PIVOT * hessian[row, row]:
            is_well_conditioned = False
        hessian[row, row] = np.sqrt(pivot) if pivot > _DAMPING * hessian[row, row] else np.inf
        step[row] = (gradient[row] - _compute_full_dot(hessian[row, :row], step[:row])) / hessian[
            row, row
        ]
    for row in range(order - 1, -1, -1):
        step[row] /= hessian[row, row]
        for column in range(row):
            step[column] -= hessian[row, column] * step[row]
    return is_well_conditioned


@kernel
def _minimize_loss(
    X: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    penalties: np.ndarray,
    columns: np.ndarray,
    coefficients: np.ndarray,
) -> bool:
    """Update `coefficients` to the minimum of the penalised loss. Return whether it converged."""
    size, order = len(columns), len(coefficients)
    probabilities, buffer = np.empty(targets.shape), np.empty(len(weights))
    hessian, gradient, step = np.empty((order, order)), np.empty(order), np.zeros(order)
    decrement = np.inf
    for _ in range(_MAX_ITERATIONS):
        _compute_predictors(X, columns, coefficients, probabilities)
        _convert_to_probabilities(probabilities)
        for output in range(len(targets)):
            for row in range(len(buffer)):
                buffer[row] = weights[row] * (targets[output, row] - probabilities[output, row])
            for index in range(size):
                position, column = output * size + index, columns[index]
                gradient[position] = (
                    _compute_full_dot(buffer, X[column])
                    - penalties[column] * coefficients[position]
                )
        # A slope that has turned far uphill means that the last step overshot.
        if _compute_full_dot(gradient, step) < -decrement / 2:
            decrement /= 2
            for position in range(order):
                step[position] /= 2
                coefficients[position] -= step[position]
            continue
        _fill_hessian(X, columns, weights, probabilities, buffer, hessian)
        for position in range(order):
            hessian[position, position] += penalties[columns[position % size]]
        # Later Hessians are singular wherever classes are separable, so only the first is tested.
        if not _solve_damped(hessian, gradient, step, size) and decrement == np.inf:
            return False
        previous, decrement = decrement, _compute_full_dot(gradient, step)
        for position in range(order):
            coefficients[position] += step[position]
        # Where classes are separable convergence is linear, and needs a tighter tolerance.
        if decrement < _DECREMENT_TOLERANCE * (1.0 if decrement < 0.01 * previous else 1e-4):
            return True
    return False


@kernel
def fit_subsets(
    X: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    penalties: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    initial: np.ndarray,
    X_new: np.ndarray,
    predictors: np.ndarray,
    fitted: np.ndarray,
) -> None:
    """Fit each subset, and write its linear predictors of `X_new`; NaN if the fit is unreliable.

    `initial` holds the starting coefficients by output and row of X. `fitted` gets the last
    subset's.
    """
    for subset in range(len(starts)):
        size = stops[subset] - starts[subset] + 1
        rows, coefficients = np.full(size, len(X) - 1), np.empty(len(targets) * size)
        for index in range(1, size):
            rows[index] = columns[starts[subset] + index - 1]
        has_converged = False
        for scale in (1.0, 0.0):  # A warm start can be far from the minimum.
            for position in range(len(coefficients)):
                coefficients[position] = scale * initial[position // size, rows[position % size]]
            has_converged = _minimize_loss(X, targets, weights, penalties, rows, coefficients)
            if has_converged:
                break
        if not has_converged:
            coefficients[:] = np.nan
        _compute_predictors(X_new, rows, coefficients, predictors[subset])
        for position in range(len(coefficients)):
            fitted[position // size, rows[position % size]] = coefficients[position]

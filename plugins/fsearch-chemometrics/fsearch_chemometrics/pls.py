"""Compiled single-target PLS, for methods that fit it many times.

A resample is a vector of row weights and a subset is a list of columns, so X is never
copied or deflated. Each component requires one pass over the subset's columns.
"""

from typing import NamedTuple

import numpy as np

import fsearch as fs

# Residual covariance, relative to the first, below which X has no rank left or the fit is exact.
_COVARIANCE_TOLERANCE = 1e-13


class PLSFit(NamedTuple):
    """A centred, unscaled PLS model."""

    coefficients: np.ndarray  # (columns,)
    weights: np.ndarray  # (components, columns), each of unit norm
    explained_squares: np.ndarray  # (components,) sums of squares of y
    fitted: np.ndarray  # (rows,) predictions minus the mean
    scores: np.ndarray  # (components, rows), centred and orthogonal
    weight_combinations: np.ndarray  # (components, components): score = X @ (combination @ weights)


class CalibrationData(NamedTuple):
    """A problem's data in the memory layout that the kernels require."""

    channels: np.ndarray  # X transposed, with all of the problem's columns
    columns: np.ndarray
    y: np.ndarray
    row_weights: np.ndarray

    @classmethod
    def from_problem(
        cls, problem: fs.Problem, subset: np.ndarray, caller_name: str, y: np.ndarray | None = None
    ) -> CalibrationData:
        """Extract the arrays for `subset` and the target `y`, by default the problem's."""
        problem.require_one_target(caller_name)
        weights = problem.sample_weight
        return cls(
            np.require(problem.numbers(caller_name).T, requirements=["C", "W"]),
            problem.units.columns(subset),
            problem.targets(caller_name).ravel() if y is None else y,
            np.ones(problem.n_rows) if weights is None else weights,
        )

    def fit(self, n_components: int, rows: np.ndarray | None = None) -> PLSFit:
        """Fit PLS to the rows in the mask `rows` (default all), capping components at the rank."""
        weights = self.row_weights if rows is None else self.row_weights * rows
        return PLSFit(*_fit_pls(self.channels, self.columns, self.y, weights, int(n_components)))

    def compute_explained_fractions(self, vectors: np.ndarray) -> np.ndarray:
        """Return each column's variance fraction explained by centred, orthogonal `vectors`."""
        norms = np.sqrt(vectors**2 @ self.row_weights)
        duals = vectors[norms > 0] * self.row_weights / norms[norms > 0, None]
        return _compute_explained_fractions(self.channels, self.columns, duals, self.row_weights)


@fs.kernel
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@fs.kernel
def _add_scaled(out: np.ndarray, factor: float, vector: np.ndarray) -> None:
    for index in range(len(out)):
        out[index] += factor * vector[index]


@fs.kernel
def _compute_component(
    channels: np.ndarray,
    columns: np.ndarray,
    reference_row: int,
    residuals: np.ndarray,
    weight: np.ndarray,
    score: np.ndarray,
) -> None:
    """Write each column's covariance with `residuals` to `weight`; add X @ weight to `score`."""
    for index in range(len(columns)):
        column = columns[index]
        # Subtracting a reference row makes a constant column exactly zero.
        offset, covariance = channels[column, reference_row], 0.0
        for row in range(len(score)):
            covariance += (channels[column, row] - offset) * residuals[row]
        weight[index] = covariance
        for row in range(len(score)):
            score[row] += covariance * (channels[column, row] - offset)


@fs.kernel
def _fit_pls(
    channels: np.ndarray,
    columns: np.ndarray,
    y: np.ndarray,
    row_weights: np.ndarray,
    max_components: int,
) -> tuple[np.ndarray, ...]:
    """Return the fields of `PLSFit`."""
    n_rows, reference_row, n_active_rows = len(y), 0, 0
    for row in range(n_rows):
        if row_weights[row] > 0:
            reference_row, n_active_rows = row, n_active_rows + 1
    max_components = max(0, min(max_components, len(columns), n_active_rows - 1))
    # Score 0 is the intercept. The others are X times a linear combination of the weights.
    scores, duals = np.zeros((max_components + 1, n_rows)), np.zeros((max_components + 1, n_rows))
    weight_combinations, combination = (
        np.zeros((max_components + 1, max_components)),
        np.zeros(max_components),
    )
    weights, explained_squares = np.zeros((max_components, len(columns))), np.zeros(max_components)
    residuals, weighted, fitted = np.zeros(n_rows), np.zeros(n_rows), np.zeros(n_rows)
    for row in range(n_rows):
        scores[0, row], residuals[row] = 1.0, y[row] - y[reference_row]
    count, tolerance = 0, 0.0
    for step in range(max_components + 1):
        score = scores[step]
        if step:
            for row in range(n_rows):
                weighted[row] = row_weights[row] * residuals[row]
            weight = weights[count]
            _compute_component(channels, columns, reference_row, weighted, weight, score)
            norm = np.sqrt(_dot(weight, weight))
            if not norm > tolerance:
                break
            tolerance = max(tolerance, _COVARIANCE_TOLERANCE * norm)
            for index in range(len(weight)):
                weight[index] /= norm
            weight_combinations[step, count] = norm
            # Gram-Schmidt runs twice: the second pass removes the rounding error of the first.
            for previous in range(2 * step):
                projection = _dot(score, duals[previous % step])
                _add_scaled(score, -projection, scores[previous % step])
                _add_scaled(
                    weight_combinations[step], -projection, weight_combinations[previous % step]
                )
        for row in range(n_rows):
            weighted[row] = row_weights[row] * score[row]
        sum_of_squares = _dot(weighted, score)
        if not sum_of_squares > 0:
            break
        _add_scaled(duals[step], 1 / sum_of_squares, weighted)
        slope = _dot(duals[step], residuals)
        _add_scaled(residuals, -slope, score)
        if step:
            _add_scaled(combination, slope, weight_combinations[step])
            _add_scaled(fitted, slope, score)
            explained_squares[count] = slope * slope * sum_of_squares
            count += 1
    coefficients = np.zeros(len(columns))
    for component in range(count):
        _add_scaled(coefficients, combination[component], weights[component])
    components = slice(1, count + 1)
    return (
        coefficients,
        weights[:count],
        explained_squares[:count],
        fitted,
        scores[components],
        weight_combinations[components, :count],
    )


@fs.kernel
def _compute_explained_fractions(
    channels: np.ndarray, columns: np.ndarray, duals: np.ndarray, row_weights: np.ndarray
) -> np.ndarray:
    reference_row, total = 0, 0.0
    for row in range(len(row_weights)):
        total += row_weights[row]
        if row_weights[row] > 0:
            reference_row = row
    fractions, values = np.zeros(len(columns)), np.zeros(len(row_weights))
    for index in range(len(columns)):
        column = columns[index]
        offset, sum_of_squares = channels[column, reference_row], 0.0
        for row in range(len(values)):
            values[row] = channels[column, row] - offset
        mean = _dot(values, row_weights) / total
        for row in range(len(values)):
            values[row] -= mean
            sum_of_squares += row_weights[row] * values[row] * values[row]
        if sum_of_squares > 0:
            for vector in range(len(duals)):
                projection = _dot(values, duals[vector])
                fractions[index] += projection * projection / sum_of_squares
    return fractions

"""PLS on the data matrix, which is accurate at any condition number and faster for few rows.

All folds use one copy of the subset's columns and differ in their row weights, so one component of
all folds costs two matrix products. X is never deflated: a score vector is X X' times the weighted
residual, orthogonalised against the previous scores, and its test entries predict the test rows.
"""

from typing import Any, NamedTuple

import attrs
import numpy as np

from ...models.pls import COVARIANCE_TOLERANCE
from ...runner.batch import Subsets, concatenate_ranges
from ...utils.jit import compile_inline, compile_without_refcounts
from ..validation.fold_data import FoldData

# A score whose norm is below this fraction of |X| |weights| is dominated by rounding error.
_MIN_SCORE_NORM = 1e-9
# Zero-weight columns that pad a subset to a multiple of the block size, 8.
_PADDING = 7


class _Folds(NamedTuple):
    X: np.ndarray
    Y: np.ndarray
    train_weights: np.ndarray
    test_weights: np.ndarray
    sum_squares: np.ndarray
    scales: np.ndarray  # (folds, columns): the squared scale factor of each column
    absolute: bool
    cap_to_rank: bool  # whether the component count is limited to the rank


class _Workspace(NamedTuple):
    cached_columns: np.ndarray  # (width,) the columns currently in `submatrix`
    submatrix: np.ndarray  # (width, rows)
    scales: np.ndarray  # (folds, width)
    scores: np.ndarray  # (folds, components + 1, rows); the first is the intercept
    duals: np.ndarray  # scores * training weights
    residuals: np.ndarray  # (folds, targets, rows)
    weighted: np.ndarray  # (folds * targets, rows)
    covariances: np.ndarray  # (folds * targets, width)
    weights: np.ndarray  # (folds, width)
    new_scores: np.ndarray  # (folds, rows)
    squared_norms: np.ndarray  # (folds, 3): of X (0 after termination), Y and the covariance
    target_grams: np.ndarray  # (2, targets, targets)


class RowSolver:
    """Computes losses by subset, component count and fold from the data matrix."""

    def __init__(
        self, data: FoldData, scales: np.ndarray, absolute: bool, cap_to_rank: bool
    ) -> None:
        self._data, self._options = data, (scales, absolute, cap_to_rank)
        self._folds = _Folds(
            data.X, data.Y, data.train_weights, data.test_weights, data.sum_squares, *self._options
        )
        self._workspace: _Workspace | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return RowSolver, (self._data, *self._options)

    def compute_losses(self, batch: Subsets, out: np.ndarray) -> None:
        """Write the losses of the column subsets to `out`, or NaN where they are inaccurate."""
        while self._workspace is None or not _compute_losses(
            self._folds, self._workspace, batch.units, batch.starts, batch.stops, out
        ):
            self._workspace = self._allocate_workspace(
                min(2 * batch.sizes.max(), len(self._data.X)) + _PADDING, out.shape[1]
            )

    def compute_addition_losses(self, base: np.ndarray, added: Subsets, out: np.ndarray) -> None:
        """Write the losses of the unscaled columns `base` with each subset in `added`.

        PLS is invariant to rotations of the columns, so `base` is replaced by its triangular
        factor, which has one column per row of data.
        """
        data, (_, absolute, cap_to_rank) = self._data, self._options
        factor = np.asarray(np.linalg.qr(data.X[base], mode="r"))
        reduced = attrs.evolve(data, X=np.vstack([factor, data.X[added.units]]))
        base_ranges = np.zeros(len(added), dtype=np.int64), np.full(len(added), len(factor))
        added_ranges = len(factor) + added.starts, len(factor) + added.stops
        columns = concatenate_ranges(
            *(np.column_stack(ends).ravel() for ends in zip(base_ranges, added_ranges, strict=True))
        )
        batch = Subsets.from_sizes(columns, len(factor) + added.sizes)
        scales = (reduced.sum_squares > 0) * 1.0
        RowSolver(reduced, scales, absolute, cap_to_rank).compute_losses(batch, out)

    def _allocate_workspace(self, width: int, n_components: int) -> _Workspace:
        (n_folds, n_rows), n_targets = self._data.train_weights.shape, len(self._data.Y)
        scores, duals = np.empty((2, n_folds, n_components + 1, n_rows))
        scores[:, 0], duals[:, 0] = self._data.intercepts
        return _Workspace(
            np.full(width, -1),
            np.zeros((width, n_rows)),
            np.empty((n_folds, width)),
            scores,
            duals,
            np.empty((n_folds, n_targets, n_rows)),
            np.empty((n_folds * n_targets, n_rows)),
            np.empty((n_folds * n_targets, width)),
            np.empty((n_folds, width)),
            np.empty((n_folds, n_rows)),
            np.empty((n_folds, 3)),
            np.empty((2, n_targets, n_targets)),
        )


@compile_inline
def _compute_leading_direction(
    covariances: np.ndarray, scales: np.ndarray, target_grams: np.ndarray, out: np.ndarray
) -> None:
    """Write the leading singular direction of `covariances`, found by repeated squaring."""
    n_targets, pivot = len(covariances), 0
    power, squared = target_grams[0], target_grams[1]
    for a in range(n_targets):
        for b in range(n_targets):
            power[a, b] = 0.0
            for column in range(len(out)):
                power[a, b] += covariances[a, column] * covariances[b, column] * scales[column]
    for _ in range(40):  # each squaring squares the ratio of the eigenvalues
        pivot = 0
        for a in range(n_targets):
            if power[a, a] > power[pivot, pivot]:
                pivot = a
        norm = power[pivot, pivot] if power[pivot, pivot] > 0 else 1.0
        for a in range(n_targets):
            for b in range(n_targets):
                squared[a, b] = 0.0
                for c in range(n_targets):
                    squared[a, b] += (power[a, c] / norm) * (power[c, b] / norm)
        power, squared = squared, power
    for column in range(len(out)):
        out[column] = 0.0
        for a in range(n_targets):
            out[column] += power[pivot, a] * covariances[a, column]


@compile_inline
def _append_score(
    scores: np.ndarray, duals: np.ndarray, count: int, score: np.ndarray, weights: np.ndarray
) -> float:
    """Orthonormalise `score` into index `count`; return its squared norm before normalising."""
    n_rows, squares = len(weights), 0.0
    for _ in range(2):
        projected_squares = 0.0
        for previous in range(count - 1, -1, -1):
            projection = 0.0
            for row in range(n_rows):
                projection += duals[previous, row] * score[row]
            for row in range(n_rows):
                score[row] -= projection * scores[previous, row]
            projected_squares += projection * projection
        squares = 0.0
        for row in range(n_rows):
            squares += weights[row] * score[row] ** 2
        if squares > 1e-3 * projected_squares:
            break
    scale = 1 / np.sqrt(squares)
    for row in range(n_rows):
        scores[count, row] = scale * score[row]
        duals[count, row] = scale * score[row] * weights[row]
    return squares


@compile_inline
def _deflate_residual(
    residual: np.ndarray,
    weighted: np.ndarray,
    score: np.ndarray,
    dual: np.ndarray,
    weights: np.ndarray,
) -> None:
    projection = 0.0
    for row in range(len(weights)):
        projection += dual[row] * residual[row]
    for row in range(len(weights)):
        residual[row] -= projection * score[row]
        weighted[row] = weights[row] * residual[row]


@compile_inline
def _compute_loss(residuals: np.ndarray, test_weights: np.ndarray, absolute: bool) -> float:
    total = 0.0
    for target in range(len(residuals)):
        for row in range(len(test_weights)):
            error = abs(residuals[target, row])
            total += test_weights[row] * error * (1.0 if absolute else error)
    return total


@compile_inline
def _load_subset(folds: _Folds, work: _Workspace, columns: np.ndarray) -> None:
    """Load the columns that differ from the previous subset's, and centre the targets."""
    (n_folds, n_rows), n_targets = folds.train_weights.shape, len(folds.Y)
    for position, column in enumerate(columns):
        if work.cached_columns[position] != column:
            work.cached_columns[position] = column
            for row in range(n_rows):
                work.submatrix[position, row] = folds.X[column, row]
            for fold in range(n_folds):
                work.scales[fold, position] = folds.scales[fold, column]
    for fold in range(n_folds):
        x_squares, y_squares = 0.0, 0.0
        intercept, dual = work.scores[fold, 0], work.duals[fold, 0]
        for position, column in enumerate(columns):
            x_squares += folds.sum_squares[fold, column] * work.scales[fold, position]
        for target in range(n_targets):
            residual = work.residuals[fold, target]
            weighted = work.weighted[fold * n_targets + target]
            for row in range(n_rows):
                residual[row] = folds.Y[target, row]
            _deflate_residual(residual, weighted, intercept, dual, folds.train_weights[fold])
            for row in range(n_rows):
                y_squares += weighted[row] * residual[row]
        work.squared_norms[fold, 0], work.squared_norms[fold, 1] = x_squares, y_squares


@compile_inline
def _compute_weights(work: _Workspace, width: int) -> None:
    """Compute each fold's PLS weights from the covariances of the columns with its residuals."""
    n_targets, covariances, weights = work.residuals.shape[1], work.covariances, work.weights
    for fold in range(len(weights)):
        source, scales = covariances[fold, :width], work.scales[fold]
        if n_targets > 1:
            source = weights[fold, :width]
            fold_covariances = covariances[fold * n_targets : (fold + 1) * n_targets]
            _compute_leading_direction(fold_covariances, scales, work.target_grams, source)
        squares = 0.0
        for position in range(len(source)):
            squares += source[position] ** 2 * scales[position]
            weights[fold, position] = source[position] * scales[position]
        work.squared_norms[fold, 2] = squares
        for position in range(width, width + _PADDING):
            weights[fold, position] = 0.0


@compile_inline
def _append_component(folds: _Folds, work: _Workspace, count: int, out: np.ndarray) -> None:
    """Append each fold's new score to its model, and write its loss to `out`."""
    n_targets = len(folds.Y)
    for fold in range(len(out)):
        x_squares, y_squares = work.squared_norms[fold, 0], work.squared_norms[fold, 1]
        weight_squares = work.squared_norms[fold, 2]
        residuals, weights = work.residuals[fold], folds.train_weights[fold]
        scores, duals = work.scores[fold], work.duals[fold]
        if x_squares == 0 or weight_squares <= COVARIANCE_TOLERANCE**2 * x_squares * y_squares:
            work.squared_norms[fold, 0] = 0.0
            if not folds.cap_to_rank:  # scikit-learn continues with rounding noise
                residuals[0, 0] = np.nan
        elif (
            _append_score(scores, duals, count, work.new_scores[fold], weights)
            > _MIN_SCORE_NORM**2 * x_squares * weight_squares
        ):
            for target in range(n_targets):
                weighted = work.weighted[fold * n_targets + target]
                _deflate_residual(residuals[target], weighted, scores[count], duals[count], weights)
        else:
            work.squared_norms[fold, 0], residuals[0, 0] = 0.0, np.nan
        out[fold] = _compute_loss(residuals, folds.test_weights[fold], folds.absolute)


@compile_inline
def _compute_covariances(work: _Workspace, width: int) -> None:
    """Compute ``weighted @ submatrix.T`` in 5 × 2 blocks, faster than BLAS for so few rows."""
    last, out = len(work.weighted) - 1, work.covariances
    for i in range(0, last + 1, 5):
        j, k, m, n = min(i + 1, last), min(i + 2, last), min(i + 3, last), min(i + 4, last)
        wi, wj, wk = work.weighted[i], work.weighted[j], work.weighted[k]
        wm, wn = work.weighted[m], work.weighted[n]
        for position in range(0, width, 2):
            x, z = work.submatrix[position], work.submatrix[position + 1]
            xi = xj = xk = xm = xn = zi = zj = zk = zm = zn = 0.0
            for row in range(len(x)):
                xi, zi = xi + x[row] * wi[row], zi + z[row] * wi[row]
                xj, zj = xj + x[row] * wj[row], zj + z[row] * wj[row]
                xk, zk = xk + x[row] * wk[row], zk + z[row] * wk[row]
                xm, zm = xm + x[row] * wm[row], zm + z[row] * wm[row]
                xn, zn = xn + x[row] * wn[row], zn + z[row] * wn[row]
            out[i, position], out[i, position + 1] = xi, zi
            out[j, position], out[j, position + 1] = xj, zj
            out[k, position], out[k, position + 1] = xk, zk
            out[m, position], out[m, position + 1] = xm, zm
            out[n, position], out[n, position + 1] = xn, zn


@compile_inline
def _compute_scores(work: _Workspace, width: int) -> None:
    """Compute ``weights @ submatrix``, unrolled by 8 columns."""
    for fold in range(len(work.new_scores)):
        for row in range(work.new_scores.shape[1]):
            work.new_scores[fold, row] = 0.0
    for position in range(0, width, 8):
        x = work.submatrix[position : position + 8]
        for fold in range(len(work.new_scores)):
            score, w = work.new_scores[fold], work.weights[fold, position : position + 8]
            a, b, c, d, e, f, g, h = w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]
            for row in range(len(score)):
                first = a * x[0, row] + b * x[1, row] + c * x[2, row] + d * x[3, row]
                score[row] += first + e * x[4, row] + f * x[5, row] + g * x[6, row] + h * x[7, row]


@compile_without_refcounts
def _compute_losses(
    folds: _Folds,
    work: _Workspace,
    columns: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    out: np.ndarray,
) -> bool:
    """Write the losses to `out`. Return False if the workspace is too small."""
    n_components, n_folds = out.shape[1:]
    for index in range(len(starts)):
        if stops[index] - starts[index] + _PADDING > len(work.cached_columns):
            return False
    for index in range(len(starts)):
        width = stops[index] - starts[index]
        _load_subset(folds, work, columns[starts[index] : stops[index]])
        for component in range(min(n_components, width)):
            _compute_covariances(work, width)
            _compute_weights(work, width)
            _compute_scores(work, width)
            _append_component(folds, work, component + 1, out[index, component])
        for component in range(width, n_components):
            for fold in range(n_folds):
                out[index, component, fold] = (
                    out[index, width - 1, fold] if folds.cap_to_rank else np.nan
                )
    return True

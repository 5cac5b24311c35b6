"""Single-target PLS on each fold's Gram matrix, at a cost independent of the training rows.

A Gram matrix squares the condition number, and spectra have a few dominant directions. These are
stored separately as a low-rank factor: X'X is ``low_rank @ low_rank.T + gram``. A subset whose
score vectors are still too small to be accurate gets NaN.
"""

import operator
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from ...runner.batch import Subsets
from ...statistics.vector_kernels import add_scaled, compute_dot
from ...utils.jit import compile_inline, compile_without_refcounts
from ..validation.fold_data import FoldData

# A score's minimum squared norm, relative to |X|^2 |rotation|^2. The error is then about 1e-8.
_MIN_SQUARED_SCORE_NORM = 1e-8
_N_DOMINANT = 8


class _Fold(NamedTuple):
    """One fold's matrices, with columns centred and scaled by its training statistics."""

    gram: np.ndarray
    low_rank: np.ndarray
    covariance: np.ndarray
    tolerance: np.ndarray  # each column's term in the minimum accurate squared norm
    test_X: np.ndarray
    test_y: np.ndarray
    test_weights: np.ndarray
    absolute: bool


class GramSolver:
    """Computes losses by subset, component count and fold from Gram matrices."""

    def __init__(
        self, data: FoldData, scales: np.ndarray, absolute: bool, cap_to_rank: bool
    ) -> None:
        self._cap_to_rank = cap_to_rank
        self._folds = list(_build_folds(data, np.sqrt(scales), absolute))
        # Above this width, RowSolver is faster.
        self._max_width = min(len(data.X), len(data.ones))
        self._cached_columns = np.empty((len(self._folds), 0), dtype=np.int64)

    def compute_losses(self, batch: Subsets, out: np.ndarray) -> None:
        """Write the losses of the column subsets to `out`, leaving inaccurate entries as NaN."""
        if (width := min(batch.sizes.max(), self._max_width)) > self._cached_columns.shape[1]:
            width = -8 * (-min(width + width // 4, self._max_width) // 8)
            self._cached_columns = np.full((len(self._folds), width), -1)
            self._submatrix = np.zeros((len(self._folds), width, width))
            self._vectors = np.empty((2 * out.shape[1] + _N_DOMINANT + 1, width))
        for index, fold in enumerate(self._folds):
            buffers = np.empty((out.shape[1] + 1, len(fold.test_y))), np.empty(out.shape[1])
            workspace = self._cached_columns[index], self._submatrix[index], self._vectors, *buffers
            subsets = batch.units, batch.starts, batch.stops
            _compute_losses(fold, *workspace, *subsets, index, self._cap_to_rank, out)


def _estimate_dominant_scores(data: FoldData) -> np.ndarray:
    """Return score vectors that approximately span the dominant subspace of X.

    The choice affects only the conditioning: the decomposition is exact for any vectors.
    """
    sample = data.X[np.unique(np.linspace(0, len(data.X) - 1, _N_DOMINANT).astype(int))]
    return np.linalg.qr(data.X @ np.linalg.qr(sample.T)[0])[0].T @ data.X


def _build_folds(data: FoldData, factors: np.ndarray, absolute: bool) -> Iterator[_Fold]:
    """Derive each fold's Gram matrix from that of all rows, minus that of its held-out rows.

    The dominant subspace is removed first, so the subtraction does not cancel.
    """
    max_weights = data.train_weights.max(axis=0)
    fractions = data.train_weights / np.where(max_weights > 0, max_weights, 1.0)
    sqrt_weights, (intercepts, duals) = np.sqrt(max_weights), data.intercepts
    dominant = np.vstack([data.ones, _estimate_dominant_scores(data)])
    basis = np.linalg.qr((dominant * sqrt_weights).T)[0]
    weighted = data.X if (sqrt_weights == 1).all() else data.X * sqrt_weights
    loadings = weighted @ basis
    remainder = loadings @ basis.T
    np.subtract(weighted, remainder, out=remainder)
    grams = [_compute_weighted_gram(remainder, 1 - fraction) for fraction in fractions]
    # If the held-out rows partition all rows, as in k-fold, their matrices sum to the total.
    if ((1 - fractions).sum(axis=0)[max_weights > 0] == 1).all():
        total = reduce(operator.iadd, grams, np.zeros_like(grams[0]))
    else:
        total = remainder @ remainder.T
    targets = data.Y[0] - intercepts * (duals @ data.Y[0])[:, None]
    covariances, means = (targets * data.train_weights) @ data.X.T, duals @ data.X.T
    buffer = np.empty_like(total)
    for fold, (gram, scale) in enumerate(zip(grams, factors, strict=True)):
        sqrt_fractions = np.sqrt(fractions[fold])[:, None]
        fold_basis, triangle = np.linalg.qr(basis * sqrt_fractions)
        overlap = remainder @ (fold_basis * sqrt_fractions)
        gram += np.matmul(overlap, overlap.T.copy(), out=buffer)  # the copy avoids syrk's mirroring
        np.subtract(total, gram, out=gram)
        if (scale != 1).any():
            gram *= np.outer(scale, scale, out=buffer)
        projections = scale[:, None] * (overlap + loadings @ triangle.T)
        low_rank = np.zeros((len(gram), _N_DOMINANT))
        low_rank[:, : projections.shape[1] - 1] = projections[:, 1:]
        # The rounding error of the subtraction is relative to the total.
        tolerance = _MIN_SQUARED_SCORE_NORM * (
            scale**2 * np.diagonal(total)
            + _MIN_SQUARED_SCORE_NORM * np.square(projections).sum(axis=1)
        )
        rows = np.flatnonzero(data.test_weights[fold])
        test_X = np.empty((len(gram), len(rows)))
        _gather_centred_rows(data.X, rows, means[fold], intercepts[fold, rows], scale, test_X)
        test = test_X, targets[fold, rows], data.test_weights[fold, rows]
        yield _Fold(gram, low_rank, scale * covariances[fold], tolerance, *test, absolute)


def _compute_weighted_gram(X: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
    block = X.take(rows := np.flatnonzero(row_weights), axis=1)
    if (row_weights[rows] != 1).any():
        block *= np.sqrt(row_weights[rows])
    return block @ block.T


@compile_without_refcounts
def _gather_centred_rows(
    X: np.ndarray,
    rows: np.ndarray,
    means: np.ndarray,
    intercept: np.ndarray,
    scale: np.ndarray,
    out: np.ndarray,
) -> None:
    for column in range(len(X)):
        for index in range(len(rows)):
            centred = X[column, np.uint64(rows[index])] - means[column] * intercept[index]
            out[column, index] = scale[column] * centred


@compile_inline
def _gather_submatrix(
    gram: np.ndarray, columns: np.ndarray, cached_columns: np.ndarray, submatrix: np.ndarray
) -> None:
    """Update `submatrix` to the Gram matrix of `columns`, reusing the unchanged entries."""
    for i in range(len(cached_columns)):
        if i >= len(columns):
            cached_columns[i] = -1
        elif cached_columns[i] != columns[i]:
            cached_columns[i], source = columns[i], gram[columns[i]]
            for j in range(len(columns)):
                submatrix[i, j] = submatrix[j, i] = source[np.uint64(columns[j])]


@compile_inline
def _compute_matvec(matrix: np.ndarray, vector: np.ndarray, length: int, out: np.ndarray) -> None:
    """Set ``out = matrix @ vector``, unrolled by 4 rows.

    `vector` must be zero-padded to a multiple of 8 entries.
    """
    for start in range(0, length, 4):
        x = matrix[start : start + 4]
        a = b = c = d = 0.0
        for i in range(-8 * (-length // 8)):
            a += x[0, i] * vector[i]
            b += x[1, i] * vector[i]
            c += x[2, i] * vector[i]
            d += x[3, i] * vector[i]
        out[start], out[start + 1], out[start + 2], out[start + 3] = a, b, c, d


@compile_inline
def _compute_test_scores(
    X: np.ndarray, columns: np.ndarray, rotations: np.ndarray, out: np.ndarray
) -> None:
    """Set ``out = rotations @ X[columns]``, reading X once. `rotations` are zero-padded to 8."""
    last = len(columns) - 1
    for component in range(len(rotations)):
        for row in range(X.shape[1]):
            out[component, row] = 0.0
    for start in range(0, last + 1, 8):
        xa, xb = X[columns[start]], X[columns[min(start + 1, last)]]
        xc, xd = X[columns[min(start + 2, last)]], X[columns[min(start + 3, last)]]
        xe, xf = X[columns[min(start + 4, last)]], X[columns[min(start + 5, last)]]
        xg, xh = X[columns[min(start + 6, last)]], X[columns[min(start + 7, last)]]
        for component in range(len(rotations)):
            w, scores = rotations[component, start : start + 8], out[component]
            a, b, c, d, e, f, g, h = w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]
            for row in range(len(scores)):
                first_half = a * xa[row] + b * xb[row] + c * xc[row] + d * xd[row]
                scores[row] += first_half + e * xe[row] + f * xf[row] + g * xg[row] + h * xh[row]


@compile_without_refcounts
def _compute_losses(
    fold: _Fold,
    cached_columns: np.ndarray,
    submatrix: np.ndarray,
    vectors: np.ndarray,
    test_scores: np.ndarray,
    steps: np.ndarray,
    units: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    fold_index: int,
    cap_to_rank: bool,
    out: np.ndarray,
) -> None:
    n_components, covariance = out.shape[1], vectors[-1]
    rotations, loadings = vectors[:n_components], vectors[n_components:]
    low_rank = vectors[2 * n_components :]
    for index in range(len(starts)):
        columns, tolerance = units[starts[index] : stops[index]], 0.0
        width = len(columns)
        if width > len(cached_columns) or (fold_index and np.isnan(out[index, -1, fold_index - 1])):
            continue
        _gather_submatrix(fold.gram, columns, cached_columns, submatrix)
        for i, column in enumerate(columns):
            covariance[i] = fold.covariance[column]
            tolerance += fold.tolerance[column]
            for direction in range(_N_DOMINANT):
                low_rank[direction, i] = fold.low_rank[column, direction]
        n_fitted = 0
        for component in range(min(n_components, width)):
            rotation, loading = rotations[component], loadings[component]
            for i in range(width):
                rotation[i] = covariance[i]
            for k in range(component - 1, -1, -1):
                add_scaled(
                    rotation, -compute_dot(loadings[k], rotation, width), rotations[k], width
                )
            for i in range(width, min(width + 7, len(rotation))):
                rotation[i] = 0.0
            _compute_matvec(submatrix, rotation, width, loading)
            squares = compute_dot(rotation, loading, width)
            for direction in range(_N_DOMINANT):
                projection = compute_dot(low_rank[direction], rotation, width)
                add_scaled(loading, projection, low_rank[direction], width)
                squares += projection * projection
            if not squares > tolerance * compute_dot(rotation, rotation, width):
                break
            step = compute_dot(rotation, covariance, width) / squares
            for i in range(width):
                covariance[i] -= step * loading[i]
                loading[i] *= 1 / squares
            steps[component], n_fitted = step, component + 1
        _compute_test_scores(fold.test_X, columns, rotations[:n_fitted], test_scores)
        errors = test_scores[-1]
        for row in range(len(errors)):
            errors[row] = fold.test_y[row]
        for component in range(n_fitted):
            add_scaled(errors, -steps[component], test_scores[component], len(errors))
            loss = 0.0
            for row in range(len(errors)):
                error = abs(errors[row])
                loss += fold.test_weights[row] * error * (1.0 if fold.absolute else error)
            out[index, component, fold_index] = loss
        if cap_to_rank and n_fitted == width:
            for component in range(width, n_components):
                out[index, component, fold_index] = out[index, component - 1, fold_index]

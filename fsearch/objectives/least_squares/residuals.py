"""Residual sums of squares by QR factorisation, for columns too collinear for a Gram matrix."""

import numpy as np
import scipy.linalg

from ...core.space import Units
from ...runner.batch import Subsets
from ...utils.jit import kernel

_MIN_COLUMNS_FOR_LAPACK = 200
_IMPORTANCE_RIDGE = 1e-12


class ResidualBound:
    """Bounds a loss by `scale` times the residual of the fit on all possible columns.

    `vectors` are the centred and weighted columns, followed by `n_targets` targets.
    """

    def __init__(self, vectors: np.ndarray, n_targets: int, units: Units, scale: float) -> None:
        self._n_targets, self._units, self._scale = n_targets, units, scale
        self._factor = np.ascontiguousarray(_triangularise(vectors).T)
        self._factor[:-n_targets] = normalise_rows(self._factor[:-n_targets])
        self._rounding_error = 1e-20 * np.square(self._factor[-n_targets:]).sum()

    def compute_bounds(self, forced: Subsets, possible: Subsets) -> np.ndarray:
        columns, starts, stops = self._units.expand(possible).arrays[1:]
        residuals, targets = np.empty(len(possible)), np.arange(-self._n_targets, 0)
        if (stops - starts).max() < _MIN_COLUMNS_FOR_LAPACK:
            compute_residual_squares(self._factor, len(targets), columns, starts, stops, residuals)
        else:
            for index, (start, stop) in enumerate(zip(starts, stops, strict=True)):
                factor = _triangularise(self._factor[np.append(columns[start:stop], targets)])
                residuals[index] = np.square(factor[stop - start :, stop - start :]).sum()
        return np.where(residuals > self._rounding_error, residuals * (1 - 1e-7), 0.0) * self._scale

    def compute_importances(self, forced: np.ndarray, free: np.ndarray) -> np.ndarray:
        """Return for each `free` unit the summed increase of the residual without each column."""
        units = np.union1d(forced, free)
        columns = self._units.columns(units)
        count, vectors = len(columns), self._factor[np.append(columns, range(-self._n_targets, 0))]
        factor = _triangularise(np.hstack([vectors, _IMPORTANCE_RIDGE * np.eye(len(vectors))]))
        inverse = scipy.linalg.solve_triangular(factor[:count, :count], np.eye(count))
        coefficients = inverse @ factor[:count, count:]
        increases = np.square(coefficients).sum(axis=1) / np.square(inverse).sum(axis=1)
        return np.bincount(np.repeat(units, self._units.widths[units]), increases)[free]


def normalise_rows(vectors: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(norms > 0, norms, 1.0)


def _triangularise(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.qr(vectors.T, mode="r"))


@kernel
def compute_residual_squares(
    vectors: np.ndarray,
    n_targets: int,
    columns: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the residual sum of squares of each subset to `out`.

    The last `n_targets` vectors are the targets, and the others have unit norm. A direction that is
    only rounding error is retained, because it can only lower the bound.
    """
    length = vectors.shape[1]
    basis = np.empty((len(vectors), length))
    for index in range(len(starts)):
        size, total = stops[index] - starts[index], 0.0
        for slot in range(size + n_targets):
            source = (
                columns[starts[index] + slot] if slot < size else len(vectors) + size - slot - 1
            )
            for i in range(length):
                basis[slot, i] = vectors[source, i]
            for previous in range(min(slot, size)):
                projection = 0.0
                for i in range(length):
                    projection += basis[previous, i] * basis[slot, i]
                for i in range(length):
                    basis[slot, i] -= projection * basis[previous, i]
            squares = 0.0
            for i in range(length):
                squares += basis[slot, i] ** 2
            if slot >= size:
                total += squares
            for i in range(length):
                basis[slot, i] *= 1 / np.sqrt(squares) if squares > 1e-28 else 0.0
        out[index] = total

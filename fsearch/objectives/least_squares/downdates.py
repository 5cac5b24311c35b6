"""Moves from a large base, which may have more columns than rows, by SVD downdates.

Dropping column j changes the coefficients b to ``b - b[j] / C[j, j] * C[:, j]``. For a linearly
dependent column, C is the projector onto the null space, which preserves the fit and its minimum
norm. For an independent column, C is the pseudo-inverse of the Gram matrix. Both are downdated by
the same rank-one formula.
"""

import numpy as np

from ...models.least_squares import SINGULAR_VALUE_TOLERANCE
from ...runner.batch import NO_UNIT, Moves
from ..validation.fold_data import FoldData
from .kernels import LinearModel

# Thresholds on the null-space projector's diagonal: numerically zero, and the minimum accurate.
_NULL_TOLERANCE, _MIN_NULL_DIAGONAL = 1e-12, 1e-7
_MIN_DIAGONAL_RATIO = 1e-4


class DowndateSolver:
    """Maintains each fold's fit while columns are removed from the base one at a time."""

    def __init__(self, data: FoldData, model: LinearModel) -> None:
        self._data, self._model = data, model
        self._base = np.empty(0, dtype=np.int64)
        self._fits: list[_FoldFit] = []

    def compute_move_losses(self, batch: Moves) -> np.ndarray:
        """Return a loss per move and fold, or NaN where it would be inaccurate."""
        losses = np.empty((len(batch), len(self._data.train_weights)))
        removals = batch.add == NO_UNIT
        if removals.any():
            drop, fits = batch.drop[removals], self._update_fits(batch.base)
            losses[removals] = np.transpose([fit.compute_removal_losses(drop) for fit in fits])
        for drop in np.unique(batch.drop[~removals]):
            mask, base = ~removals & (batch.drop == drop), batch.base[batch.base != drop]
            add, fits = batch.add[mask], self._update_fits(base, downdate=False)
            losses[mask] = np.transpose([fit.compute_addition_losses(add) for fit in fits])
        return losses

    def _update_fits(self, base: np.ndarray, downdate: bool = True) -> list[_FoldFit]:
        """Return each fold's fit to `base`, downdated from the previous fit where possible."""
        removed = self._base[~np.isin(self._base, base, kind="table")]
        if len(removed) > 1 or len(base) + len(removed) != len(self._base):
            self._fits = []
        fits = []
        for fold in range(len(self._data.train_weights)):
            fit = self._fits[fold] if self._fits else None
            if (
                fit is None
                or (len(removed) and not (downdate and fit.drop_column(removed[0])))
                or not (downdate or fit.is_unmodified)
            ):
                fit = _FoldFit(self._data, self._model, fold, base)
            fits.append(fit)
        self._base, self._fits = base, fits
        return fits


class _FoldFit:
    """The minimum-norm fit of one fold, on columns divided by ``sqrt(column_scales)``."""

    def __init__(self, data: FoldData, model: LinearModel, fold: int, base: np.ndarray) -> None:
        self._data, self._model, self._fold, self._base = data, model, fold, base
        self._active = model.sum_squares[fold, base] > 0
        self._test_weights = data.test_weights[fold][data.test_weights[fold] > 0]
        train_X, self._test_X = self._split_columns(base)
        targets, test_targets = self._split_rows(data.Y)
        if model.penalty.any():
            penalties = model.penalty[fold, base] / model.column_scales[fold, base]
            train_X = np.hstack([train_X, np.diag(np.sqrt(penalties) * self._active)])
            targets = np.pad(targets, ((0, 0), (0, len(base))))
        right, sigma, left = np.linalg.svd(train_X, full_matrices=False)
        rank = int((sigma > SINGULAR_VALUE_TOLERANCE * sigma[0]).sum())
        self._right, self._singular_values, self._left = right[:, :rank], sigma[:rank], left[:rank]
        self._condition_margin = (
            model.max_condition * (sigma[rank - 1] / sigma[0]) ** 2 if rank else 0.0
        )
        self._svd_coefficients = self._left @ targets.T / self._singular_values[:, None]
        self._coefficients = self._right @ self._svd_coefficients
        self._errors = test_targets - self._coefficients.T @ self._test_X

        self._diagonal = 1 - np.einsum("ij,ij->i", self._right, self._right)
        self._dependent = self._active & (self._diagonal > _NULL_TOLERANCE)
        self._is_rank_deficient = bool(self._dependent.any())
        self._is_mixed = self._is_rank_deficient and not self._dependent[self._active].all()
        inverse = self._right / self._singular_values
        self._factor = self._right if self._is_rank_deficient else inverse
        # Row j of `_shifts` is the change in the test predictions along C[:, j].
        self._shifts = self._test_X - self._right @ (self._right.T @ self._test_X)
        independent = ~self._dependent
        inverse_rows = inverse[independent]
        self._diagonal[independent] = np.einsum("ij,ij->i", inverse_rows, inverse_rows)
        self._shifts[independent] = inverse_rows @ (inverse.T @ self._test_X)
        self._initial_diagonal = self._diagonal.copy()
        self._downdates = np.empty((max(8, min(len(base) // 2, 256)), len(base)))
        self._n_dropped = 0

    @property
    def is_unmodified(self) -> bool:
        return not self._n_dropped

    def _split_rows(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the centred training entries times sqrt(weight), and the test entries."""
        data, fold = self._data, self._fold
        ones, train, test = data.ones, data.train_weights[fold], data.test_weights[fold]
        if total := train @ ones**2:
            vectors = vectors - np.outer(vectors @ (train * ones) / total, ones)
        return vectors[:, train > 0] * np.sqrt(train[train > 0]), vectors[:, test > 0]

    def _split_columns(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        model, fold = self._model, self._fold
        scale = (model.sum_squares[fold, columns] > 0) / np.sqrt(model.column_scales[fold, columns])
        return self._split_rows(self._data.X[columns] * scale[:, None])

    def _compute_losses(self, steps: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        errors = self._errors + steps[:, :, None] * shifts[:, None, :]
        (np.abs if self._model.absolute else np.square)(errors, out=errors)
        return (errors @ self._test_weights).sum(axis=1)

    def compute_removal_losses(self, columns: np.ndarray) -> np.ndarray:
        """Return the loss after removing each of `columns` from the base."""
        indices = np.searchsorted(self._base, columns)
        diagonal = np.where(self._active[indices], self._diagonal[indices], np.inf)
        steps = self._coefficients[indices] / diagonal[:, None]
        losses = self._compute_losses(steps, self._shifts[indices])
        # The minimum singular value shrinks by at most the square root of the projector's diagonal.
        shrinkage = np.where(self._dependent[indices], diagonal, 1.0)
        accurate = (shrinkage > _MIN_NULL_DIAGONAL) & (shrinkage * self._condition_margin > 1)
        return np.where(accurate, losses, np.nan)

    def compute_addition_losses(self, columns: np.ndarray) -> np.ndarray:
        """Return the loss after adding each of `columns`; NaN for one outside the base's span."""
        if self._model.penalty.any():
            return np.full(len(columns), np.nan)
        train_X, test_X = self._split_columns(columns)
        coordinates = train_X @ self._left.T
        residual_squares = np.square(train_X - coordinates @ self._left).sum(axis=1)
        squares = np.square(train_X).sum(axis=1)
        scaled = coordinates / self._singular_values
        steps = scaled @ self._svd_coefficients / (1 + np.square(scaled).sum(axis=1))[:, None]
        losses = self._compute_losses(-steps, test_X - scaled @ (self._right.T @ self._test_X))
        max_eigenvalue = self._singular_values[:1].sum() ** 2
        well_conditioned = self._condition_margin * max_eigenvalue > max_eigenvalue + squares
        return np.where((residual_squares <= 1e-22 * squares) & well_conditioned, losses, np.nan)

    def drop_column(self, column: int) -> bool:
        """Remove `column` from the base. Return False if the fit must be recomputed instead."""
        index = np.searchsorted(self._base, column)
        if not self._active[index]:
            return True
        if self._is_mixed or self._n_dropped == len(self._downdates) or self._condition_margin <= 1:
            return False
        previous = self._downdates[: self._n_dropped]
        direction = self._factor @ self._factor[index]
        if self._is_rank_deficient:
            direction = -direction
            direction[index] += 1
            self._condition_margin *= self._diagonal[index]
        direction -= previous[:, index] @ previous
        pivot = self._diagonal[index]
        step, shift = self._coefficients[index] / pivot, self._shifts[index].copy()
        self._errors += np.outer(step, shift)
        self._coefficients -= np.outer(direction, step)
        self._shifts -= np.outer(direction / pivot, shift)
        self._diagonal -= direction**2 / pivot
        self._downdates[self._n_dropped] = direction / np.sqrt(pivot)
        self._n_dropped += 1
        self._active[index] = False
        accurate = (self._diagonal > _MIN_DIAGONAL_RATIO * self._initial_diagonal) | ~self._active
        well_conditioned = not self._is_rank_deficient or self._condition_margin > 100
        return bool(accurate.all()) and well_conditioned

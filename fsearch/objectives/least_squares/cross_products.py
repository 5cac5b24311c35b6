"""In-sample losses of moves among many columns, from cached rows of the Gram matrix.

A move costs O(base size) instead of O(rows). Normal equations square the condition number, so a
move whose result could be inaccurate returns NaN, and is left to the QR updates.
"""

import numpy as np
from scipy.linalg import solve_triangular

from ...runner.batch import NO_UNIT, Moves
from ..lookahead import BLOCK_SIZE, MIN_COLUMNS, select_shortlist
from ..validation.fold_data import FoldData

_MAX_BASE_SIZE = 128
_MAX_CACHED_CELLS = 1 << 24
_MIN_BATCH_SIZE = 32
# The minimum fraction of a column's or the target's sum of squares that the base leaves.
_MIN_RELATIVE_RESIDUAL = 1e-3


class CrossProductSolver:
    """Maintains ``inverse(L) @ gram[base]``, where L is the Cholesky factor of the base."""

    def __init__(self, data: FoldData) -> None:
        self._data = data
        targets = self._centre_vectors(data.Y)
        self._target_products = (targets * data.train_weights) @ data.X.T
        self._total_loss = float((targets**2 * data.train_weights).sum())
        self._gram_rows: dict[int, np.ndarray] = {}
        self._order: list[int] = []
        self._factor = np.empty((_MAX_BASE_SIZE, len(data.X)))
        self._projections = np.empty((_MAX_BASE_SIZE, len(data.Y)))
        self._reset_residuals()

    @staticmethod
    def supports_data(data: FoldData) -> bool:
        """Return whether `data` is one in-sample fit with enough columns to benefit."""
        return (
            len(data.train_weights) == 1
            and len(data.X) >= MIN_COLUMNS
            and np.array_equal(data.train_weights, data.test_weights)
        )

    def is_efficient(self, batch: Moves) -> bool:
        """Return whether `batch` justifies the passes over X that its base requires."""
        size = len(batch.base)
        if size > _MAX_BASE_SIZE or len(batch) < min(size, _MIN_BATCH_SIZE):
            return False
        n_missing = sum(column not in self._gram_rows for column in batch.base.tolist())
        is_forward_step = size == len(self._order) + 1 and n_missing == 1
        return is_forward_step or n_missing * len(self._data.X) <= 8 * BLOCK_SIZE * len(batch)

    def compute_move_losses(self, batch: Moves) -> np.ndarray:
        """Return the loss of each move, with shape (n_moves, 1); NaN where it is inaccurate."""
        if not self._set_base(batch.base.tolist()):
            return np.full((len(batch), 1), np.nan)
        size, add = len(self._order), batch.add
        projections = self._projections[:size]
        losses = np.full(len(batch), self._total_loss - (projections**2).sum())
        pivots, products = self._pivots[add], self._residual_products[:, add]
        if (batch.drop != NO_UNIT).any():
            # Row i is the unit vector that only column i contributes; NO_UNIT has the zero row.
            directions = np.zeros((size + 1, size))
            directions[:size] = solve_triangular(
                self._factor[:size, self._order], np.eye(size), check_finite=False
            )
            directions[:size] /= np.linalg.norm(directions[:size], axis=1, keepdims=True)
            slots = np.full(len(self._pivots) + 1, size)
            slots[self._order] = np.arange(size)
            drop_slots = slots[batch.drop]
            restored_targets = (directions @ projections).T[:, drop_slots]
            losses += (restored_targets**2).sum(axis=0)
            if (add != NO_UNIT).any():
                if len(batch) < len(self._pivots):
                    restored = np.einsum(
                        "ij,ji->i", directions[drop_slots], self._factor[:size, add]
                    )
                else:
                    restored = (directions @ self._factor[:size])[drop_slots, add]
                pivots += restored**2
                products += restored * restored_targets
        sum_squares = self._data.sum_squares[0, add]
        pivots[pivots <= _MIN_RELATIVE_RESIDUAL * sum_squares] = np.nan
        pivots[(add == NO_UNIT) | (sum_squares == 0)] = np.inf
        losses -= (products**2).sum(axis=0) / pivots
        losses[losses <= _MIN_RELATIVE_RESIDUAL * self._total_loss] = np.nan
        return losses[:, None]

    def _centre_vectors(self, vectors: np.ndarray) -> np.ndarray:
        intercept, dual = self._data.intercepts
        return vectors - (vectors @ dual.T) * intercept

    def _reset_residuals(self) -> None:
        """Compute each column's residual sum of squares, and its product with the residuals."""
        factor = self._factor[: len(self._order)]
        self._pivots = self._data.sum_squares[0] - np.einsum("ij,ij->j", factor, factor)
        self._residual_products = (
            self._target_products - self._projections[: len(factor)].T @ factor
        )

    def _set_base(self, base: list[int]) -> bool:
        """Factorise `base`, reusing the leading rows. Return False if it is ill-conditioned."""
        order, members = self._order, set(base)
        n_retained = next((i for i, column in enumerate(order) if column not in members), None)
        if n_retained is not None:
            del order[n_retained:]
            self._reset_residuals()
        new_columns = sorted(members.difference(order))
        self._cache_gram_rows(new_columns)
        for column in new_columns:
            size, pivot = len(order), self._pivots[column]
            sum_squares = self._data.sum_squares[0, column]
            if sum_squares == 0 or pivot <= _MIN_RELATIVE_RESIDUAL * sum_squares:
                return False
            row = self._gram_rows[column] - self._factor[:size, column] @ self._factor[:size]
            self._factor[size] = row = row / np.sqrt(pivot)
            self._projections[size] = self._residual_products[:, column] / np.sqrt(pivot)
            self._pivots -= row**2
            self._residual_products -= self._projections[size, :, None] * row
            order.append(column)
        return True

    def _cache_gram_rows(self, columns: list[int]) -> None:
        missing = [column for column in columns if column not in self._gram_rows]
        if not missing:
            return
        data = self._data
        if len(self._gram_rows) * len(data.X) > _MAX_CACHED_CELLS:
            self._gram_rows, missing = {}, columns
        if len(missing) == 1:
            missing = self._predict_additions(missing[0])
        rows = (self._centre_vectors(data.X[missing]) * data.train_weights) @ data.X.T
        self._gram_rows.update(zip(missing, rows, strict=True))

    def _predict_additions(self, column: int) -> list[int]:
        """Return `column` and the uncached columns that forward selection on a shortlist adds."""
        data = self._data
        min_pivots = _MIN_RELATIVE_RESIDUAL * data.sum_squares[0]
        gains = _compute_gains(self._residual_products, self._pivots, min_pivots)
        shortlist = select_shortlist(gains, column)
        vectors = self._centre_vectors(data.X[shortlist]) * np.sqrt(data.train_weights)
        factor = self._factor[: len(self._order), shortlist]
        gram, products = (
            vectors @ vectors.T - factor.T @ factor,
            self._residual_products[:, shortlist],
        )
        min_pivots, predicted, index = min_pivots[shortlist], [column], 0
        while len(predicted) < BLOCK_SIZE and gram[index, index] > min_pivots[index]:
            if index and shortlist[index] not in self._gram_rows:
                predicted.append(int(shortlist[index]))
            coefficients = gram[index] / gram[index, index]
            products -= products[:, index, None] * coefficients
            gram -= gram[:, index, None] * coefficients
            index = int(_compute_gains(products, np.diagonal(gram), min_pivots).argmax())
        return predicted


def _compute_gains(products: np.ndarray, pivots: np.ndarray, min_pivots: np.ndarray) -> np.ndarray:
    """Return the decrease in loss from adding each column; 0 for a nearly dependent column."""
    return (products**2).sum(axis=0) / np.where(pivots > min_pivots, pivots, np.inf)

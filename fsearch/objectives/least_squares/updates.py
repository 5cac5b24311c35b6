"""Losses of subsets and moves, from an orthonormal basis that is reused between batches."""

from typing import Any

import numpy as np

from ...core.space import Units
from ...runner.batch import NO_UNIT, Moves, Prefixes, Subsets
from ..validation.fold_data import FoldData
from . import kernels

_EXTRA_CACHE_BYTES = 256 << 20
_MAX_BASIS_BYTES = 1 << 30
_MAX_REBUILD_FLOPS = 5e7
_SLOTS_PER_CALL = 64


class UpdateSolver:
    """Computes a loss per candidate and fold, or NaN where a refit is more accurate or faster."""

    def __init__(
        self, data: FoldData, model: kernels.LinearModel, units: Units, track_coefficients: bool
    ) -> None:
        self._data, self._model, self._units = data, model, units
        self._track_coefficients = track_coefficients
        n_folds, n_rows = data.train_weights.shape
        # Without a penalty, more columns than rows have no unique fit.
        self.max_columns = len(data.X)
        if not model.penalty.any():
            self.max_columns = min(len(data.X), 2 * n_rows)
        while (
            8 * n_folds * self.max_columns * (n_rows + self.max_columns) * (2 + len(data.Y))
            > _MAX_BASIS_BYTES
        ):
            self.max_columns = self.max_columns * 3 // 4
        self._capacity, self._valid_slots = -1, 0
        self._basis: kernels.Basis
        self._cache: np.ndarray | None = None
        self._depths = np.zeros(len(data.X) + 1, dtype=np.int64)
        # Rebuilding the basis from scratch is faster than a refit only while it is small.
        n_train = int(np.count_nonzero(data.train_weights, axis=1).max())
        flop_limit = int((_MAX_REBUILD_FLOPS / data.train_weights.size) ** 0.5)
        limit = n_train if model.leave_one_out else flop_limit
        self._max_rebuild_columns = min(n_train, max(limit, 32), self.max_columns)

    def __reduce__(self) -> tuple[Any, ...]:
        return UpdateSolver, (self._data, self._model, self._units, self._track_coefficients)

    def _ensure_capacity(self, n_columns: int) -> None:
        if n_columns <= self._capacity:
            return
        old_basis = None if self._capacity < 0 else self._basis
        self._capacity = min(max(15, 2 * n_columns), self.max_columns)
        data, n_slots = self._data, self._capacity + 1
        (n_folds, n_rows), n_targets = data.train_weights.shape, len(data.Y)
        length = n_rows + n_slots
        self._basis = basis = kernels.Basis(
            np.zeros(n_slots, dtype=np.int64),
            np.zeros(n_slots, dtype=np.int64),
            np.zeros((n_folds, n_slots, length)),
            np.zeros((n_folds, n_slots, length)),
            np.zeros((n_folds, length)),
            np.zeros((n_folds, n_slots, n_targets, length)),
            np.zeros((n_folds, n_slots, n_targets)),
            np.zeros((n_folds, n_slots, 2)),
            np.zeros((n_slots, n_rows if self._model.leave_one_out else 0)),
            np.zeros((n_folds + 1, n_targets + 2, length)),
        )
        intercept, dual = data.intercepts
        basis.weights[:, :n_rows] = data.train_weights
        basis.vectors[:, 0, :n_rows], basis.duals[:, 0, :n_rows] = intercept, dual
        basis.residuals[:, 0, :, :n_rows] = (
            data.Y - (dual @ data.Y.T)[:, :, None] * intercept[:, None]
        )
        if self._model.leave_one_out:
            basis.leverage[0] = dual[0] * intercept[0]
        if old_basis is not None:
            for new, old in zip(basis, old_basis, strict=True):
                new[tuple(map(slice, old.shape))] = old
        if self._track_coefficients:  # the cached vectors grow with the basis
            self._cache, self._depths[:] = None, 0

    def compute_subset_losses(self, batch: Subsets) -> np.ndarray:
        max_columns = self.max_columns if isinstance(batch, Prefixes) else self._max_rebuild_columns
        return self._compute_column_losses(self._units.expand(batch), max_columns)

    def _compute_column_losses(self, batch: Subsets, max_columns: int) -> np.ndarray:
        losses = np.empty((len(batch), len(self._data.train_weights)))
        if len(batch.units) > min(self._capacity, max_columns):
            sizes = batch.sizes
            if sizes.max() > max_columns:
                losses[:] = np.nan
                if (mask := sizes <= max_columns).any():
                    losses[mask] = self._compute_column_losses(batch.take(mask), max_columns)
                return losses
            self._ensure_capacity(sizes.max())
        n_unchanged = kernels.compute_subset_losses(
            self._model, self._basis, batch.units, batch.starts, batch.stops, losses
        )
        self._valid_slots = min(self._valid_slots, n_unchanged)
        return losses

    def compute_move_losses(self, batch: Moves) -> np.ndarray:
        size = len(batch.base)
        if not self._units.has_single_columns or size >= self.max_columns:
            shares_base = len(batch) > 1 and (batch.drop == NO_UNIT).all()
            max_columns = self.max_columns if shares_base else self._max_rebuild_columns
            return self._compute_column_losses(self._units.expand(batch.to_subsets()), max_columns)
        status = self._set_base(batch.base)
        if status == kernels.UNRELIABLE:
            return np.full((len(batch), len(self._data.train_weights)), np.nan)
        losses = np.empty((len(batch), len(self._data.train_weights)))
        cache = self._prepare_cache(size)
        kernels.compute_move_losses(
            self._model, self._basis, size, batch.add, batch.drop, cache, self._depths, losses
        )
        if status == kernels.REDUNDANT:
            losses[batch.drop != NO_UNIT] = np.nan
        if np.isnan(losses.min()):
            unreliable = np.isnan(losses).any(axis=1)
            losses[unreliable] = self._compute_as_subsets(batch.take(unreliable))
        return losses

    def _compute_as_subsets(self, batch: Moves) -> np.ndarray:
        """Compute the moves as subsets, with the base in slot order to reuse its slots."""
        slot_order = self._basis.columns[1 : len(batch.base) + 1].copy()
        subsets = Moves(slot_order, batch.add, batch.drop).to_subsets()
        return self._compute_column_losses(subsets, self.max_columns)

    def _set_base(self, base: np.ndarray) -> int:
        """Put `base` in the leading slots with minimal reordering, and return its status."""
        self._ensure_capacity(len(base) + 1)
        current = self._basis.columns[1 : self._basis.columns[0] + 1]
        mask = np.zeros(len(self._data.X), dtype=bool)
        mask[base] = True
        retained = current[mask[current]]
        mask[retained] = False
        order = np.concatenate([retained, base[mask[base]]])
        # In chunks, so that KeyboardInterrupt is handled while a large basis is built.
        for stop in range(_SLOTS_PER_CALL, len(order) + _SLOTS_PER_CALL, _SLOTS_PER_CALL):
            self._compute_column_losses(Subsets.from_subset(order[:stop]), self.max_columns)
        return self._basis.status[len(base)]

    def _prepare_cache(self, size: int) -> np.ndarray:
        """Return the cache of orthogonalised columns, after invalidating stale entries."""
        data = self._data
        if self._cache is None:
            length = self._basis.weights.shape[1] if self._track_coefficients else len(data.ones)
            shape = len(data.train_weights), length
            capacity = (2 * data.X.nbytes + _EXTRA_CACHE_BYTES) // (8 * shape[0] * shape[1])
            self._cache = np.empty((min(capacity, len(data.X)) + 1, *shape))
        self._depths[self._depths > min(self._valid_slots, size) + 1] = 0
        self._valid_slots = size
        return self._cache

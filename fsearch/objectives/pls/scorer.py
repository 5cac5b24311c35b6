"""The PLS fast paths, and the scorer that dispatches between the two solvers."""

from typing import Any

import numpy as np

from ...core.scorer import BatchScorer, Scorer
from ...runner.batch import NO_UNIT, Moves, Subsets
from ...runner.outcome import score_individually
from ..validation.fold_data import FoldData, supports_fold_data
from ..validation.metrics import ErrorMetric
from ..validation.refit import Validation
from .gram_solver import GramSolver
from .row_solver import RowSolver

# The kernel is cubic in the target count; above this count, refitting is faster.
_MAX_TARGETS = 16
_MAX_OPERATIONS_PER_CALL = 2e9
_MIN_ROWS_FOR_GRAM = 150
_MIN_GRAM_SETUP_CELLS = 50_000  # the fixed cost of the set-up, in cells of X
_MAX_GRAM_ENTRIES = 1 << 25


def build_pls_scorer(estimator: Any, validation: Validation, scaled: bool = False) -> Scorer | None:
    """Build the fast path of `fs.PLS`, or return None if it does not apply."""
    n_components = estimator.validate_component_count()
    if not _supports_kernels(validation, n_components):
        return None
    return PLSScorer(validation, n_components, scaled, cap_to_rank=True)


def _supports_kernels(validation: Validation, n_components: int) -> bool:
    problem = validation.problem
    n_targets = problem.y.size // problem.n_rows
    vectors_per_fold = 8 + 2 * (min(n_components, problem.table.shape[1]) + n_targets)
    return n_targets <= _MAX_TARGETS and supports_fold_data(validation, vectors_per_fold)


def build_pls_regression_scorer(
    estimator: Any, validation: Validation, scaled: bool = False
) -> Scorer | None:
    """Build the fast path of `PLSRegression`, or return None if it does not apply."""
    n_components = estimator.n_components
    # With several targets scikit-learn iterates to a tolerance, which the kernels cannot match.
    if validation.problem.y.ndim > 1 or not _supports_kernels(validation, n_components):
        return None
    if estimator.scale and _has_rounding_noise_column(validation):
        return None
    return PLSScorer(validation, int(n_components), scaled or estimator.scale, cap_to_rank=False)


def _has_rounding_noise_column(validation: Validation) -> bool:
    """Return whether a column varies only by rounding error, which PLSRegression amplifies."""
    X = validation.problem.numbers("PLSRegression")
    ranges = np.ptp(X, axis=0)
    return bool(((ranges > 0) & (ranges < 4 * len(X) * np.finfo(float).eps * abs(X[0]))).any())


class PLSScorer(BatchScorer):
    """Scores a subset at every component count in one pass."""

    engine = "compiled PLS"

    def __init__(
        self, validation: Validation, n_components: int, scaled: bool, cap_to_rank: bool
    ) -> None:
        assert isinstance(validation.metric, ErrorMetric)
        self._validation, self._metric = validation, validation.metric
        self._cap_to_rank, self._scaled = cap_to_rank, scaled
        self._first_component = 0 if validation.selects_component_count else -1
        data = FoldData.from_validation(validation)
        if scaled:
            data = data.with_scaler(validation.problem, (train for train, _ in validation.folds))
        self._data = data
        self._scales = (data.sum_squares > 0) / (data.variance if scaled else 1.0)
        self._row_solver = RowSolver(data, self._scales, self._metric.power == 1, cap_to_rank)
        self._gram_solver: GramSolver | None = None
        (n_folds, n_rows), n_columns = data.train_weights.shape, len(data.X)
        max_components = min(n_components, n_columns, n_rows) if cap_to_rank else n_components
        self._shape = max_components, n_folds
        self.incremental = (
            len(data.Y) == 1
            and validation.problem.n_rows >= _MIN_ROWS_FOR_GRAM
            and n_folds * n_columns**2 <= _MAX_GRAM_ENTRIES
        )
        # The Gram matrices are built once RowSolver has used about a tenth of their set-up cost.
        n_passes = max(1.0, (data.train_weights == 0).sum() / n_rows)
        setup_columns = n_passes * n_columns**2 / (40 * max_components * n_folds)
        self._columns_before_gram = max(setup_columns, _MIN_GRAM_SETUP_CELLS / n_rows)
        self._last_subset_losses: tuple[bytes, np.ndarray] | None = None

    def score_subsets(self, batch: Subsets) -> np.ndarray:
        batch = self._validation.problem.units.expand(batch)
        if len(batch) > 1 and self._estimate_operations(batch) > _MAX_OPERATIONS_PER_CALL:
            # A kernel cannot be interrupted, so max_seconds and SIGINT are handled between calls.
            return score_individually(
                lambda columns: self._score_columns(Subsets.from_subset(columns))[0], batch
            )
        return self._score_columns(batch)

    def _estimate_operations(self, columns: Subsets) -> float:
        (n_targets, n_rows), sizes = self._data.Y.shape, columns.sizes.astype(np.float64)
        n_components, n_folds = self._shape
        per_column = n_rows * n_targets if self._gram_solver is None else sizes + n_rows / n_folds
        return float((sizes * per_column).sum()) * n_components * n_folds

    def _score_columns(self, batch: Subsets) -> np.ndarray:
        if not self.incremental:
            return self._reduce_losses(self._compute_row_losses(batch))
        if self._gram_solver is None:
            self._columns_before_gram -= batch.sizes.sum()
            if self._columns_before_gram > 0:
                return self._reduce_losses(self._compute_row_losses(batch))
            self._gram_solver = GramSolver(
                self._data, self._scales, self._metric.power == 1, self._cap_to_rank
            )
        losses = np.full((len(batch), *self._shape), np.nan)
        self._gram_solver.compute_losses(batch, losses)
        if len(unreliable := np.flatnonzero(np.isnan(losses[:, -1].sum(axis=1)))):
            losses[unreliable] = self._compute_row_losses(batch.take(unreliable))
        return self._reduce_losses(losses)

    def score_moves(self, batch: Moves) -> np.ndarray:
        units, n_rows = self._validation.problem.units, len(self._data.ones)
        base = units.columns(batch.base)
        if (
            self.incremental
            or self._scaled
            or len(base) < 1.3 * n_rows
            or len(batch) < 4
            or (batch.drop != NO_UNIT).any()
        ):
            return super().score_moves(batch)
        added = units.expand(batch.to_changes()[1])
        losses = np.empty((len(batch), *self._shape))
        self._row_solver.compute_addition_losses(base, added, losses)
        return self._reduce_losses(losses)

    def score(self, subset: np.ndarray) -> float:
        return float(self._reduce_losses(self._compute_subset_losses(subset))[0])

    def details(self, subset: np.ndarray) -> dict[str, Any]:
        losses = self._compute_subset_losses(subset)[0, self._first_component :]
        return {} if np.isnan(losses).any() else self._validation.compute_details(losses)

    def _compute_subset_losses(self, subset: np.ndarray) -> np.ndarray:
        # A run ends with both the score and the details of its selected subset.
        columns = self._validation.problem.units.expand(Subsets.from_subset(subset))
        key, cached = columns.units.tobytes(), self._last_subset_losses
        if cached is None or cached[0] != key:
            cached = self._last_subset_losses = key, self._compute_row_losses(columns)
        return cached[1].copy()

    def _compute_row_losses(self, columns: Subsets) -> np.ndarray:
        losses = np.empty((len(columns), *self._shape))
        self._row_solver.compute_losses(columns, losses)
        return losses

    def _reduce_losses(self, losses: np.ndarray) -> np.ndarray:
        return self._metric.scores(losses[:, self._first_component :]).min(axis=1)

"""The fast path for k-nearest neighbours.

The distances of each test row are computed once for the base subset, and a move updates them with
the columns of one unit. scikit-learn breaks distance ties according to its search tree, so a fold
in which a tie could change a prediction falls back to the estimator.
"""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ..core.scorer import Scorer
from ..runner.batch import Batch, Subsets
from ..statistics.centring import centred
from .classifiers.metrics import ClassScoreMetric
from .neighbour_kernels import predict_batch
from .validation.metrics import ClassificationMetric, ErrorMetric
from .validation.refit import Validation
from .validation.scorer import FoldwiseScorer

# Above this row count, refitting is faster for nearly every subset.
_MAX_ROWS = 10_000
_MAX_CHUNK_ENTRIES = 1 << 22
# Python handles Ctrl-C only between kernel calls.
_MAX_KERNEL_SECONDS = 0.1
# The kernel marks a subset as ambiguous unless its distance weights are this accurate.
_WEIGHTED_VOTE_ERROR = 5e-7
_P_BY_METRIC = {"euclidean": 2, "l2": 2, "manhattan": 1, "cityblock": 1, "l1": 1}


def build_neighbours_scorer(
    estimator: Any, validation: Validation, scaled: bool = False
) -> Scorer | None:
    """Return the fast scorer, or None if the estimator or the metric is not supported."""
    power = estimator.p if estimator.metric == "minkowski" else _P_BY_METRIC.get(estimator.metric)
    k, problem = estimator.n_neighbors, validation.problem
    is_supported = (
        power in (1, 2)
        and not estimator.metric_params
        and estimator.weights in ("uniform", "distance")
        and isinstance(k, Integral)
        and 1 <= int(k) < min(len(train) for train, _ in validation.folds)
        and problem.y.ndim == 1
        and problem.n_rows <= _MAX_ROWS
    )
    if not is_supported:
        return None
    metric: object = validation.metric
    if is_classifier(estimator):
        metric = ClassScoreMetric.from_validation(validation, "probability")
    if not isinstance(metric, ClassScoreMetric | ErrorMetric):
        return None
    return _NeighboursScorer(
        validation, metric, int(k), power == 2, estimator.weights == "distance", scaled
    )


def _estimate_kernel_seconds(column_passes: np.ndarray, train_count: float) -> np.ndarray:
    """Estimate the kernel's time per test row: a pass for each column, and one to select."""
    return 1e-9 * train_count * (1 + 0.25 * column_passes)


def _estimate_refit_seconds(
    sizes: np.ndarray, train_count: float, test_count: float, squared: bool
) -> np.ndarray:
    """Estimate scikit-learn's time per fold: a k-d tree up to 15 columns, else brute force."""
    query = 1000 + np.minimum(200 * 1.7 ** np.minimum(sizes, 15), train_count * sizes)
    tree = train_count * (200 + 40 * sizes) + test_count * query
    brute_force = train_count * test_count * (1.5 + (0.05 if squared else 0.5) * sizes)
    return 7e-4 + 1e-9 * np.where(sizes <= 15, tree, brute_force)


class _NeighboursScorer(FoldwiseScorer):
    engine = "shared distances"

    def __init__(
        self,
        validation: Validation,
        metric: ClassScoreMetric | ErrorMetric,
        k: int,
        squared: bool,
        distance_weighted: bool,
        scaled: bool,
    ) -> None:
        self.validation, self._metric = validation, metric
        self._k, self._squared, self._distance_weighted = k, squared, distance_weighted
        X = validation.problem.numbers(type(validation.estimator).__name__)
        self._X = np.ascontiguousarray(X.T)
        self._train_count, self._test_count = np.mean(
            [(len(train), len(test)) for train, test in validation.folds], axis=0
        )
        self._scales = np.ones((len(validation.folds), X.shape[1]))
        if scaled:
            for scales, (train, _) in zip(self._scales, validation.folds, strict=True):
                deviations = np.sqrt(np.square(centred(X[train])[0]).mean(axis=0))
                # As in StandardScaler, a column that is constant up to rounding is not scaled.
                tolerance = len(train) * np.finfo(np.float64).eps * np.abs(X[train[0]])
                np.divide(1.0, deviations, out=scales, where=deviations > tolerance)

    def compute_values(self, batch: Batch) -> np.ndarray:
        base, added, dropped = self._expand_changes(batch)
        row_seconds = _estimate_kernel_seconds(
            added.sizes + dropped.sizes + len(base) / max(len(batch), 1), self._train_count
        )
        sizes = len(base) + added.sizes - dropped.sizes
        refit_seconds = _estimate_refit_seconds(
            sizes, self._train_count, self._test_count, self._squared
        )
        indices = np.flatnonzero(row_seconds * self._test_count < refit_seconds)
        values = np.full((len(batch), len(self.validation.folds)), np.nan)
        step = _MAX_CHUNK_ENTRIES // self._X.shape[1]
        for start in range(0, len(indices), step):
            chunk = indices[start : start + step]
            rows_per_call = max(1, int(_MAX_KERNEL_SECONDS / row_seconds[chunk].sum()))
            values[chunk] = self._compute_chunk_values(batch.take(chunk), rows_per_call)
        return values

    def _expand_changes(self, batch: Batch) -> tuple[np.ndarray, Subsets, Subsets]:
        units, (base, added, dropped) = self.validation.problem.units, batch.to_changes()
        return units.columns(base), units.expand(added), units.expand(dropped)

    def _compute_chunk_values(self, batch: Batch, rows_per_call: int) -> np.ndarray:
        validation, metric = self.validation, self._metric
        base, added, dropped = self._expand_changes(batch)
        used_columns, indices = np.unique(
            np.concatenate([base, added.units, dropped.units]), return_inverse=True
        )
        base, added_indices, dropped_indices = np.split(
            indices, [len(base), len(base) + len(added.units)]
        )
        columns = self._X[used_columns]
        values = np.empty((len(batch), len(validation.folds)))
        for fold, (train, test) in enumerate(validation.folds):
            scaled = columns * self._scales[fold, used_columns, None]
            if isinstance(metric, ErrorMetric):
                y, class_count = metric.targets[train, 0], 0
            else:
                classes = metric.fold_classes[fold]
                y, class_count = np.searchsorted(classes, metric.codes[train]), len(classes)
            arguments = (
                scaled.take(train, axis=1),
                scaled.take(test, axis=1),
                np.square(scaled).max(axis=1),
                y.astype(np.float64),
                class_count,
                self._k,
                self._squared,
                self._distance_weighted,
                isinstance(validation.metric, ClassificationMetric) and not self._distance_weighted,
                base,
                (added_indices, added.starts, added.stops),
                (dropped_indices, dropped.starts, dropped.stops),
            )
            predictions = np.zeros((len(batch), max(class_count, 1), len(test)))
            ambiguous_mask = np.zeros(len(batch), dtype=bool)
            for start in range(0, len(test), rows_per_call):
                test_range = start, min(start + rows_per_call, len(test))
                predict_batch(*arguments, test_range, predictions, ambiguous_mask)
            if isinstance(metric, ErrorMetric):
                values[:, fold] = metric.values(fold, predictions)
            else:
                error = _WEIGHTED_VOTE_ERROR * self._distance_weighted
                values[:, fold] = metric.compute_values(fold, predictions, error)
            values[ambiguous_mask, fold] = np.nan
        return values

"""The base of a classifier's fast path, which turns class scores into the validation's metric."""

from abc import abstractmethod
from functools import partial
from typing import Any, ClassVar, Self

import attrs
import numpy as np
from sklearn.preprocessing import StandardScaler

from ...runner.batch import Batch
from ..validation.metrics import get_row_weights
from ..validation.refit import Validation
from ..validation.scorer import FoldwiseScorer
from .metrics import ClassScoreMetric, ScoreKind

_MAX_CHUNK_ENTRIES = 1 << 22
_MAX_CACHED_ENTRIES = 1 << 24


@attrs.frozen(eq=False)
class FoldSplit:
    """The data that the classifier receives in one fold, after the scaler if there is one.

    Attributes
    ----------
    X_train, X_test : ndarray of shape (n_rows, n_columns)
    labels : ndarray of shape (n_classes,)
        The sorted classes of the training rows.
    codes, weights : ndarray of shape (n_train_rows,)
        The index in `labels` and the sample weight of each training row.
    """

    X_train: np.ndarray
    X_test: np.ndarray
    labels: np.ndarray
    codes: np.ndarray
    weights: np.ndarray

    @property
    def indicators(self) -> np.ndarray:
        """The one-hot training classes, of shape (n_classes, n_train_rows)."""
        return (self.codes == np.arange(len(self.labels))[:, None]).astype(np.float64)

    def compute_log_priors(self, priors: Any) -> np.ndarray:
        """Return the log of `priors`, or of the weighted class frequencies if it is None.

        It is NaN, which declines every subset, unless `priors` is a distribution over `labels`.
        """
        if priors is None:
            return np.log(np.bincount(self.codes, self.weights) / self.weights.sum())
        priors = np.asarray(priors, dtype=np.float64)
        is_valid = priors.shape == self.labels.shape and abs(priors.sum() - 1) < 1e-9
        return np.log(priors) if is_valid else np.full(len(self.labels), np.nan)


class ClassifierScorer[State](FoldwiseScorer):
    """A subclass sets `score_kind`, and implements `prepare_fold` and `compute_class_scores`."""

    score_kind: ClassVar[ScoreKind]

    def __init__(
        self, estimator: Any, validation: Validation, metric: ClassScoreMetric, scaled: bool
    ) -> None:
        self.estimator, self.validation, self.metric = estimator, validation, metric
        self._scaled = scaled
        self._X = validation.problem.numbers(type(estimator).__name__)
        self._states: list[State] | None = None
        if len(validation.folds) * self._X.size <= _MAX_CACHED_ENTRIES:
            with np.errstate(all="ignore"):
                self._states = [
                    self.prepare_fold(self._split_fold(fold, self._X))
                    for fold in range(len(validation.folds))
                ]

    @classmethod
    def from_validation(cls, estimator: Any, validation: Validation, scaled: bool) -> Self | None:
        """Build the scorer, or return None if the metric or the classes are unsupported."""
        metric = ClassScoreMetric.from_validation(validation, cls.score_kind)
        if metric is None or min(map(len, metric.fold_classes)) < 2:
            return None
        try:
            return cls(estimator, validation, metric, scaled)
        except ValueError:  # refitting reports the estimator's own error
            return None

    @abstractmethod
    def prepare_fold(self, split: FoldSplit) -> State:
        """Precompute the state of a fold, treating each column independently of the others.

        For a large table, this is called for each batch with only the columns that it uses.
        """

    @abstractmethod
    def compute_class_scores(
        self, state: State, columns: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | float]:
        """Compute the held-out class scores of subsets of one size, in one fold.

        Parameters
        ----------
        state : object
            The result of `prepare_fold`.
        columns : ndarray of shape (n_subsets, size)
            Column indices in the `FoldSplit`. Additions to one subset share their leading columns.

        Returns
        -------
        scores : ndarray of shape (n_subsets, n_classes, n_test_rows)
            For two classes, the second minus the first is the decision function.
        errors : float or ndarray of shape (n_subsets,)
            A positive bound on the absolute error of `scores`. NaN in either declines the subset.
        """

    def compute_values(self, batch: Batch) -> np.ndarray:
        batch = self.validation.problem.units.expand(batch.to_subsets())
        values, sizes = np.full((len(batch), len(self.validation.folds)), np.nan), batch.sizes
        for size in set(sizes.tolist()) - {0}:
            indices = np.flatnonzero(sizes == size)
            step = max(1, _MAX_CHUNK_ENTRIES // (len(self._X) * (size + len(self.metric.labels))))
            for start in range(0, len(indices), step):
                chunk = indices[start : start + step]
                with np.errstate(all="ignore"):
                    values[chunk] = self._compute_chunk_values(
                        batch.units[batch.starts[chunk, None] + np.arange(size)]
                    )
        return values

    def _compute_chunk_values(self, columns: np.ndarray) -> np.ndarray:
        values = np.empty((len(columns), len(self.validation.folds)))
        X, indices = self._X, columns
        if self._states is None:
            used_columns, indices = np.unique(columns, return_inverse=True)
            X = X[:, used_columns]
        for fold, (_, test) in enumerate(self.validation.folds):
            state = (
                self._states[fold] if self._states else self.prepare_fold(self._split_fold(fold, X))
            )
            scores, errors = self.compute_class_scores(state, indices)
            hash_rows = partial(self._hash_rows, test, columns)
            values[:, fold] = self.metric.compute_values(fold, scores, errors, hash_rows)
        return values

    def _split_fold(self, fold: int, X: np.ndarray) -> FoldSplit:
        (train, test), classes = self.validation.folds[fold], self.metric.fold_classes[fold]
        X_train, X_test = X[train], X[test]
        if self._scaled:
            scaler = StandardScaler().fit(X_train)
            X_train, X_test = ((rows - scaler.mean_) / scaler.scale_ for rows in (X_train, X_test))
        codes = np.searchsorted(classes, self.metric.codes[train])
        weights = get_row_weights(self.validation.problem)[train]
        return FoldSplit(X_train, X_test, self.metric.labels[classes], codes, weights)

    def _hash_rows(self, rows: np.ndarray, columns: np.ndarray, subsets: np.ndarray) -> np.ndarray:
        columns = columns[subsets, :, None]
        bits = (self._X[rows, columns] + 0.0).view(np.uint64) + columns.astype(np.uint64)
        for _ in range(2):
            bits = (bits ^ (bits >> 32)) * np.uint64(0x9E3779B97F4A7C15)
        return (bits ^ (bits >> 32)).sum(axis=1)


def split_shared_columns(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the leading columns of all subsets, and the rest (one or more) of each subset."""
    is_shared = (columns == columns[0]).all(axis=0)
    is_shared[-1] = False
    shared_count = is_shared.argmin()
    return columns[0, :shared_count], columns[:, shared_count:]

"""The data of all folds as one matrix, with training and test row weights for each fold."""

from collections.abc import Iterable
from functools import cached_property

import attrs
import numpy as np

from ...core.problem import Problem
from ...statistics.centring import CONSTANT_TOLERANCE
from ...utils.jit import compile_without_refcounts
from .metrics import ErrorMetric, get_row_weights
from .refit import Validation

# A Cholesky factor is accurate to about 1e-10 if each pivot exceeds this fraction of its diagonal.
_MIN_RELATIVE_PIVOT = 1e-5
_BLOCK_ENTRIES = 1 << 22
_MAX_WEIGHT_ENTRIES = 1 << 25
# Up to this fold count, the per-fold vectors are comparable in size to the data.
_MAX_UNCOUNTED_FOLDS = 32


@attrs.frozen(eq=False, slots=False)
class FoldData:
    """A linear problem whose folds have the same vectors and differ only in their row weights.

    Attributes
    ----------
    X, Y : ndarray of shape (n_columns, n_rows) and (n_targets, n_rows)
        Approximately centred if there is an intercept, which does not change any fit.
    ones : ndarray of shape (n_rows,)
        The intercept column; zeros for a model without an intercept.
    train_weights, test_weights : ndarray of shape (n_folds, n_rows)
        The weight of each row in each fold's fit and loss.
    scaler_variance : ndarray of shape (n_folds, n_columns), optional
        The squared divisors of a StandardScaler in front of the model.
    """

    X: np.ndarray
    Y: np.ndarray
    ones: np.ndarray
    train_weights: np.ndarray
    test_weights: np.ndarray
    scaler_variance: np.ndarray | None = None

    @classmethod
    def from_arrays(
        cls,
        X: np.ndarray,
        Y: np.ndarray,
        train: np.ndarray,
        test: np.ndarray,
        *,
        intercept: bool = True,
        squared: bool = True,
    ) -> FoldData:
        """Build from `X` and `Y` with one row per sample, and the weights `train` and `test`.

        If the loss is `squared`, large groups of equivalent rows are compressed to their triangular
        factors.
        """
        ones = np.full(len(X), float(intercept))
        scale = train.max(axis=0) + test.max(axis=0)
        used_rows = np.flatnonzero(scale)
        x_shift, y_shift = (intercept * _estimate_means(matrix, used_rows) for matrix in (X, Y))
        width = X.shape[1] + Y.shape[1] + 1
        groups = _group_equivalent_rows(train, test, scale, width) if squared else None
        if groups is None:
            X, Y = np.ascontiguousarray((X - x_shift).T), np.ascontiguousarray((Y - y_shift).T)
            # A row of zero weight may contain a fill value, such as 1e36.
            X[:, scale == 0], Y[:, scale == 0] = 0.0, 0.0
            return cls(X, Y, ones, train, test)
        shift = np.concatenate([x_shift, y_shift, [0]])
        factors = [_compute_triangular_factor(X, Y, ones, shift, rows, scale) for rows in groups]
        stacked = np.ascontiguousarray(np.vstack(factors).T)
        first_rows = np.repeat([rows[0] for rows in groups], [len(factor) for factor in factors])
        train, test = (
            np.ascontiguousarray(weights[:, first_rows] / scale[first_rows])
            for weights in (train, test)
        )
        return cls(stacked[: X.shape[1]], stacked[X.shape[1] : -1], stacked[-1], train, test)

    @classmethod
    def from_validation(cls, validation: Validation, *, intercept: bool = True) -> FoldData:
        """Build from the problem, folds and metric of `validation`."""
        problem, metric = validation.problem, validation.metric
        assert isinstance(metric, ErrorMetric)
        weights = get_row_weights(problem)
        train, test = np.empty((2, len(validation.folds), problem.n_rows))
        for fold, (train_rows, test_rows) in enumerate(validation.folds):
            train[fold] = weights * np.bincount(train_rows, minlength=problem.n_rows)
            test[fold] = np.bincount(test_rows, metric.weights[fold], problem.n_rows)
        X = problem.numbers(type(validation.estimator).__name__)
        return cls.from_arrays(
            X, metric.targets, train, test, intercept=intercept, squared=metric.power == 2
        )

    def with_scaler(self, problem: Problem, train_indices: Iterable[np.ndarray]) -> FoldData:
        """Return a copy with the `variance` of a StandardScaler fitted to each fold's rows."""
        X, variance = problem.numbers("StandardScaler"), self.variance.copy()
        for fold, rows in enumerate(train_indices):
            if problem.sample_weight is not None:  # a pipeline does not pass them to its scaler
                variance[fold] = X[rows].var(axis=0)
            # StandardScaler does not scale a column whose variance is within rounding error.
            tolerance = (len(rows) * np.finfo(np.float64).eps * X[rows[0]]) ** 2
            variance[fold, variance[fold] <= tolerance] = 1.0
        data = attrs.evolve(self, scaler_variance=variance)
        vars(data)["sum_squares"] = self.sum_squares  # reuse the cached value
        return data

    @cached_property
    def sum_squares(self) -> np.ndarray:
        """The centred training sum of squares by fold and column; 0 for a constant column."""
        sum_squares = np.empty((len(self.train_weights), len(self.X)))
        _compute_sum_squares(self.X, self.ones, self.train_weights, sum_squares)
        return sum_squares

    @cached_property
    def intercepts(self) -> tuple[np.ndarray, np.ndarray]:
        """Each fold's `ones`, normalised over its training rows, and its weighted dual."""
        total = self.train_weights @ self.ones**2
        vectors = self.ones / np.sqrt(np.where(total > 0, total, 1.0))[:, None]
        return vectors, self.train_weights * vectors

    @property
    def variance(self) -> np.ndarray:
        """The training variance by fold and column; 1 if constant, as in StandardScaler."""
        if self.scaler_variance is not None:
            return self.scaler_variance
        total_weights = (self.train_weights @ self.ones**2)[:, None]
        return np.where(self.sum_squares > 0, self.sum_squares / total_weights, 1.0)


def supports_fold_data(validation: Validation, vectors_per_fold: int = 14) -> bool:
    """Return whether the metric is an `ErrorMetric` and the per-fold row vectors fit in memory."""
    n_entries = len(validation.folds) * validation.problem.n_rows
    if len(validation.folds) > _MAX_UNCOUNTED_FOLDS:
        n_entries *= vectors_per_fold
    return isinstance(validation.metric, ErrorMetric) and n_entries <= _MAX_WEIGHT_ENTRIES


def _estimate_means(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return approximate column means over `rows`, exact for a constant column."""
    sample = X[rows[:: 1 + len(rows) // 64]]
    return sample[0] + (sample - sample[0]).mean(axis=0)


def _group_equivalent_rows(
    train: np.ndarray, test: np.ndarray, scale: np.ndarray, width: int
) -> list[np.ndarray] | None:
    """Group the rows with proportional weights in all folds; None if that compresses too little."""
    n_rows = train.shape[1]
    # One fit of many columns computes only the rows of the Gram matrix that it needs.
    if n_rows < max(256, 3 * len(train) * width) or (len(train) == 1 and width > 512):
        return None
    used_rows = np.flatnonzero(scale)
    scaled_test = test[:, used_rows] * (train.sum() / test.sum())
    signatures = np.vstack([train[:, used_rows], scaled_test]) / scale[used_rows]
    hashes = np.random.default_rng(0).random(len(signatures)) @ signatures
    order = np.argsort(hashes, kind="stable")
    boundaries = 1 + np.flatnonzero(np.diff(hashes[order]) > 1e-13 * hashes.max())
    if 3 * (len(boundaries) + 1) * width > n_rows:
        return None
    return [np.sort(rows) for rows in np.split(used_rows[order], boundaries)]


def _compute_triangular_factor(
    X: np.ndarray,
    Y: np.ndarray,
    ones: np.ndarray,
    shift: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Return a triangular factor with the Gram matrix of the weighted `rows` of [X, Y, ones]."""
    chunks = np.array_split(
        rows, 1 + len(rows) * len(shift) // max(_BLOCK_ENTRIES, 4 * len(shift) ** 2)
    )

    def gather_block(chunk: np.ndarray) -> np.ndarray:
        out = np.empty((len(shift), len(chunk)))
        _gather_rows(X.T, Y.T.copy(), ones, shift, chunk, np.sqrt(weights[chunk]), out)
        return out

    gram = np.zeros((len(shift), len(shift)))
    for columns in map(gather_block, chunks):
        gram += columns @ columns.T
    nonzero = np.flatnonzero(np.diagonal(gram))
    try:
        cholesky = np.linalg.cholesky(gram[np.ix_(nonzero, nonzero)]).T
        if (np.diagonal(cholesky) ** 2 > _MIN_RELATIVE_PIVOT * np.diagonal(gram)[nonzero]).all():
            factor = np.zeros((len(nonzero), len(shift)))
            factor[:, nonzero] = cholesky
            return factor
    except np.linalg.LinAlgError:
        pass
    factor = np.empty((0, len(shift)))
    for chunk in chunks:
        factor = np.asarray(np.linalg.qr(np.vstack([factor, gather_block(chunk).T]), mode="r"))
    return factor


@compile_without_refcounts
def _gather_rows(
    X: np.ndarray,
    Y: np.ndarray,
    ones: np.ndarray,
    shift: np.ndarray,
    rows: np.ndarray,
    sqrt_weights: np.ndarray,
    out: np.ndarray,
) -> None:
    for column in range(len(out)):
        source = (
            X[column] if column < len(X) else Y[column - len(X)] if column + 1 < len(out) else ones
        )
        for index in range(len(rows)):
            out[column, index] = (source[np.uint64(rows[index])] - shift[column]) * sqrt_weights[
                index
            ]


@compile_without_refcounts
def _compute_sum_squares(
    X: np.ndarray, ones: np.ndarray, train: np.ndarray, sum_squares: np.ndarray
) -> None:
    for fold in range(len(train)):
        total = 0.0
        for row in range(len(ones)):
            total += train[fold, row] * ones[row] ** 2
        for column in range(len(X)):
            mean, squares = 0.0, 0.0
            for row in range(len(ones)):
                mean += train[fold, row] * ones[row] * X[column, row]
            mean = mean / total if total else 0.0
            for row in range(len(ones)):
                squares += train[fold, row] * (X[column, row] - mean * ones[row]) ** 2
            sum_squares[fold, column] = (
                squares if squares > 100 * CONSTANT_TOLERANCE * total * mean**2 else 0.0
            )

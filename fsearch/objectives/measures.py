"""The relevance and redundancy of columns, by correlation or mutual information."""

import attrs
import numpy as np

from ..core.problem import Problem
from ..statistics.centring import normalize_columns
from ..statistics.discrete import Treatment
from ..statistics.entropy import MutualInformation
from ..utils.messages import Note
from .lookahead import MIN_COLUMNS

_MIN_CENTRED_FRACTION = 1e-2


class CorrelationMeasure:
    """Relevance and redundancy as absolute Pearson correlation."""

    def __init__(self, problem: Problem, caller_name: str) -> None:
        problem.require_one_target(caller_name)
        X = problem.numbers(caller_name)
        self._columns, self._means, self._scales = _standardize_lazily(X, problem.sample_weight)
        target = normalize_columns(problem.targets(caller_name), problem.sample_weight)[:, 0]
        self.relevance = np.abs(self._columns @ target - self._means * target.sum()) * self._scales
        text = "The target was treated as numeric: r is the absolute Pearson correlation."
        self.notes: tuple[str, ...] = (Note(text, code="numeric_target_correlation"),)

    def compute_redundancy(
        self, columns: np.ndarray, others: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the redundancy matrix of `columns` and `others` (by default all columns)."""
        is_full = len(columns) == len(self._columns) and others is None
        left_index, right_index = (
            slice(None) if is_full else columns,
            slice(None) if others is None else others,
        )
        left = self._columns[left_index]
        # With the same array as both operands, NumPy computes only one triangle.
        products = left @ (left if is_full or others is columns else self._columns[right_index]).T
        if self._means.any():
            products -= np.outer(left.shape[1] * self._means[left_index], self._means[right_index])
            products *= self._scales[left_index, None]
            products *= self._scales[right_index]
        return np.abs(products, out=products)


def _standardize_lazily(
    X: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the columns as rows, with the means and scales that remain to be applied.

    A large X is not copied if its means are small enough to subtract from the cross products.
    """
    n_rows, n_columns = X.shape
    if weights is None and n_columns >= MIN_COLUMNS and X.dtype == np.float64:
        means, total_squares = np.full(n_rows, 1 / n_rows) @ X, np.vecdot(X.T, X.T)
        sum_squares = total_squares - n_rows * means**2
        if means.any() and (sum_squares > _MIN_CENTRED_FRACTION * total_squares).all():
            return X.T, means, 1 / np.sqrt(sum_squares)
    return normalize_columns(X, weights).T, np.zeros(n_columns), np.ones(n_columns)


class InformationMeasure:
    """Relevance and redundancy as symmetric uncertainty or mutual information."""

    def __init__(self, problem: Problem, treatment: Treatment, *, symmetric: bool) -> None:
        data = treatment.discretize(problem)
        self._information, self._symmetric = MutualInformation(data), symmetric
        self.relevance = self._information.compute_with_class(symmetric=symmetric)
        self.notes = data.notes

    def compute_redundancy(
        self, columns: np.ndarray, others: np.ndarray | None = None
    ) -> np.ndarray:
        information = self._information
        if others is not None:
            data, all_columns = information.data, np.concatenate([columns, others])
            information = MutualInformation(
                attrs.evolve(data, codes=data.codes[all_columns], levels=data.levels[all_columns])
            )
            columns = np.arange(len(columns))
        rows = np.array(
            [
                information.compute_with_column(column, symmetric=self._symmetric)
                for column in columns
            ]
        )
        return rows if others is None else rows[:, len(columns) :]

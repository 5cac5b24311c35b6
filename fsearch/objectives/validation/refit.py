"""The generic path, which refits the estimator in every fold."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import config_context

from ...core.problem import Problem
from ...data.estimators import get_final_step, has_only_scalar_parameters, needs_frame
from ...data.fitting import fit_model, get_weight_parameter, validate_parameters
from ...data.folds import Fold
from ...models import PLS, LeastSquares
from ...runner.ties import compute_tie_limit
from ...utils.errors import InputError
from .metrics import ErrorMetric, Metric, ScorerMetric


class Validation:
    """An estimator with its folds and metric, from which a fast path is built.

    Parameters
    ----------
    estimator : estimator
        The seeded, unfitted estimator.
    problem : Problem
        The data and the units to select from.
    folds : sequence of (ndarray, ndarray)
        The training and test row indices of each fold.
    metric : object
        ``metric.values(fold, predictions)`` evaluates the test rows of a fold for each item along
        the first axis, and ``metric.scores(values)`` reduces values with the folds on the last
        axis. It has no `values` method if the scorer requires the fitted model.

    Attributes
    ----------
    estimator, problem, folds, metric
        The parameters, unchanged.
    selects_component_count : bool
        Whether a subset is scored at its best number of PLS components.
    """

    def __init__(
        self, estimator: Any, problem: Problem, folds: Sequence[Fold], metric: Metric
    ) -> None:
        self.estimator, self.problem, self.folds, self.metric = estimator, problem, folds, metric
        self._final_step = get_final_step(estimator)
        validate_parameters(estimator)  # a fast path never calls `fit`
        self._parameters_validated = False
        if problem.sample_weight is not None:
            get_weight_parameter(estimator)
            weights = problem.sample_weight
            if not weights.all() and not all(weights[train].any() for train, _ in folds):
                raise InputError(
                    "sample_weight is zero for every row of a training fold. Drop those rows."
                )
        if not problem.is_finite:
            self._check_data_support()

    @property
    def selects_component_count(self) -> bool:
        """Whether a subset is scored at its best number of PLS components."""
        is_pooled = isinstance(self.metric, ErrorMetric) and self.metric.name == "rmse"
        return is_pooled and isinstance(self._final_step, PLS)

    def score(self, subset: np.ndarray) -> float:
        """Score a subset by refitting the estimator in every fold.

        Parameters
        ----------
        subset : ndarray of int
            The unit indices.

        Returns
        -------
        float
            The cross-validated score.
        """
        return float(self.metric.scores(self.compute_fold_values(subset)).min())

    def compute_fold_values(self, subset: np.ndarray, folds: Any = None) -> np.ndarray:
        """Compute the metric's per-fold values by refitting the estimator.

        Parameters
        ----------
        subset : ndarray of int
            The unit indices.
        folds : sequence of int, optional
            The indices of the folds to evaluate. By default, all folds.

        Returns
        -------
        ndarray of shape (n_models, n_folds)
            One row per component count if `selects_component_count`, else a single row.
        """
        columns, table = self.problem.units.columns(subset), self.problem.table
        X = (
            table.to_frame(columns)
            if self._needs_frame
            else np.ascontiguousarray(table.to_array(columns))
        )
        with config_context(
            assume_finite=self.problem.is_finite and not self._is_composite,
            skip_parameter_validation=self._parameters_validated,
        ):
            values = [
                self._compute_fold_values(X, fold)
                for fold in (range(len(self.folds)) if folds is None else folds)
            ]
        self._parameters_validated = True
        return np.stack(values, axis=1)

    def compute_details(self, values: np.ndarray) -> dict[str, Any]:
        """Compute the details that a result reports for a subset.

        Parameters
        ----------
        values : ndarray of shape (n_models, n_folds)
            The subset's per-fold values, as returned by `values`.

        Returns
        -------
        dict
            ``fold_scores``, and ``n_components`` if `selects_component_count`.
        """
        scores = self.metric.scores(values)
        best_index = int(np.argmax(scores <= compute_tie_limit(scores.min())))
        details = {
            "fold_scores": tuple(self.metric.compute_fold_scores(values[best_index]).tolist())
        }
        return (
            details | {"n_components": best_index + 1} if self.selects_component_count else details
        )

    @cached_property
    def _needs_frame(self) -> bool:
        return needs_frame(self.estimator, self.problem.table)

    @cached_property
    def _is_composite(self) -> bool:
        return not has_only_scalar_parameters(self.estimator)

    def _copy_estimator(self) -> Any:
        return copy.deepcopy(self.estimator) if self._is_composite else copy.copy(self.estimator)

    def _compute_fold_values(self, X: Any, fold: int) -> np.ndarray:
        (train, test), problem = self.folds[fold], self.problem
        rows = X.iloc if self._needs_frame else X
        all_weights = problem.sample_weight
        weights = None if all_weights is None else all_weights[train]
        model = self._copy_estimator()
        skip_validation = (
            type(model) in (LeastSquares, PLS)
            and not self._needs_frame
            and isinstance(self.metric, ErrorMetric)
        )
        if skip_validation:
            model.fit_arrays(rows[train], problem.y[train].astype(np.float64), weights)
        else:
            self._fit_model(model, rows[train], problem.y[train], weights)
        if isinstance(self.metric, ScorerMetric):
            scorer_arguments = {} if all_weights is None else {"sample_weight": all_weights[test]}
            score = self.metric.scorer(model, rows[test], problem.y[test], **scorer_arguments)
            return np.array([score], dtype=np.float64)
        if self.selects_component_count:
            return self.metric.values(fold, _predict_by_count(model, rows[test]))
        predict = model.predict_arrays if skip_validation else model.predict
        return self.metric.values(fold, np.asarray(predict(rows[test]))[None])

    def _fit_model(self, model: Any, X: Any, y: np.ndarray, weights: np.ndarray | None) -> None:
        try:
            fit_model(model, X, y, weights)
        except ValueError as error:
            counts = [
                value for name, value in model.get_params().items() if name.endswith("n_components")
            ]
            n_components = max((count for count in counts if isinstance(count, int)), default=0)
            if n_components <= X.shape[1]:
                raise
            raise InputError(
                f"{type(self._final_step).__name__} has n_components={n_components} but the subset "
                f"has only {X.shape[1]} columns ({error}) "
                f"Use fs.PLS(max_components={n_components}), which caps the count, "
                f"or a strategy that starts from {n_components} columns or more."
            ) from error

    def _check_data_support(self) -> None:
        """Raise `InputError` if the estimator rejects the missing or non-numeric values in X."""
        problem = self.problem
        columns, table = np.flatnonzero(problem.active_column_mask), problem.table
        X = table.to_frame(columns) if self._needs_frame else table.to_array(columns)
        try:
            fit_model(self._copy_estimator(), X, problem.y.copy(), problem.sample_weight)
        except (ValueError, TypeError) as error:
            try:
                problem.numbers(type(self._final_step).__name__)
            except InputError as data_error:
                raise data_error from error


def _predict_by_count(model: Any, X: Any) -> np.ndarray:
    if not hasattr(model, "steps"):
        return model.predict_by_count(X)
    return model[-1].predict_by_count(model[:-1].transform(X) if len(model) > 1 else X)

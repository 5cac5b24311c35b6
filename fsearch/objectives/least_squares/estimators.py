"""The fast paths of LeastSquares, LinearRegression and Ridge."""

from functools import partial
from numbers import Real
from typing import Any

import attrs
import numpy as np

from ...core.scorer import Scorer
from ...data.folds import LeaveOneOutFolds, get_test_indices
from ..validation.fold_data import FoldData, supports_fold_data
from ..validation.metrics import ErrorMetric, get_row_weights
from ..validation.refit import Validation
from .scorer import FitOptions, LeastSquaresScorer

# LinearRegression truncates singular values below `tol` (default 1e-6) times the largest. Ridge
# solves the normal equations, which lose accuracy at about the same ratio.
_SKLEARN_CUTOFF = 1e-6


def build_least_squares_scorer(
    estimator: Any, validation: Validation, scaled: bool = False
) -> Scorer | None:
    """Build the fast path of `fs.LeastSquares`, or return None if it does not apply."""
    return _build_scorer(validation, FitOptions(), intercept=True)


def build_linear_regression_scorer(
    estimator: Any, validation: Validation, scaled: bool = False
) -> Scorer | None:
    """Build the fast path of `LinearRegression`, or return None if it does not apply."""
    tol = getattr(estimator, "tol", _SKLEARN_CUTOFF)
    if estimator.positive or not isinstance(tol, Real) or not 1e-11 <= float(tol) < 1:
        return None
    options = FitOptions(standardised=scaled, cutoff=max(float(tol), _SKLEARN_CUTOFF))
    return _build_scorer(validation, options, intercept=estimator.fit_intercept, scaled=scaled)


def build_ridge_scorer(
    estimator: Any, validation: Validation, scaled: bool = False
) -> Scorer | None:
    """Build the fast path of `Ridge`, or return None if it does not apply."""
    is_direct_solver = estimator.solver in ("auto", "cholesky", "svd") and not estimator.positive
    alpha = estimator.alpha
    if not is_direct_solver or not isinstance(alpha, Real) or not 0 < float(alpha) < np.inf:
        return None
    options = FitOptions(float(alpha), scaled, _SKLEARN_CUTOFF)
    return _build_scorer(validation, options, intercept=estimator.fit_intercept, scaled=scaled)


def _build_scorer(
    validation: Validation, options: FitOptions, *, intercept: bool, scaled: bool = False
) -> Scorer | None:
    metric, problem = validation.metric, validation.problem
    if not isinstance(metric, ErrorMetric) or (scaled and not intercept):
        return None
    options = attrs.evolve(options, absolute=metric.power == 1)
    loo_data = None
    # A penalty on standardised columns differs between folds, so the closed form does not apply.
    if metric.is_additive and not (scaled and options.alpha) and _is_leave_one_out(validation):
        test_indices = np.concatenate(get_test_indices(validation.folds))
        test_weights = np.bincount(test_indices, np.concatenate(metric.weights))[None]
        X = problem.numbers(type(validation.estimator).__name__)
        Y, weights = metric.targets, get_row_weights(problem)[None]
        loo_data = FoldData.from_arrays(
            X, Y, weights, test_weights, intercept=intercept, squared=False
        )
        if scaled:
            loo_data = loo_data.with_scaler(problem, [np.arange(problem.n_rows)])
    elif not supports_fold_data(validation):
        return None
    build_data = partial(_build_fold_data, validation, intercept, scaled)
    to_losses = _convert_rmse_to_losses if metric.name == "rmse" else None
    return LeastSquaresScorer(
        build_data, options, problem.units, metric.scores, to_losses, loo_data
    )


def _build_fold_data(validation: Validation, intercept: bool, scaled: bool) -> FoldData | None:
    if not supports_fold_data(validation):
        return None
    data = FoldData.from_validation(validation, intercept=intercept)
    train_indices = (train for train, _ in validation.folds)
    return data.with_scaler(validation.problem, train_indices) if scaled else data


def _convert_rmse_to_losses(scores: np.ndarray) -> np.ndarray:
    return np.where(scores < 0, -np.inf, scores**2)


def _is_leave_one_out(validation: Validation) -> bool:
    folds, n_rows = validation.folds, validation.problem.n_rows
    if isinstance(folds, LeaveOneOutFolds):
        return True
    if len(folds) != n_rows or any(
        len(test) != 1 or len(train) != n_rows - 1 for train, test in folds
    ):
        return False
    covers_all_rows = all(
        np.bincount(np.append(train, test), minlength=n_rows).all() for train, test in folds
    )
    return covers_all_rows and len({int(test[0]) for _, test in folds}) == n_rows

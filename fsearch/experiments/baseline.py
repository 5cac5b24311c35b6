"""The fair baseline: the same method with the selection taken out."""

from typing import Any

import attrs
import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline

from ..core.objective import FunctionObjective
from ..core.problem import Problem
from ..data.estimators import get_final_step
from ..data.samples import Samples
from ..models import LeastSquares
from ..search.result import Result
from ..search.search import Search
from ..strategies.ranked import Ranked
from .defaults import count_specimens, make_tuned_ridge
from .sklearn_adapter import FittedEstimator, PipelineResult, get_wrapped_method

_ALL_COLUMNS = "the same model on all columns"
_TUNED_RIDGE = "tuned ridge on all columns (too many for least squares)"


def fit_baseline(fitted: Any) -> tuple[Any, str]:
    """Return the fitted baseline of a fitted method, or None if it has none, and its name."""
    if isinstance(fitted, FittedEstimator):
        return _fit_estimator_baseline(fitted)
    estimator = fitted.members[0].estimator
    if not fitted.is_ensemble:
        return _fit_search_baseline(fitted.search, fitted.problem, estimator, is_member=False)
    names = []

    def fit_member(_: int, search: Search, rows: Samples, problem: Problem | None) -> Result:
        result, name = _fit_search_baseline(
            search, search.build_problem(rows, problem), estimator, is_member=True
        )
        names.append(name)
        return result

    baseline = fitted.search.fit_members(fitted.samples, fit_member)
    if set(names) == {_ALL_COLUMNS}:
        return baseline, "every member on all columns, combined the same way"
    return baseline, f"for every member, {' or '.join(dict.fromkeys(names))}"


def _fit_estimator_baseline(fitted: FittedEstimator) -> tuple[Any, str]:
    final_step = get_final_step(fitted.model)
    if fitted.selector is None and get_wrapped_method(final_step) is not None:
        result, name = fit_baseline(final_step.result_)
        is_first = final_step is fitted.model or len(fitted.model) == 1
        return result if is_first else PipelineResult(fitted, result), name
    baseline, samples = fitted.fit_without_selectors(), fitted.samples
    final_step = None if baseline is None else get_final_step(baseline.model)
    if baseline is None or not _is_underdetermined(
        final_step, getattr(final_step, "n_features_in_", 0), samples
    ):
        return baseline, _ALL_COLUMNS
    steps = getattr(baseline.model, "steps", [None])[:-1]
    model = Pipeline([*steps, ("tuned_ridge", make_tuned_ridge(samples.groups))])
    return FittedEstimator.from_method(model, samples, seed=fitted.seed), _TUNED_RIDGE


def _fit_search_baseline(
    search: Search, problem: Problem, estimator: Any, *, is_member: bool
) -> tuple[Result, str]:
    search = attrs.evolve(search, max_evaluations=None, max_seconds=None)
    samples = problem.samples
    if problem.units.sources is None:
        # Components come in order of importance, so no one would use them all.
        search = attrs.evolve(search, strategy=Ranked(), min_size=1, max_size=None, include=())
        result = search.run_samples(samples, n_jobs=1, fitted_problem=problem)
        return result.with_model(estimator), "the best prefix of the components"
    model, name = estimator, _ALL_COLUMNS
    if model is None and search.objective.estimators:
        [model, *_], is_tuned_by_objective = search.objective.estimators, True
    else:
        is_tuned_by_objective = False
        if model is None:
            first_unit = np.setdiff1d(np.arange(problem.n_units), problem.excluded)[:1]
            model = search.objective.bind(problem).model(first_unit)
    if problem.is_finite and _is_underdetermined(model, problem.active_column_mask.sum(), samples):
        model, name, is_tuned_by_objective = make_tuned_ridge(samples.groups), _TUNED_RIDGE, False
    elif is_member and search.objective.direction == "minimize":
        # An ensemble weights its members by their errors, so these must be computed.
        result = search.adopt_samples(samples, fitted_problem=problem)
        return result.with_model(estimator), name
    if not is_tuned_by_objective:
        # A filter or BIC may be slow or undefined on all columns, and its score is not needed.
        search = attrs.evolve(search, objective=FunctionObjective(_score_constant, "minimize"))
    result = search.adopt_samples(samples, fitted_problem=problem)
    return result if is_tuned_by_objective else result.with_model(model), name


def _is_underdetermined(model: Any, column_count: int, samples: Samples) -> bool:
    is_least_squares = type(get_final_step(model)) in (LeastSquares, LinearRegression)
    return is_least_squares and bool(column_count + 1 >= count_specimens([samples]))


def _score_constant(X: Any, y: Any, sample_weight: Any = None) -> float:
    return 0.0

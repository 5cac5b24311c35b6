"""Fit a method to training rows and predict test rows, for `assess` and `benchmark`."""

from typing import Any

import attrs
import numpy as np
from sklearn.base import is_classifier

from ..data.estimators import prepare_input
from ..data.folds import Fold
from ..data.samples import Samples
from ..objectives.cross_validated import CVScore
from ..search.base import BaseResult, Method
from ..search.result import Result
from ..search.search import Search
from ..utils.errors import InputError
from ..utils.files import FilePath
from ..utils.messages import Note
from .baseline import fit_baseline
from .defaults import find_missing_model
from .scoring import Responses
from .sklearn_adapter import FittedEstimator, is_selector
from .stability import Selection


@attrs.frozen(eq=False)
class FoldOutcome:
    """The outcome of one outer fold. It holds no data or model, so it is cheap to pickle.

    Attributes
    ----------
    responses, baseline : Responses
        The outputs for the test rows. `baseline` is None if it was not requested or failed.
    classes : bool
        Whether the model is a classifier.
    search_score : float
        NaN for a scikit-learn method.
    objective_test_score : float
        The scorer of a `CVScore` objective applied to the test rows; otherwise NaN.
    """

    responses: Responses
    baseline: Responses | None
    baseline_name: str
    classes: bool
    selection: Selection
    search_score: float
    objective_test_score: float
    n_evaluations: int
    stop_reason: str
    notes: tuple[str, ...]


def check_method(method: Any, estimator: Any = None) -> None:
    """Raise `InputError` if `method` or `estimator` has an unsupported type."""
    if estimator is not None and (isinstance(estimator, type) or not hasattr(estimator, "fit")):
        raise InputError(
            f"estimator must be a scikit-learn model, such as fs.PLS(), got {estimator!r}."
        )
    if isinstance(method, Method):
        return
    if isinstance(method, type) or not hasattr(method, "fit"):
        hint = " For a result, pass result.search." if isinstance(method, BaseResult) else ""
        raise InputError(
            "method must be a Search, an Ensemble, or a scikit-learn selector or model, got "
            f"{type(method).__name__}.{hint}"
        )


def check_has_model(method: Any, train: Samples, estimator: Any = None) -> None:
    """Raise `InputError`, before any search, if there is no model to predict with."""
    if estimator is None and (name := find_missing_model(method, train)):
        raise InputError(
            f"{name} has no model to predict with. Pass one as estimator=, such as fs.PLS() "
            "or, for classes, KNeighborsClassifier()."
        )


def is_classification_task(method: Any, samples: Samples, estimator: Any = None) -> bool:
    """Return whether the task is classification. For an integer y, the model determines it."""
    searches = _get_searches(method)
    if estimator is not None and (searches or is_selector(method)):
        return is_classifier(estimator)
    models = [method]
    if searches:
        models = [model for search in searches for model in search.objective.estimators]
    return samples.y.dtype.kind not in "fiub" or any(map(is_classifier, models))


def fit_method(
    method: Any,
    train: Samples,
    estimator: Any = None,
    *,
    seed: int = 0,
    n_jobs: int | None = 1,
    progress: bool = False,
    checkpoint: FilePath | None = None,
) -> Any:
    """Return a `BaseResult` or `FittedEstimator`. `seed` seeds only a scikit-learn method."""
    if not isinstance(method, Method):
        return FittedEstimator.from_method(method, train, estimator, seed)
    result = method.run_samples(train, n_jobs=n_jobs, progress=progress, checkpoint=checkpoint)
    return result if estimator is None else result.with_model(estimator)


def evaluate_fold(
    method: Any,
    samples: Samples,
    fold: Fold,
    estimator: Any = None,
    *,
    seed: int = 0,
    baseline: bool = False,
    checkpoint: FilePath | None = None,
) -> FoldOutcome:
    """Fit the whole method, including preprocessing, to the training rows, and evaluate it."""
    train, test = samples.take(fold[0]), samples.take(fold[1])
    fitted = fit_method(method, train, estimator, seed=seed, checkpoint=checkpoint)
    return evaluate_fitted(fitted, test, baseline=baseline)


def evaluate_fitted(fitted: Any, test: Samples, *, baseline: bool = False) -> FoldOutcome:
    """Predict the `test` rows with the return value of `fit_method`."""
    responses = _compute_responses(fitted, test)
    baseline_responses, baseline_name, notes = None, "", tuple(fitted.notes)
    if baseline:
        try:
            baseline_fit, baseline_name = fit_baseline(fitted)
            if baseline_fit is not None:
                baseline_responses = _compute_responses(baseline_fit, test)
        except Exception as error:  # Many models cannot be fitted to all columns.
            text = f"There is no baseline: on all columns, {type(error).__name__}: {error}"
            notes += (Note(text, code="baseline_failed"),)
    return FoldOutcome(
        responses=responses,
        baseline=baseline_responses,
        baseline_name=baseline_name,
        classes=is_classifier(_get_models(fitted)[0]),
        selection=Selection.from_fitted(fitted),
        search_score=fitted.score,
        objective_test_score=_compute_objective_test_score(fitted, test),
        n_evaluations=fitted.n_evaluations,
        stop_reason=fitted.stop_reason,
        notes=notes,
    )


def _compute_responses(fitted: Any, test: Samples) -> Responses:
    predictions, models = (
        np.asarray(fitted.predict(test.table)).reshape(test.y.shape),
        _get_models(fitted),
    )
    if predictions.dtype.kind == "f" and not np.isfinite(predictions).all():
        raise InputError(
            "The model predicts NaN or infinity for held-out rows. Check those rows of X, and the "
            "preprocessing."
        )
    if not is_classifier(models[0]) or predictions.ndim > 1:
        return Responses(predictions)
    classes = np.unique(fitted.samples.y)
    # Probabilities are preferred, because decision values differ in scale between folds.
    if all(hasattr(model, "predict_proba") for model in models):
        return Responses(predictions, classes, probabilities=fitted.predict_proba(test.table))
    if all(
        hasattr(model, "decision_function") and len(model.classes_) == len(classes)
        for model in models
    ):
        decisions = fitted.decision_function(test.table)
        decisions = np.column_stack([-decisions, decisions]) if decisions.ndim == 1 else decisions
        if decisions.shape[1] == len(classes):
            return Responses(predictions, classes, decisions=decisions)
    return Responses(predictions, classes)


def _get_models(fitted: Any) -> list[Any]:
    return [member.model for member in fitted.members]


def _compute_objective_test_score(fitted: Any, test: Samples) -> float:
    from sklearn.metrics import check_scoring

    if not isinstance(fitted, Result) or fitted.estimator is not None:
        return np.nan
    objective, model = fitted.search.objective, fitted.model
    if not isinstance(objective, CVScore) or (len(test.y) < 2 and not is_classifier(model)):
        return np.nan
    selected_features = fitted.select_features(test.table)
    score_params = {} if test.sample_weight is None else {"sample_weight": test.sample_weight}
    scorer = check_scoring(model, objective.scoring)
    try:
        return float(scorer(model, prepare_input(model, selected_features), test.y, **score_params))
    except ValueError, ZeroDivisionError:  # For example, AUC on a fold with one class.
        return np.nan


def _get_searches(method: Any) -> tuple[Search, ...]:
    return method.members if isinstance(method, Method) else ()

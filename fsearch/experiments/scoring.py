"""The one metric that judges held-out predictions, as any scikit-learn scorer."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import attrs
import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from ..core.parameters import iterate_nested_parameters
from ..data.samples import Samples
from ..objectives.cross_validated import CVScore
from ..utils.errors import InputError, suggest_names
from ..utils.messages import Parameter

_ERROR_METRICS = ("rmse", "scaled_rmse")
_LABELS = {
    "rmse": "RMSE",
    "scaled_rmse": "scaled RMSE",
    "r2": "R²",
    "sep": "SEP",
    "rpd": "RPD",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "matthews_corrcoef": "MCC",
}


@attrs.frozen(eq=False)
class Responses:
    """A model's outputs for some rows. The last two have a column for each of `classes`."""

    predictions: np.ndarray
    classes: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    decisions: np.ndarray | None = None

    def map_arrays(self, function: Any, *others: Responses) -> Responses:
        """Apply a function of the field's name and its arrays to each field that all have."""
        changes: dict[str, Any] = {}
        for name in ("predictions", "probabilities", "decisions"):
            arrays = [getattr(responses, name) for responses in (self, *others)]
            changes[name] = None if any(x is None for x in arrays) else function(name, *arrays)
        return attrs.evolve(self, **changes)

    def take(self, index: Any) -> Responses:
        return self.map_arrays(lambda _, array: array[index])

    @property
    def class_scores(self) -> np.ndarray | None:
        """The probabilities, or else the decision values."""
        return self.decisions if self.probabilities is None else self.probabilities


@attrs.frozen
class Metric:
    """A named scorer. RMSE and accuracy have none, since they are computed directly."""

    name: str
    scorer: Any = None
    needs_class_scores: bool = False

    @property
    def sign(self) -> float:
        """The factor that turns a value into a cost."""
        return get_metric_sign(self.name)

    def compute(self, measured: np.ndarray, responses: Responses, weights: np.ndarray) -> float:
        """Return the metric of pooled predictions."""
        predicted = responses.predictions
        if self.scorer is not None:
            is_weighted = (weights != 1).any()
            with (
                config_context(skip_parameter_validation=True),
                warnings.catch_warnings(action="ignore"),
            ):
                arguments = {"sample_weight": weights} if is_weighted else {}
                return float(self.scorer(_HeldOutModel(responses), None, measured, **arguments))
        if self.name == "accuracy":
            return float(np.average(predicted == measured, axis=0, weights=weights).mean())
        squares = np.average((predicted - measured.astype(float)) ** 2, axis=0, weights=weights)
        if self.name == "scaled_rmse":
            variances = np.average((measured - np.average(measured, 0, weights)) ** 2, 0, weights)
            squares = squares / np.where(variances > 0, variances, np.inf)
        return float(np.sqrt(np.mean(squares)))


def get_metric_sign(name: str) -> float:
    """Return 1 for an error, and -1 for a scikit-learn scorer, of which higher is better."""
    return 1.0 if name in _ERROR_METRICS else -1.0


def get_metric_label(name: str) -> str:
    """Return a metric's name for display."""
    return _LABELS.get(name, name.replace("neg_", "negative ").replace("_", " "))


def find_objective_scoring(methods: Iterable[Any]) -> Any:
    """Return the first explicit `scoring` of a `CVScore` inside these methods, or None."""
    for method in methods:
        for _, value in iterate_nested_parameters(method):
            if isinstance(value, CVScore) and value.scoring is not None:
                return value.scoring
    return None


def resolve_metric(
    scoring: Any, samples: Samples, *, classes: bool, default: Any = None, model: Any = None
) -> Metric:
    """Return the metric of `scoring`, or else of a valid `default`, or else RMSE or accuracy.

    `model` is the estimator that will predict, if it is known.
    """
    if scoring is None:
        if default is not None:
            with suppress(InputError):
                return resolve_metric(default, samples, classes=classes, model=model)
        scoring = "accuracy" if classes else "rmse" if samples.y.ndim == 1 else "scaled_rmse"
    if callable(scoring):
        function = getattr(scoring, "_score_func", scoring)
        prefix = "neg_" if getattr(scoring, "_sign", 1) < 0 else ""
        name = prefix + getattr(function, "__name__", "score").removesuffix("_score")
        return _validate_scorer(
            "score" if name in _ERROR_METRICS else name, scoring, samples, classes, model
        )
    names = [*_ERROR_METRICS, *get_scorer_names()]
    if scoring not in names:
        raise InputError(
            t"{Parameter('scoring', scoring)} is not a scikit-learn scorer. "
            t"{suggest_names(scoring, names)}"
        )
    if scoring != "accuracy" and scoring not in _ERROR_METRICS:
        return _validate_scorer(scoring, get_scorer(scoring), samples, classes, model)
    if classes != (scoring == "accuracy"):
        kind = "classifier" if classes else "regressor"
        raise InputError(t"{Parameter('scoring', scoring)} does not apply to a {kind}.")
    return Metric(scoring)


def _validate_scorer(name: str, scorer: Any, samples: Samples, classes: bool, model: Any) -> Metric:
    """Try the scorer on perfect predictions, and find out whether it reads class scores."""
    y, weights = samples.y, samples.sample_weight
    weights = np.ones(len(y)) if weights is None else weights
    labels = np.unique(y) if classes and y.ndim == 1 else None
    try:
        try:
            Metric(name, scorer).compute(y, Responses(y, labels), weights)
        except AttributeError:
            if labels is None:
                raise
            scores = (y[:, None] == labels).astype(float)
            outputs = [
                scores if model is None or hasattr(model, method_name) else None
                for method_name in ("predict_proba", "decision_function")
            ]
            Metric(name, scorer).compute(y, Responses(y, labels, *outputs), weights)
            return Metric(name, scorer, needs_class_scores=True)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(
            t"{Parameter('scoring', name)} cannot be computed from this model's predictions of "
            t"this target, without X: {error}"
        ) from error
    return Metric(name, scorer)


class _HeldOutModel(BaseEstimator):
    """Presents stored responses to a scorer as a fitted estimator's."""

    def __init__(self, responses: Responses) -> None:
        self.responses = responses
        if responses.classes is not None:
            self.classes_ = responses.classes

    def predict(self, X: Any) -> np.ndarray:
        return self.responses.predictions

    @available_if(lambda self: self.responses.probabilities is not None)
    def predict_proba(self, X: Any) -> Any:
        return self.responses.probabilities

    @available_if(lambda self: self.responses.decisions is not None)
    def decision_function(self, X: Any) -> Any:
        decisions: Any = self.responses.decisions
        return decisions[:, 1] if decisions.shape[1] == 2 else decisions

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.responses.classes is None else "classifier"
        return tags

"""Vectorised metrics of held-out predictions.

A metric computes one value per fold, and reduces the values of all folds to the score.
"""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from ...core.problem import Problem
from ...data.folds import Fold, get_test_indices
from ...utils.errors import InputError, suggest_names

_ERROR_POWERS = {
    "neg_mean_squared_error": 2,
    "neg_root_mean_squared_error": 2,
    "neg_mean_absolute_error": 1,
    "neg_mean_absolute_percentage_error": 1,
    "r2": 2,
}
_CONFUSION_METRICS = (
    "accuracy",
    "balanced_accuracy",
    "f1",
    "f1_macro",
    "f1_micro",
    "f1_weighted",
    "matthews_corrcoef",
)


def get_row_weights(problem: Problem) -> np.ndarray:
    """Return the sample weights, or ones if there are none."""
    return np.ones(problem.n_rows) if problem.sample_weight is None else problem.sample_weight


def compute_rounding_loss(targets: np.ndarray, weights: np.ndarray) -> float:
    """Return the mean squared error below which a fit is treated as exact.

    Without this threshold, a larger subset could score better by rounding error alone.
    """
    targets = targets[weights > 0]
    return float(1e-22 * targets.var(axis=0).mean() + 1e-28 * (targets**2).mean())


@attrs.frozen(eq=False)
class ErrorMetric:
    """A fold's value is the sum over its test rows of ``weight * abs(error) ** power``.

    Attributes
    ----------
    name : str
        "rmse" for the pooled error, or the name of a scikit-learn scorer.
    targets : ndarray of shape (n_rows, n_targets)
    weights : list of ndarray
        For each fold, the weight of each test row.
    zero_tolerance : float
        The total loss at or below which the error is treated as zero.
    """

    name: str
    power: int
    targets: np.ndarray
    folds: Sequence[Fold]
    weights: list[np.ndarray]
    zero_tolerance: float

    @classmethod
    def create_pooled_rmse(cls, problem: Problem, folds: Sequence[Fold]) -> ErrorMetric:
        """Build the RMSE over the pooled test rows of all folds."""
        targets = problem.targets("CVRMSE")
        sample_weight = get_row_weights(problem)
        weights = [sample_weight[test] for test in get_test_indices(folds)]
        total = sum(fold_weights.sum() for fold_weights in weights) * targets.shape[1]
        weights = [fold_weights / total for fold_weights in weights]
        return cls(
            "rmse", 2, targets, folds, weights, compute_rounding_loss(targets, sample_weight)
        )

    @classmethod
    def from_scorer_name(
        cls, name: str, problem: Problem, folds: Sequence[Fold]
    ) -> ErrorMetric | None:
        """Build the scorer `name`; return None for special cases such as a constant test fold."""
        if problem.y.dtype.kind not in "fiub" or problem.y.ndim > 1:
            return None
        targets, sample_weight, weights = problem.targets("CVScore"), get_row_weights(problem), []
        for test in get_test_indices(folds):
            fold_weights = sample_weight[test]
            total = fold_weights.sum()
            if name == "r2" and total:
                y = targets[test, 0]
                deviations = y - np.average(y, weights=fold_weights)
                total = fold_weights @ deviations**2 if np.ptp(y[fold_weights > 0]) else 0
            if not total:
                return None
            if name == "neg_mean_absolute_percentage_error":
                # scikit-learn divides by epsilon at a zero target, which amplifies rounding errors.
                magnitudes = np.where(fold_weights > 0, np.abs(targets[test, 0]), np.inf)
                if magnitudes.min() <= max(1e-8 * np.median(np.abs(targets)), 1e-15):
                    return None
                fold_weights = fold_weights / magnitudes
            weights.append(fold_weights / total / len(folds))
        power, total_weight = _ERROR_POWERS[name], sum(map(np.sum, weights))
        zero_tolerance = compute_rounding_loss(targets, sample_weight) ** (power / 2) * total_weight
        return cls(name, power, targets, folds, weights, zero_tolerance)

    @property
    def is_additive(self) -> bool:
        """Whether the score depends only on the sum of the folds' values."""
        return self.name != "neg_root_mean_squared_error"

    def values(self, fold: int, predictions: np.ndarray) -> np.ndarray:
        """Return the value of `fold` for each item along the first axis of `predictions`."""
        y_true = self.targets[self.folds[fold][1]]
        errors = np.abs(predictions.reshape(len(predictions), *y_true.shape) - y_true) ** self.power
        return errors.sum(axis=2) @ self.weights[fold]

    def scores(self, values: np.ndarray) -> np.ndarray:
        """Reduce `values`, with the folds on the last axis, to scores."""
        total = values.sum(axis=-1)
        is_nonzero = total > self.zero_tolerance
        if not self.is_additive:
            total = np.sqrt(values / len(self.folds)).sum(axis=-1)
        total *= is_nonzero
        if self.name == "rmse":
            return np.sqrt(total)
        return (self.name == "r2") - total

    def compute_fold_scores(self, values: np.ndarray) -> np.ndarray:
        if self.name == "rmse":
            totals = np.array([weights.sum() for weights in self.weights]) * self.targets.shape[1]
            out = np.full_like(values, np.nan)
            return np.sqrt(np.divide(values, totals, out=out, where=totals > 0))
        means = values * len(self.folds)
        return (self.name == "r2") - means if self.is_additive else -np.sqrt(means)


class FoldMeanMetric:
    """A metric whose score is the mean of the per-fold scores."""

    def scores(self, values: np.ndarray) -> np.ndarray:
        return values.mean(axis=-1)

    def compute_fold_scores(self, values: np.ndarray) -> np.ndarray:
        return values


class ClassificationMetric(FoldMeanMetric):
    """A metric that is a function of the confusion matrix."""

    def __init__(self, name: str, problem: Problem, folds: Sequence[Fold]) -> None:
        self.name, self.folds, self._weights = name, folds, get_row_weights(problem)
        self.labels, self.codes = np.unique(problem.y, return_inverse=True)

    def values(self, fold: int, predictions: np.ndarray) -> np.ndarray:
        """Return the value of `fold` for each row of predicted labels."""
        predictions = predictions.reshape(len(predictions), -1)
        codes = np.full(predictions.shape, -1)
        for code, label in enumerate(self.labels):
            codes[predictions == label] = code
        return self.compute_values(fold, codes)

    def compute_values(self, fold: int, codes: np.ndarray) -> np.ndarray:
        """Return the value of `fold` for each row of predicted indices into `labels`."""
        test = self.folds[fold][1]
        y_true, weights = self.codes[test], self._weights[test]
        is_correct = codes == y_true
        if self.name in ("accuracy", "f1_micro"):
            return is_correct @ weights / weights.sum()
        class_weights = (y_true[:, None] == np.arange(len(self.labels))) * weights[:, None]
        true_positives, support = is_correct @ class_weights, class_weights.sum(axis=0)
        if self.name == "balanced_accuracy":
            return (true_positives[:, support > 0] / support[support > 0]).mean(axis=1)
        predicted = np.stack([(codes == code) @ weights for code in range(len(support))], axis=1)
        if self.name == "matthews_corrcoef":
            return _compute_matthews_correlation(true_positives, predicted, support)
        denominator, f1 = support + predicted, np.zeros_like(true_positives)
        np.divide(2 * true_positives, denominator, out=f1, where=denominator > 0)
        if self.name == "f1":
            return f1[:, self.labels == 1][:, 0]
        if self.name == "f1_weighted":
            return f1 @ support / support.sum()
        return f1.sum(axis=1) / (denominator > 0).sum(axis=1)

    @property
    def matches_sklearn(self) -> bool:
        if self.name == "f1" and not (len(self.labels) == 2 and 1 in self.labels.tolist()):
            return False
        return bool(self._weights.all())


def _compute_matthews_correlation(
    true_positives: np.ndarray, predicted: np.ndarray, support: np.ndarray
) -> np.ndarray:
    """Return the MCC from the weight of each class; 0 if either side has only one class."""
    covariance = true_positives.sum(axis=1) * support.sum() - predicted @ support
    variances = predicted.sum(axis=1) ** 2 - np.square(predicted).sum(axis=1)
    variances *= support.sum() ** 2 - np.square(support).sum()
    return covariance / np.sqrt(np.where(variances > 0, variances, np.inf))


class ScorerMetric(FoldMeanMetric):
    """An arbitrary scikit-learn scorer, which requires the fitted model."""

    def __init__(self, scoring: Any, estimator: Any) -> None:
        from sklearn.metrics import check_scoring, get_scorer_names

        if isinstance(scoring, str) and scoring not in get_scorer_names():
            raise InputError(
                f"scoring={scoring!r} is unknown. " + suggest_names(scoring, get_scorer_names())
            )
        if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
            raise InputError(f"scoring must be a scorer name, a callable or None, got {scoring!r}.")
        self.name = scoring if isinstance(scoring, str) else None
        self.scorer = check_scoring(estimator, scoring)


Metric = ErrorMetric | ClassificationMetric | ScorerMetric


def build_metric(scoring: Any, estimator: Any, problem: Problem, folds: Sequence[Fold]) -> Metric:
    """Return the vectorised equivalent of `scoring` if there is one, else a `ScorerMetric`."""
    from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
    from sklearn.pipeline import Pipeline

    name = scoring if isinstance(scoring, str) else None
    if scoring is None:
        model_type = type(estimator[-1] if type(estimator) is Pipeline else estimator)
        score_method = getattr(model_type, "score", None)
        name = {ClassifierMixin.score: "accuracy", RegressorMixin.score: "r2"}.get(score_method)
        is_sklearn = model_type.__module__.startswith("sklearn")
        if is_sklearn and model_type.__name__ == "KNeighborsClassifier":
            name = "accuracy"  # it overrides `score` only to accept X=None
    if name in _ERROR_POWERS and (metric := ErrorMetric.from_scorer_name(name, problem, folds)):
        return metric
    if name in _CONFUSION_METRICS and problem.y.ndim == 1 and is_classifier(estimator):
        class_metric = ClassificationMetric(name, problem, folds)
        if class_metric.matches_sklearn:
            return class_metric
    return ScorerMetric(scoring, estimator)

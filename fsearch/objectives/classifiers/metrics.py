"""Classification metrics of a batch of class scores.

Class scores have the shape (n_subsets, n_classes, n_test_rows), for the classes of the training
fold. `errors` bounds, for each subset, their difference from the estimator's own. A metric is NaN
where a difference of that size could change a prediction or a ranking.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.special import expit, softmax

from ..validation.metrics import ClassificationMetric, ScorerMetric, get_row_weights
from ..validation.refit import Validation

# "decision": `decision_function`, and no probabilities. "logit": `decision_function`, whose softmax
# is `predict_proba`. "log_likelihood": the same without `decision_function`.
type ScoreKind = Literal["decision", "logit", "log_likelihood", "probability"]
# Maps subset indices to an integer per test row, equal for rows that the subset cannot distinguish.
type RowHasher = Callable[[np.ndarray], np.ndarray]

_PROBABILITY_METRICS = ("neg_log_loss", "roc_auc_ovr", "roc_auc_ovr_weighted")
_MAX_LOG_LOSS_ERROR = 1e-6
_EPSILON = np.finfo(np.float64).eps


class ClassScoreMetric:
    """The metric of a `Validation`, computed from class scores of the given `kind`."""

    def __init__(self, validation: Validation, kind: ScoreKind) -> None:
        self._metric, self._folds, self._kind = validation.metric, validation.folds, kind
        self._weights = get_row_weights(validation.problem)
        self.labels, self.codes = np.unique(validation.problem.y, return_inverse=True)
        self.fold_classes = [np.unique(self.codes[train]) for train, _ in self._folds]

    @classmethod
    def from_validation(cls, validation: Validation, kind: ScoreKind) -> ClassScoreMetric | None:
        """Build the metric; return None if it is unsupported or scikit-learn would reject y."""
        from sklearn.utils.multiclass import type_of_target

        try:
            if validation.problem.y.ndim > 1 or "continuous" in type_of_target(
                validation.problem.y, raise_unknown=True
            ):
                return None
        except ValueError, TypeError:
            return None
        metric = cls(validation, kind)
        return metric if metric._is_supported() else None

    def _is_supported(self) -> bool:
        if not isinstance(self._metric, ScorerMetric):
            return isinstance(self._metric, ClassificationMetric)
        class_count, name = len(self.labels), self._metric.name
        if name == "roc_auc":
            is_defined = class_count == 2
        else:
            is_defined = name in _PROBABILITY_METRICS and self._kind != "decision"
        # These scorers raise an error or return NaN unless both sides of a fold have every class.
        return (
            is_defined
            and class_count > 1
            and all(
                np.bincount(self.codes[rows], self._weights[rows], class_count).all()
                for fold in self._folds
                for rows in fold
            )
        )

    def compute_values(
        self,
        fold: int,
        scores: np.ndarray,
        errors: np.ndarray | float,
        hash_rows: RowHasher | None = None,
    ) -> np.ndarray:
        """Return the value of `fold` for each subset. An error of 0 declares ties to be exact."""
        is_reliable = np.isfinite(scores.sum(axis=(1, 2)) + errors)
        if isinstance(self._metric, ClassificationMetric):
            predictions, margins = _find_top_classes(scores)
            if len(self.fold_classes[fold]) < len(self.labels):
                predictions = self.fold_classes[fold][predictions]
            values = self._metric.compute_values(fold, predictions)
            is_reliable &= margins.min(axis=1) >= 2 * errors
        elif self._metric.name == "neg_log_loss":
            values = -self._compute_log_loss(fold, scores)
            is_reliable &= errors <= _MAX_LOG_LOSS_ERROR
        else:
            values = self._compute_roc_auc(
                fold, scores, np.full(len(scores), errors)[:, None], hash_rows
            )
        return np.where(is_reliable, values, np.nan)

    def _compute_probabilities(self, scores: np.ndarray) -> np.ndarray:
        if self._kind == "probability":
            return scores
        if scores.shape[1] > 2:
            return softmax(scores, axis=1)
        # A binary scorer uses the complement of the second probability. Its rounding error near 0
        # changes the log loss, so these are the estimators' own formulas.
        if self._kind == "logit":
            positive = expit(scores[:, 1] - scores[:, 0])
        else:
            positive = np.exp(scores[:, 1] - np.logaddexp(scores[:, 0], scores[:, 1]))
        return np.stack([1 - positive, positive], axis=1)

    def _compute_log_loss(self, fold: int, scores: np.ndarray) -> np.ndarray:
        test = self._folds[fold][1]
        likelihoods = self._compute_probabilities(scores)[:, self.codes[test], np.arange(len(test))]
        weights = self._weights[test]
        return -np.log(likelihoods.clip(_EPSILON, 1 - _EPSILON)) @ weights / weights.sum()

    def _compute_roc_auc(
        self, fold: int, scores: np.ndarray, errors: np.ndarray, hash_rows: RowHasher | None
    ) -> np.ndarray:
        test = self._folds[fold][1]
        codes, weights = self.codes[test], self._weights[test]
        if self._metric.name == "roc_auc" and self._kind in ("decision", "logit"):
            keys = scores[:, 1] - scores[:, 0]
            is_exact = np.broadcast_to(errors == 0, keys.shape)
            tolerances = np.broadcast_to(4 * errors, keys.shape)
            return _compute_binary_auc(keys, tolerances, is_exact, codes == 1, weights, hash_rows)
        probabilities, areas = self._compute_probabilities(scores), []
        positive_classes = [1] if len(self.labels) == 2 else list(range(len(self.labels)))
        for code in positive_classes:
            keys = probabilities[:, code]
            if self._kind == "probability":
                is_exact = (errors == 0) | (keys == 0) | (keys == 1)
            else:
                # Beyond these leads, a probability rounds to exactly 1 or underflows to 0.
                leads = scores[:, code] - np.delete(scores, code, axis=1).max(axis=1)
                is_exact = (leads > 45 + 2 * errors) | (leads < -750 - 2 * errors)
            tolerances = 4 * errors * keys + 1e-300
            areas.append(
                _compute_binary_auc(keys, tolerances, is_exact, codes == code, weights, hash_rows)
            )
        support = np.bincount(codes, weights)[positive_classes]
        is_weighted = self._metric.name == "roc_auc_ovr_weighted"
        return np.average(areas, axis=0, weights=support if is_weighted else None)


def _find_top_classes(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first class of the highest score, and its margin over the second highest."""
    if scores.shape[1] == 2:
        leads = scores[:, 1] - scores[:, 0]
        return (leads > 0).view(np.int8), np.abs(leads)
    top_scores, margins = scores[:, 0], np.full(scores[:, 0].shape, np.inf)
    top_classes = np.zeros(margins.shape, dtype=np.intp)
    for code in range(1, scores.shape[1]):
        leads = scores[:, code] - top_scores
        top_classes = np.maximum(top_classes, code * (leads > 0))
        margins = np.maximum(leads, np.minimum(margins, -leads))
        top_scores = np.maximum(top_scores, scores[:, code])
    return top_classes, margins


def _compute_binary_auc(
    keys: np.ndarray,
    tolerances: np.ndarray,
    is_exact: np.ndarray,
    is_positive: np.ndarray,
    weights: np.ndarray,
    hash_rows: RowHasher | None,
) -> np.ndarray:
    """Return the ROC AUC of each row of `keys`, or NaN if a near-tie could change it.

    Keys within `tolerances` are a true tie if both are exact, or belong to identical test rows.
    """
    order = keys.argsort(axis=1)
    flat_order = order + keys.shape[1] * np.arange(len(keys))[:, None]
    positives, negatives = (weights * is_positive)[order], (weights * ~is_positive)[order]
    pair_weight = (weights @ is_positive) * (weights @ ~is_positive)
    areas = np.einsum("ij,ij->i", positives, negatives.cumsum(axis=1))
    gaps = np.diff(keys.take(flat_order), axis=1)
    is_near = gaps <= tolerances.take(flat_order[:, 1:])
    if len(tied := np.flatnonzero(is_near.any(axis=1))):
        positives, negatives, is_near = positives[tied], negatives[tied], is_near[tied]
        is_exact = is_exact.take(flat_order[tied])
        is_tie = is_exact[:, 1:] & is_exact[:, :-1] & (gaps[tied] == 0)
        if hash_rows is not None:
            hashes = np.take_along_axis(hash_rows(tied), order[tied], axis=1)
            is_tie |= is_near & (hashes[:, 1:] == hashes[:, :-1])
        ordered, inverted = _sum_pairs_within_runs(positives, negatives, is_tie)
        near_pairs = np.add(*_sum_pairs_within_runs(positives, negatives, is_near))
        is_ambiguous = near_pairs - ordered - inverted > 1e-9 * pair_weight
        areas[tied] += np.where(is_ambiguous, np.nan, (inverted - ordered) / 2)
    return areas / pair_weight


def _sum_pairs_within_runs(
    positives: np.ndarray, negatives: np.ndarray, is_linked: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Sum the weight of the pairs in a run of linked rows: negative first, and positive first."""

    def sum_pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        preceding = first.cumsum(axis=1)[:, :-1]
        before_run = np.maximum.accumulate(preceding * ~is_linked, axis=1)
        return np.einsum("ij,ij->i", preceding - before_run, second[:, 1:])

    return sum_pairs(negatives, positives), sum_pairs(positives, negatives)

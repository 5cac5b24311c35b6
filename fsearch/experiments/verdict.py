"""Whether held-out predictions beat chance, and whether they beat the baseline."""

from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata

from .interval import SamplingError, assign_blocks, estimate_sampling_error
from .metrics import compute_kappa
from .predictions import HeldOutPredictions
from .scoring import Metric

_CONFIDENCE = 0.95


def compute_difference_interval(
    held_out: HeldOutPredictions, metric: Metric
) -> tuple[float, float]:
    """Return the 95% interval of the method's metric minus the baseline's."""
    if held_out.baseline_responses is None:
        return np.nan, np.nan

    def compute_difference(mask: np.ndarray | slice) -> float:
        return held_out.compute_metric(metric, mask) - held_out.compute_metric(
            metric, mask, baseline=True
        )

    difference = compute_difference(slice(None))
    margin = _estimate_error(held_out, compute_difference).compute_margin((1 + _CONFIDENCE) / 2)
    return difference - margin, difference + margin


def measure_skill(held_out: HeldOutPredictions, metric: Metric) -> tuple[bool, bool]:
    """Return whether the predictions beat chance, and whether they do so significantly.

    Where neighbouring rows are dependent, they must also beat the nearest training target.
    """
    measured, weights, responses = held_out.measured, held_out.weights, held_out.responses
    columns = measured.reshape(len(measured), -1).T
    predicted = responses.predictions.reshape(len(measured), -1).T
    class_scores = responses.class_scores if metric.needs_class_scores else None

    def compute_association(mask: np.ndarray | slice) -> float:
        if class_scores is not None:
            is_class = measured[mask, None] == responses.classes
            return _compute_mean_correlation(
                is_class.T, rankdata(class_scores[mask], axis=0).T, weights[mask]
            )
        if not held_out.classes:
            return _compute_mean_correlation(columns[:, mask], predicted[:, mask], weights[mask])
        pairs = zip(columns[:, mask], predicted[:, mask], strict=True)
        return float(np.mean([compute_kappa(*pair, weights[mask]) for pair in pairs]))

    association = compute_association(slice(None))
    if not association > 0 or (not held_out.classes and held_out.compute_scores()["r2"] <= 0):
        return False, False
    statistics = [compute_association]
    if held_out.naive is not None and class_scores is None:
        gains = _compute_losses(held_out, held_out.naive) - _compute_losses(
            held_out, held_out.predicted
        )
        statistics.append(lambda mask: np.average(gains[mask], weights=weights[mask]))
    return True, all(
        statistic(slice(None)) > _estimate_error(held_out, statistic).compute_margin(_CONFIDENCE)
        for statistic in statistics
    )


def _estimate_error(
    held_out: HeldOutPredictions, compute_statistic: Callable[[np.ndarray], float]
) -> SamplingError:
    # Repeated folds reuse the same rows, so only each row's first prediction is evidence.
    first = np.sort(np.unique(held_out.rows, return_index=True)[1])
    first = first[held_out.weights[first] > 0]
    specimens = held_out.rows if held_out.groups is None else held_out.groups
    sequence = None if held_out.sequence is None else held_out.sequence[first]
    return estimate_sampling_error(
        lambda mask: compute_statistic(first[mask]),
        assign_blocks(specimens[first], sequence),
        held_out.test_train_ratio,
    )


def _compute_mean_correlation(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> float:
    """Return the mean weighted correlation of matching rows; a constant row counts as 0."""
    first, second = (
        (rows - np.average(rows, axis=1, weights=weights, keepdims=True)) * np.sqrt(weights)
        for rows in (first.astype(float), second.astype(float))
    )
    norms = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return float(np.mean((first * second).sum(axis=1) / np.where(norms > 0, norms, np.inf)))


def _compute_losses(held_out: HeldOutPredictions, predicted: np.ndarray) -> np.ndarray:
    measured = held_out.measured
    if held_out.classes:
        losses = (predicted != measured).astype(float)
    else:
        losses = np.abs(predicted - measured.astype(float)) / measured.std(axis=0)
    return losses.reshape(len(losses), -1).mean(axis=1)

"""Metrics of held-out predictions."""

import numpy as np
import pandas as pd


def compute_metrics(
    measured: np.ndarray,
    predicted: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    classes: bool,
    rows: np.ndarray | None = None,
) -> dict[str, float]:
    """Return the metrics pooled over targets, with `rmse` or `accuracy` first.

    RMSE and SEP are pooled as root mean squares and the others as means. `rows` identifies
    repeated predictions of one sample, which add no degrees of freedom.
    """
    target_metrics = compute_metrics_by_target(
        measured, predicted, weights, classes=classes, rows=rows
    )
    pooled = {}
    for name in target_metrics[0]:
        values = np.array([metrics[name] for metrics in target_metrics])
        pooled[name] = float(
            np.sqrt(np.mean(values**2)) if name in ("rmse", "sep") else values.mean()
        )
    return pooled


def compute_metrics_by_target(
    measured: np.ndarray,
    predicted: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    classes: bool,
    rows: np.ndarray | None = None,
) -> list[dict[str, float]]:
    """Return the metrics of each target column."""
    n = len(measured)
    fractions = np.full(n, 1 / n) if weights is None else weights / weights.sum()
    pairs = zip(measured.reshape(n, -1).T, predicted.reshape(n, -1).T, strict=True)
    if classes:
        return [_compute_classification_metrics(*pair, fractions) for pair in pairs]
    # With equal weights this is (n - 1) / n.
    dof_factor = 1 - np.sum((fractions if rows is None else np.bincount(rows, fractions)) ** 2)
    return [
        _compute_regression_metrics(
            y.astype(float), y_pred.astype(float), fractions, float(dof_factor)
        )
        for y, y_pred in pairs
    ]


def _compute_regression_metrics(
    measured: np.ndarray, predicted: np.ndarray, fractions: np.ndarray, dof_factor: float
) -> dict[str, float]:
    # sklearn.metrics raises for a non-finite baseline and has no NaN R² for a constant target.
    residuals = predicted - measured
    bias, mse = fractions @ residuals, fractions @ residuals**2
    residual_variance = fractions @ (residuals - bias) ** 2
    target_variance = (
        fractions @ (measured - fractions @ measured) ** 2 if np.ptp(measured) else np.nan
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "rmse": np.sqrt(mse),
            "r2": 1 - mse / target_variance,
            "bias": bias,
            "sep": np.sqrt(residual_variance / dof_factor),
            "rpd": np.sqrt(target_variance / residual_variance),
        }


def compute_confusion(
    measured: np.ndarray, predicted: np.ndarray, weights: np.ndarray
) -> pd.DataFrame:
    """Return the summed weights by true class (rows) and predicted class (columns)."""
    labels, codes = np.unique(np.concatenate([measured, predicted]), return_inverse=True)
    counts = np.zeros((len(labels), len(labels)))
    np.add.at(counts, tuple(codes.reshape(2, -1)), weights)
    return pd.DataFrame(
        counts, pd.Index(labels, name="measured"), pd.Index(labels, name="predicted")
    )


def compute_kappa(measured: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    """Return Cohen's kappa. The jackknife calls it too often for scikit-learn's input checks."""
    fractions = compute_confusion(measured, predicted, weights).to_numpy() / weights.sum()
    chance_agreement = fractions.sum(axis=1) @ fractions.sum(axis=0)
    if np.isclose(chance_agreement, 1):
        return np.nan
    return float((np.trace(fractions) - chance_agreement) / (1 - chance_agreement))


def _compute_classification_metrics(
    measured: np.ndarray, predicted: np.ndarray, weights: np.ndarray
) -> dict[str, float]:
    from sklearn.metrics import accuracy_score, f1_score, recall_score

    # A class that occurs only in rows of weight 0 must not enter the macro averages.
    mask = weights > 0
    _, codes = np.unique(np.append(measured[mask], predicted[mask]), return_inverse=True)
    y_true, y_pred = codes.reshape(2, -1)
    params = {"sample_weight": weights[mask]}
    return {
        "accuracy": accuracy_score(y_true, y_pred, **params),
        # Equals balanced_accuracy_score, which warns about classes that are only predicted.
        "balanced_accuracy": recall_score(
            y_true, y_pred, labels=np.unique(y_true), average="macro", **params
        ),
        "f1": f1_score(y_true, y_pred, average="macro", **params),
        "kappa": compute_kappa(measured, predicted, weights),
    }

"""Column importance in a fitted model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..utils.errors import InputError
from .centring import centred

# Attributes of transformers whose output column i need not derive from input column i.
_MIXING_ATTRIBUTES = ("transformers", "transformer_list", "components_", "steps")


def compute_column_importance(
    model: Any, X: Any, sample_weight: np.ndarray | None = None
) -> np.ndarray:
    """Return `feature_importances_`, or coefficient norms times column standard deviations.

    The standard deviation makes coefficients independent of the scale of the columns. If a pipeline
    expands, reorders or mixes columns, each is credited with the outputs that depend on it.
    """
    model, transformers = _unwrap_model(model)
    features = _apply_transformers(transformers, X)
    is_one_to_one = features.shape[1] == X.shape[1] and not any(
        hasattr(step, name) for step in transformers for name in _MIXING_ATTRIBUTES
    )
    changes = () if is_one_to_one else _iterate_feature_changes(transformers, X, features)
    row_weights = np.ones(len(X)) if sample_weight is None else sample_weight
    row_weights = row_weights / row_weights.sum()
    if hasattr(model, "feature_importances_"):
        importances = np.asarray(model.feature_importances_)
        if is_one_to_one:
            return importances
        effects = np.array([row_weights @ np.nan_to_num(change) ** 2 for change in changes])
        return effects / np.where(effects.any(axis=0), effects.sum(axis=0), 1.0) @ importances
    if hasattr(model, "coefs_"):
        weights = model.coefs_[0].T
    elif hasattr(model, "coef_"):
        weights = np.reshape(model.coef_, (-1, features.shape[1]))
    else:
        raise InputError(
            f"{type(model).__name__} has neither coefficients nor importances. Use a linear "
            "model or a forest, or pass a ranker."
        )
    if not is_one_to_one:
        # The difference of two independent rows has twice the variance of one.
        return np.sqrt([(row_weights @ (change @ weights.T) ** 2).sum() / 2 for change in changes])
    deviations = centred(np.asarray(features, dtype=np.float64), row_weights)[0]
    return np.linalg.norm(weights, axis=0) * np.linalg.norm(deviations, axis=0)


def _unwrap_model(model: Any) -> tuple[Any, list[Any]]:
    """Return the model inside pipelines, searches and target transforms, and its transformers."""
    if hasattr(model, "steps"):
        inner, transformers = _unwrap_model(model[-1])
        steps = [step for _, step in model.steps[:-1] if hasattr(step, "transform")]
        return inner, steps + transformers
    for name in ("best_estimator_", "regressor_"):
        if hasattr(model, name):
            return _unwrap_model(getattr(model, name))
    return model, []


def _apply_transformers(transformers: list[Any], X: Any) -> Any:
    for transformer in transformers:
        X = transformer.transform(X.copy())
    return X.toarray() if hasattr(X, "toarray") else X


def _iterate_feature_changes(
    transformers: list[Any], X: Any, features: Any
) -> Iterator[np.ndarray]:
    """Yield the change in the transformed `features` when each column of `X` is permuted."""
    order = np.random.default_rng(0).permutation(len(X))
    for column in range(X.shape[1]):
        permuted = X.copy()
        if hasattr(X, "iloc"):
            permuted.isetitem(column, X.iloc[order, column].array)
        else:
            permuted[:, column] = X[order, column]
        output = _apply_transformers(transformers, permuted)
        yield np.asarray(output, dtype=np.float64) - np.asarray(features, dtype=np.float64)

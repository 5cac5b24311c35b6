"""Fits scikit-learn estimators, routing sample weights through meta-estimators."""

from typing import Any

import numpy as np

from ..utils.errors import InputError
from ..utils.introspection import has_fit_parameter


def get_weight_parameter(estimator: Any) -> str:
    """Return the `fit` keyword that passes weights to `estimator` or its final pipeline step."""
    if hasattr(estimator, "steps"):
        name, final_step = estimator.steps[-1]
        return f"{name}__{get_weight_parameter(final_step)}"
    if has_fit_parameter(estimator, "sample_weight") or hasattr(estimator, "search"):
        return "sample_weight"
    if hasattr(estimator, "estimators"):  # voting and stacking pass one keyword to all members
        for name, member in estimator.estimators:
            if member != "drop" and get_weight_parameter(member) != "sample_weight":
                raise InputError(
                    f"{type(estimator).__name__} cannot pass sample_weight to its pipeline "
                    f"{name!r}. Move the transformers in front of it, or omit sample_weight."
                )
        return "sample_weight"
    for name in ("estimator", "regressor"):
        if hasattr(estimator, name):
            inner = getattr(estimator, name)
            return "sample_weight" if inner is None else get_weight_parameter(inner)
    raise InputError(
        f"{type(estimator).__name__} cannot be fitted with weights. Omit sample_weight, or "
        "use a model that takes it, such as fs.PLS."
    )


def fit_model(estimator: Any, X: Any, y: np.ndarray, weights: np.ndarray | None) -> Any:
    """Fit `estimator` in place, with `weights` unless they are None, and return it."""
    if weights is None:
        estimator.fit(X, y)
        return estimator
    from sklearn import config_context

    with config_context(enable_metadata_routing=False):
        estimator.fit(X, y, **{get_weight_parameter(estimator): weights})
    return estimator


def validate_parameters(estimator: Any) -> None:
    """Raise scikit-learn's error for an invalid parameter of `estimator` or its pipeline steps."""
    if hasattr(estimator, "_parameter_constraints") and hasattr(estimator, "_validate_params"):
        estimator._validate_params()
    for _, step in getattr(estimator, "steps", ()):
        validate_parameters(step)

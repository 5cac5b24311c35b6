"""Fast paths around scikit-learn's input validation, which takes longer than a small fit."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data


def is_finite_float_array(array: Any, ndim: int = 2) -> bool:
    """Return whether `array` is a non-empty, finite float64 ndarray with `ndim` dimensions."""
    is_float_array = type(array) is np.ndarray and array.dtype == np.float64 and array.ndim == ndim
    return is_float_array and array.size > 0 and bool(np.isfinite(array).all())


def validate_prediction_input(estimator: Any, X: Any) -> np.ndarray:
    """Return `X` as a finite float array with the columns that `estimator` was fitted to."""
    has_expected_width = is_finite_float_array(X) and X.shape[1] == getattr(
        estimator, "n_features_in_", None
    )
    if has_expected_width and not hasattr(estimator, "feature_names_in_"):
        return X
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=np.float64, reset=False)

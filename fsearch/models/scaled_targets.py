"""Regression of several targets, independent of their units."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from ..data.fitting import fit_model
from ..statistics.centring import compute_target_scales


class ScaledTargetRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Fits a regressor to targets of equal variance, and predicts in the original units.

    Parameters
    ----------
    regressor : scikit-learn regressor
        The model of the scaled targets.

    Attributes
    ----------
    regressor_ : scikit-learn regressor
        The fitted model.
    scales_ : ndarray of shape (n_targets,)
        The factor applied to each target.
    coef_, intercept_ : ndarray
        Those of a linear `regressor`, in the original units.
    """

    def __init__(self, regressor: Any) -> None:
        self.regressor = regressor

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit a copy of `regressor` to the scaled columns of `y`."""
        y = np.asarray(y, dtype=np.float64)
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        self.scales_ = compute_target_scales(y.reshape(len(y), -1), weights)
        self.regressor_ = fit_model(clone(self.regressor), X, y * self.scales_, weights)
        if hasattr(self.regressor_, "coef_"):
            self.coef_ = (self.regressor_.coef_.T / self.scales_).T
            self.intercept_ = getattr(self.regressor_, "intercept_", 0.0) / self.scales_
        for name in ("n_features_in_", "n_components_"):
            if hasattr(self.regressor_, name):
                setattr(self, name, getattr(self.regressor_, name))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the targets in their original units."""
        check_is_fitted(self)
        return self.regressor_.predict(X) / self.scales_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.regressor).input_tags
        return tags

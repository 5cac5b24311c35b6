"""The base class of the linear models."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import validate_data

from ..data.array_checks import is_finite_float_array, validate_prediction_input
from ..statistics.centring import centred
from ..utils.errors import InputError


class LinearModel(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A weighted linear model with an intercept. A subclass solves the centred problem."""

    def _solve(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        """Return a column of coefficients per target, for centred rows scaled by root weights."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The features.
        y : array of shape (n_samples,) or (n_samples, n_targets)
            The target.
        sample_weight : array of shape (n_samples,), optional
            Non-negative row weights.

        Returns
        -------
        self
            The fitted model.
        """
        if not (
            is_finite_float_array(X) and is_finite_float_array(y, ndim=1) and len(X) == len(y)
        ) or hasattr(self, "coef_"):
            X, y = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        if sample_weight is not None:
            sample_weight = np.asarray(sample_weight, dtype=np.float64)
            if (
                sample_weight.shape != (len(X),)
                or sample_weight.min() < 0
                or not sample_weight.any()
            ):
                raise InputError(
                    "sample_weight needs a weight per row, none negative, not all zero."
                )
        return self.fit_arrays(X, np.asarray(y, dtype=np.float64), sample_weight)

    def fit_arrays(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> Self:
        """Fit to finite float arrays, without validation."""
        X, self.x_mean_ = centred(X, weights)
        Y, self.y_mean_ = centred(y.reshape(len(y), -1), weights)
        coefficients = self._solve(X, Y)
        intercepts = self.y_mean_ - self.x_mean_ @ coefficients
        self.n_features_in_ = X.shape[1]
        self.coef_ = coefficients.T if y.ndim > 1 else coefficients[:, 0]
        self.intercept_ = intercepts if y.ndim > 1 else intercepts[0]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the target or targets.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            New samples.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            The predictions.
        """
        return self.predict_arrays(validate_prediction_input(self, X))

    def predict_arrays(self, X: np.ndarray) -> np.ndarray:
        """Predict from a finite float array, without validation."""
        # Centring first avoids the cancellation of a large intercept.
        return (X - self.x_mean_) @ self.coef_.T + self.y_mean_

"""Partial least squares."""

from numbers import Integral
from typing import Any

import numpy as np

from ..data.array_checks import validate_prediction_input
from ..utils.errors import InputError
from .linear import LinearModel

# Residual covariance, relative to |X| |Y|, at which X is exhausted or the fit is exact.
COVARIANCE_TOLERANCE = 1e-13


class PLS(LinearModel):
    """Partial least squares regression of one or several targets, centred and unscaled.

    Parameters
    ----------
    max_components : int
        The components to fit, capped by the rank of X. Under `CVRMSE` a subset scores its best
        count up to this, and the result predicts with that count.

    Attributes
    ----------
    n_components_ : int
        The number of components that were fitted.
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The regression coefficients.
    x_weights_, x_loadings_, x_rotations_ : ndarray of shape (n_features, n_components_)
        As in scikit-learn's ``PLSRegression``.
    x_scores_ : ndarray of shape (n_samples, n_components_)
        The scores of the training rows.
    y_loadings_ : ndarray of shape (n_targets, n_components_)
        The loadings of the targets.

    Examples
    --------
    >>> import fsearch as fs
    >>> data = fs.datasets.make_spectra()
    >>> fs.PLS(8).fit(data.X.iloc[:, :3], data.y).n_components_
    3
    """

    def __init__(self, max_components: int = 15) -> None:
        self.max_components = max_components

    def validate_component_count(self) -> int:
        if not isinstance(self.max_components, Integral) or self.max_components < 1:
            raise InputError(
                f"PLS: max_components must be an integer >= 1, not {self.max_components!r}."
            )
        return int(self.max_components)

    def _solve(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        max_count = min(self.validate_component_count(), X.shape[1], len(X) - 1)
        weights, loadings, rotations = np.zeros((3, X.shape[1], max_count))
        scores, y_loadings = np.zeros((len(X), max_count)), np.zeros((Y.shape[1], max_count))
        tolerance = COVARIANCE_TOLERANCE * np.linalg.norm(X) * np.linalg.norm(Y)
        count = 0
        while count < max_count and np.linalg.norm(covariance := X.T @ Y) > tolerance:
            if Y.shape[1] > 1:
                covariance = np.linalg.svd(covariance, full_matrices=False)[0]
            weight = covariance[:, 0] / np.linalg.norm(covariance[:, 0])
            rotation = weight - rotations @ (weight @ loadings)
            score = X @ rotation
            # A second pass removes the rounding error along the earlier scores.
            projection = (score @ scores[:, :count]) / (scores[:, :count] ** 2).sum(axis=0)
            score -= scores[:, :count] @ projection
            rotation -= rotations[:, :count] @ projection
            weights[:, count], rotations[:, count], scores[:, count] = weight, rotation, score
            loadings[:, count] = score @ X / (score @ score)
            y_loadings[:, count] = score @ Y / (score @ score)
            Y = Y - np.outer(score, y_loadings[:, count])
            count += 1
        self.n_components_ = count
        self.x_weights_, self.x_loadings_ = weights[:, :count], loadings[:, :count]
        self.x_rotations_, self.x_scores_ = rotations[:, :count], scores[:, :count]
        self.y_loadings_ = y_loadings[:, :count]
        return self.x_rotations_ @ self.y_loadings_.T

    def predict_by_count(self, X: Any) -> np.ndarray:
        """Predict with each number of components from 1 to `max_components`.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            New samples.

        Returns
        -------
        ndarray of shape (max_components, n_samples, n_targets)
            Counts above `n_components_` repeat its prediction.
        """
        scores = (validate_prediction_input(self, X) - self.x_mean_) @ self.x_rotations_
        increments = np.zeros((self.max_components, len(scores), len(self.y_mean_)))
        increments[: self.n_components_] = scores.T[:, :, None] * self.y_loadings_.T[:, None, :]
        return self.y_mean_ + increments.cumsum(axis=0)

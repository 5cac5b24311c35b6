"""Partial least squares discriminant analysis."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .pls import PLS


def encode_indicators(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the classes in ascending order, and a 0/1 column for each."""
    classes = np.unique(y)
    return classes, (y[:, None] == classes).astype(np.float64)


class PLSDA(ClassifierMixin, BaseEstimator):
    """`PLS` of an indicator column for each class; the highest prediction names the class.

    `CVRMSE` takes this classifier, and scores the error of the indicators on the fast PLS path.

    Parameters
    ----------
    max_components : int
        As in `PLS`.
    """

    def __init__(self, max_components: int = 15) -> None:
        self.max_components = max_components

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            The features.
        y : array of shape (n_samples,)
            The class of each row.
        sample_weight : array of shape (n_samples,), optional
            Non-negative row weights.

        Returns
        -------
        self
            The fitted model.
        """
        X, y = validate_data(self, X, y)
        if not isinstance(y[0], pd.Interval):  # the classes of pd.cut, which scikit-learn rejects
            check_classification_targets(y)
        self.classes_, columns = encode_indicators(y)
        self.pls_ = PLS(self.max_components).fit(X, columns, sample_weight)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Predict the class indicators.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            New samples.

        Returns
        -------
        ndarray
            A column per class; for two classes, the second minus the first.
        """
        scores = self._predict_indicators(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class of each row.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            New samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            The classes.
        """
        best = self._predict_indicators(X).argmax(axis=1)
        return self.classes_[best]

    def _predict_indicators(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.pls_.predict(validate_data(self, X, reset=False))

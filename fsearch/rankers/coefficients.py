"""Ranking by the coefficients of a fitted model."""

from typing import Any

import attrs
import numpy as np
from sklearn.base import is_classifier
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.preprocessing import StandardScaler

from ..core.problem import Problem
from ..core.ranker import Ranker
from ..core.validators import make_method_validator
from ..data.estimators import clone_with_seed
from ..data.fitting import fit_model
from ..data.folds import draw_folds, normalize_cv
from ..statistics.discrete import Treatment
from ..statistics.importance import compute_column_importance


@attrs.frozen
class Coefficients(Ranker):
    """The magnitude of each column's coefficients in a model fitted to standardized columns.

    The score is independent of the scale of the columns. A column with several coefficients (one
    per target, class or hidden neuron) scores their Euclidean norm. A band scores the mean over its
    columns.

    Parameters
    ----------
    estimator : scikit-learn estimator, optional
        A linear model (lasso, ridge, logistic, PLS, ...), a multi-layer perceptron, or a pipeline
        or parameter search that ends in one. Ridge regression or classification by default.

    Examples
    --------
    >>> import fsearch as fs
    >>> from sklearn.linear_model import Lasso
    >>> X = [[0, 0], [1000, 0], [0, 1], [1000, 1]]
    >>> fs.rank(X, [0.0, 2.0, 0.0, 2.0], fs.Coefficients(Lasso(alpha=0.1))).round(6)
    array([0.9, 0. ])
    """

    estimator: Any = attrs.field(
        default=None,
        validator=make_method_validator("fit", "a scikit-learn estimator", optional=True),
    )

    def scores(self, problem: Problem, subset: np.ndarray) -> np.ndarray:
        """Return the score of each unit in `subset`.

        Parameters
        ----------
        problem : Problem
            The data and its units.
        subset : ndarray of int
            Ascending indices of the units to rank.

        Returns
        -------
        ndarray of shape (len(subset),)
            Higher is more important.
        """
        weights = problem.sample_weight
        X = problem.numbers("Coefficients")[:, problem.units.columns(subset)]
        X = StandardScaler().fit(X, sample_weight=weights).transform(X)
        model, y = self._build_model(problem), problem.y.copy()
        if weights is not None and is_classifier(model):
            y[weights == 0] = y[weights.argmax()]  # an ignored row must not add a class
        fit_model(model, X.copy(), y, weights)
        return problem.units.averages(subset, compute_column_importance(model, X, weights))

    def _build_model(self, problem: Problem) -> Any:
        if self.estimator is None:
            return RidgeClassifier() if Treatment().has_classes(problem) else Ridge()
        model = clone_with_seed(self.estimator, problem.seed)
        classes = is_classifier(model)
        if not classes:
            problem.targets(f"Coefficients({type(model).__name__})")
        if problem.groups is None:
            return model
        # Internal cross-validation, as in LassoCV, must not split a group either.
        folds = {
            name: draw_folds(
                normalize_cv(cv), problem.y, problem.groups, problem.seed, classes=classes
            )
            for name, cv in model.get_params().items()
            if name.rpartition("__")[2] == "cv"
        }
        return model.set_params(**folds)

"""Estimators that select and predict in one."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags, column_or_1d, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from ..data.samples import Samples
from ..search.base import BaseResult, Method
from ..utils.errors import InputError
from . import capabilities
from .transformer import SubsetSelector


class _SubsetPredictor(SubsetSelector):
    def __init__(
        self,
        search: Method,
        estimator: Any = None,
        *,
        n_jobs: int | None = None,
        progress: bool = True,
    ) -> None:
        super().__init__(search, n_jobs=n_jobs, progress=progress)
        self.estimator = estimator

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """Run the search, then fit the model to the selected features.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The features.
        y : array of shape (n_samples,) or (n_samples, n_targets)
            The target.
        **params : dict
            ``groups`` and ``sample_weight``, as in `Search.run`.

        Returns
        -------
        self
            The fitted estimator.
        """
        for model in self._get_declared_models():
            self._check_estimator_type(model)
        super().fit(X, y, **params)
        if not self.result_.has_model:
            raise InputError(
                f"{self.result_.label} has no model to predict with. Pass one: "
                f"{type(self).__name__}(search, estimator=...)."
            )
        # Fitting the models here makes a failure show in fit, and leaves predict read-only.
        for member in self.result_.members:
            self._check_estimator_type(member.model)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict new samples, applying the fitted preprocessing and space.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            New samples. A frame's columns are matched by label.

        Returns
        -------
        ndarray
            The predictions.
        """
        table = self._validate_new_samples(X)
        return self.result_.predict(table)

    def _validate_samples(self, X: Any, y: Any, params: dict[str, Any]) -> Samples:
        if getattr(y, "shape", ())[1:] == (1,) and not get_tags(self).target_tags.multi_output:
            y = column_or_1d(y, warn=True)
        return super()._validate_samples(X, y, params)

    def _store_result(self, result: BaseResult) -> None:
        super()._store_result(
            result if self.estimator is None else result.with_model(self.estimator)
        )

    def _get_declared_models(self) -> list[Any]:
        return capabilities.get_models(self.search) if self.estimator is None else [self.estimator]

    def _check_estimator_type(self, model: Any) -> None:
        expects_classifier = isinstance(self, ClassifierMixin)
        if is_classifier(model) != expects_classifier:
            kind, alternative = "regressor", "SubsetClassifier"
            if expects_classifier:
                kind, alternative = "classifier", "SubsetRegressor"
            raise InputError(
                f"{type(self).__name__} needs a {kind}, and {type(model).__name__} is not one. "
                f"Pass one as estimator=, or use {alternative}."
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.estimator is not None:
            tags.input_tags.categorical = False
            tags.target_tags.multi_output &= capabilities.model_accepts_multiple_targets(
                self.estimator
            )
            if not all(map(capabilities.has_imputer, capabilities.get_members(self.search))):
                tags.input_tags.allow_nan &= capabilities.model_accepts_missing_values(
                    self.estimator
                )
        return tags


class SubsetRegressor(RegressorMixin, _SubsetPredictor):
    """A `SubsetSelector` that also predicts numbers from the selected features.

    Parameters
    ----------
    search : Search or Ensemble
        An ensemble predicts with all of its members.
    estimator : scikit-learn regressor, optional
        The model to predict with. By default the objective's own, tuned as in the search.
    n_jobs, progress
        As in `SubsetSelector`.

    Examples
    --------
    >>> import fsearch as fs
    >>> data = fs.datasets.make_spectra()
    >>> search = fs.Search(objective=fs.CVRMSE(), strategy=fs.Forward(), max_size=5)
    >>> fs.SubsetRegressor(search).fit(data.X, data.y).predict(data.X).shape
    (80,)
    """


def _available_if_models_have(method: str) -> Any:
    def check(classifier: _SubsetPredictor) -> bool:
        models = classifier._get_declared_models()
        return bool(models) and all(hasattr(model, method) for model in models)

    return available_if(check)


class SubsetClassifier(ClassifierMixin, _SubsetPredictor):
    """A `SubsetSelector` that also predicts classes from the selected features.

    Parameters
    ----------
    search : Search or Ensemble
        An ensemble predicts with all of its members.
    estimator : scikit-learn classifier, optional
        The model to predict with. By default the objective's own.
    n_jobs, progress
        As in `SubsetSelector`.

    Attributes
    ----------
    classes_ : ndarray
        The classes, ascending.

    Examples
    --------
    >>> import fsearch as fs
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> data = fs.datasets.make_xor()
    >>> search = fs.Search(objective=fs.Consistency(), strategy=fs.Exhaustive())
    >>> model = fs.SubsetClassifier(search, DecisionTreeClassifier()).fit(data.X, data.y)
    >>> model.score(data.X, data.y)
    1.0
    """

    @_available_if_models_have("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return class probabilities, where the model has them.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            New samples. A frame's columns are matched by label.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each of `classes_`.
        """
        table = self._validate_new_samples(X)
        return self.result_.predict_proba(table)

    @_available_if_models_have("decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        """Return the model's decision function, where it has one.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            New samples. A frame's columns are matched by label.

        Returns
        -------
        ndarray
            The decision values.
        """
        table = self._validate_new_samples(X)
        return self.result_.decision_function(table)

    def _validate_samples(self, X: Any, y: Any, params: dict[str, Any]) -> Samples:
        samples = super()._validate_samples(X, y, params)
        if samples.y.ndim > 1:
            raise InputError(
                f"SubsetClassifier takes one target, but y has {samples.y.shape[1]} columns. "
                "Pass one of them."
            )
        check_classification_targets(samples.y)
        return samples

    def _store_result(self, result: BaseResult) -> None:
        super()._store_result(result)
        self.classes_ = np.unique(result.samples.y)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags

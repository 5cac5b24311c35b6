"""A search as a scikit-learn transformer."""

from collections.abc import Hashable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from ..core.parameters import iterate_nested_parameters, replace_parameters, split_nested_parameters
from ..data.samples import Samples
from ..data.table import Table
from ..search.base import BaseResult, Method, convert_like_input
from ..utils.errors import InputError, SearchInterrupted, format_items
from . import capabilities


class SubsetSelector(SelectorMixin, BaseEstimator):
    """Runs a search in `fit`, and returns the selected columns or components in `transform`.

    Parameters
    ----------
    search : Search or Ensemble
        Its parameters are nested parameters, such as ``search__strategy__tol``.
    n_jobs : int, optional
        Workers for slow batches, as in joblib.
    progress : bool
        Show a bar, in a terminal or notebook, once a fit has taken a second.

    Attributes
    ----------
    result_ : Result or EnsembleResult
        The result of the search.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of str
        Only where X's column labels are all text.

    Examples
    --------
    >>> import fsearch as fs
    >>> data = fs.datasets.make_xor()
    >>> search = fs.Search(objective=fs.Consistency(), strategy=fs.Exhaustive())
    >>> fs.SubsetSelector(search).fit(data.X, data.y).get_feature_names_out().tolist()
    ['x1', 'x4']
    """

    # Like a group splitter, it requests groups by default: without them its inner folds would leak.
    __metadata_request__fit: ClassVar = {"groups": True, "sample_weight": None}

    def __init__(self, search: Method, *, n_jobs: int | None = None, progress: bool = True) -> None:
        self.search = search
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """Run the search. After Ctrl-C, `result_` is the best so far and the interrupt propagates.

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
        if unknown := params.keys() - {"groups", "sample_weight"}:
            raise TypeError(
                f"fit takes groups and sample_weight, not {format_items(sorted(unknown))}."
            )
        if not isinstance(self.search, Method):
            raise InputError(
                f"{type(self).__name__} takes an fs.Search or an fs.Ensemble, not "
                f"{self.search!r}. Write fs.Search(objective=..., strategy=...)."
            )
        samples = self._validate_samples(X, y, params)
        try:
            result = self.search.run_samples(samples, n_jobs=self.n_jobs, progress=self.progress)
        except SearchInterrupted as interrupt:
            self._store_result(interrupt.result)
            raise
        self._store_result(result)
        return self

    def transform(self, X: Any) -> Any:
        """Return ``result_.transform(X)``, applying the fitted preprocessing.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            New samples. A frame's columns are matched by label.

        Returns
        -------
        DataFrame or ndarray
            The selected features; a frame if X is one.
        """
        table = self._validate_new_samples(X)
        return convert_like_input(self.result_.select_features(table), X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns that `transform` returns.

        Parameters
        ----------
        input_features : array of str, optional
            Names for the columns of X, to use in place of its labels.

        Returns
        -------
        ndarray of str
            The names.
        """
        check_is_fitted(self)
        names = self.result_.feature_names
        if input_features is not None:
            input_names = np.asarray(input_features, dtype=object)
            if not np.array_equal(input_names, getattr(self, "feature_names_in_", input_names)):
                raise InputError("input_features is not equal to feature_names_in_.")
            if len(input_names) != self.n_features_in_:
                raise InputError(
                    "input_features should have length equal to the number of features "
                    f"({self.n_features_in_}), not {len(input_names)}."
                )
            renamed = dict(zip(self.result_.samples.table.names, input_names, strict=True))
            if self._keeps_columns():
                names = tuple(renamed[name] for name in names)
        return np.array([str(name) for name in names], dtype=object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters.

        Parameters
        ----------
        deep : bool
            Include those inside the search and its estimators.

        Returns
        -------
        dict
            The values by name.
        """
        parameters = super().get_params(deep=False)
        if not deep:
            return parameters
        return parameters | {
            f"{name}__{inner}": parameter
            for name, value in parameters.items()
            for inner, parameter in iterate_nested_parameters(value)
        }

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A nested one replaces its owner with a modified copy.

        Parameters
        ----------
        **params : dict
            The values by name.

        Returns
        -------
        self
            This estimator.
        """
        parameters, nested_changes = split_nested_parameters(params)
        current = self.get_params(deep=False) | parameters
        for name, changes in nested_changes.items():
            parameters[name] = replace_parameters(current.get(name), changes, name)
        return super().set_params(**parameters)

    def _validate_samples(self, X: Any, y: Any, params: dict[str, Any]) -> Samples:
        samples = Samples.from_arrays(X, y, **params)
        _check_scalar_cells(samples.table)
        return samples

    def _store_result(self, result: BaseResult) -> None:
        self.result_ = result
        table = result.samples.table
        self.n_features_in_ = table.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if table.labels is not None and table.labels.inferred_type == "string":
            self.feature_names_in_ = table.labels.to_numpy(dtype=object, copy=True)

    def _validate_new_samples(self, X: Any) -> Table:
        """Return X as a Table, which the result uses without another copy."""
        check_is_fitted(self)
        fitted = self.result_.samples.table
        table = fitted.align_columns(X)
        if not table.finite_column_mask.all() and not get_tags(self).input_tags.allow_nan:
            table.numbers(type(self).__name__, needed=fitted.finite_column_mask)
        return table

    def _keeps_columns(self) -> bool:
        """Return whether each selected feature is a column of X, preprocessed or not."""
        result = self.result_
        if result.is_ensemble:
            return True
        table, preprocessed = result.samples.table, result.column_table
        traceable = preprocessed.labels is not None or preprocessed.shape == table.shape
        extracted = result.support is None
        return traceable and not extracted and set(result.feature_names) <= set(table.names)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        if not self._keeps_columns():
            raise InputError(
                "The chosen features are extracted from X, so no mask of its columns describes "
                "them. See result_.subset and get_feature_names_out()."
            )
        selected = set(self.result_.feature_names)
        return np.array([name in selected for name in self.result_.samples.table.names])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        members = capabilities.get_members(self.search)
        tags.target_tags.required = True
        tags.target_tags.multi_output = all(map(capabilities.accepts_multiple_targets, members))
        tags.input_tags.allow_nan = all(map(capabilities.accepts_missing_values, members))
        tags.input_tags.categorical = all(map(capabilities.accepts_categories, members))
        tags.non_deterministic = bool(members) and (
            self.search.random_state is None
            or any(part.max_seconds is not None for part in (self.search, *members))
        )
        return tags


def _check_scalar_cells(table: Table) -> None:
    if table.is_numeric:
        return
    for name, column in table.data.items():
        if column.dtype == object and not all(isinstance(cell, Hashable) for cell in column):
            raise TypeError(
                f"Each cell of the X argument must be a string or a number, but column {name!r} "
                "holds a list, a dict or an array. Give each value a column of its own."
            )

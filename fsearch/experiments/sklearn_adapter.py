"""An adapter that gives a scikit-learn selector or model the interface of a result."""

from typing import Any

import attrs
import numpy as np
from sklearn import config_context

from ..data.estimators import bind_table_axis, clone_with_seed, prepare_input
from ..data.fitting import fit_model, get_weight_parameter
from ..data.samples import Samples
from ..data.spectral_axis import parse_axis
from ..data.table import Table
from ..search.base import Method
from ..utils.errors import InputError
from ..utils.introspection import has_fit_parameter


def is_selector(method: Any) -> bool:
    """Return whether `method` outputs columns for a model. Some, such as RFE, also predict."""
    return hasattr(method, "get_support") or not hasattr(method, "predict")


@attrs.frozen(eq=False, slots=False, repr=False)
class FittedEstimator:
    """A fitted scikit-learn method: a `selector` followed by a `model`, or only a model."""

    selector: Any
    model: Any
    samples: Samples
    seed: int

    score = np.nan
    n_evaluations = 0
    stop_reason = "finished"
    notes = ()

    @classmethod
    def from_method(
        cls, method: Any, samples: Samples, estimator: Any = None, seed: int = 0
    ) -> FittedEstimator:
        seeded = _seed_method(method, seed)
        bind_table_axis(seeded, samples.table, samples.y, seed)
        fitted = _fit_estimator(seeded, samples.table, samples)
        if estimator is None or not is_selector(method):
            return cls(None, fitted, samples, seed)
        transformed = _apply_selector(fitted, samples.table)
        return cls(
            fitted,
            _fit_estimator(clone_with_seed(estimator, seed), transformed, samples),
            samples,
            seed,
        )

    @property
    def support(self) -> np.ndarray:
        """The mask of selected columns; all True if the first step has no `get_support`."""
        first_step = self.model if self.selector is None else self.selector
        while hasattr(first_step, "steps"):
            first_step = first_step.steps[0][1]
        if hasattr(first_step, "get_support"):
            return np.asarray(first_step.get_support())
        return np.ones(self.samples.table.shape[1], dtype=bool)

    @property
    def subset(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(self.support).tolist())

    @property
    def names(self) -> tuple[Any, ...]:
        return tuple(self.samples.table.names[column] for column in self.subset)

    @property
    def axis(self) -> np.ndarray | None:
        table = self.samples.table
        return None if table.labels is None else parse_axis(table.names)

    @property
    def members(self) -> tuple[FittedEstimator]:
        return (self,)

    def predict(self, X: Any) -> np.ndarray:
        return self.model.predict(self.prepare_input(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.model.predict_proba(self.prepare_input(X))

    def decision_function(self, X: Any) -> np.ndarray:
        return self.model.decision_function(self.prepare_input(X))

    def prepare_input(self, X: Any) -> Any:
        table = self.samples.table.align_columns(X)
        if self.selector is not None:
            table = _apply_selector(self.selector, table)
        return _prepare_estimator_input(self.model, table)

    def fit_without_selectors(self) -> FittedEstimator | None:
        """Fit the model to all columns, or return None if there is no selector to remove."""
        model = self.model if self.selector is not None else _remove_selectors(self.model)
        return None if model is None else self.from_method(model, self.samples, seed=self.seed)


@attrs.frozen(eq=False, repr=False)
class PipelineResult:
    """A result that replaces the final step of a fitted pipeline."""

    pipeline: FittedEstimator
    result: Any

    @property
    def members(self) -> Any:
        return self.result.members

    @property
    def samples(self) -> Samples:
        return self.pipeline.samples

    def predict(self, X: Any) -> np.ndarray:
        return self.result.predict(self._transform(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.result.predict_proba(self._transform(X))

    def decision_function(self, X: Any) -> np.ndarray:
        return self.result.decision_function(self._transform(X))

    def _transform(self, X: Any) -> Any:
        return self.pipeline.model[:-1].transform(self.pipeline.prepare_input(X))


def _seed_method(method: Any, seed: int) -> Any:
    """Return a seeded clone in which each search keeps its own seeds."""
    searches = {name: x for name, x in method.get_params().items() if isinstance(x, Method)}
    outermost = {
        name: x
        for name, x in searches.items()
        if not name.startswith(tuple(f"{other}__" for other in searches))
    }
    return clone_with_seed(method, seed).set_params(**outermost)


def _remove_selectors(model: Any) -> Any:
    from sklearn.base import clone

    if hasattr(model, "get_support"):
        return getattr(model, "estimator", None)
    names = [name for name, step in getattr(model, "steps", ()) if hasattr(step, "get_support")]
    return clone(model).set_params(**dict.fromkeys(names, "passthrough")) if names else None


def _prepare_estimator_input(estimator: Any, table: Table) -> Any:
    # fsearch selectors parse wavelengths from the column labels, which an array lacks.
    parameters = [estimator, *estimator.get_params().values()]
    reads_labels = any(isinstance(value, Method) for value in parameters)
    return table.to_frame() if reads_labels else prepare_input(estimator, table)


def _fit_estimator(estimator: Any, table: Table, samples: Samples) -> Any:
    X, weights = _prepare_estimator_input(estimator, table), samples.sample_weight
    # A selector's inner folds must keep specimens whole too, inside a pipeline as well.
    steps = [(f"{name}__", step) for name, step in getattr(estimator, "steps", ())] or [
        ("", estimator)
    ]
    fit_params = {
        f"{prefix}groups": samples.groups
        for prefix, step in steps
        if samples.groups is not None
        and (has_fit_parameter(step, "groups") or get_wrapped_method(step))
    }
    if not fit_params:
        return fit_model(estimator, X, samples.y.copy(), weights)
    if weights is not None:
        fit_params[get_weight_parameter(estimator)] = weights
    with config_context(enable_metadata_routing=False):
        estimator.fit(X, samples.y.copy(), **fit_params)
    return estimator


def get_wrapped_method(estimator: Any) -> Method | None:
    """Return the search of one of fsearch's scikit-learn estimators."""
    method = getattr(estimator, "search", None)
    return method if isinstance(method, Method) else None


def _apply_selector(selector: Any, table: Table) -> Table:
    if not hasattr(selector, "get_support"):
        return Table.from_data(selector.transform(_prepare_estimator_input(selector, table)))
    columns = np.flatnonzero(selector.get_support())
    if not len(columns):
        raise InputError(f"{type(selector).__name__} selected no column. Loosen its threshold.")
    return table.take(columns)

"""Converts components and scikit-learn objects to specs (names and parameters), and back."""

import sys
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from ..core.component import Component
from ..core.parameters import get_parameters
from ..utils.introspection import get_signature
from .allowlist import (
    UnresolvedReferenceError,
    is_constructible,
    resolve_constructor,
    resolve_function,
)
from .json_codec import Reference, is_storable
from .schema import ADDED_PARAMETERS, STORED_CLASS_NAMES

_RANDOM_STATE_NAME = "numpy.random:RandomState"
_SET_OUTPUT_KEY = "set_output()"
_STORED_NAMES_BY_LOCATION = {location: name for name, location in STORED_CLASS_NAMES.items()}
_AT_DEFAULT_KEY = "at_default()"
# scikit-learn's defaults for deprecated or changing parameters, which later releases reject.
_DEPRECATED_DEFAULT, _CHANGING_DEFAULT = "'deprecated'", "'warn'"


def build_spec(value: Any) -> Any:
    """Return `value` with each object, class and function in it replaced by a `Reference`."""
    if type(value) in (list, tuple, dict):
        return _map_items(build_spec, value)
    if is_storable(value):
        return value
    if isinstance(value, np.random.RandomState):
        return Reference(_RANDOM_STATE_NAME, {"state": value.get_state()})
    if type(value).__name__ == "_Scorer" and type(value).__module__.startswith("sklearn."):
        return Reference("sklearn.metrics:make_scorer", build_spec(_get_scorer_parameters(value)))
    parameters = _get_constructor_parameters(value)
    if parameters is not None:
        return Reference(_get_stored_name(type(value)), build_spec(parameters))
    return Reference(_get_stored_name(value if hasattr(value, "__name__") else type(value)))


def instantiate_spec(value: Any) -> Any:
    """Invert `build_spec`, without fitted state, or raise `UnresolvedReferenceError`."""
    if type(value) in (list, tuple, dict):
        return _map_items(instantiate_spec, value)
    if not isinstance(value, Reference):
        return value
    if value.parameters is None:
        return resolve_function(value.name)
    if value.name == _RANDOM_STATE_NAME:
        generator = np.random.RandomState()
        generator.set_state(value.parameters["state"])
        return generator
    constructor = resolve_constructor(STORED_CLASS_NAMES.get(value.name, value.name))
    parameters = ADDED_PARAMETERS.get(value.name, {}) | instantiate_spec(value.parameters)
    output = parameters.pop(_SET_OUTPUT_KEY, None)
    # A parameter that was at its default may since have been deprecated or removed.
    if at_default := parameters.pop(_AT_DEFAULT_KEY, ()):
        accepted = get_signature(constructor).parameters
        for name in at_default:
            if name not in accepted or repr(accepted[name].default) == _DEPRECATED_DEFAULT:
                parameters.pop(name, None)
    if "memory" in parameters and hasattr(constructor, "get_params"):
        parameters["memory"] = None  # scikit-learn would unpickle files from that directory
    try:
        instance = constructor(**parameters)
        return instance.set_output(**output) if output else instance
    except Exception as error:
        raise UnresolvedReferenceError(
            value.name, f"it rejects the stored parameters: {error}"
        ) from error


def _map_items(convert: Callable[[Any], Any], items: Any) -> Any:
    if isinstance(items, dict):
        return {key: convert(item) for key, item in items.items()}
    return type(items)(map(convert, items))


def _get_constructor_parameters(value: Any) -> dict[str, Any] | None:
    cls = type(value)
    if isinstance(value, Component) and attrs.has(cls):
        return get_parameters(value)
    # A FrozenEstimator consists of fitted state, which parameters cannot restore.
    if cls.__name__ == "FrozenEstimator":
        return None
    if not (is_constructible(cls) or cls.__name__ == "make_column_selector"):
        return None
    if hasattr(cls, "get_params"):
        return _get_estimator_parameters(value)
    # Repeated splitters store some of their parameters in `cvargs`.
    cv_arguments = getattr(value, "cvargs", {})
    try:
        return {
            name: cv_arguments[name] if name in cv_arguments else getattr(value, name)
            for name in get_signature(cls).parameters
        }
    except AttributeError:
        return None


def _get_estimator_parameters(estimator: Any) -> dict[str, Any]:
    parameters, at_default = estimator.get_params(deep=False), []
    for name, parameter in get_signature(type(estimator)).parameters.items():
        if name in parameters and repr(parameters[name]) == repr(parameter.default):
            if repr(parameter.default) in (_DEPRECATED_DEFAULT, _CHANGING_DEFAULT):
                del parameters[name]
            else:
                at_default.append(name)
    output = getattr(estimator, "_sklearn_output_config", None)
    return (
        parameters
        | {_AT_DEFAULT_KEY: at_default}
        | ({_SET_OUTPUT_KEY: dict(output)} if output else {})
    )


def _get_scorer_parameters(scorer: Any) -> dict[str, Any]:
    return {
        "score_func": scorer._score_func,
        "response_method": scorer._response_method,
        "greater_is_better": scorer._sign > 0,
        **scorer._kwargs,
    }


def _get_stored_name(code: Any) -> str:
    """Return the shortest import path of `code`, as private modules move between releases."""
    name = getattr(code, "__qualname__", code.__name__)
    defining_module = getattr(code, "__module__", None)
    if isinstance(code, np.ufunc):
        defining_module = "numpy" if hasattr(np, name) else "scipy.special"
    parts = str(defining_module).split(".")
    for length in range(1, len(parts)):
        module = ".".join(parts[:length])
        if getattr(sys.modules.get(module), name, None) is code:
            return f"{module}:{name}"
    location = f"{defining_module}:{name}"
    return _STORED_NAMES_BY_LOCATION.get(location, location)

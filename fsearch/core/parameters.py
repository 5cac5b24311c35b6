"""The one traversal of a component's parameters, with scikit-learn's ``a__b__c`` names."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from ..utils.errors import InputError, suggest_names
from .component import Component


def iterate_nested_parameters(value: Any) -> Iterator[tuple[str, Any]]:
    """Yield the name and value of every parameter of a component or estimator, at any depth."""
    if _is_estimator(value):
        yield from value.get_params(deep=True).items()
        return
    for name, part in get_parameters(value).items():
        yield name, part
        for inner, parameter in iterate_nested_parameters(part):
            yield f"{name}__{inner}", parameter


def replace_parameters(value: Any, changes: Mapping[str, Any], path: str) -> Any:
    """Return a copy of `value` with `changes` applied. `path` names it in errors."""
    if _is_estimator(value):
        from sklearn.base import clone

        return clone(value).set_params(**clone(dict(changes), safe=False))
    direct_changes, nested_changes = split_nested_parameters(changes)
    current = get_parameters(value)
    for name in (*direct_changes, *nested_changes):
        if name not in current:
            hint = suggest_names(name, current) if current else "Set it to an object that has one."
            raise InputError(f"Invalid parameter {name!r} for {path}={value!r}. {hint}")
    # Direct changes go first, so that a nested change applies to the replacement child.
    value = _replace_children(value, direct_changes)
    parts = get_parameters(value)
    rebuilt = {
        name: replace_parameters(parts[name], part_changes, f"{path}__{name}")
        for name, part_changes in nested_changes.items()
    }
    return _replace_children(value, rebuilt)


def split_nested_parameters(
    changes: Mapping[str, Any],
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Return an object's direct parameter changes, and the nested ones by child."""
    direct_changes = {}
    nested_changes: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, parameter in changes.items():
        name, nested, rest = key.partition("__")
        if nested:
            nested_changes[name][rest] = parameter
        else:
            direct_changes[name] = parameter
    return direct_changes, nested_changes


def find_estimators(value: Any) -> list[Any]:
    """Return the outermost scikit-learn estimators among a component's nested parameters."""
    if _is_estimator(value):
        return [value]
    return [model for child in get_parameters(value).values() for model in find_estimators(child)]


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _contains_components(value: Any) -> bool:
    if not isinstance(value, tuple | list):
        return False
    return any(isinstance(item, Component) for item in value) or (
        bool(value) and _contains_components(value[0])
    )


def get_parameters(value: Any) -> dict[str, Any]:
    """Return the direct parameters of a component, or the items of a sequence of components."""
    kind = type(value)
    if isinstance(value, Component) and attrs.has(kind):
        return {
            field.alias: getattr(value, field.name) for field in attrs.fields(kind) if field.init
        }
    if _contains_components(value):
        return {str(index): item for index, item in enumerate(value)}
    return {}


def _replace_children(value: Any, parts: dict[str, Any]) -> Any:
    if not parts:
        return value
    if isinstance(value, tuple | list):
        return tuple((get_parameters(value) | parts).values())
    return attrs.evolve(value, **parts)

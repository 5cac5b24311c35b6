"""The base class of spaces, objectives, strategies, rankers and methods."""

from typing import Any

import attrs


class Component:
    """A frozen attrs value that holds parameters and no data."""

    __slots__ = ()


def get_non_default_parameters(component: Any) -> dict[str, Any]:
    """Return the constructor arguments of an attrs instance that differ from their defaults."""
    parameters = {}
    for field in attrs.fields(type(component)):
        value = getattr(component, field.name)
        if field.init and not (type(value) is type(field.default) and value == field.default):
            parameters[field.alias] = value
    return parameters


def format_component(value: Any) -> str:
    """Return the shortest constructor call that builds a component."""
    if isinstance(value, Component) and hasattr(value, "function"):
        return getattr(value.function, "__name__", repr(value.function))
    if isinstance(value, tuple) and len(value) > 1:
        return f"({', '.join(map(format_component, value))})"
    if not (isinstance(value, Component) and attrs.has(type(value))):
        return repr(value)
    parameters = get_non_default_parameters(value).items()
    arguments = ", ".join(f"{name}={format_component(item)}" for name, item in parameters)
    return f"{type(value).__name__}({arguments})"

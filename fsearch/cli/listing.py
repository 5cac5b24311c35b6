"""The implementation of `fsearch list`."""

import inspect
from typing import Any

import attrs

from ..core.registry import Registration, get_registry, normalize_name
from ..utils.errors import InputError, suggest_names
from ..utils.introspection import get_signature
from .console import print_line

_HEADINGS = {
    "space": "Spaces",
    "objective": "Objectives",
    "strategy": "Strategies",
    "ranker": "Rankers",
}


def print_components(name: str | None) -> None:
    """Print all components, those of one kind, or the documentation of one."""
    requested = normalize_name(name or "")
    entries = [entry for entry in get_registry().entries if entry.kind in _HEADINGS]
    kinds = [
        kind for kind, heading in _HEADINGS.items() if requested in ("", kind, heading.lower())
    ]
    matches = [entry for entry in entries if normalize_name(entry.name) == requested]
    if not kinds and not matches:
        known_names = [*map(str.lower, _HEADINGS.values()), *(entry.name for entry in entries)]
        raise InputError(
            f"There is no kind or component {name!r}. {suggest_names(name, known_names)}"
        )
    for entry in matches:
        component = entry.load()
        print_line(
            f"{_format_signature(entry.name, component)}\n\n{_get_documentation(component)}\n"
        )
    for kind in kinds:
        print_line(f"{_HEADINGS[kind]} (--{kind})")
        for entry in entries:
            if entry.kind == kind:
                print_line(_format_summary(entry, entries))
        print_line()
    if kinds:
        for plugin, reason in get_registry().load_errors.items():
            print_line(f"The plugin {plugin} is broken: {reason}")
        print_line("`fsearch list NAME` describes a component's parameters.")


def _format_summary(entry: Registration, entries: list[Registration]) -> str:
    try:
        component = entry.load()
    except InputError as error:
        return f"  {entry.name}  [broken]\n      {error}"
    is_builtin = str(entry.target).startswith("fsearch:")
    origin = "" if is_builtin else f"  [from {entry.plugin}]"
    key = (entry.kind, normalize_name(entry.name))
    if any(
        (other.kind, normalize_name(other.name)) == key and other.target != entry.target
        for other in entries
    ):
        origin += "  [registered twice, so not usable by name]"
    summary = " ".join(_get_documentation(component).partition("\n\n")[0].split())
    return f"  {_format_signature(entry.name, component)}{origin}\n      {summary}".rstrip()


def _format_signature(name: str, component: Any) -> str:
    """Return `name` with the component's parameters and their defaults."""
    if not isinstance(component, type):
        return name
    parameters = []
    for parameter in get_signature(component).parameters.values():
        if parameter.default is parameter.empty:
            parameters.append(parameter.name)
        else:
            default = "..." if parameter.default is attrs.NOTHING else repr(parameter.default)
            parameters.append(f"{parameter.name}={default}")
    return f"{name}({', '.join(parameters)})"


def _get_documentation(component: Any) -> str:
    text = inspect.cleandoc(getattr(component, "function", component).__doc__ or "")
    return text.partition("\nExamples\n")[0].strip()

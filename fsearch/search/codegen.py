"""Python source code that rebuilds a method."""

from inspect import Parameter
from itertools import takewhile
from typing import Any

import attrs
import numpy as np

from ..core.component import get_non_default_parameters
from ..core.objective import FunctionObjective
from ..utils.introspection import get_signature


def as_python(method: Any) -> str:
    """Return a script that rebuilds a method.

    Parameters
    ----------
    method : Search or Ensemble
        The method to write out.

    Returns
    -------
    str
        Python source, imports included, that assigns an equal method to ``method``.

    Examples
    --------
    >>> import fsearch as fs
    >>> print(as_python(fs.Search(objective="cfs", strategy="forward", max_size=3)))
    import fsearch as fs
    <BLANKLINE>
    method = fs.Search(
        space=fs.Columns(),
        objective=fs.CFS(),
        strategy=fs.Forward(),
        max_size=3,
    )
    """
    writer = _SourceWriter()
    arguments = writer.format_arguments(method)
    lines = []
    if method.members[0] is not method:
        members = [writer.format_arguments(search) for search in method.searches]
        shared = [
            argument for argument in members[0] if all(argument in other for other in members)
        ]
        lines += [
            "shared = dict(",
            *(f"    {argument}," for argument in shared),
            ")",
            "searches = [",
        ]
        for member in members:
            specific = [argument for argument in member if argument not in shared]
            lines.append(f"    fs.Search({', '.join([*specific, '**shared'])}),")
        lines += ["]", f"method = fs.Ensemble({', '.join(['searches', *arguments[1:]])})"]
    else:
        lines += ["method = fs.Search(", *(f"    {argument}," for argument in arguments), ")"]
    return "\n".join(["import fsearch as fs", *sorted(writer.imports), "", *lines])


class _SourceWriter:
    def __init__(self) -> None:
        self.imports: set[str] = set()

    def format_arguments(self, value: Any) -> list[str]:
        return [
            f"{name}={self.format_expression(argument)}"
            for name, argument in _get_explicit_parameters(value).items()
        ]

    def format_expression(self, value: Any) -> str:
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if isinstance(value, list | tuple):
            items = ", ".join(map(self.format_expression, value))
            return (
                f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
            )
        if isinstance(value, dict):
            pairs = (
                f"{self.format_expression(key)}: {self.format_expression(item)}"
                for key, item in value.items()
            )
            return f"{{{', '.join(pairs)}}}"
        if isinstance(value, float) and not np.isfinite(value):
            return f"float('{value}')"
        if hasattr(value, "__name__"):
            return self._import_name(value)
        if isinstance(value, FunctionObjective):
            return self._import_name(value.function)
        if hasattr(value, "get_n_splits"):
            return self._import_name(type(value)) + repr(value).removeprefix(type(value).__name__)
        if attrs.has(type(value)) or hasattr(value, "get_params"):
            return f"{self._import_name(type(value))}({', '.join(self.format_arguments(value))})"
        return repr(value)

    def _import_name(self, definition: Any) -> str:
        parts = getattr(definition, "__module__", "numpy").split(".")
        if parts[0] == "fsearch":
            return f"fs.{definition.__name__}"
        if module := ".".join(takewhile(lambda part: not part.startswith("_"), parts)):
            self.imports.add(f"from {module} import {definition.__name__}")
        return definition.__name__


def _get_explicit_parameters(value: Any) -> dict[str, Any]:
    if attrs.has(type(value)):
        return get_non_default_parameters(value)
    defaults = get_signature(type(value)).parameters
    return {
        name: argument
        for name, argument in value.get_params(deep=False).items()
        if repr(argument) != repr(getattr(defaults.get(name), "default", Parameter.empty))
    }

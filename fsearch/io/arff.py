"""Weka's ARFF format, dense or sparse."""

import re
from collections.abc import Iterable

import pandas as pd

from ..utils.errors import InputError

# Commas and whitespace both separate values, and either kind of quote encloses one.
_TOKEN_PATTERN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}%]+""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NUMERIC_TYPES = ("numeric", "real", "integer")

Attributes = list[tuple[str, str | list[str]]]


def parse_arff(lines: Iterable[str], source: str) -> pd.DataFrame:
    """Return the instances. Nominal attributes are categorical."""
    attributes: Attributes = []
    rows, is_data = [], False
    for line_number, line in enumerate(lines, 1):
        tokens = [token for token in _TOKEN_PATTERN.findall(line) if token[0] != "%"]
        try:
            if tokens and is_data:
                rows.append(_parse_instance(tokens, attributes))
            elif tokens and tokens[0].lower() == "@attribute":
                attributes.append(_parse_attribute(tokens))
            elif tokens:
                is_data = tokens[0].lower() == "@data"
        except ValueError as error:
            raise InputError(
                f"{source}, line {line_number}, is not valid ARFF: {error}. Correct that line."
            ) from error
    if not is_data:
        raise InputError(f"{source} is not valid ARFF: it has no @data line.")
    cells = pd.DataFrame(rows, columns=range(len(attributes)))
    dtypes = {
        index: "category" if isinstance(kind, list) else float
        for index, (_, kind) in enumerate(attributes)
        if isinstance(kind, list) or kind in _NUMERIC_TYPES
    }
    return cells.astype(dtypes).set_axis([name for name, _ in attributes], axis="columns")


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _parse_attribute(tokens: list[str]) -> tuple[str, str | list[str]]:
    if len(tokens) > 2 and tokens[2] == "{" and tokens[-1] == "}":
        return _unquote(tokens[1]), [_unquote(token) for token in tokens[3:-1]]
    kind = tokens[2].lower().partition("[")[0] if len(tokens) > 2 else ""
    if kind not in (*_NUMERIC_TYPES, "string", "date"):
        raise ValueError(f"the attribute type {kind!r} is not supported")
    return _unquote(tokens[1]), kind


def _parse_instance(tokens: list[str], attributes: Attributes) -> list[str | float | None]:
    if len(tokens) > 3 and tokens[-3] == "{":  # an instance weight
        tokens = tokens[:-3]
    if tokens[0] == "{":  # Omitted values are zero, or the first nominal value.
        entries = dict(zip(map(int, tokens[1:-1:2]), tokens[2:-1:2], strict=True))
        tokens = [
            entries.pop(index, repr(kind[0]) if isinstance(kind, list) else "0")
            for index, (_, kind) in enumerate(attributes)
        ]
        tokens += entries.values()
    if len(tokens) != len(attributes):
        raise ValueError(f"expected {len(attributes)} values, got {len(tokens)}")
    values: list[str | float | None] = []
    for token, (name, kind) in zip(tokens, attributes, strict=True):
        value = None if token == "?" else _unquote(token)
        if value is not None and isinstance(kind, list) and value not in kind:
            raise ValueError(f"{value!r} is not a declared value of {name!r}")
        values.append(float(value) if value is not None and kind in _NUMERIC_TYPES else value)
    return values

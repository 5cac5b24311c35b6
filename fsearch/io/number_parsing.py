"""Parsing of locale-dependent numbers and missing-value markers."""

import re
from collections.abc import Iterable

_MISSING_SPELLINGS = ("", "NA", "N/A", "NaN", "NULL", "#N/A", "<NA>", "?", "\\N")
MISSING_MARKERS = frozenset(
    variant
    for spelling in _MISSING_SPELLINGS
    for variant in (spelling, spelling.lower(), spelling.upper())
)
# These can be categories in a text column, so they are missing only in a numeric column.
NUMERIC_MISSING_MARKERS = frozenset(
    {"-", "--", "\u2013", "\u2014", ".", "n.a.", "none", "missing", "-nan"}
    | {"#div/0!", "#value!", "#num!", "#ref!", "#nv"}
)

_ASCII_EQUIVALENTS = str.maketrans({"\u2212": "-", "\u2019": "'", "\xa0": " ", "\u202f": " "})
_NUMBER_PATTERNS = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{thousands_mark}' ]\d{{3}})+|\d+)"
        rf"([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
        r"|[+-]?inf",
        re.IGNORECASE,
    )
    for mark, thousands_mark in (".,", ",.")
}


def parse_number(cell: str) -> dict[str, float]:
    """Return the value of `cell` for each decimal mark under which it is a valid number.

    ``1,5`` has one value, ``15`` has two equal values, and ``1,500`` has two that differ.
    """
    text = cell.translate(_ASCII_EQUIVALENTS).strip().removesuffix("%").rstrip()
    values = {}
    for mark, thousands_mark in (".,", ",."):
        if _NUMBER_PATTERNS[mark].fullmatch(text):
            digits = text.replace(thousands_mark, "").replace("'", "").replace(" ", "")
            values[mark] = float(digits.replace(",", "."))
    return values


def detect_decimal_mark(cells: Iterable[str], default: str = ".") -> str:
    """Return the decimal mark that most unambiguous cells use, or `default` if none exist."""
    marks = [mark for cell in cells if len(values := parse_number(cell)) == 1 for mark in values]
    return max(".,", key=marks.count) if marks else default

"""One spectrum as two columns of text."""

import codecs
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..utils.errors import InputError
from ..utils.messages import Parameter

# The bounded repeat prevents quadratic backtracking on the rows of a wide table.
_NUMBER = r"[-+]?(?:(?:\d+(?:[.,]\d+){0,3}\.?|\.\d+)(?:e[-+]?\d+)?|nan|inf)"
_ROW = re.compile(rf"\s*{_NUMBER}(?P<separator>[\s,;|:]+){_NUMBER}[\s,;|]*(?:#.*)?", re.IGNORECASE)
_ROW_START = re.compile(r"\s*[-+]?(?:\.?\d|(?<=[-+])$)")
_UNITS = {
    "cm-1": re.compile(r"cm\W{0,3}[-\u2212⁻][1¹]|1/cm|wavenumber", re.IGNORECASE),
    "nm": re.compile(r"(?<![a-z])nm\b|nanomet", re.IGNORECASE),
}
_QUANTITIES = {
    "absorbance": re.compile(r"\b(abs|absorbance)\b|log ?\(?1/[rt]", re.IGNORECASE),
    "transmittance": re.compile(r"% ?t\b|\bt ?%|transmi(ttance|ssion)", re.IGNORECASE),
    "reflectance": re.compile(r"% ?r\b|\br ?%|reflectance", re.IGNORECASE),
}
_SEPARATORS_TO_SPACES = str.maketrans(",;|:", "    ")


class Spectra(NamedTuple):
    """The content of one file. `values` has one row per spectrum."""

    axis: np.ndarray
    values: np.ndarray
    format_name: str
    axis_unit: str | None = None
    quantity: str | None = None
    # The file ends inside or directly after a value, so that value may be truncated.
    is_unterminated: bool = False


def read_lines(path: Path, encoding: str | None) -> list[str]:
    """Return the lines without quotes. The last is empty if the file ends with a line break."""
    content = path.read_bytes()
    if encoding is None and content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    # Numbers are ASCII, so an undecodable byte is either in a comment or fails to parse later.
    text = content.decode(encoding or "utf-8", errors="replace").removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if '"' in text:
        text = text.replace('",', ";").replace(',"', ";").replace('"', "")
    return text.split("\n")


def may_be_spectrum(lines: list[str]) -> bool:
    """Return whether the text is empty or has a row of two numbers."""
    return not any(lines) or any(map(_ROW.fullmatch, lines))


def parse_text_spectrum(lines: list[str], decimal: str | None) -> Spectra:
    """Parse the rows between any header and footer. Raise `ValueError` for an invalid row."""
    start = next((index for index, line in enumerate(lines) if _ROW.fullmatch(line)), None)
    if start is None:
        raise ValueError("it has no row of two numbers")
    stop = len(lines)
    while not _ROW.fullmatch(line := lines[stop - 1]):
        if _ROW_START.match(line) or "\0" in line:
            raise ValueError(f"line {stop} ({line[:40]!r}) is not two numbers")
        stop -= 1
    rows = _normalize_rows(lines[start:stop], decimal)
    try:
        axis, values = np.loadtxt(rows, ndmin=2).T
    except ValueError:
        index = next((index for index, row in enumerate(rows) if not _is_valid_row(row)), 0) + start
        raise ValueError(f"line {index + 1} ({lines[index][:40]!r}) is not two numbers") from None
    is_unterminated = stop == len(lines) and _has_ambiguous_last_value(rows)
    # The column names are nearest to the data; an earlier line may give a laser's wavelength.
    header = next((line for line in reversed(lines[:start]) if line.strip()), "")
    units = [unit for unit, pattern in _UNITS.items() if pattern.search(header)]
    quantities = [name for name, pattern in _QUANTITIES.items() if pattern.search(header)]
    unit, quantity = units[0] if units else None, quantities[0] if len(quantities) == 1 else None
    return Spectra(axis, values[None], "text", unit, quantity, is_unterminated)


def _normalize_rows(lines: list[str], decimal: str | None) -> list[str]:
    """Return the rows with decimal points, and spaces as separators."""
    body = "\n".join(lines)
    match = _ROW.fullmatch(lines[0])
    if match and "," not in match["separator"] and re.search(r"\d,\d", body):
        if "." in body and decimal is None:
            raise InputError(t"it has both points and commas; set {Parameter('decimal')}")
        if "." in body:
            thousands_separator = "." if decimal == "," else ","
            body = re.sub(rf"(?<=\d)[{thousands_separator}](?=\d{{3}}(?!\d))", "", body)
        body = body.replace(",", ".")
    return body.translate(_SEPARATORS_TO_SPACES).split("\n")


def _is_valid_row(row: str) -> bool:
    try:
        return len([float(cell) for cell in row.partition("#")[0].split()]) in (0, 2)
    except ValueError:
        return False


def _has_ambiguous_last_value(rows: list[str]) -> bool:
    """Check a last row with no line break. Raise if its value is shorter than all the others."""
    cells = [row.partition("#")[0].split() for row in rows]
    *lengths, last_length = (len(row[1].partition(".")[2]) for row in cells if row)
    if lengths and last_length < min(lengths):
        raise ValueError(f"it ends inside the value {cells[-1][1]!r}")
    return set(lengths) != {last_length} or last_length == 0

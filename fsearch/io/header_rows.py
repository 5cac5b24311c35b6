"""Detection of additional header rows: column types, units, or the axis in another unit."""

from collections.abc import Sequence

import numpy as np

from ..data.spectral_axis import parse_axis_label
from ..utils.errors import InputError
from ..utils.messages import Parameter
from .headers import normalize_header
from .number_parsing import MISSING_MARKERS, NUMERIC_MISSING_MARKERS, parse_number
from .sheet import Layout

Rows = Sequence[Sequence[str]]

_TYPE_WORDS = frozenset(
    {"c", "d", "s", "t", "continuous", "discrete", "string", "time", "numeric", "nominal"}
    | {"categorical", "real", "integer", "int", "float", "double", "text", "date"}
)
_FLAG_WORDS = frozenset({"", "class", "meta", "ignore", "weight", "c", "m", "i", "w"})
_MAX_EXTRA_ROWS = 3
_MAX_SAMPLED_COLUMNS = 40
_MIN_AXIS_COLUMNS = 8


def find_extra_header_rows(rows: Rows, layout: Layout) -> tuple[int, dict[str, set[str]]]:
    """Return the number of rows to skip below the header, `rows[0]`, and the declared flags."""
    if layout.skip_rows is not None:
        if type(layout.skip_rows) is not int or layout.skip_rows < 0:
            raise InputError(
                t"{Parameter('skip_rows')} must be an integer >= 0, got {layout.skip_rows!r}."
            )
        return layout.skip_rows, {}
    if layout.transpose or len(rows) < 4:
        return 0, {}
    if _has_type_rows(rows):
        columns = zip(rows[0], rows[1], [*rows[2], *[""] * len(rows[0])], strict=False)
        return 2, {name.strip(): {kind.strip(), flag.strip()} for name, kind, flag in columns}
    named_cells = zip(map(normalize_header, rows[0]), rows[1], strict=False)
    if any(name in layout.targets and parse_number(cell) for name, cell in named_cells):
        return 0, {}  # A row with a reference value is a sample.
    step = len(rows[0]) // _MAX_SAMPLED_COLUMNS + 1
    header, *body = ([cell.strip() for cell in row[::step]] for row in rows[:12])
    body = [(row + [""] * len(header))[: len(header)] for row in body]
    count = 0
    while count < min(_MAX_EXTRA_ROWS, len(body) - 2) and (
        _is_unit_row(body[count], body[max(count + 1, len(body) // 2) :])
        or (_is_axis_row(header, body[count]) and not _is_axis_row(header, body[-1]))
    ):
        count += 1
    return count, {}


def _has_type_rows(rows: Rows) -> bool:
    """Return whether the header is followed by Orange's row of types and row of flags."""
    types, flags, first_row = ({cell.strip() for cell in row} for row in rows[1:4])
    # A discrete column may list its values instead of its type.
    has_types = all(not kind or kind in _TYPE_WORDS or " " in kind for kind in types)
    has_flags = flags <= _FLAG_WORDS and bool(flags & {"", "class", "meta"})
    is_declared = "class" in flags or (bool(types & _TYPE_WORDS) and not first_row <= _TYPE_WORDS)
    return has_types and has_flags and is_declared


def _is_unit_row(row: Sequence[str], samples: Rows) -> bool:
    """Return whether a row has text, and no number, in the columns that hold numbers below."""
    cells = [
        cell
        for cell, *column in zip(row, *samples, strict=True)
        if sum(bool(parse_number(value)) for value in column) > len(column) / 2
    ]
    words = [
        cell
        for cell in cells
        if cell not in MISSING_MARKERS and cell.casefold() not in NUMERIC_MISSING_MARKERS
    ]
    has_digits = any(word.lstrip("<>=+-.,~ ")[:1].isdigit() and "/" not in word for word in words)
    return len(words) >= max(2, len(cells) / 2) and not has_digits


def _is_axis_row(header: Sequence[str], row: Sequence[str]) -> bool:
    """Return whether a row is a linear function of the header's axis, or of its reciprocal."""
    points = [
        (label[1], min(numbers.values()))
        for name, cell in zip(header, row, strict=True)
        if (label := parse_axis_label(name)) and (numbers := parse_number(cell))
    ]
    if len(points) < _MIN_AXIS_COLUMNS:
        return False
    axis, values = np.array(points).T
    with np.errstate(all="ignore"):
        correlations = np.corrcoef([values, axis, 1 / axis])[0, 1:]
    return bool((np.abs(correlations) > 0.9999).any())

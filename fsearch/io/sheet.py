"""A file's cells and headers, before roles are assigned to the columns."""

from collections import Counter
from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..utils.errors import InputError
from ..utils.messages import Message, Parameter
from .errors import NonNumericCellError
from .headers import normalize_header
from .number_parsing import MISSING_MARKERS, NUMERIC_MISSING_MARKERS, parse_number

PREVIEW_ROW_COUNT = 300


@attrs.frozen(kw_only=True)
class Layout:
    """The user's layout parameters. `targets` and `labels` contain normalized column names."""

    targets: frozenset[str] = frozenset()
    labels: frozenset[str] = frozenset()
    sheet: str | int | None = None
    transpose: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    skip_rows: int | None = None
    needs_features: bool = True
    targets_file: Path | None = None


@attrs.frozen
class Sheet:
    """Cells indexed by their row number in the file, with metadata for error messages.

    `flags` are the types and roles that the file declares for its columns. `targets_sheet` names
    the sheet of the same workbook that contains the target, if this one does not.
    """

    cells: pd.DataFrame
    source: str
    description: str
    decimal: str = "."
    is_decimal_explicit: bool = False
    row_term: str = "row"
    flags: dict[str, set[str]] = attrs.field(factory=dict, kw_only=True)
    targets_sheet: str | None = attrs.field(default=None, kw_only=True)
    has_file_ids: bool = attrs.field(default=False, kw_only=True)

    def format_location(self, row: object, column: str) -> str:
        """Return the location of a cell, for a message."""
        return f"{self.source}, {self.row_term} {row}, under {column!r}"

    def parse_columns(self, columns: list[str], *, numeric_only: bool = False) -> pd.DataFrame:
        """Return `columns` as numbers or categories. Raise for text in a numeric column."""
        frame = self.cells[columns]
        unparsed = [
            name
            for name, dtype in frame.dtypes.items()
            if dtype.kind == "O" and not isinstance(dtype, pd.CategoricalDtype)
        ]
        if not unparsed:
            return frame
        parsed = pd.DataFrame(
            {name: self._parse_column(frame[name], numeric_only) for name in unparsed}
        )
        return pd.concat([frame.drop(columns=unparsed), parsed], axis="columns")[columns]

    def _parse_column(self, cells: pd.Series, numeric_only: bool) -> pd.Series:
        cells = cells.infer_objects()
        if cells.dtype.kind != "O":
            return cells
        text = to_text(cells)
        numbers, text_counts = {}, {}
        for cell, count in text.value_counts(sort=False).items():
            if candidates := parse_number(cell):
                numbers[cell] = candidates
            elif cell.casefold() not in NUMERIC_MISSING_MARKERS:
                text_counts[cell] = count
        if text_counts:
            if not numeric_only and _is_categorical(text.count(), numbers, text_counts):
                return text
            row = text.isin(list(text_counts)).idxmax()
            cause = f"{self.format_location(row, str(cells.name))}: {text[row]!r} is not a number."
            hint = t"Correct or clear that cell, or exclude the column with {Parameter('ignore')}."
            raise NonNumericCellError(t"{cause} {hint}", cause)
        # Cells that a reader already typed as numbers do not depend on the decimal mark.
        numeric_mask = cells.map(lambda cell: isinstance(cell, Real)).astype(bool)
        values = {
            cell: self._resolve_number(numbers[cell], cell, text)
            for cell in text[~numeric_mask].unique()
            if cell in numbers
        }
        return downcast_to_integer(
            text.map(values).astype(float).fillna(cells.where(numeric_mask).astype(float))
        )

    def _resolve_number(self, candidates: dict[str, float], cell: str, column: pd.Series) -> float:
        if len(set(candidates.values())) == 1:
            return next(iter(candidates.values()))
        if self.decimal in cell or self.is_decimal_explicit:
            return candidates[self.decimal]
        raise InputError(
            t"{self.format_location((column == cell).idxmax(), str(column.name))}: {cell!r} "
            t"could be {candidates['.']:g} or {candidates[',']:g}. "
            t"Set {Parameter('decimal', '.')} or {Parameter('decimal', ',')}."
        )


def _is_categorical(cell_count: int, numbers: dict[str, Any], text_counts: dict[str, int]) -> bool:
    """Return whether cells are mostly text, or a few codes with recurring text (2, 3, "more")."""
    if sum(text_counts.values()) > cell_count / 2 or not numbers:
        return True
    has_few_codes = len(numbers) <= 10 and all(map(str.isdigit, numbers))
    return has_few_codes and min(text_counts.values()) >= 3


def format_cell(cell: object) -> str:
    """Return a cell as a stripped string, with no decimals for an integral float."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).replace("\xa0", " ").strip()


def to_text(cells: pd.Series) -> pd.Series:
    """Return cells as strings, with every missing-value marker as NaN."""
    if cells.dtype == "str" or cells.dtype.kind in "iu":  # vectorized, unlike format_cell
        text = cells.astype("str").str.replace("\xa0", " ").str.strip()
    else:
        text = cells.astype(object).map(format_cell, na_action="ignore")
    return text.mask(text.isin(MISSING_MARKERS))


def to_categories(cells: pd.Series) -> pd.Series:
    """Return cells as categories of their text."""
    text = to_text(cells)
    return text.astype(pd.CategoricalDtype(pd.Index(sorted(text.dropna().unique()), dtype=object)))


def describe_header(header_row: int, skipped_count: int) -> Message:
    """Return the location of the header rows, for a note."""
    if not skipped_count:
        return Message(f"header in row {header_row}")
    return Message(
        t"headers in rows {header_row} to {header_row + skipped_count} "
        t"({Parameter('skip_rows', skipped_count)})"
    )


def downcast_to_integer(column: pd.Series) -> pd.Series:
    """Convert a float column to integers if the conversion is lossless."""
    values = column.to_numpy()
    exact_mask = (np.abs(values) < 2**53) & (values == np.trunc(values))
    return column.astype("int64") if exact_mask.all() else column


def get_trimmed_width(row: Sequence[str]) -> int:
    """Return the number of cells up to the last non-empty one."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def find_header(rows: Sequence[Sequence[str]], layout: Layout, source: str) -> int:
    """Return the index of the header among a file's first rows, skipping any title."""
    cell_counts = [sum(1 for cell in row if cell.strip()) for row in rows]
    if not any(cell_counts):
        raise InputError(f"{source} is empty.")
    if layout.header_row is not None:
        if not 1 <= layout.header_row <= len(rows) or not cell_counts[layout.header_row - 1]:
            raise InputError(
                t"{Parameter('header_row', layout.header_row)}: {source} has no headers there."
            )
        return layout.header_row - 1
    typical_count = max(Counter(cell_counts).items(), key=lambda pair: pair[0] * pair[1])[0]
    candidate_indices = [
        index for index, count in enumerate(cell_counts) if count > typical_count / 2
    ]
    if layout.targets and not layout.transpose:
        for index in candidate_indices[:10]:
            if layout.targets & set(map(normalize_header, rows[index])):
                return index
    return next(
        index
        for index in candidate_indices
        if cell_counts[index] >= 0.7 * typical_count or cell_counts[index] > 10
    )

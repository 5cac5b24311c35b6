"""Normalization of a file's cells to one row per sample and one unique header per column."""

import re
from collections.abc import Iterable
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

from ..data.spectral_axis import parse_axis_label
from ..utils.errors import InputError, format_items
from ..utils.messages import Message, Parameter
from .formats import read_cells
from .headers import is_axis_title, is_unnamed, normalize_header
from .number_parsing import detect_decimal_mark, parse_number
from .roles import is_row_counter
from .sheet import Layout, Sheet, downcast_to_integer, format_cell, to_categories, to_text
from .spectrum_files import is_spectrum_source, read_spectra

_SUMMARY_PATTERN = re.compile(r"(grand )?totals?|sum|mean|average|median|std|stdev|sd")


def read_sheet(path: Path, layout: Layout) -> Sheet:
    """Read a file, drop its empty rows and columns, and orient it with samples in rows."""
    if layout.needs_features and is_spectrum_source(path):
        return _read_spectrum_files(path, layout)
    sheet = read_cells(path, layout)
    sheet = attrs.evolve(sheet, cells=_drop_empty_cells(sheet.cells))
    if sheet.cells.empty:
        raise InputError(f"{sheet.source} has no rows below its header.")
    if layout.transpose is not False:
        sheet = _orient_sheet(sheet, layout)
    sheet = _drop_summary_rows(sheet)
    if not layout.targets & set(map(normalize_header, sheet.cells.columns)):
        _check_header_exists(sheet)
    for index, dtype in enumerate(sheet.cells.dtypes):
        if dtype.kind == "M":  # Dates are text, as they would be in a CSV file.
            sheet.cells.isetitem(index, to_text(sheet.cells.iloc[:, index]))
    sheet.cells.columns = _build_unique_headers(sheet)
    for name, flags in sheet.flags.items():
        if name in sheet.cells and not flags.isdisjoint({"d", "discrete", "nominal"}):
            sheet.cells[name] = to_categories(sheet.cells[name])
    return sheet


def _read_spectrum_files(path: Path, layout: Layout) -> Sheet:
    skip = [] if layout.targets_file is None else [layout.targets_file]
    spectra = read_spectra(path, skip=skip, decimal=layout.decimal, encoding=layout.encoding)
    unit = spectra.attrs.get("axis_unit") or ""
    headers = [f"{format_cell(label)} {unit}".strip() for label in spectra.columns]
    ids = pd.Series(spectra.index, name="Sample")
    cells = spectra.set_axis(headers, axis="columns").reset_index(drop=True)
    cells = pd.concat([ids, cells], axis="columns").set_axis(pd.RangeIndex(1, len(ids) + 1))
    description = spectra.attrs["description"]
    return Sheet(cells, path.name or str(path), description, row_term="spectrum", has_file_ids=True)


def _orient_sheet(sheet: Sheet, layout: Layout) -> Sheet:
    """Transpose a sheet if the user or a titled axis column requires it."""
    headers = list(sheet.cells.columns)
    if not layout.transpose and layout.targets & set(map(normalize_header, headers[1:])):
        return sheet
    # A saved row index precedes the column that holds the names.
    has_index = len(headers) > 2 and is_row_counter(sheet.cells.iloc[:, 0])
    has_index = has_index and (is_axis_title(headers[1]) or _has_names(sheet.cells.iloc[:, 1]))
    unindexed = attrs.evolve(sheet, cells=sheet.cells.iloc[:, 1:]) if has_index else sheet
    first_column = unindexed.cells.iloc[:, 0]
    has_axis_column = (
        is_axis_title(str(first_column.name))
        and normalize_header(first_column.name) not in layout.targets
        and first_column.dtype.kind in "fiu"
        and len(first_column) >= 10
        and abs(np.sign(np.diff(first_column)).mean()) == 1
    )
    if layout.transpose or has_axis_column:
        return _transpose_sheet(unindexed)
    _check_orientation(unindexed if is_axis_title(str(first_column.name)) else sheet, layout)
    return sheet


def _has_names(column: pd.Series) -> bool:
    return (
        column.dtype.kind == "O"
        and to_text(column).is_unique
        and column.nunique() > 2
        and (not all(parse_number(cell) for cell in to_text(column).dropna()))
    )


def _drop_empty_cells(cells: pd.DataFrame) -> pd.DataFrame:
    is_empty = [
        not name and to_text(cells.iloc[:, index]).isna().all()
        for index, name in enumerate(cells.columns)
    ]
    if any(is_empty):
        cells = cells.loc[:, ~np.array(is_empty)]
    if cells.empty:
        return cells
    # Only rows whose last cell is empty are checked, so a dense table costs one column scan.
    last_column = cells.iloc[:, -1]
    candidate_rows = cells[
        (to_text(last_column) if last_column.dtype.kind == "O" else last_column).isna()
    ]
    if candidate_rows.empty:
        return cells
    empty_rows = candidate_rows.index[
        (candidate_rows.isna() | candidate_rows.isin(["", " ", "\t"])).all(axis="columns")
    ]
    if empty_rows.empty:
        return cells
    cells = cells.drop(index=empty_rows).infer_objects()
    # The empty rows caused integer columns to be parsed as floats.
    for index, dtype in enumerate(cells.dtypes):
        if (
            dtype == "float64"
            and (column := downcast_to_integer(cells.iloc[:, index])).dtype != dtype
        ):
            cells.isetitem(index, column)
    return cells


def _transpose_sheet(sheet: Sheet) -> Sheet:
    cells = sheet.cells
    transposed = pd.DataFrame(cells.iloc[:, 1:].to_numpy().T, index=range(2, cells.shape[1] + 1))
    transposed = pd.concat(
        [pd.Series(cells.columns[1:], index=transposed.index), transposed], axis="columns"
    )
    transposed.columns = pd.Index([cells.columns[0], *to_text(cells.iloc[:, 0]).fillna("")])
    description = Message(t"{sheet.description}, transposed")
    return attrs.evolve(sheet, cells=transposed, description=description, row_term="column")


def _check_orientation(sheet: Sheet, layout: Layout) -> None:
    headers = list(map(normalize_header, sheet.cells.columns))
    first_column = sheet.cells.iloc[:, 0]
    edge_cells = [
        normalize_header(format_cell(cell))
        for cell in (*first_column.head(20), *first_column.tail(20))
    ]
    if headers[0] in layout.targets:
        # The target's row may have been parsed as the header, with wavelengths or names below it.
        row_values, column_values = (
            _parse_numbers(headers[1:], sheet),
            _parse_numbers(edge_cells[-10:], sheet),
        )
        has_value_row = np.isfinite(row_values).all() or len(set(headers)) < len(headers) / 2
        has_axis_below = _is_evenly_spaced(column_values) and column_values[0] >= 100
        has_names_below = (
            len(headers) > 3
            and abs(np.sign(np.diff(row_values)).mean()) < 1
            and to_text(first_column).is_unique
            and np.isnan(column_values).all()
        )
        is_transposed = (
            has_value_row
            and not _is_evenly_spaced(row_values[:10])
            and (has_axis_below or has_names_below)
        )
    else:
        has_axis_title = any(map(is_axis_title, (headers[0], *edge_cells)))
        is_transposed = has_axis_title or not layout.targets.isdisjoint(edge_cells)
    if is_transposed:
        raise InputError(
            t"{sheet.source} appears to have one sample per column. Set "
            t"{Parameter('transpose', True)}, or {Parameter('transpose', False)} "
            t"if each row is a sample."
        )


def _parse_numbers(cells: Iterable[str], sheet: Sheet) -> np.ndarray:
    return np.array([parse_number(cell).get(sheet.decimal, np.nan) for cell in cells])


def _is_evenly_spaced(numbers: np.ndarray) -> bool:
    steps = np.diff(numbers)
    return len(steps) > 0 and steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.05, atol=0)


def _check_header_exists(sheet: Sheet) -> None:
    """Raise if the headers are numbers in the range of the data, and so are a sample."""
    preview = sheet.cells.iloc[:50, :: sheet.cells.shape[1] // 40 + 1].select_dtypes("number")
    labels = _parse_numbers(preview.columns, sheet)
    if len(labels) < 2 or np.array_equal(labels, np.arange(len(labels))):
        return
    values = preview.to_numpy(dtype=float, na_value=np.nan)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    in_range_mask = (labels >= 2 * low - high) & (labels <= 2 * high - low)
    if in_range_mask.mean() > 0.9 and not _is_evenly_spaced(labels):
        raise InputError(
            t"{sheet.source} appears to have no header: its first row resembles the data. "
            t"Add a row of column names, or specify it with {Parameter('header_row')}."
        )


def _build_unique_headers(sheet: Sheet) -> pd.Index:
    headers = _remove_thousands_separators(list(sheet.cells.columns), sheet.decimal)
    headers = [name or f"Unnamed: {index}" for index, name in enumerate(headers)]
    positions: dict[object, int] = {}
    for position, name in enumerate(headers, 1):
        axis_label = parse_axis_label(name)
        key = axis_label if axis_label and not axis_label[0] and not is_unnamed(name) else name
        if positions.setdefault(key, position) != position:
            raise InputError(
                t"{sheet.source} has the duplicate header {name!r}, at positions "
                t"{positions[key]} and {position}. Rename or delete one, or set "
                t"{Parameter('header_row')} if that row is not the header."
            )
    return pd.Index(headers)


def _drop_summary_rows(sheet: Sheet) -> Sheet:
    """Return the sheet without trailing summary rows such as Total or Mean."""
    first_column = sheet.cells.iloc[:, 0]
    summary_labels = []
    for cell in first_column.iloc[:0:-1].head(6):
        if (
            not _SUMMARY_PATTERN.fullmatch(normalize_header(cell))
            or (first_column == cell).sum() > 1
        ):
            break
        summary_labels.append(cell)
    if not summary_labels:
        return sheet
    description = Message(
        t"{sheet.description}, without the summary rows {format_items(summary_labels)}"
    )
    return attrs.evolve(
        sheet, cells=sheet.cells.iloc[: -len(summary_labels)], description=description
    )


def _remove_thousands_separators(headers: list[str], decimal: str) -> list[str]:
    """Return the headers with wavelengths such as 1,100 or 1 100 rewritten as 1100."""
    decimal = detect_decimal_mark(headers[:: len(headers) // 100 + 1], default=decimal)
    grouped_pattern = re.compile(rf"\d\d?[^\w{decimal}]\d{{3}}([{decimal}]\d+)?")
    return [
        format_cell(parse_number(name).get(decimal, name))
        if grouped_pattern.fullmatch(name)
        else name
        for name in headers
    ]

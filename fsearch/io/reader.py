"""Reading a data file into a Dataset."""

from os import PathLike
from pathlib import Path
from typing import Literal

import attrs
import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.replicates import Replicates
from ..utils.errors import InputError, format_items
from ..utils.messages import Note, Parameter
from .columns import resolve_columns
from .dates import parse_times
from .headers import Name, Names, is_axis_title, is_unnamed, normalize_header, to_list
from .join import join_by_id
from .normalize import read_sheet
from .replicates import find_replicates, parse_groups
from .roles import (
    Role,
    assign_roles,
    get_headers,
    parse_labels,
    rank_id_columns,
    select_time_column,
)
from .sheet import Layout, Sheet, format_cell
from .spectral import build_feature_labels, find_axis_unit, sort_channels
from .splits import parse_split
from .targets import convert_target


def read_table(
    path: str | PathLike[str],
    target: Names = None,
    *,
    groups: Name | Literal[False] | None = None,
    features: Names = None,
    ignore: Names = None,
    text: Names = None,
    id: Name | None = None,
    targets_file: str | PathLike[str] | None = None,
    sheet: str | int | None = None,
    transpose: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    skip_rows: int | None = None,
    split_column: Name | None = None,
    target_type: Literal["classes", "numeric"] | None = None,
    day_first: bool | None = None,
) -> Dataset:
    """Read a CSV, TSV, Excel, Parquet or ARFF file, or files of single spectra.

    If the headers form a spectral axis, only those columns are features. Otherwise every
    column is a feature, except the target, the groups, IDs and dates. Rows without a target
    are dropped. Column names are case-insensitive.

    Parameters
    ----------
    path : str or path-like
        The data file, whose format is detected from its content, or a directory or glob
        pattern of spectrum files.
    target : name or list of names, optional
        The column to predict. With several, ``y`` is a DataFrame; with none, ``y`` is None.
    groups : name or False, optional
        The column that identifies each row's specimen. By default, replicates are detected.
        False declares the rows independent.
    features : name or list of names, optional
        The only columns to use. ``"1100:1400"`` is a range of columns.
    ignore : name or list of names, optional
        The columns or ranges to exclude.
    text : name or list of names, optional
        The features to read as strings, such as codes that consist of digits.
    id : name, optional
        The column of sample IDs, which become the index of ``X``.
    targets_file : str or path-like, optional
        A second file that contains the target, joined by ID, or by order if neither has IDs.
    sheet : str or int, optional
        The sheet of a workbook, by name or 1-based number.
    transpose : bool, optional
        True if each sample is a column. By default, a file is transposed if its first column
        is a titled spectral axis, and any other file that appears transposed is an error.
    separator : str, optional
        The field separator: one character, or tab, semicolon, bar, comma or space.
        Detected by default.
    decimal : {".", ","}, optional
        The decimal mark. Detected by default.
    encoding : str, optional
        The text encoding. UTF-8, UTF-16, UTF-32 and cp1252 are detected by default.
    header_row : int, optional
        The 1-based row number of the headers. Detected by default.
    skip_rows : int, optional
        The number of rows between the headers and the data, such as units. Detected by default.
    split_column : name, optional
        The column that marks the test rows, as train/test, cal/val, 0/1 or booleans.
        It sets ``Dataset.is_test``.
    target_type : {"classes", "numeric"}, optional
        Whether a target of numbers holds class codes, which get a categorical dtype.
        By default, integers under a header such as ``class`` or ``species`` do.
    day_first : bool, optional
        Whether 01/02/2024 is the first of February. By default, the whole column decides.

    Returns
    -------
    Dataset
        Its ``X`` is a DataFrame, and its ``notes`` list what was read and what was excluded.

    Examples
    --------
    >>> data = read_table("corn.csv", target="protein")  # doctest: +SKIP
    """
    for name, value, choices in (
        ("decimal", decimal, (".", ",")),
        ("target_type", target_type, ("classes", "numeric")),
    ):
        if value is not None and value not in choices:
            raise InputError(
                t"{Parameter(name)} must be {choices[0]!r} or {choices[1]!r}, got {value!r}."
            )
    if targets_file is not None and not to_list(target):
        raise InputError(
            t"{Parameter('targets_file')} requires {Parameter('target')}, the column to read."
        )
    group_name = None if groups is False else groups
    layout = Layout(
        targets=frozenset(map(normalize_header, to_list(target))),
        labels=frozenset(map(normalize_header, to_list(id) + to_list(group_name) + to_list(text))),
        targets_file=None if targets_file is None else Path(targets_file).expanduser(),
        sheet=sheet,
        transpose=transpose,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        header_row=header_row,
        skip_rows=skip_rows,
    )
    table, reference = _read_sheets(Path(path).expanduser(), layout)
    notes: list[str] = [Note(t"Read {table.source}: {table.description}.", code="file_read")]
    columns = resolve_columns(
        table, reference, target, group_name, split_column, features, ignore, text, id
    )
    roles = assign_roles(table, columns.roles, infer_features=not columns.features)
    id_headers = list(dict.fromkeys(columns.ids + rank_id_columns(table, roles)))
    channels = sort_channels(get_headers(roles, Role.AXIS))
    names = channels or columns.features or get_headers(roles, Role.FEATURE)
    if not names:
        raise InputError(
            t"{table.source} has no feature columns, only {format_items(table.cells.columns)}. "
            t"Check {Parameter('features')}, {Parameter('ignore')} and {Parameter('separator')}."
        )
    X = table.parse_columns(names, numeric_only=bool(channels))

    row_notes: list[str] = []
    values = pd.concat(
        [reference.parse_columns(columns.targets), reference.cells[columns.joined]], axis="columns"
    )
    if reference is not table:
        values = join_by_id(table, id_headers, reference, id, values, row_notes)
    keep_mask = _find_rows_with_target(values[columns.targets], reference.source, row_notes)
    if channels and columns.targets:
        keep_mask &= _find_rows_with_spectrum(X, table, row_notes)
    if not keep_mask.all():
        X, values = X[keep_mask], values[keep_mask]
    y = values[columns.targets]
    for header in columns.targets:
        if len(columns.targets) == 1 or target_type is not None:
            y[header] = convert_target(y[header], target_type, row_notes)

    def get_column(header: str) -> pd.Series:
        return (values if header in columns.joined else table.cells)[header].loc[X.index]

    index = _build_sample_index(table, id_headers, X.index, row_notes)
    time_header = select_time_column(roles) if columns.targets else None
    times = is_test = specimens = None
    if time_header is not None:
        times = parse_times(table, get_column(time_header), day_first, row_notes)
    if columns.split is not None:
        is_test = parse_split(table, get_column(columns.split), row_notes)
    used = {*columns.roles, *id_headers[:1], time_header}
    if columns.group is not None:
        specimens = parse_groups(table, get_column(columns.group), row_notes)
    elif groups is not False:
        has_ids = bool(id_headers) and roles[id_headers[0]] is not Role.TIME
        candidates = get_headers(roles, Role.ID) + [
            header
            for header in get_headers(roles, Role.METADATA, Role.FEATURE)
            if header not in columns.roles
        ]
        cells = table.cells.loc[X.index, candidates]
        if replicates := find_replicates(X, y, index if has_ids else None, cells):
            specimens = replicates.groups
            row_notes.append(_describe_replicates(replicates))
            used.add(replicates.column)
            if replicates.column in X:
                X = X.drop(columns=replicates.column)

    notes += _describe_features(table, list(X), bool(channels), None if columns.features else used)
    unit = find_axis_unit([X.columns[0], *filter(is_axis_title, table.cells.columns[:3])])
    X.index, X.columns = index, build_feature_labels(table, list(X))
    if unit is not None and X.columns.dtype.kind == "f":
        X.attrs["axis_unit"] = unit
    return Dataset(
        X,
        y.set_axis(index).squeeze(axis="columns") if columns.targets else None,
        specimens,
        notes=notes + row_notes,
        times=times,
        is_test=is_test,
        has_independent_rows=groups is False,
    )


def _read_sheets(path: Path, layout: Layout) -> tuple[Sheet, Sheet]:
    """Return the sheet of features and the sheet of targets, which are usually the same."""
    reference_layout = Layout(
        targets=layout.targets,
        labels=layout.labels,
        decimal=layout.decimal,
        encoding=layout.encoding,
        needs_features=False,
    )
    if layout.targets_file is not None:
        table = read_sheet(path, attrs.evolve(layout, targets=frozenset()))
        return table, read_sheet(layout.targets_file, reference_layout)
    table = read_sheet(path, layout)
    if table.has_file_ids and layout.targets:
        raise InputError(
            t"{table.source} contains only spectra. Specify the table that contains "
            t"{Parameter('target')} with {Parameter('targets_file')}."
        )
    if table.targets_sheet is None:
        return table, table
    return table, read_sheet(path, attrs.evolve(reference_layout, sheet=table.targets_sheet))


def _build_sample_index(
    table: Sheet, id_headers: list[str], rows: pd.Index, notes: list[str]
) -> pd.Index:
    if not id_headers:
        return pd.RangeIndex(len(rows))
    name = None if is_unnamed(id_headers[0]) else id_headers[0]
    notes.append(
        Note(f"Sample IDs: {repr(name) if name else 'the unnamed column'}.", code="sample_ids")
    )
    return pd.Index(parse_labels(table.cells[id_headers[0]].loc[rows]).rename(name))


def _describe_replicates(replicates: Replicates) -> Note:
    text = (
        t"Groups: {len(pd.unique(replicates.groups))}, as rows with {replicates.evidence} are "
        t"treated as replicates. {Parameter('groups')} chooses others."
    )
    return Note(text, code="inferred_groups")


def _describe_features(
    table: Sheet, names: list[str], has_spectra: bool, used: set[str | None] | None
) -> list[str]:
    """Return notes on the features, and on the other columns that are not `used`."""
    summary = f"{len(names)} spectral channels, {names[0]} to {names[-1]}"
    notes: list[str] = [
        Note(f"Features: {summary if has_spectra else format_items(names, 4)}.", code="features")
    ]
    if used is not None and len(
        unused := table.cells.columns.difference([*names, *filter(None, used)], sort=False)
    ):
        unused_names = format_items(unused, 20)
        text = t"Not used as features: {unused_names}. {Parameter('features')} chooses others."
        notes.append(Note(text, code="unused_columns"))
    return notes


def _find_rows_with_spectrum(X: pd.DataFrame, table: Sheet, notes: list[str]) -> np.ndarray:
    missing_mask = X.isna().to_numpy()
    empty_mask = missing_mask.all(axis=1)
    if empty_mask.all():
        raise InputError(f"{table.source} has headers for spectra, but no numbers under them.")
    if empty_mask.any():
        text = f"Dropped {empty_mask.sum()} of {len(X)} rows that have no spectrum."
        notes.append(Note(text, code="empty_spectra_dropped"))
    if (partial_mask := missing_mask.any(axis=1) & ~empty_mask).any():
        row = partial_mask.argmax()
        location = table.format_location(
            X.index[row], format_cell(X.columns[missing_mask[row].argmax()])
        )
        missing_count = missing_mask[partial_mask].sum()
        text = f"Missing cells in the spectra: {missing_count}, the first in {location}."
        notes.append(Note(text, code="missing_spectral_values"))
    return ~empty_mask


def _find_rows_with_target(y: pd.DataFrame, source: str, notes: list[str]) -> pd.Series:
    keep_mask = y.notna().all(axis="columns")
    if not keep_mask.any():
        raise InputError(f"No sample has a value for {format_items(y.columns)} in {source}.")
    if len(y.columns):
        dropped = (
            ""
            if keep_mask.all()
            else f" Dropped {(~keep_mask).sum()} of {len(y)} rows that have none."
        )
        notes.append(Note(f"Target: {format_items(y.columns)}.{dropped}", code="target"))
    return keep_mask

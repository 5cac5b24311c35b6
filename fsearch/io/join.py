"""Joining a second file by sample ID."""

import re

import attrs
import pandas as pd

from ..utils.errors import InputError, format_items
from ..utils.messages import Note, Parameter
from .headers import HeaderIndex, Name, is_unnamed, to_list
from .roles import Role, assign_roles, is_row_counter, rank_id_columns
from .sheet import Sheet, to_text


def join_by_id(
    table: Sheet,
    id_headers: list[str],
    other: Sheet,
    id_name: Name | None,
    values: pd.DataFrame,
    notes: list[str],
) -> pd.DataFrame:
    """Return `values`, whose rows come from `other`, in the row order of `table`."""
    headers = HeaderIndex(other.cells.columns, other.source)
    shared_ids = [
        name
        for name in to_list(id_name) + id_headers
        if name in headers and not is_unnamed(str(name))
    ]
    if id_name is None:  # Each file may have an unrelated row counter.
        shared_ids.sort(key=lambda name: is_row_counter(table.cells[name]))
    other_ids = [headers.resolve_name(name, "id") for name in shared_ids] or rank_id_columns(
        other, assign_roles(other, dict.fromkeys(values, Role.TARGET))
    )
    if not (id_headers and other_ids) and id_name is None:
        id_columns = [table.cells[name] for name in id_headers]
        if all(map(is_row_counter, id_columns + [other.cells[name] for name in other_ids])):
            _check_shared_columns(table, other, headers)
            return _pair_by_order(table, other, values, notes)
    if not id_headers or not other_ids:
        source_without_ids = other.source if id_headers else table.source
        raise InputError(
            t"{source_without_ids} has no sample IDs to join by. "
            t"Specify the column with {Parameter('id')}."
        )
    if table.row_term == "row":
        _check_orientation(table, id_headers[0], other.cells[other_ids[0]], other.source)
    table_id = shared_ids[0] if shared_ids and id_name is None else id_headers[0]
    if table.has_file_ids:
        other = _match_file_names(table.cells[table_id], other, other_ids[0])
    joined_values, note = _align_rows(
        table.cells[table_id], table.source, other, other_ids[0], values
    )
    alternative_ids = shared_ids[1:] if id_name is None else []
    for alternative_id in alternative_ids:
        other_header = headers.resolve_name(alternative_id, "id")
        left_ids, right_ids = table.cells[alternative_id], other.cells[other_header]
        if (
            is_row_counter(left_ids)
            or not right_ids.is_unique
            or not _normalize_ids(left_ids).isin(_normalize_ids(right_ids)).any()
        ):
            continue
        if not _align_rows(left_ids, table.source, other, other_header, values)[0].equals(
            joined_values
        ):
            raise InputError(
                t"{table_id!r} and {alternative_id!r} pair the rows of {table.source} and "
                t"{other.source} differently. Specify the join key with {Parameter('id')}."
            )
    notes.append(note)
    return joined_values


def _check_orientation(table: Sheet, id_header: str, other_ids: pd.Series, source: str) -> None:
    """Raise if `other_ids` match the headers of `table`, and none of its IDs."""
    keys = _normalize_ids(other_ids).dropna()
    if keys.isin(_normalize_ids(table.cells[id_header])).any():
        return
    if keys.isin(_normalize_ids(table.cells.columns.to_series())).mean() > 0.5:
        raise InputError(
            t"The headers of {table.source} are the sample IDs in {source}. "
            t"Set {Parameter('transpose', True)}."
        )


def _check_shared_columns(table: Sheet, other: Sheet, other_headers: HeaderIndex) -> None:
    """Raise if a column of both sheets has the same codes in different rows."""
    for name, column in table.cells.items():
        if str(name) not in other_headers or is_unnamed(str(name)):
            continue
        if column.dtype.kind == "f" and (column.dropna() % 1).any():
            continue
        keys = _normalize_ids(column).dropna()
        other_keys = _normalize_ids(other.cells[other_headers.resolve_name(str(name), "id")])
        if keys.isin(other_keys).mean() > 0.5 and keys.tolist() != other_keys.dropna().tolist():
            raise InputError(
                t"{table.source} and {other.source} cannot be paired by order, as their rows "
                t"differ in {name!r}. If it identifies the samples, set {Parameter('id', name)}. "
                t"Otherwise add sample IDs to both."
            )


def _pair_by_order(
    table: Sheet, other: Sheet, values: pd.DataFrame, notes: list[str]
) -> pd.DataFrame:
    if len(table.cells) != len(values):
        raise InputError(
            t"{table.source} has {len(table.cells)} rows and {other.source} has {len(values)}, "
            t"so they cannot be paired by order. Add sample IDs to both, and specify the column "
            t"with {Parameter('id')}."
        )
    text = f"Paired the {len(values)} rows with {other.source} by order, as there are no IDs."
    notes.append(Note(text, code="targets_joined"))
    return values.set_axis(table.cells.index)


def _match_file_names(file_ids: pd.Series, other: Sheet, other_id: str) -> Sheet:
    """Return `other` with its IDs spelled as `file_ids`, where only a file suffix differs."""
    keys, other_keys = _normalize_ids(file_ids), _normalize_ids(other.cells[other_id])

    def remove_suffix(ids: pd.Series) -> pd.Series:
        return _normalize_ids(ids.astype("str").str.replace(r"\.\w{1,5}$", "", regex=True))

    by_stem = keys.set_axis(remove_suffix(keys))
    by_stem = by_stem[~by_stem.index.duplicated(keep=False)]
    stems = remove_suffix(other_keys)
    matches = other_keys.where(other_keys.isin(keys)).astype(object)
    for candidates in (stems.where(stems.isin(keys)), other_keys.map(by_stem)):
        matches = matches.fillna(candidates.mask(candidates.isin(matches)))
    return attrs.evolve(other, cells=other.cells.assign(**{other_id: matches.fillna(other_keys)}))


def _align_rows(
    id_column: pd.Series, source: str, other: Sheet, other_id: str, values: pd.DataFrame
) -> tuple[pd.DataFrame, str]:
    """Return the row of `values`, which comes from `other`, for each ID, and a note."""
    keys, other_keys = _normalize_ids(id_column), _normalize_ids(other.cells[other_id]).dropna()
    values = values.loc[other_keys.index]
    unique_mask = ~pd.concat([other_keys, values], axis="columns", ignore_index=True).duplicated()
    values, other_keys = values[unique_mask], other_keys[unique_mask]
    if (duplicate_mask := other_keys.duplicated()).any():
        row = duplicate_mask.idxmax()
        raise InputError(
            t"{other.format_location(row, other_id)}: the ID {other.cells[other_id][row]!r} "
            t"is duplicated with different values. Keep one row per sample, or specify "
            t"the ID column with {Parameter('id')}."
        )
    match_mask = keys.isin(other_keys)
    if not match_mask.any():
        raise InputError(
            t"No ID in {source} ({format_items(keys, 3)}) is in {other.source} "
            t"({format_items(other_keys, 3)}). Specify the join key with {Parameter('id')}."
        )
    if (
        is_unnamed(str(id_column.name))
        and is_row_counter(id_column)
        and keys.iloc[0] == "0"
        and not match_mask.all()
    ):
        raise InputError(
            t"{source} has row numbers from 0, which are not the IDs in {other.source}. "
            t"Add a column of sample IDs, and specify it with {Parameter('id')}."
        )
    note = Note(
        f"Joined {other.source} by {other_id!r}: {match_mask.sum()} of {len(keys)} rows matched, "
        f"and {(~other_keys.isin(keys)).sum()} of its IDs were not used.",
        code="targets_joined",
    )
    return values.set_axis(other_keys).reindex(keys).set_axis(id_column.index), note


def _normalize_ids(id_column: pd.Series) -> pd.Series:
    """Return IDs case-folded and without leading zeros, which spreadsheets drop."""
    return to_text(id_column).map(
        lambda text: re.sub(r"^0*(\d+)(\.0+)?$", r"\1", text.casefold()), na_action="ignore"
    )

"""The role of each column, decided from its header and its values together."""

import re
from collections.abc import Mapping
from enum import Enum, auto

import numpy as np
import pandas as pd

from .dates import contains_dates, has_date_header
from .headers import is_id_header, is_unnamed, normalize_header, split_words
from .number_parsing import parse_number
from .sheet import Sheet, to_text
from .spectral import find_channels
from .splits import contains_split_labels


class Role(Enum):
    FEATURE = auto()
    AXIS = auto()  # a spectral channel
    TARGET = auto()
    ID = auto()
    GROUP = auto()
    TIME = auto()
    SPLIT = auto()
    METADATA = auto()  # no feature, but it may identify specimens
    IGNORED = auto()


_COUNTER_PATTERN = re.compile(
    r"index|idx|level 0|#|n[°º]|number|(row|obs|record|case|serial|run|scan|entry)?"
    r" ?(no\.?|nr\.?|num|number|#)|row|obs|observation|record|case|serial|entry"
)
_SPLIT_HEADER_PATTERN = re.compile(r"is ?(test|train(ing)?)")
_MIN_ID_ROWS = 10
_MIN_UNIQUE_FRACTION = 0.9
# In fewer rows, a feature such as a dose may be consecutive integers.
_MIN_COUNTER_ROWS = 20
_MIN_CONSECUTIVE_FRACTION = 0.8
_MIN_DISTINCT_IDS = 5
_UNRELATED_DATE_WORDS = frozenset({"birth", "birthdate", "born", "dob", "expiry", "expiration"})


def assign_roles(
    sheet: Sheet, declared: Mapping[str, Role], *, infer_features: bool = True
) -> dict[str, Role]:
    """Return the role of every column, in file order. `declared` are the user's choices."""
    undeclared = [header for header in sheet.cells if header not in declared]
    roles = dict.fromkeys(find_channels(sheet, undeclared), Role.AXIS)
    has_features = infer_features and not roles
    if not infer_features:
        roles = dict.fromkeys(roles, Role.IGNORED)
    remaining = [header for header in undeclared if header not in roles]
    for header in _find_non_measurements(sheet, remaining):
        if role := _infer_role(sheet, header):
            roles[header] = role
    default = Role.FEATURE if has_features else Role.METADATA
    roles |= declared
    return {header: roles.get(header, default) for header in sheet.cells}


def get_headers(roles: Mapping[str, Role], *selected: Role) -> list[str]:
    """Return the headers that have one of the `selected` roles."""
    return [header for header, role in roles.items() if role in selected]


def _find_non_measurements(sheet: Sheet, headers: list[str]) -> list[str]:
    """Return the columns that need inspection, so that a wide numeric table needs almost none."""
    preview = sheet.cells.head(3)[headers].select_dtypes("number")
    values = preview.to_numpy(dtype=float, na_value=np.nan)
    steps = np.diff(values, axis=0)
    with np.errstate(all="ignore"):
        may_count = ((steps % 1 == 0) & (steps * steps[:1] > 0) & (abs(steps) <= 10)).all(axis=0)
    may_be_date = ~((values < 19000101) | (values > 21001231)).any(axis=0)
    measurements = set(preview.columns[~(may_count | may_be_date)])
    return [
        header
        for header in headers
        if header not in measurements or header in sheet.flags or _has_role_header(header)
    ]


def _has_role_header(header: str) -> bool:
    name = normalize_header(header)
    has_pattern = _COUNTER_PATTERN.fullmatch(name) or _SPLIT_HEADER_PATTERN.fullmatch(name)
    return bool(
        has_pattern or is_id_header(header) or is_unnamed(header) or has_date_header(header)
    )


def _infer_role(sheet: Sheet, header: str) -> Role | None:
    """Return the role of a column, or None if it may be a feature."""
    column = sheet.cells[header]
    if _SPLIT_HEADER_PATTERN.fullmatch(normalize_header(header)) or contains_split_labels(column):
        return Role.SPLIT
    if is_id_header(header):
        return Role.IGNORED if len(column) > 1 and column.nunique() <= 1 else Role.ID
    if contains_dates(column):
        return Role.TIME
    if _is_row_label(sheet, header) or _is_unique_text(column, header):
        return Role.ID
    is_flagged = not sheet.flags.get(header, set()).isdisjoint({"meta", "m", "ignore", "i"})
    return Role.METADATA if is_flagged or is_unnamed(header) else None


def _is_row_label(sheet: Sheet, header: str) -> bool:
    column, is_first = sheet.cells[header], header == sheet.cells.columns[0]
    if is_unnamed(header):
        return is_first or is_row_counter(column)
    # R writes re-imported row names under the header X or X1.
    is_r_row_name = is_first and header in ("X", "X1") and "X2" not in sheet.cells
    has_counter_header = _COUNTER_PATTERN.fullmatch(normalize_header(header))
    if (is_r_row_name or has_counter_header) and is_row_counter(column):
        return True
    if column.dtype.kind not in "fiu" or not (column % 1 == 0).all():
        return False
    if has_counter_header:
        return len(column) >= _MIN_ID_ROWS and column.is_unique
    # A table of one feature and a target has no column to spare.
    has_enough_cells = len(column) >= _MIN_COUNTER_ROWS and sheet.cells.shape[1] > 2
    return has_enough_cells and _is_nearly_consecutive(column)


def _is_nearly_consecutive(column: pd.Series) -> bool:
    """Return whether integers count up or down by 1, except where rows were deleted."""
    steps = np.diff(column.to_numpy(dtype=float, na_value=np.nan))
    steps *= np.sign(steps[0])
    return bool((steps > 0).all() and (steps == 1).mean() >= _MIN_CONSECUTIVE_FRACTION)


def is_row_counter(column: pd.Series) -> bool:
    """Return whether a column contains consecutive integers from 0 or 1."""
    if to_text(column.head(1)).iloc[0] not in ("0", "1"):
        return False
    numbers = pd.to_numeric(to_text(column), errors="coerce").to_numpy()
    return bool(np.all(np.diff(numbers) == 1))


def _is_unique_text(column: pd.Series, header: str) -> bool:
    has_enough_rows = len(column) >= _MIN_ID_ROWS or normalize_header(header) == "name"
    if column.dtype.kind != "O" or not has_enough_rows:
        return False
    text = to_text(column.head(20)).dropna()
    number_count = sum(bool(parse_number(cell)) for cell in text)
    return number_count < len(text) / 2 and column.nunique() >= _MIN_UNIQUE_FRACTION * len(column)


def rank_id_columns(sheet: Sheet, roles: Mapping[str, Role]) -> list[str]:
    """Return the columns that identify rows, with the most probable sample ID first."""

    def get_rank(header: str) -> tuple[bool, ...]:
        column, name = sheet.cells[header], normalize_header(header)
        is_counter = not is_id_header(header) and (
            is_row_counter(column) or (column.dtype.kind in "fiu" and not is_unnamed(header))
        )
        is_sample = re.match("sample|specimen", name) is not None and is_id_header(header)
        has_few_values = column.nunique() < min(_MIN_DISTINCT_IDS, len(column))
        return (
            not is_sample,
            has_few_values,
            is_counter,
            not is_id_header(header),
            name != "id",
            not is_unnamed(header),
        )

    group_ids = [
        header for header in get_headers(roles, Role.GROUP) if _infer_role(sheet, header) is Role.ID
    ]
    unique_dates = [
        header
        for header in get_headers(roles, Role.TIME)
        if _is_unique_text(sheet.cells[header], header) and sheet.cells[header].is_unique
    ]
    return sorted(get_headers(roles, Role.ID) + group_ids + unique_dates, key=get_rank)


def select_time_column(roles: Mapping[str, Role]) -> str | None:
    """Return the column that dates the observations, unlike a date of birth."""
    headers = [
        header
        for header in get_headers(roles, Role.TIME)
        if _UNRELATED_DATE_WORDS.isdisjoint(split_words(header))
    ]
    return min(headers, key=lambda header: normalize_header(header) != "date", default=None)


def parse_labels(column: pd.Series) -> pd.Series:
    """Return IDs or groups as integers if the conversion is lossless, otherwise as strings."""
    text = to_text(column)
    is_integer = text.notna().all() and text.str.fullmatch(r"0|[1-9]\d{0,17}").all()
    return text.astype("int64") if is_integer else text

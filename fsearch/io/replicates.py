"""The groups of a table: from a declared column, or from the replicate detector."""

import numpy as np
import pandas as pd

from ..data.replicates import Replicates, detect_replicates
from ..data.samples import has_class_values
from ..utils.errors import InputError
from ..utils.messages import Note
from .roles import parse_labels
from .sheet import Sheet

_PREVIEW_ROW_COUNT = 200
_MIN_SPECIMENS = 8
# In fewer columns, rows with the same integer code are often similar by chance.
_MIN_OTHER_FEATURES = 3


def parse_groups(sheet: Sheet, column: pd.Series, notes: list[str]) -> np.ndarray:
    """Return the user-specified groups, or raise if a row has none."""
    column = parse_labels(column)
    if column.isna().any():
        location = sheet.format_location(column.isna().idxmax(), str(column.name))
        raise InputError(f"{location}: the group is missing. Assign a group to every row.")
    notes.append(Note(f"Groups: {column.nunique()}, from {column.name!r}.", code="groups"))
    return column.to_numpy()


def find_replicates(
    X: pd.DataFrame, y: pd.DataFrame, ids: pd.Index | None, candidates: pd.DataFrame
) -> Replicates | None:
    """Run the detector. `candidates` are the columns that may identify specimens."""
    is_numeric = np.array([dtype.kind in "fiub" for dtype in X.dtypes])
    if is_numeric.all():
        values = X.to_numpy(dtype=float, na_value=np.nan)
    else:
        values = np.full(X.shape, np.nan)
        values[:, is_numeric] = X.loc[:, is_numeric].to_numpy(dtype=float, na_value=np.nan)
    if y.columns.empty:
        return detect_replicates(values, None, has_classes=False, ids=ids)
    has_classes = any(dtype.kind not in "fiu" for dtype in y.dtypes) or all(
        has_class_values(y[name].to_numpy()) for name in y
    )
    labels = {
        name: parse_labels(candidates[name])
        for name in _find_label_columns(candidates, y)
        if name not in X or _may_name_specimens(X[name], X.shape[1] - 1)
    }
    # A feature that determines the target must not be the evidence that its own rows are similar.
    if labels and 0 < (label_mask := X.columns.isin(list(labels))).sum() < X.shape[1]:
        other_values = values[:, ~label_mask]
        replicates = detect_replicates(
            other_values, y.to_numpy(), has_classes=has_classes, ids=ids, labels=labels
        )
        if replicates is not None and replicates.column is not None:
            return replicates
    labels = {name: column for name, column in labels.items() if name not in X}
    return detect_replicates(values, y.to_numpy(), has_classes=has_classes, ids=ids, labels=labels)


def _may_name_specimens(feature: pd.Series, other_count: int) -> bool:
    is_verifiable = feature.dtype.kind == "O" or other_count >= _MIN_OTHER_FEATURES
    return is_verifiable and feature.nunique() >= _MIN_SPECIMENS


def _find_label_columns(candidates: pd.DataFrame, y: pd.DataFrame) -> list[str]:
    """Return the columns of text or integers whose equal cells share a target in the first rows."""
    preview = candidates.head(_PREVIEW_ROW_COUNT)
    target_codes = y.head(len(preview)).groupby(list(y), observed=True).ngroup().to_numpy()
    if len(preview) == len(y) and len(pd.unique(target_codes)) in (1, len(y)):
        return []
    numbers, text = preview.select_dtypes("number"), preview.select_dtypes(exclude="number")
    values = np.column_stack(
        [numbers.to_numpy(dtype=float, na_value=np.nan)]
        + [pd.factorize(parse_labels(text[name]).ffill())[0] for name in text]
    )
    order = np.argsort(values, axis=0)
    is_repeat = np.diff(np.take_along_axis(values, order, axis=0), axis=0) == 0
    has_conflict = (is_repeat & (np.diff(target_codes[order], axis=0) != 0)).any(axis=0)
    is_label = ~has_conflict & ~(values % 1 > 0).any(axis=0)
    selected = set(numbers.columns.append(text.columns)[is_label])
    return [name for name in candidates if name in selected]

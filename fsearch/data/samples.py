"""The validated rows that a search runs on."""

import re
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..utils.errors import InputError
from .dataset import Dataset
from .table import Table, to_pandas

MAX_CATEGORIES = 10
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@attrs.frozen(eq=False, repr=False)
class Samples:
    """Copies of X, y, groups and weights, of equal length.

    `y_is_categorical` records that y had a categorical dtype, which an array cannot represent.
    `times` ranks the rows by date. `has_independent_rows` records ``groups=False``.
    """

    table: Table
    y: np.ndarray
    groups: np.ndarray | None = None
    sample_weight: np.ndarray | None = None
    y_is_categorical: bool = False
    target_name: str = "y"
    times: np.ndarray | None = None
    has_independent_rows: bool = False

    @classmethod
    def from_arrays(
        cls, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, times: Any = None
    ) -> Samples:
        """Validate and copy the arguments of `Search.run`."""
        table = Table.from_data(X)
        row_count = table.shape[0]
        if row_count < 2:
            raise InputError("X has 1 sample, and a search needs at least 2 rows.")
        if y is None:
            raise InputError("A search requires y to be passed, but the target y is None.")
        y = to_pandas(y)
        check_row_labels(X, y=y, groups=groups, sample_weight=sample_weight, times=times)
        has_groups = groups is not None and groups is not False
        return cls(
            table,
            _validate_row_values(y, "y", row_count, max_ndim=2),
            _validate_row_values(groups, "groups", row_count) if has_groups else None,
            None if sample_weight is None else _validate_weights(sample_weight, row_count),
            isinstance(getattr(y, "dtype", None), pd.CategoricalDtype),
            ", ".join(map(str, getattr(y, "columns", [getattr(y, "name", None) or "y"]))),
            None if times is None else _rank_times(times, row_count),
            groups is False,
        )

    @classmethod
    def from_dataset(cls, data: Dataset, sample_weight: Any = None) -> Samples:
        """Validate and copy a data set."""
        groups = False if data.has_independent_rows and data.groups is None else data.groups
        times = get_index_times(data.X) if data.times is None else data.times
        return cls.from_arrays(data.X, data.y, groups, sample_weight, times)

    def take(self, rows: np.ndarray) -> Samples:
        """Return the samples at the indices `rows`."""
        groups, weights, times = (
            None if values is None else values[rows]
            for values in (self.groups, self.sample_weight, self.times)
        )
        return attrs.evolve(
            self,
            table=self.table.take_rows(rows),
            y=self.y[rows],
            groups=groups,
            sample_weight=weights,
            times=times,
        )


def get_index_times(X: Any) -> np.ndarray | None:
    """Return the first level of a frame's index that holds dates, as such or as ISO 8601 text."""
    for level in range(X.index.nlevels if isinstance(X, pd.DataFrame) else 0):
        labels = X.index.get_level_values(level)
        if isinstance(labels, pd.PeriodIndex):
            labels = labels.to_timestamp()
        elif labels.inferred_type in ("string", "date") and _ISO_DATE.match(str(labels[0])):
            labels = pd.to_datetime(labels, format="ISO8601", errors="coerce", utc=True)
        if isinstance(labels, pd.DatetimeIndex) and not labels.hasnans:
            return labels.tz_localize(None).to_numpy()
    return None


def check_row_labels(X: Any, **row_arrays: Any) -> None:
    """Raise if a Series or frame has X's row labels in another order."""
    if not isinstance(X, pd.DataFrame):
        return
    for name, values in row_arrays.items():
        if not isinstance(values, pd.Series | pd.DataFrame) or X.index.equals(values.index):
            continue
        if len(X) == len(values) and set(X.index) == set(values.index):
            raise InputError(
                f"X and {name} have the same row labels in another order. Pass "
                f"{name}.loc[X.index] to pair the rows by label, or {name}.to_numpy() to pair "
                "them by position."
            )


def has_class_values(y: np.ndarray, max_categories: int = MAX_CATEGORIES) -> bool:
    """Return whether a target holds text, booleans or a few integers."""
    if y.dtype.kind not in "fiu":
        return True
    return y.ndim == 1 and bool((y == np.round(y)).all()) and len(np.unique(y)) <= max_categories


def _rank_times(times: Any, row_count: int) -> np.ndarray:
    times = _validate_row_values(times, "times", row_count)
    if times.dtype.kind not in "fiumM":
        try:
            times = pd.to_datetime(times, format="ISO8601", utc=True).to_numpy("datetime64[us]")
        except ValueError as error:
            raise InputError(
                f"times must hold numbers, dates or ISO 8601 text, got {times[0]!r}. Convert it "
                "with pd.to_datetime(times, format=...)."
            ) from error
    return np.unique(times, return_inverse=True)[1]


def _validate_row_values(values: Any, name: str, row_count: int, max_ndim: int = 1) -> np.ndarray:
    array = np.array(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if not 1 <= array.ndim <= max_ndim:
        raise InputError(f"{name} must hold a value per row of X, but its shape is {array.shape}.")
    if len(array) != row_count:
        raise InputError(f"X has {row_count} rows but {name} has {len(array)}. They must match.")
    if array.dtype.kind == "O":
        array = pd.DataFrame(array).infer_objects().to_numpy(copy=True).reshape(array.shape)
    is_missing = ~np.isfinite(array) if array.dtype.kind == "f" else pd.isna(array)
    if is_missing.any():
        missing_rows = np.flatnonzero(is_missing.reshape(row_count, -1).any(axis=1))
        raise InputError(
            f"{name} is missing (NaN) or infinite in {len(missing_rows)} of {row_count} rows, "
            f"first at index {missing_rows[0]}. Drop those rows."
        )
    return array


def _validate_weights(values: Any, row_count: int) -> np.ndarray:
    weights = _validate_row_values(values, "sample_weight", row_count)
    if weights.dtype.kind not in "fiub" or (weights < 0).any() or not weights.any():
        raise InputError("sample_weight must hold numbers that are not negative and not all zero.")
    return weights.astype(np.float64)

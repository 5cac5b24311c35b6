"""Encodes Python and pandas values as JSON. Numeric arrays are stored separately."""

import datetime
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..utils.errors import InputError


class UnsupportedValueError(InputError):
    """A value whose type the format does not support."""


@attrs.frozen
class Reference:
    """The name of code, "module:Name", and any parameters to call it with. Data only."""

    name: str
    parameters: dict[str, Any] | None = None


def _build_object_array(shape: list[int], items: list[Any]) -> np.ndarray:
    return np.fromiter(items, dtype=object, count=len(items)).reshape(shape)


def _build_frame(labels: pd.Index, index: pd.Index, columns: list[Any]) -> pd.DataFrame:
    series = [pd.Series(column, index, dtype=column.dtype) for column in columns]
    return pd.DataFrame(dict(enumerate(series)), index).set_axis(labels, axis=1)


def _split_timestamp(timestamp: datetime.datetime) -> list[str | None]:
    # The text has the offset only. zoneinfo names its zones by `key`, and pytz by `zone`.
    zone = getattr(timestamp.tzinfo, "key", getattr(timestamp.tzinfo, "zone", None))
    return [timestamp.isoformat(), zone]


def _get_array(data: pd.Series | pd.Index) -> Any:
    return data.to_numpy() if isinstance(data.dtype, np.dtype) else data.array


# Tag -> (type, function that splits a value into parts, its inverse). The first match is used.
_CODECS: dict[str, tuple[Any, Callable[[Any], Any], Callable[..., Any]]] = {
    "scalar": (np.generic, lambda x: [np.asarray(x)], lambda array: array[()]),
    "float": (float, lambda x: [repr(x)], float),
    "tuple": (tuple, list, lambda *items: items),
    "set": (set | frozenset, lambda x: sorted(x, key=repr), lambda *items: frozenset(items)),
    "dict": (Mapping, lambda x: map(list, x.items()), lambda *pairs: dict(pairs)),
    "range": (range, lambda x: [x.start, x.stop, x.step], range),
    "slice": (slice, lambda x: [x.start, x.stop, x.step], slice),
    "bytes": (bytes, lambda x: [x.hex()], bytes.fromhex),
    "decimal": (Decimal, lambda x: [str(x)], Decimal),
    "na": (type(pd.NA), lambda x: [], lambda: pd.NA),
    "nat": (type(pd.NaT), lambda x: [], lambda: pd.NaT),
    "timestamp": (
        datetime.datetime,
        _split_timestamp,
        lambda text, zone: pd.Timestamp(text, tz=zone),
    ),
    "date": (datetime.date, lambda x: [x.isoformat()], datetime.date.fromisoformat),
    "time": (datetime.time, lambda x: [x.isoformat()], datetime.time.fromisoformat),
    "timedelta": (datetime.timedelta, lambda x: [pd.Timedelta(x).value], pd.Timedelta),
    "period": (pd.Period, lambda x: [str(x), x.freqstr], pd.Period),
    "interval": (pd.Interval, lambda x: [x.left, x.right, x.closed], pd.Interval),
    "objects": (np.ndarray, lambda x: [list(x.shape), x.ravel().tolist()], _build_object_array),
    "categories": (pd.CategoricalDtype, lambda x: [x.categories, x.ordered], pd.CategoricalDtype),
    "dtype": (
        np.dtype | pd.api.extensions.ExtensionDtype,
        lambda x: [str(x)],
        pd.api.types.pandas_dtype,
    ),
    "categorical": (
        pd.Categorical,
        lambda x: [x.codes, x.dtype],
        lambda codes, dtype: pd.Categorical.from_codes(codes, dtype=dtype),
    ),
    "extension": (pd.api.extensions.ExtensionArray, lambda x: [list(x), x.dtype], pd.array),
    "rangeindex": (pd.RangeIndex, lambda x: [x.start, x.stop, x.step], pd.RangeIndex),
    "multiindex": (
        pd.MultiIndex,
        lambda x: [x.tolist(), list(x.names)],
        lambda rows, names: pd.MultiIndex.from_tuples(rows, names=names),
    ),
    "index": (
        pd.Index,
        lambda x: [_get_array(x), x.name],
        lambda values, name: pd.Index(values, dtype=values.dtype, name=name, tupleize_cols=False),
    ),
    "series": (
        pd.Series,
        lambda x: [_get_array(x), x.index, x.name],
        lambda values, index, name: pd.Series(values, index, dtype=values.dtype, name=name),
    ),
    "frame": (
        pd.DataFrame,
        lambda x: [x.columns, x.index, [_get_array(column) for _, column in x.items()]],
        _build_frame,
    ),
    "code": (Reference, lambda x: [x.name, x.parameters], Reference),
}


def encode_value(value: Any, store_array: Callable[[np.ndarray], str]) -> Any:
    """Return `value` as JSON-compatible data. `store_array` returns an array's stored name."""
    value_type = type(value)
    if (
        value is None
        or value_type in (bool, int, str)
        or (value_type is float and math.isfinite(value))
    ):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if value_type is list:
        return [encode_value(item, store_array) for item in value]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return {"array": [store_array(value)]}
    if isinstance(value, np.number | np.bool_) and value.dtype.kind in "fiub":
        return {"number": [value.dtype.name, encode_value(value.item(), store_array)]}
    for tag, (codec_type, split_value, _) in _CODECS.items():
        if isinstance(value, codec_type):
            return {tag: [encode_value(part, store_array) for part in split_value(value)]}
    raise UnsupportedValueError(
        f"{value!r} cannot be saved: the format does not support {value_type.__name__}. Convert "
        "such labels and cells to strings or numbers before the search."
    )


def decode_value(encoded: Any, load_array: Callable[[str], np.ndarray]) -> Any:
    """Invert `encode_value`. `load_array` returns the array with a stored name."""
    if isinstance(encoded, list):
        return [decode_value(item, load_array) for item in encoded]
    if not isinstance(encoded, dict):
        return encoded
    ((tag, parts),) = encoded.items()
    parts = decode_value(parts, load_array)
    if tag == "array":
        return load_array(*parts)
    if tag == "number":
        return np.dtype(parts[0]).type(parts[1])
    return _CODECS[tag][2](*parts)


def is_storable(value: Any) -> bool:
    """Return whether `encode_value` supports `value`."""
    try:
        encode_value(value, lambda array: "")
    except UnsupportedValueError:
        return False
    return True

"""Resolves user-supplied names and indices of columns and units."""

from typing import Any

import numpy as np

from ..utils.errors import InputError, suggest_names


def to_tuple(units: Any) -> tuple[Any, ...]:
    """Convert None, a scalar or a collection to a tuple of Python values."""
    if units is None:
        return ()
    items = [units] if np.isscalar(units) else units
    return tuple(item.item() if isinstance(item, np.generic) else item for item in items)


def normalize_label(label: Any) -> Any:
    """Return a key under which 1100, 1100.0 and "1100" are equal."""
    try:
        number = float(label)
    except TypeError, ValueError:
        return label
    return number if np.isfinite(number) else label


def resolve_indices(
    requested: Any, names: tuple[Any, ...], parameter_name: str, *, prefer_index: bool = False
) -> np.ndarray:
    """Return the index in `names` of each index or name in `requested`, in order.

    An integer that is the index of one item and the name of another raises `InputError`, unless
    `prefer_index` is true.
    """
    if not len(requested):
        return np.empty(0, dtype=np.int64)
    if all(isinstance(item, bool | np.bool_) for item in requested):
        raise InputError(
            f"{parameter_name} takes indices or names. For a mask, pass np.flatnonzero(mask)."
        )
    index_by_name = {normalize_label(name): index for index, name in enumerate(names)}
    indices = []
    for item in requested:
        name_index = index_by_name.get(normalize_label(item))
        is_index = isinstance(item, int | np.integer) and 0 <= item < len(names)
        if is_index and not prefer_index and name_index is not None and name_index != item:
            raise InputError(
                f"{parameter_name}: {item} is both an index (of {names[item]!r}) and a name. "
                f"Pass the name as a string: '{item}' or '{names[item]}'."
            )
        if isinstance(item, str) and name_index is None:
            raise InputError(
                f"{parameter_name}: {item!r} is not the name of a unit. "
                f"{suggest_names(item, names)}"
            )
        if not is_index and name_index is None:
            raise InputError(
                f"{parameter_name}: {item!r} is neither an index from 0 to {len(names) - 1} nor a "
                f"name. {suggest_names(item, names)}"
            )
        indices.append(item if is_index else name_index)
    return np.array(indices, dtype=np.int64)

"""Matches the columns of new samples to those of the training data."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..utils.errors import InputError, format_items
from .labels import normalize_label
from .resampling import MAX_STEP_RATIO, find_intervals, interpolate_rows, match_rounded_positions
from .spectral_axis import get_label_unit, is_spectral_axis, parse_axis_label

# For labels that may be identifiers, only floating-point error counts as rounding.
_MAX_IDENTIFIER_STEPS = 1e-6


class InterpolationWarning(UserWarning):
    """New spectra were interpolated onto the training axis."""


class Channels(NamedTuple):
    """Columns whose labels have one prefix and unit, in ascending order of position."""

    columns: np.ndarray
    positions: np.ndarray
    prefix: str
    unit: str

    def __str__(self) -> str:
        first, last = self.positions[[0, -1]]
        unit = f" {self.unit}" if self.unit else ""
        return f"{first:.7g} to {last:.7g}{unit} ({len(self.columns)} channels)"


def find_channels(labels: Sequence[Any]) -> Channels | None:
    """Return the largest group of numbered labels, if it has two or more, all distinct."""
    groups = defaultdict(list)
    for column, label in enumerate(labels):
        if axis_label := parse_axis_label(label):
            prefix, position, unit = axis_label
            groups[prefix, unit].append((position, column))
    if not groups:
        return None
    (prefix, unit), members = max(groups.items(), key=lambda item: len(item[1]))
    positions, columns = map(np.array, zip(*sorted(members), strict=True))
    if len(columns) < 2 or not np.diff(positions).all():
        return None
    return Channels(columns, positions, prefix, unit)


def match_columns(
    frame: pd.DataFrame, labels: pd.Index, training_values: np.ndarray, axis_unit: str | None
) -> pd.DataFrame:
    """Return the columns `labels` of `frame`; spectra on another axis are interpolated."""
    if frame.columns.equals(labels):
        return frame
    keys = [normalize_label(label) for label in frame.columns]
    counts = Counter(keys)
    index_by_key = {key: index for index, key in enumerate(keys) if counts[key] == 1}
    indices = np.array([index_by_key.get(normalize_label(label), -1) for label in labels])
    if (indices < 0).any() and (target := find_channels(labels.tolist())):
        is_unmatched = (indices[target.columns] < 0).any()
        if is_unmatched and (source := find_channels(frame.columns.tolist())):
            frame, channel_indices = _match_channels(
                frame, source, target, training_values, axis_unit
            )
            if channel_indices is not None:
                indices[target.columns] = channel_indices
    if (indices < 0).any():
        raise InputError(
            f"X lacks, or repeats, the columns {format_items(labels[indices < 0].tolist())} that "
            "the search was run on. Its columns are "
            f"{format_items(frame.columns[: len(keys)], 3)}. "
            "Rename them, or pass an array if they are the same columns in the same order."
        )
    return frame.iloc[:, indices].set_axis(labels, axis=1)


def has_spectral_channels(channels: Channels, values: np.ndarray, axis_unit: str | None) -> bool:
    """Return whether `channels` are spectra, judged by their labels and the table's `values`."""
    sampled_rows = values[:: len(values) // 50 + 1, channels.columns]
    unit = channels.unit or axis_unit or ""
    return is_spectral_axis(channels.prefix, channels.positions, unit, sampled_rows)


def _match_channels(
    frame: pd.DataFrame,
    source: Channels,
    target: Channels,
    training_values: np.ndarray,
    axis_unit: str | None,
) -> tuple[pd.DataFrame, np.ndarray | None]:
    """Return `frame`, with any interpolated columns appended, and the index of each channel."""
    if not has_spectral_channels(target, training_values, axis_unit):
        if (source.prefix, source.unit) != (target.prefix, target.unit):
            return frame, None
        nearest = match_rounded_positions(source.positions, target.positions, _MAX_IDENTIFIER_STEPS)
        return frame, None if nearest is None else source.columns[nearest]

    source_unit = get_label_unit(source.prefix, source.unit) or frame.attrs.get("axis_unit")
    target_unit = get_label_unit(target.prefix, target.unit) or axis_unit
    source, target = (
        source._replace(unit=source_unit or ""),
        target._replace(unit=target_unit or ""),
    )
    ranges = f"The new spectra run from {source}, and the training spectra from {target}."
    if source_unit and target_unit and source_unit != target_unit:
        raise InputError(f"{ranges} Convert the new axis to {target_unit}.")
    if (nearest := match_rounded_positions(source.positions, target.positions)) is not None:
        return frame, source.columns[nearest]
    left = find_intervals(source.positions, target.positions)
    if (left < 0).any():
        raise InputError(
            f"{ranges} X lacks the channels {format_items(target.positions[left < 0].tolist(), 4)}"
            ", which cannot be interpolated beyond its range, across a gap, or from steps over "
            f"{MAX_STEP_RATIO} times as large. Pass spectra that cover the training axis, or run "
            "the search on the range that both have."
        )
    try:
        values = frame.iloc[:, source.columns].to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The new spectra must be numeric: {error}.") from error
    warnings.warn(
        f"Interpolated the new spectra from {source} onto the training axis, {target}.",
        InterpolationWarning,
        skip_file_prefixes=(str(Path(__file__).parents[1]),),
    )
    interpolated = interpolate_rows(values, source.positions, target.positions, left)
    extended = pd.concat([frame.reset_index(drop=True), pd.DataFrame(interpolated)], axis=1)
    return extended, np.arange(frame.shape[1], extended.shape[1])


def cast_column(values: pd.Series, reference: pd.Series, name: Any) -> pd.Series:
    """Cast `values` to the type of `reference`; only missing values and categories can be cast."""
    if reference.dtype.kind in "fiub":
        if values.isna().all():
            return pd.Series(np.nan, index=values.index)
        raise InputError(
            f"Column {name!r} held numbers in the search, but not here. Convert it with "
            "pd.to_numeric."
        )
    if values.notna().any() and not pd.api.types.is_numeric_dtype(np.asarray(reference.dropna())):
        raise InputError(
            f"Column {name!r} held text in the search, but numbers here, which would be unknown "
            "categories. Read it as text."
        )
    return values.astype(object).astype(reference.dtype if values.isna().all() else "category")

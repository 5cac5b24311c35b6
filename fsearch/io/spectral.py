"""Detection of the columns that form spectra."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..data.spectral_axis import has_physical_labels, parse_axis, parse_axis_label
from ..utils.errors import InputError
from .sheet import Sheet

_MIN_CORRELATION = 0.85
_MIN_LABELED_CHANNELS = 3
_MIN_CHANNELS = 10


def is_spectral(X: Any) -> bool:
    """Return whether the column labels form an axis and adjacent columns are correlated.

    Parameters
    ----------
    X : DataFrame or array of shape (n_samples, n_features)
        The data. The column indices of an array serve as its axis.

    Returns
    -------
    bool
        True if `X` has at least ten numeric columns that resemble spectra.

    Examples
    --------
    >>> from fsearch.datasets import make_spectra, make_xor
    >>> is_spectral(make_spectra().X), is_spectral(make_xor().X)
    (True, False)
    """
    labels = getattr(X, "columns", None)
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X), columns=labels)
    axis = parse_axis(list(frame.columns))
    if axis is None or len(axis) < _MIN_CHANNELS or frame.empty:
        return False
    if any(dtype.kind not in "fiu" for dtype in frame.dtypes):
        return False
    sampled_rows = frame.iloc[:: len(frame) // 200 + 1]
    values = sampled_rows.to_numpy(dtype=float, na_value=np.nan)[:, np.argsort(axis)]
    values[~np.isfinite(values)] = np.nan
    if (
        len(values) >= 5
        and _compute_median_correlation(values[:, :-1], values[:, 1:]) > _MIN_CORRELATION
    ):
        return True
    # Noise, or too few samples, can mask that correlation. Each spectrum is then still smooth.
    if len(values) < 5 or parse_physical_axis([str(label) for label in frame.columns]) is not None:
        return _compute_median_correlation(values.T[:-1], values.T[1:]) > _MIN_CORRELATION
    return False


def _compute_median_correlation(left: np.ndarray, right: np.ndarray) -> float:
    """Return the median correlation of corresponding columns, excluding constant ones."""
    valid_mask = ~(np.isnan(left) | np.isnan(right))
    with np.errstate(all="ignore"):
        left, right = (
            np.where(
                valid_mask, side - side.sum(axis=0, where=valid_mask) / valid_mask.sum(axis=0), 0
            )
            for side in (left, right)
        )
        correlations = (left * right).sum(axis=0) / np.sqrt(
            (left**2).sum(axis=0) * (right**2).sum(axis=0)
        )
    correlations = correlations[np.isfinite(correlations)]
    return float(np.median(correlations)) if correlations.size else 0.0


def parse_physical_axis(headers: Sequence[str]) -> np.ndarray | None:
    """Return the positions in headers such as ``X900`` or ``900 nm``; None for ``V1, V2``."""
    axis = parse_axis(headers)
    axis_label = parse_axis_label(headers[0])
    if axis is None or axis_label is None or len(np.unique(axis)) < len(axis):
        return None
    prefix, _, unit = axis_label
    return axis if has_physical_labels(prefix, axis, unit) else None


def find_channels(sheet: Sheet, headers: list[str]) -> list[str]:
    """Return the headers of spectral channels, in ascending order of position."""
    header_groups = defaultdict(list)
    for header in headers:
        if axis_label := parse_axis_label(header):
            prefix, position, unit = axis_label
            header_groups[prefix.casefold(), unit.casefold()].append((position, header))
    channels = []
    for (prefix, _), members in header_groups.items():
        group_headers = [header for _, header in sorted(members)]
        # A few numbered columns in a wide table (x_10cm, x_20cm, x_30cm) do not make it spectra.
        has_enough_columns = (
            len(group_headers) >= _MIN_CHANNELS or len(group_headers) >= len(headers) / 2
        )
        if (
            len(group_headers) < _MIN_LABELED_CHANNELS
            or not has_enough_columns
            or _are_years(group_headers)
        ):
            continue
        has_axis_labels = prefix.startswith(("wl", "wave")) or (
            parse_physical_axis(group_headers) is not None and not _may_be_codes(group_headers)
        )
        if has_axis_labels or (
            len(group_headers) > len(headers) / 2 and _has_spectral_values(sheet, group_headers)
        ):
            channels += group_headers
    return channels


def sort_channels(headers: list[str]) -> list[str]:
    """Return channel headers in ascending order of position within each prefix and unit."""
    block_indices: dict[tuple[str, str], int] = {}

    def get_position(header: str) -> tuple[int, float]:
        prefix, position, unit = parse_axis_label(header) or ("", 0.0, "")
        block = prefix.casefold(), unit.casefold()
        return block_indices.setdefault(block, len(block_indices)), position

    return sorted(headers, key=get_position)


def _may_be_codes(headers: list[str]) -> bool:
    """Return whether headers are irregularly spaced integers, such as gene IDs."""
    if len(headers) < _MIN_CHANNELS or not all(header.isdecimal() for header in headers):
        return False
    steps = np.diff(sorted(map(int, headers)))
    # Rounding an even axis to integers changes a step by at most 1.
    return bool(np.median(np.abs(np.diff(steps))) > max(1, 0.25 * np.median(steps)))


def _are_years(group_headers: list[str]) -> bool:
    if len(group_headers) >= _MIN_CHANNELS or not all(
        re.fullmatch(r"X?(19|20)\d\d", header) for header in group_headers
    ):
        return False
    return int(group_headers[-1][-4:]) - int(group_headers[0][-4:]) < len(group_headers)


def _has_spectral_values(sheet: Sheet, group_headers: list[str]) -> bool:
    sampled_rows = sheet.cells.iloc[:: len(sheet.cells) // 200 + 1]
    try:
        return is_spectral(attrs.evolve(sheet, cells=sampled_rows).parse_columns(group_headers))
    except InputError:  # The cell is reported when the whole column is read.
        return False


def find_axis_unit(titles: Sequence[str]) -> str | None:
    """Return "cm-1" or "nm" if one of the headers in `titles` states that unit."""
    text = " ".join(titles).casefold()
    if re.search(r"cm\W{0,2}[-\u2212⁻.][1¹]|1/cm|wave.?number|raman.?shift", text):
        return "cm-1"
    return "nm" if re.search(r"(?<![a-z])nm(?![a-z])", text) else None


def build_feature_labels(sheet: Sheet, headers: list[str]) -> pd.Index:
    """Convert headers to labels: floats for wavelengths and numbers, but not for codes."""
    numbers = [header for header in headers if header.isdecimal()]
    if _may_be_codes(numbers) and not _has_spectral_values(sheet, numbers):
        return pd.Index(headers)
    if (axis := parse_physical_axis(headers)) is not None:
        return pd.Index(axis)
    labels: list[str | float] = []
    for header in headers:
        axis_label = parse_axis_label(header)
        labels.append(
            axis_label[1] if axis_label and axis_label[0] == axis_label[2] == "" else header
        )
    return pd.Index(labels)

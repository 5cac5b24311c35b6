"""Bands of neighbouring channels."""

from itertools import pairwise
from typing import Any

import attrs
import numpy as np

from ..core.space import Space, Units
from ..core.validators import whole
from ..data.spectral_axis import find_axis_gaps, parse_axis
from ..data.table import Table
from ..utils.errors import InputError, format_items


def _to_ranges(within: Any) -> tuple[tuple[float, float], ...] | None:
    if within is None:
        return None
    try:
        pairs = np.array(within, dtype=np.float64, ndmin=2).tolist()
        return tuple((min(low, high), max(low, high)) for low, high in pairs)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Wavelengths: within must be (low, high) or a list of pairs, got {within!r}."
        ) from error


def _to_axis(axis: Any) -> tuple[float, ...] | None:
    if axis is None:
        return None
    positions = parse_axis(list(axis)) if np.ndim(axis) == 1 else None
    if positions is None:
        raise InputError("Wavelengths: axis must contain one wavelength per column of X.")
    return tuple(positions.tolist())


@attrs.frozen
class Wavelengths(Space):
    """Bands of adjacent channels, named by wavelength. No band spans a gap in the axis.

    Parameters
    ----------
    band_width : int, optional
        Channels per band; 1 by default. The last band before a gap may be narrower.
    n_bands : int, optional
        Number of bands of nearly equal width. Mutually exclusive with `band_width`.
    within : (low, high) or list of (low, high), optional
        Inclusive ranges to retain, in axis units.
    axis : sequence of float, optional
        The wavelength of each column. By default it is parsed from the column labels (``900``,
        ``X900``, ``900 nm``); an array's channels are numbered from 0.
    strict : bool
        If False, clip an infeasible `n_bands` to the feasible range instead of raising an error.
    """

    band_width: int | None = attrs.field(default=None, validator=whole(1, optional=True))
    n_bands: int | None = attrs.field(default=None, validator=whole(1, optional=True))
    within: Any = attrs.field(default=None, converter=_to_ranges)
    axis: Any = attrs.field(default=None, converter=_to_axis)
    strict: bool = True

    def __attrs_post_init__(self) -> None:
        if self.band_width is not None and self.n_bands is not None:
            raise InputError("Wavelengths: pass band_width or n_bands, not both.")

    def fit(self, table: Table, y: np.ndarray, seed: int) -> Units:
        axis = self._resolve_axis(table)
        bands = self._split_bands(self._split_segments(axis))
        labels = table.names if self.axis is None and table.labels is not None else axis.tolist()
        if all(len(band) == 1 for band in bands):
            names = [labels[band[0]] for band in bands]
        else:
            wavelengths = axis.tolist()
            names = [_format_range(wavelengths[band[0]], wavelengths[band[-1]]) for band in bands]
        return Units.of_columns(table, bands, names, axis)

    def _resolve_axis(self, table: Table) -> np.ndarray:
        width = table.shape[1]
        if self.axis is not None:
            axis = np.array(self.axis)
        elif table.labels is None:
            axis = np.arange(width)
        elif (parsed_axis := parse_axis(table.names)) is not None:
            axis = parsed_axis
        else:
            invalid_labels = [
                name for name in table.names if parse_axis([name, table.names[width // 2]]) is None
            ]
            raise InputError(
                "Wavelengths cannot read a wavelength from the column labels "
                f"{format_items(invalid_labels, 4)}. Drop them, pass axis=, or use Columns()."
            )
        if len(axis) != width:
            raise InputError(
                f"Wavelengths: axis has {len(axis)} values, but X has {width} columns."
            )
        ascending = np.sort(axis)
        if len(duplicates := ascending[1:][ascending[1:] == ascending[:-1]]):
            raise InputError(
                f"Wavelengths: {format_items(duplicates.tolist())} is on the axis twice. Drop or "
                "average the repeated channels."
            )
        return axis

    def _split_segments(self, axis: np.ndarray) -> list[np.ndarray]:
        """Return the column indices of each contiguous segment of the axis."""
        descending = bool((np.diff(axis) < 0).all())
        order = np.arange(len(axis)) if descending else np.argsort(axis)
        sorted_axis = axis[order]
        keep_mask = np.ones(len(axis), dtype=bool)
        if self.within is not None:
            keep_mask = np.any(
                [(low <= sorted_axis) & (sorted_axis <= high) for low, high in self.within], axis=0
            )
        if not keep_mask.any():
            raise InputError(
                f"Wavelengths: no channel lies within {self.within}. The axis runs from "
                f"{axis.min():g} to {axis.max():g}; pass axis= if it is in other units."
            )
        breaks = 1 + np.flatnonzero(
            find_axis_gaps(np.abs(np.diff(sorted_axis))) | (keep_mask[1:] != keep_mask[:-1])
        )
        edges = pairwise([0, *breaks.tolist(), len(axis)])
        return [order[start:stop] for start, stop in edges if keep_mask[start]]

    def _split_bands(self, segments: list[np.ndarray]) -> list[np.ndarray]:
        if self.n_bands is None:
            width = self.band_width or 1
            return [
                segment[start : start + width]
                for segment in segments
                for start in range(0, len(segment), width)
            ]
        lengths = np.array([len(segment) for segment in segments])
        n_bands = min(max(self.n_bands, len(segments)), lengths.sum())
        if self.strict and n_bands != self.n_bands:
            raise InputError(
                f"Wavelengths: n_bands={self.n_bands} is impossible for {lengths.sum()} channels "
                f"in {len(segments)} contiguous segments. Choose from {len(segments)} to "
                f"{lengths.sum()}."
            )
        counts = np.ones(len(segments), dtype=np.int64)
        for _ in range(n_bands - len(segments)):
            counts[(lengths / counts).argmax()] += 1
        return [
            band
            for segment, count in zip(segments, counts, strict=True)
            for band in np.array_split(segment, count)
        ]


def _format_range(first: float, last: float) -> str:
    return f"{first:.10g}" if first == last else f"{first:.10g}-{last:.10g}"

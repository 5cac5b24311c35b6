"""The x coordinates of columns: their wavelengths, or consecutive integers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from ..data.spectral_axis import find_axis_gaps, get_label_unit, parse_axis, parse_axis_label
from ..data.table import Table
from ..io.spectral import is_spectral, parse_physical_axis
from ..search.base import BaseResult
from .style import BLUE, format_label, set_integer_ticks, set_name_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_NAMED_COLUMNS = 40


@attrs.frozen(eq=False)
class Layout:
    """The position of each column, and whether neighbours form a spectrum."""

    names: tuple[Any, ...]
    positions: np.ndarray
    is_spectral: bool = False
    label: str = "Column number"

    @classmethod
    def from_names(cls, names: Any) -> Layout:
        """Create a non-spectral layout with positions 0, 1, ..."""
        return cls(tuple(names), np.arange(len(names), dtype=float))

    @classmethod
    def from_table(cls, table: Table, axis: np.ndarray | None = None) -> Layout:
        """Create the layout of `table`. If `axis` is None, infer it from the labels and values."""
        names = table.names
        if axis is None:
            has_physical_axis = parse_physical_axis([str(name) for name in names]) is not None
            if not (
                table.is_numeric
                and len(names) > 2
                and (has_physical_axis or _has_smooth_rows(table))
            ):
                return cls.from_names(names)
            axis = parse_axis(names)
        assert axis is not None
        return cls(names, np.asarray(axis, dtype=float), True, _infer_axis_label(table, axis))

    @classmethod
    def from_result(cls, result: BaseResult) -> Layout:
        """Create the layout of the columns that `result.support` masks."""
        table = result.column_table
        unit_axes = (member.problem.units.axis for member in result.members)
        return cls.from_table(
            table, next((a for a in unit_axes if np.shape(a) == table.shape[1:]), None)
        )

    @property
    def is_named(self) -> bool:
        return not self.is_spectral and len(self.names) <= MAX_NAMED_COLUMNS

    @property
    def is_descending(self) -> bool:
        return len(self.names) > 1 and bool((np.diff(self.positions) < 0).all())

    def get_segments(self) -> list[np.ndarray]:
        """Return the column indices of each contiguous axis segment, in ascending position."""
        order = np.argsort(self.positions, kind="stable")
        return np.split(order, 1 + np.flatnonzero(find_axis_gaps(np.diff(self.positions[order]))))

    def split_at_gaps(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return positions and `values` (along their last axis), with NaN inserted at axis gaps."""
        order = np.concatenate([np.append(segment, -1) for segment in self.get_segments()])[:-1]
        return self.positions[order], np.where(order < 0, np.nan, values[..., order])

    def find_mask_runs(self, mask: np.ndarray) -> list[np.ndarray]:
        """Return the column indices of each contiguous run of True in `mask`."""
        return [
            run
            for segment in self.get_segments()
            for run in np.split(segment, 1 + np.flatnonzero(np.diff(mask[segment])))
            if mask[run[0]]
        ]

    def compute_bin_edges(self) -> np.ndarray:
        """Return the lower and upper bin edge of each column."""
        edges = np.empty((len(self.names), 2))
        median_step = np.median(np.diff(np.sort(self.positions))) if len(self.names) > 1 else 1.0
        for segment in self.get_segments():
            positions = self.positions[segment]
            steps = np.diff(positions) if len(segment) > 1 else np.array([median_step])
            edges[segment, 0] = positions - np.append(steps[0], steps)[: len(segment)] / 2
            edges[segment, 1] = positions + np.append(steps, steps[-1])[: len(segment)] / 2
        return edges

    def draw_profile(self, ax: Axes, values: np.ndarray, color: str = BLUE) -> Any:
        """Draw one value per column: a filled area for a spectrum, otherwise bars."""
        if self.is_named:
            return ax.bar(self.positions, values, color=color)
        if not self.is_spectral:
            return ax.vlines(self.positions, 0, values, color=color, linewidth=1)
        edges = self.compute_bin_edges()
        x, y = self.split_at_gaps(edges.T)[1].T.ravel(), self.split_at_gaps(values)[1].repeat(2)
        ax.plot(x, y, color=color, linewidth=0.9)
        return ax.fill_between(x, y, color=color, alpha=0.35, linewidth=0)

    def format_x_axis(self, ax: Axes) -> None:
        """Set the limits and labels of the x axis, preserving a descending order."""
        edges = self.compute_bin_edges()
        limits = (edges.min(), edges.max())
        ax.set_xlim(limits[::-1] if self.is_descending else limits)
        if self.is_named:
            set_name_ticks(ax, self.names)
            return
        ax.set_xlabel(format_label(self.label))
        if not self.is_spectral:
            set_integer_ticks(ax.xaxis)


def _has_smooth_rows(table: Table) -> bool:
    rows = np.arange(0, table.shape[0], table.shape[0] // 200 + 1)
    return is_spectral(table.take_rows(rows).to_frame())


def _infer_axis_label(table: Table, axis: np.ndarray) -> str:
    """Return the axis label, with a unit only if the column labels or the reader specify one."""
    prefix, _, suffix = parse_axis_label(table.names[0]) or ("", 0, "")
    unit = suffix.strip("()[] _") or get_label_unit(prefix, "") or table.axis_unit or ""
    if "cm" in unit:
        return "Wavenumber (cm⁻¹)"
    if unit:
        return f"Wavelength ({unit})" if unit.endswith(("m", "Å")) and unit != "ppm" else unit
    if axis.min() in (0, 1) and (axis % 1 == 0).all():
        return "Channel"
    if prefix.casefold().startswith(("wn", "waven", "raman")):
        return "Wavenumber"
    if prefix.casefold().startswith(("wl", "wavel")):
        return "Wavelength"
    # Instruments that report nm end near 2,500, or 3,300 at most; wavenumbers usually descend.
    max_wavelength = 2600 if axis[0] > axis[-1] else 3400
    return "Wavenumber" if axis.max() > max_wavelength else "Wavelength"

"""Plots of the input spectra."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.dataset import Dataset
from ..data.samples import Samples
from ..data.table import Table
from ..statistics.discrete import has_classes
from ..utils.errors import InputError
from .layout import Layout
from .style import GREY, color_by_target, get_axes, get_first_target

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_LINES, _MAX_POINTS = 150, 150_000


def spectra(X: Any, y: Any = None, *, axis: Any = None, ax: Axes | None = None) -> Axes:
    """Plot up to 150 spectra, sampled across the target's range and coloured by target.

    Parameters
    ----------
    X : array-like, DataFrame or Dataset
        The spectra, one per row.
    y : array-like, optional
        Numeric targets or class labels. With multiple targets, the first is used.
    axis : sequence of float, optional
        The wavelength of each column, if the column labels do not specify it.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that contain the plot.
    """
    if isinstance(X, Dataset):
        X, y = X.X, X.y if y is None else y
    table = Table.from_data(X)
    if not table.numeric_column_mask.any():
        raise InputError("plots.spectra needs numeric columns, but X has none.")
    if axis is not None and np.shape(axis) != table.shape[1:]:
        raise InputError(f"axis must have shape {table.shape[1:]}, got {np.shape(axis)}.")
    layout = Layout.from_table(table, None if axis is None else np.asarray(axis, dtype=float))
    samples = None if y is None else Samples.from_arrays(table, y)
    ax = get_axes(ax)
    if samples is None:
        draw_lines(ax, layout, table.values[sample_rows(table, None)], color=GREY)
    else:
        target = get_first_target(samples.y)
        rows = sample_rows(table, target)
        lines = draw_lines(ax, layout, table.values[rows], alpha=0.8)
        name = next(iter(getattr(y, "columns", [getattr(y, "name", None) or "target"])))
        color_by_target(ax, lines, target[rows], classes=has_classes(samples), name=name)
    layout.format_x_axis(ax)
    ax.set_ylabel("Signal" if layout.is_spectral else "Value")
    return ax


def sample_rows(table: Table, target: np.ndarray | None, max_rows: int = _MAX_LINES) -> np.ndarray:
    """Return row indices that span the target's range, shuffled to avoid biased overplotting."""
    n_rows, n_columns = table.shape
    count = min(n_rows, max_rows, max(10, _MAX_POINTS // n_columns))
    order = np.arange(n_rows) if target is None else np.argsort(target, kind="stable")
    rows = order[np.linspace(0, n_rows - 1, count).round().astype(int)]
    return np.random.default_rng(0).permutation(rows)


def draw_lines(ax: Axes, layout: Layout, values: np.ndarray, **style: Any) -> Any:
    """Draw one line per row of `values`."""
    from matplotlib.collections import LineCollection

    x, y = layout.split_at_gaps(values)
    lines = LineCollection(list(np.stack(np.broadcast_arrays(x, y), axis=2)), lw=0.7, **style)
    ax.add_collection(lines)
    ax.autoscale_view()
    return lines

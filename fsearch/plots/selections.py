"""Plots of the selected units and their selection frequency."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..experiments.assessment import Assessment
from ..experiments.stability import Selection, compute_frequency
from ..search.base import BaseResult, Method
from ..search.result import Result
from .layout import MAX_NAMED_COLUMNS, Layout
from .signals import draw_lines, sample_rows
from .style import (
    BLUE,
    DARK_GREY,
    GREY,
    ORANGE,
    add_legend,
    check_type,
    get_axes,
    set_integer_ticks,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_SIZES = 20


def selection(result: BaseResult, *, ax: Axes | None = None) -> Axes:
    """Plot the selected wavelengths (an ensemble's consensus) over the preprocessed spectra.

    Non-spectral data and extracted components are plotted by `subsets` instead, or by
    `frequency` for an ensemble.

    Parameters
    ----------
    result : Result or EnsembleResult
        The result of a run.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that contain the plot.
    """
    check_type(result, BaseResult, "selection", "the result of a run")
    layout, support = Layout.from_result(result), result.support
    if support is None or not layout.is_spectral:
        return frequency(result, ax=ax) if result.is_ensemble else subsets(result.members[0], ax=ax)
    ax = get_axes(ax)
    table = result.column_table
    lines = draw_lines(
        ax, layout, table.values[sample_rows(table, None, 40)], color=GREY, alpha=0.6
    )
    (mean,) = ax.plot(
        *layout.split_at_gaps(table.values.mean(axis=0)), color=DARK_GREY, linewidth=1.3
    )
    edges = layout.compute_bin_edges()
    spans = [
        (edges[run[0], 0], edges[run[-1], 1] - edges[run[0], 0])
        for run in layout.find_mask_runs(support)
    ]
    limits = ax.get_ylim()
    # The outline keeps one channel among thousands visible.
    bands = ax.broken_barh(
        spans,
        (0, 1),
        transform=ax.get_xaxis_transform(),
        facecolor=(ORANGE, 0.25),
        edgecolor=(ORANGE, 0.7),
        linewidth=0.7,
    )
    ax.set(ylim=limits, ylabel="Signal")
    layout.format_x_axis(ax)
    selection_label = "consensus" if result.is_ensemble else "chosen"
    band_label = f"{selection_label}: {support.sum()} of {len(support)} channels"
    add_legend(ax, [(bands, band_label), (mean, "mean"), (lines, "samples")])
    return ax


def subsets(result: Result, *, ax: Axes | None = None) -> Axes:
    """Plot the units in the best subset of each size, for up to 20 sizes near the selected size.

    Parameters
    ----------
    result : Result
        The result of one search.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that contain the plot.
    """
    check_type(result, Result, "subsets", "the result of one search")
    size = len(result.subset)
    nearest = sorted(result.explored, key=lambda k: abs(k - size))[:_MAX_SIZES]
    by_size = {k: result.explored[k].subset for k in nearest} | {size: result.subset}
    unit_indices = np.unique(np.concatenate(list(by_size.values())))
    if len(result.unit_names) <= MAX_NAMED_COLUMNS or len(unit_indices) > MAX_NAMED_COLUMNS:
        unit_indices = np.arange(len(result.unit_names))
    layout = Layout.from_names([result.unit_names[unit] for unit in unit_indices])
    ax = get_axes(ax)
    marker: Any = {"marker": "s", "s": 36} if layout.is_named else {"marker": "|", "s": 60}
    entries = []
    other_sizes = [k for k in by_size if k != size]
    for sizes, color, name in (
        ([size], ORANGE, "chosen"),
        (other_sizes, BLUE, "best of another size"),
    ):
        if sizes:
            x = np.searchsorted(unit_indices, np.concatenate([by_size[k] for k in sizes]))
            entries.append((ax.scatter(x, np.repeat(sizes, sizes), color=color, **marker), name))
    layout.format_x_axis(ax)
    if not layout.is_named:
        ax.set_xlabel("Unit number")
    ax.set(ylabel="Subset size", ylim=(min(by_size) - 0.7, max(by_size) + 0.7), axisbelow=True)
    ax.grid(axis="x", color=GREY, alpha=0.3)
    set_integer_ticks(ax.yaxis)
    add_legend(ax, entries)
    return ax


def frequency(source: Any, *, ax: Axes | None = None) -> Axes:
    """Plot each column's selection frequency; for wide non-spectral data, the 40 highest.

    Parameters
    ----------
    source : Assessment, EnsembleResult or list of Result
        The frequency is computed over the outer folds, the members (weighted) or the
        results.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that contain the plot.
    """
    values, layout, label = _compute_frequencies(source)
    if not layout.is_spectral and not layout.is_named:
        values = (
            values[values > 0].sort_values(ascending=False, kind="stable").iloc[:MAX_NAMED_COLUMNS]
        )
        layout = Layout.from_names(values.index)
    ax = get_axes(ax)
    layout.draw_profile(ax, values.to_numpy())
    layout.format_x_axis(ax)
    ax.set(ylim=(0, 1.04), ylabel=label)
    ax.yaxis.set_major_formatter("{x:.0%}")
    return ax


def _compute_frequencies(source: Any) -> tuple[pd.Series, Layout, str]:
    if isinstance(source, BaseResult) and source.is_ensemble:
        return source.frequency, Layout.from_result(source), "Weighted fraction of members"
    if isinstance(source, Assessment):
        values, table, label = (
            source.frequency,
            source.validation.samples.table,
            "Fraction of outer folds",
        )
        searches = source.method.members if isinstance(source.method, Method) else ()
        has_axis = any(hasattr(search.space, "axis") for search in searches)
        if tuple(values.index) == table.names:
            return values, Layout.from_table(table, source.axis if has_axis else None), label
        if has_axis and source.axis is not None:
            return (values, Layout(tuple(values.index), source.axis, True, "Wavelength"), label)
        return values, Layout.from_names(values.index), label
    description = "an assessment, an ensemble's result or a list of results"
    check_type(source, list | tuple, "frequency", description)
    for result in source or [None]:
        check_type(result, BaseResult, "frequency", description)
    values = compute_frequency([Selection.from_fitted(result) for result in source])
    layout = Layout.from_result(source[0])
    if layout.names != tuple(values.index):
        layout = Layout.from_names(values.index)
    return values, layout, "Fraction of results"

"""Plots of extracted components: their loadings and the samples' coordinates."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.problem import Problem
from ..data.labels import resolve_indices, to_tuple
from ..search.result import Result
from ..statistics.discrete import has_classes
from ..utils.errors import InputError
from .layout import Layout
from .style import (
    GREY,
    add_legend,
    check_type,
    color_by_target,
    format_label,
    get_axes,
    get_first_target,
    get_line_style,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_DEFAULT_LOADINGS = 4


def loadings(result: Result, units: Any = None, *, ax: Axes | None = None) -> Axes:
    """Plot the loadings of components along the spectrum.

    A non-linear space has no loadings, so each component's correlation with the columns is
    plotted.

    Parameters
    ----------
    result : Result
        A result whose space extracts components. ``search.adopt(X, y)`` returns one without
        searching.
    units : sequence of int or str, optional
        The indices or names of the components; by default the first four selected.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that contain the plot.
    """
    check_type(result, Result, "loadings", "the result of one search")
    problem = result.problem
    if problem.units.sources is not None:
        raise InputError(
            "plots.loadings needs a space that extracts components, such as PrincipalComponents. "
            "For columns and bands, use plots.selection."
        )
    indices = _resolve_units(
        result, result.subset[:_MAX_DEFAULT_LOADINGS] if units is None else units
    )
    label, values = _compute_loadings(problem, indices)
    layout, ax = Layout.from_result(result), get_axes(ax)
    ax.axhline(0, color=GREY, linewidth=0.8)
    markers: dict[str, Any] = {"marker": "o", "markersize": 4} if layout.is_named else {}
    entries = []
    for index, (unit, row) in enumerate(zip(indices, values, strict=True)):
        (line,) = ax.plot(
            *layout.split_at_gaps(row), linewidth=1.2, **get_line_style(index), **markers
        )
        entries.append((line, result.unit_names[unit]))
    layout.format_x_axis(ax)
    ax.set_ylabel(label)
    add_legend(ax, entries, beside=len(entries) > 6)
    return ax


def embedding(result: Result, units: Any = None, *, ax: Axes | None = None) -> Axes:
    """Plot the samples in the plane of two units, coloured by the first target.

    Parameters
    ----------
    result : Result
        The result of one search.
    units : sequence of int or str, optional
        The indices or names of two units; by default the first two selected. A band is
        represented by the mean of its channels.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that contain the plot.
    """
    check_type(result, Result, "embedding", "the result of one search")
    problem = result.problem
    if units is None:
        units = list(dict.fromkeys([*result.subset, *range(problem.n_units)]))[:2]
    indices = _resolve_units(result, units)
    if len(indices) != 2:
        raise InputError(f"plots.embedding needs two units, got {len(indices)}.")
    x, y = (
        problem.table.take(problem.units.columns([unit])).numbers("plots.embedding").mean(axis=1)
        for unit in indices
    )
    ax = get_axes(ax, (5.6, 4.4))
    points = ax.scatter(x, y, s=26 if len(x) <= 300 else 9, linewidth=0)
    classes, name = has_classes(problem.samples), problem.samples.target_name
    color_by_target(ax, points, get_first_target(problem.y), classes=classes, name=name)
    ax.set_xlabel(format_label(result.unit_names[indices[0]]))
    ax.set_ylabel(format_label(result.unit_names[indices[1]]))
    return ax


def _resolve_units(result: Result, units: Any) -> np.ndarray:
    return resolve_indices(to_tuple(units), result.unit_names, "units")


def _compute_loadings(problem: Problem, indices: np.ndarray) -> tuple[str, np.ndarray]:
    transformer, X = problem.units.transformer, problem.preprocessed.values
    # ICA's components_ is the unmixing matrix; the source spectra are the columns of mixing_.
    for name, is_transposed in (("mixing_", True), ("x_loadings_", True), ("components_", False)):
        matrix = np.asarray(getattr(transformer, name, ()))
        matrix = matrix.T if is_transposed else matrix
        if matrix.shape == (problem.n_units, X.shape[1]) and not hasattr(transformer, "kernel"):
            return "Loading", matrix[indices]
    scores, columns = (part - part.mean(axis=0) for part in (problem.table.values[:, indices], X))
    norms = np.outer(np.linalg.norm(scores, axis=0), np.linalg.norm(columns, axis=0))
    return "Correlation with the component", scores.T @ columns / np.where(norms > 0, norms, 1)

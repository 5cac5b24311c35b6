"""Plots of ranker scores."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.component import format_component
from ..core.problem import Problem
from ..core.ranker import validate_importance
from ..core.registry import as_ranker, to_space
from ..data.samples import Samples
from ..utils.errors import InputError
from .layout import Layout
from .style import BLUE, add_legend, format_label, get_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_ANNOTATIONS = 12


def ranker_scores(
    X: Any, y: Any, ranker: Any, *, space: Any = "Columns", ax: Axes | None = None
) -> Axes:
    """Plot a ranker's scores along the spectrum, or as bars for non-spectral data.

    Parameters
    ----------
    X : array-like or DataFrame
        The features, one row per sample.
    y : array-like
        The target.
    ranker : Ranker, str or array-like
        A ranker, its name, or scores returned by `fs.rank`.
    space : Space or str
        The space whose units are scored; by default, single columns.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that contain the plot.
    """
    problem = Problem.from_samples(Samples.from_arrays(X, y), to_space(space))
    name, scores = _compute_scores(problem, ranker, "Score")
    layout, units = Layout.from_table(problem.preprocessed, problem.units.axis), problem.units
    if layout.is_spectral and units.sources is not None:
        per_column = np.full(len(layout.names), np.nan)
        per_column[units.sources] = scores.repeat(units.widths)
        scores = per_column
    else:
        layout = Layout.from_names(units.names)
    ax = get_axes(ax)
    layout.draw_profile(ax, scores)
    layout.format_x_axis(ax)
    ax.set_ylabel(name)
    if not (scores < 0).any():
        ax.set_ylim(bottom=0)
    return ax


def ranker_comparison(
    X: Any, y: Any, first: Any, second: Any, *, space: Any = "Columns", ax: Axes | None = None
) -> Axes:
    """Plot one ranker's scores against another's, with one point per unit.

    For spectra the points are coloured by wavelength; otherwise the best units are labelled.

    Parameters
    ----------
    X : array-like or DataFrame
        The features, one row per sample.
    y : array-like
        The target.
    first, second : Ranker, str or array-like
        The rankers on the x and y axes: instances, names, or scores returned by `fs.rank`.
    space : Space or str
        The space whose units are scored; by default, single columns.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that contain the plot.
    """
    problem = Problem.from_samples(Samples.from_arrays(X, y), to_space(space))
    x_name, x_scores = _compute_scores(problem, first, "First score")
    y_name, y_scores = _compute_scores(problem, second, "Second score")
    layout, units = Layout.from_table(problem.preprocessed, problem.units.axis), problem.units
    ranks = pd.DataFrame({"x": x_scores, "y": y_scores}).dropna().rank()
    ax = get_axes(ax, (5.6, 4.4))
    if layout.is_spectral and units.sources is not None:
        centres = (
            np.add.reduceat(layout.positions[units.sources], units.offsets[:-1]) / units.widths
        )
        points = ax.scatter(x_scores, y_scores, c=centres, s=18, cmap="viridis", linewidth=0)
        ax.figure.colorbar(points, ax=ax, label=format_label(layout.label), pad=0.02)
    else:
        points = ax.scatter(x_scores, y_scores, color=BLUE, s=22, alpha=0.8, linewidth=0)
        ax.margins(0.1)
        best = ranks.sum(axis=1).nlargest(_MAX_ANNOTATIONS).index
        _annotate_points(ax, {units.names[unit]: (x_scores[unit], y_scores[unit]) for unit in best})
    ax.set(xlabel=x_name, ylabel=y_name)
    if np.isfinite(correlation := ranks.corr().iloc[0, 1]):
        add_legend(ax, [(points, f"rank correlation {correlation:.2f}")])
    return ax


def _annotate_points(ax: Axes, points: dict[Any, tuple[float, float]]) -> None:
    """Label the points in order, skipping any label that would overlap an earlier one."""
    min_separation = np.array([0.2 * np.ptp(ax.get_xlim()), 0.06 * np.ptp(ax.get_ylim())])
    annotated: list[tuple[float, float]] = []
    for name, point in points.items():
        if not any(
            (np.abs(np.subtract(point, other)) < min_separation).all() for other in annotated
        ):
            ax.annotate(
                format_label(name, 20), point, (4, 3), textcoords="offset points", fontsize="small"
            )
            annotated.append(point)


def _compute_scores(problem: Problem, ranker: Any, default_name: str) -> tuple[str, np.ndarray]:
    units = np.arange(problem.n_units)
    if isinstance(ranker, np.ndarray | list | tuple | pd.Series):
        name, scores = (
            getattr(ranker, "name", None) or default_name,
            np.asarray(ranker, dtype=float),
        )
        if scores.shape != units.shape:
            raise InputError(
                f"Got {scores.size} scores for {len(units)} units. Set space= to the space "
                "that was passed to fs.rank."
            )
    else:
        ranker = as_ranker(ranker)
        name = format_component(ranker).removesuffix("()")
        scores = validate_importance(ranker.scores(problem, units), units, ranker)
    return format_label(name), np.where(np.isfinite(scores), scores, np.nan)

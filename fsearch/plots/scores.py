"""Plots of the search score against subset size, evaluations and time."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..search.base import BaseResult
from ..search.result import Result
from ..utils.errors import InputError
from .style import (
    BLUE,
    GREY,
    ORANGE,
    add_legend,
    check_type,
    format_label,
    get_axes,
    set_integer_ticks,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def score_by_size(result: BaseResult, *, ax: Axes | None = None) -> Axes:
    """Plot the best search score at each subset size, with one line per ensemble member.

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
    members = _get_members(result, "score_by_size")
    ax = get_axes(ax, (5, 3.8))
    for member in members:
        explored = member.explored
        marker = "o" if len(members) == 1 and len(explored) <= 60 else ""
        (line,) = ax.plot(
            explored.sizes,
            explored.scores,
            marker=marker,
            markersize=3.5,
            **_get_member_style(members),
        )
    sizes, scores = zip(*((len(member.subset), member.score) for member in members), strict=True)
    points = ax.scatter(sizes, scores, s=60 if len(members) == 1 else 20, color=ORANGE, zorder=3)
    set_integer_ticks(ax.xaxis)
    ax.set_xlabel("Subset size")
    format_score_axis(ax, result.label, np.concatenate([m.explored.scores for m in members]))
    is_proven = result.optimal and len(members[0].explored) == len(members[0].best_by_size)
    line_label = "best of its size" if is_proven else "best visited"
    add_legend(ax, [(line, line_label), (points, "chosen")])
    return ax


def convergence(result: BaseResult, *, x: str = "evaluations", ax: Axes | None = None) -> Axes:
    """Plot the best search score so far against evaluations or time.

    Parameters
    ----------
    result : Result or EnsembleResult
        The result of a run.
    x : {"evaluations", "seconds"}
        The quantity on the x axis.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that contain the plot.
    """
    members = _get_members(result, "convergence")
    check_x_quantity(x)
    ax = get_axes(ax, (5, 3.8))
    for member in members:
        path = member.path
        x_values = np.append(path.n_evaluations, member.n_evaluations)
        if x == "seconds":
            x_values = np.append(path.seconds, member.seconds)
        scores = np.append(path.scores, path.scores[-1])
        (line,) = ax.step(x_values, scores, where="post", marker="o", markevery=[-2], ms=4)
        line.set(**_get_member_style(members))
    entries = [(line, "best so far")]
    if result.bound is not None:
        bound = ax.axhline(result.bound, color=GREY, linestyle="--", linewidth=1, zorder=1)
        entries.append((bound, "proven optimum" if result.optimal else "bound"))
    if x == "evaluations":
        set_integer_ticks(ax.xaxis)
        if max(member.n_evaluations for member in members) > 2000:
            ax.set_xscale("log")
    ax.set_xlabel("Subsets scored" if x == "evaluations" else "Seconds")
    format_score_axis(ax, result.label, np.concatenate([member.path.scores for member in members]))
    add_legend(ax, entries)
    return ax


def check_x_quantity(x: str) -> None:
    if x not in ("evaluations", "seconds"):
        raise InputError(f"x must be 'evaluations' or 'seconds', got {x!r}.")


def format_score_axis(ax: Axes, label: str, scores: np.ndarray) -> None:
    """Label the y axis, and use a log scale if `scores` span more than a factor of 30."""
    ax.set_ylabel(f"Search score ({format_label(label, 28)})")
    if scores.min() > 0 and scores.max() > 30 * scores.min():
        ax.set_yscale("log")


def _get_members(result: BaseResult, plot_name: str) -> tuple[Result, ...]:
    check_type(result, BaseResult, plot_name, "the result of a run")
    return result.members


def _get_member_style(members: tuple[Result, ...]) -> dict[str, Any]:
    is_single = len(members) == 1
    return {"color": BLUE, "alpha": 1 if is_single else 0.45, "linewidth": 1.5 if is_single else 1}

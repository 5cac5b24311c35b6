"""Plots that compare a benchmark's methods. Runs on different problems are never pooled."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..experiments.benchmark_result import Runs
from ..experiments.scoring import get_metric_label, get_metric_sign
from ..utils.errors import InputError, suggest_names
from .scores import check_x_quantity, format_score_axis
from .style import (
    BLUE,
    DARK_GREY,
    GREY,
    ORANGE,
    add_legend,
    check_type,
    format_label,
    get_axes,
    get_line_style,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N_GRID_POINTS = 300
_MAX_SHADED_METHODS = 5


def anytime(
    runs: Runs,
    dataset: Any = None,
    *,
    like: Any = None,
    x: str = "evaluations",
    ax: Axes | None = None,
) -> Axes:
    """Plot each method's median best score against evaluations or time.

    With up to five methods, the interquartile range is shaded. If the runs use several sets of
    folds, the distance from each run's target score is plotted.

    Parameters
    ----------
    runs : Runs
        The return value of `fs.benchmark`.
    dataset : hashable, optional
        The name of the data set; the first by default.
    like : hashable, optional
        The name of a method. The methods with the same space and objective are shown; by
        default, the largest such group.
    x : {"evaluations", "seconds"}
        The quantity on the x axis.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that contain the plot.
    """
    check_x_quantity(x)
    table, column = _select_problem_runs(runs, dataset, like, "anytime"), int(x == "seconds")
    completed = table[table["status"] == "ok"]
    sign = -1.0 if completed["direction"].iloc[0] == "maximize" else 1.0
    relative = completed["target"].nunique() > 1
    x_min = min(runs.paths[run][0, column] for run in completed.index)
    x_max = completed["seconds" if column else "n_evaluations"].max()
    grid = np.geomspace(x_min, 1.1 * max(x_max, x_min), _N_GRID_POINTS)
    ax, entries, medians = get_axes(ax), [], []
    for index, (method, method_runs) in enumerate(table.groupby("method", sort=False)):
        costs = np.array(
            [_compute_best_costs(runs.paths[run], column, grid, sign) for run in method_runs.index]
        )
        if relative:
            costs -= sign * method_runs[["target"]].to_numpy()
        quartiles = np.quantile(costs, [0.25, 0.5, 0.75], axis=0, method="inverted_cdf")
        quartiles = np.where(
            np.isfinite(quartiles), quartiles if relative else sign * quartiles, np.nan
        )
        style = get_line_style(index)
        entries.append((ax.step(grid, quartiles[1], where="post", **style)[0], method))
        medians.append(quartiles[1])
        if table["method"].nunique() <= _MAX_SHADED_METHODS:
            fill_style: Any = {"color": style["color"], "alpha": 0.15, "linewidth": 0}
            ax.fill_between(grid, quartiles[0], quartiles[2], step="post", **fill_style)
    target_score = 0 if relative else completed["target"].iloc[0]
    line = ax.axhline(target_score, color=GREY, linestyle="--", linewidth=1, zorder=1)
    add_legend(ax, [*entries, (line, _get_target_label(completed))], beside=True)
    ax.set(xscale="log", xlabel="Seconds" if column else "Subsets scored")
    _set_decimal_log_ticks(ax)
    scores = np.append(medians, target_score)
    format_score_axis(ax, completed["objective"].iloc[0], scores[np.isfinite(scores)])
    if relative:
        ax.set_ylabel(f"Distance from the {_get_target_label(completed)}")
    return ax


def success(runs: Runs, dataset: Any = None, *, like: Any = None, ax: Axes | None = None) -> Axes:
    """Plot the fraction of runs that have reached the target score, against evaluations.

    The target is the proven optimum, or else the best score of any run. Failed runs count as
    not reaching it.

    Parameters
    ----------
    runs : Runs
        The return value of `fs.benchmark`.
    dataset : hashable, optional
        The name of the data set; the first by default.
    like : hashable, optional
        The name of a method. The methods with the same space and objective are shown; by
        default, the largest such group.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that contain the plot.
    """
    table = _select_problem_runs(runs, dataset, like, "success")
    evaluations = table["evaluations_to_target"]
    x_max = 1.2 * table["n_evaluations"].max()
    x_min = 0.5 * evaluations.min() if evaluations.notna().any() else 1
    ax, entries = get_axes(ax), []
    for index, (method, method_runs) in enumerate(evaluations.groupby(table["method"], sort=False)):
        hit_counts = np.sort(method_runs.dropna().to_numpy())
        fractions = np.arange(len(hit_counts) + 1) / len(method_runs)
        (line,) = ax.step(
            [x_min, *hit_counts, x_max],
            [*fractions, fractions[-1]],
            where="post",
            **get_line_style(index),
        )
        entries.append((line, f"{method} ({fractions[-1]:.0%})"))
    ax.set(xscale="log", xlim=(x_min, x_max), ylim=(-0.03, 1.03), xlabel="Subsets scored")
    _set_decimal_log_ticks(ax)
    ax.set_ylabel(f"Runs at the {_get_target_label(table)}")
    ax.yaxis.set_major_formatter("{x:.0%}")
    add_legend(ax, entries, beside=True)
    return ax


def held_out_scores(runs: Runs, dataset: Any = None, *, ax: Axes | None = None) -> Axes:
    """Plot each run's held-out RMSE or accuracy and each method's mean, best method first.

    Parameters
    ----------
    runs : Runs
        The return value of `fs.benchmark`.
    dataset : hashable, optional
        The name of the data set; the first by default.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that contain the plot.
    """
    table = _select_dataset_runs(runs, dataset, "held_out_scores").dropna(subset="held_out")
    if table.empty:
        raise InputError("These runs have no held-out error. Run the benchmark with cv=5.")
    metric = table["metric"].mode()[0]
    table = table[table["metric"] == metric]
    means = table.groupby("method", sort=False)["held_out"].mean()
    means = means.sort_values(ascending=get_metric_sign(metric) > 0, kind="stable")
    ax = get_axes(ax, (7.5, 1.3 + 0.3 * len(means)))
    rows = means.index.get_indexer(table["method"])
    points = ax.scatter(table["held_out"], rows, s=22, color=BLUE, alpha=0.45, linewidth=0)
    markers = ax.scatter(means, range(len(means)), s=160, marker="|", color=ORANGE, linewidth=2.5)
    ax.set_yticks(range(len(means)), [format_label(name) for name in means.index], color=DARK_GREY)
    ax.set(ylim=(len(means) - 0.4, -0.6), axisbelow=True)
    ax.set_xlabel(format_label(f"Held-out {get_metric_label(metric)}"))
    ax.grid(axis="y", color=GREY, alpha=0.3)
    add_legend(ax, [(points, "a run"), (markers, "mean")])
    return ax


def group_runs_by_problem(table: pd.DataFrame) -> list[pd.DataFrame]:
    """Group one data set's runs by problem (space and objective), largest group first."""
    searched = table[table["problem"].notna() & (table["status"] != "skipped")]
    problem = searched.groupby("method", sort=False)["problem"].transform("min")
    parts = [part for _, part in searched.groupby(problem) if (part["status"] == "ok").any()]
    return sorted(parts, key=lambda part: -part["method"].nunique())


def _select_dataset_runs(runs: Runs, dataset: Any, plot_name: str) -> pd.DataFrame:
    check_type(runs, Runs, plot_name, "what fs.benchmark returns")
    table = runs.to_frame().reset_index(drop=True)
    names = table["dataset"].unique().tolist()
    if not names:
        raise InputError("runs contains no finished run to plot.")
    if dataset is not None and dataset not in names:
        raise InputError(f"Unknown dataset {dataset!r}. " + suggest_names(dataset, names))
    return table[table["dataset"] == (names[0] if dataset is None else dataset)]


def _select_problem_runs(runs: Runs, dataset: Any, like: Any, plot_name: str) -> pd.DataFrame:
    for problem_runs in group_runs_by_problem(_select_dataset_runs(runs, dataset, plot_name)):
        if like is None or like in problem_runs["method"].tolist():
            return problem_runs
    description = "a Search" if like is None else f"a Search named {like!r}"
    raise InputError(f"plots.{plot_name} needs a finished run of {description} on this data set.")


def _compute_best_costs(path: np.ndarray, column: int, grid: np.ndarray, sign: float) -> np.ndarray:
    costs = np.append(np.inf, sign * path[:, 2])
    return costs[np.searchsorted(path[:, column], grid, side="right")]


def _set_decimal_log_ticks(ax: Axes) -> None:
    """Use decimal tick labels on a logarithmic x axis, and more ticks if its range is small."""
    from matplotlib.ticker import LogLocator, NullFormatter

    low, high = ax.get_xlim()
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    ax.xaxis.set_major_formatter("{x:,.10g}")
    ax.xaxis.set_minor_formatter(NullFormatter())


def _get_target_label(table: pd.DataFrame) -> str:
    return "proven optimum" if table["optimum"].notna().all() else "best score found"

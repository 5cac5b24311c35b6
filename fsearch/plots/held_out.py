"""Plots of held-out predictions against measured values."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.labels import resolve_indices
from ..experiments.assessment import Assessment
from ..experiments.metrics import compute_confusion
from ..utils.errors import InputError
from .style import (
    BLUE,
    DARK_GREY,
    GREY,
    MAX_CLASSES,
    add_legend,
    check_type,
    format_label,
    get_axes,
    set_name_ticks,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def predicted(
    assessment: Assessment, *, target: Any = None, baseline: bool = True, ax: Axes | None = None
) -> Axes:
    """Plot held-out predictions against measured values, or the confusion matrix for classes.

    Parameters
    ----------
    assessment : Assessment
        The return value of `fs.assess`.
    target : str or int, optional
        The name or index of the target; the first by default.
    baseline : bool
        Whether to also plot the baseline, which has no selection.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that contain the plot.
    """
    name, measured, predictions = _get_predictions(assessment, target, baseline, "predicted")
    ax = get_axes(ax, (5, 4.8))
    if assessment.has_classes:
        _draw_confusion_matrix(
            ax, compute_confusion(measured, predictions[0], assessment.held_out.weights)
        )
        return ax
    _draw_points(ax, measured, predictions)
    # Clip the limits so that baseline outliers do not compress the method's points.
    method_values = np.concatenate([measured, predictions[0]])
    max_extension = 0.5 * np.ptp(method_values)
    all_values = np.clip(
        np.concatenate([measured, *predictions]),
        method_values.min() - max_extension,
        method_values.max() + max_extension,
    )
    margin = 0.05 * np.ptp(all_values) or 1.0
    limits = (all_values.min() - margin, all_values.max() + margin)
    ax.plot(limits, limits, color=DARK_GREY, linewidth=0.8, zorder=1)
    ax.set(xlim=limits, ylim=limits, xlabel=f"Measured {name}", ylabel=f"Predicted {name}")
    ax.set_aspect("equal")
    return ax


def residuals(
    assessment: Assessment, *, target: Any = None, baseline: bool = False, ax: Axes | None = None
) -> Axes:
    """Plot held-out residuals (predicted minus measured) against measured values.

    Parameters
    ----------
    assessment : Assessment
        The return value of `fs.assess`.
    target : str or int, optional
        The name or index of the target; the first by default.
    baseline : bool
        Whether to also plot the baseline, which has no selection.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that contain the plot.
    """
    name, measured, predictions = _get_predictions(assessment, target, baseline, "residuals")
    if assessment.has_classes:
        raise InputError("Classes have no residuals. plots.predicted draws their confusion matrix.")
    ax = get_axes(ax, (5, 3.8))
    _draw_points(ax, measured, [values - measured for values in predictions])
    ax.axhline(0, color=DARK_GREY, linewidth=0.8, zorder=1)
    ax.set(xlabel=f"Measured {name}", ylabel="Predicted – measured")
    return ax


def _get_predictions(
    assessment: Assessment, target: Any, baseline: bool, plot_name: str
) -> tuple[str, np.ndarray, list[np.ndarray]]:
    """Return the target's label, measured values, and the method's and baseline's predictions."""
    check_type(assessment, Assessment, plot_name, "an Assessment from fs.assess")
    index = 0 if target is None else resolve_indices([target], assessment.targets, "target")[0]
    held_out = assessment.held_out
    measured, *predictions = (
        values.reshape(len(values), -1)[:, index]
        for values in (
            held_out.measured,
            held_out.predicted,
            held_out.baseline if baseline else None,
        )
        if values is not None
    )
    if not held_out.classes:
        measured = measured.astype(float)
    return format_label(assessment.targets[index]), measured, predictions


def _draw_points(ax: Axes, measured: np.ndarray, predictions: list[np.ndarray]) -> None:
    size = 24 if len(measured) <= 300 else 8
    method_points = ax.scatter(
        measured, predictions[0], s=size, color=BLUE, alpha=0.8, linewidth=0, zorder=3
    )
    if len(predictions) > 1:
        baseline_points = ax.scatter(
            measured, predictions[1], s=size, facecolor="none", edgecolor=GREY, zorder=2
        )
        add_legend(ax, [(method_points, "with selection"), (baseline_points, "baseline")])


def _draw_confusion_matrix(ax: Axes, table: Any) -> None:
    counts = table.to_numpy()
    totals = counts.sum(axis=1, keepdims=True)
    fractions = counts / np.where(totals > 0, totals, 1)
    ax.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
    ax.set(xlabel="Predicted class", ylabel="True class")
    ax.spines[:].set_visible(False)
    if len(table) > 2 * MAX_CLASSES:
        return
    set_name_ticks(ax, table.columns)
    ax.set_yticks(
        range(len(table)), [format_label(name, 20) for name in table.index], fontsize="small"
    )
    if len(table) <= MAX_CLASSES:
        for (row, column), count in np.ndenumerate(counts):
            color = "white" if fractions[row, column] > 0.55 else DARK_GREY
            ax.text(column, row, f"{round(count, 1):g}", color=color, ha="center", va="center")

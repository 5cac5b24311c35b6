"""Shared plot styling: colours, axes, legends and escaped labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..utils.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, ORANGE, GREY, DARK_GREY = "#1f66a8", "#e0731d", "#a9b1ba", "#27303a"
PALETTE = (
    BLUE,
    ORANGE,
    "#1b9674",
    "#c0427f",
    "#7656b0",
    "#8a6240",
    "#45b0d8",
    "#b3a000",
    DARK_GREY,
)
MAX_CLASSES = 18


def get_axes(ax: Axes | None, size: tuple[float, float] = (7.5, 3.8)) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure of `size`."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def format_label(text: object, max_length: int = 40) -> str:
    """Truncate `text` to `max_length` and escape dollar signs, which would start mathtext."""
    label = f"{text:.10g}" if isinstance(text, float) else " ".join(str(text).split())
    if len(label) > max_length:
        label = f"{label[: max_length // 2]}…{label[-(max_length // 2 - 1) :]}"
    return label.replace("$", r"\$")


def get_color(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def get_line_style(index: int) -> dict[str, Any]:
    """Return the style of line `index`; the dash pattern changes each time the palette repeats."""
    dashes = ("-", "--", ":", "-.")[index // len(PALETTE) % 4]
    return {"color": get_color(index), "linestyle": dashes}


def add_legend(ax: Axes, entries: Sequence[tuple[Any, object]], *, beside: bool = False) -> None:
    """Add a legend of (artist, label) `entries` outside the axes: above, or `beside` them."""
    handles, labels = [handle for handle, _ in entries], [format_label(name) for _, name in entries]
    anchor: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": len(labels)}
    if beside:
        anchor = {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "ncols": 1 + len(labels) // 19}
    artist = ax.legend(
        handles, [""] * len(labels), frameon=False, fontsize="small", borderaxespad=0.1, **anchor
    )
    # Set the text last: some matplotlib versions drop a label that starts with an underscore.
    for text, label in zip(artist.get_texts(), labels, strict=True):
        text.set_text(label)


def set_name_ticks(ax: Axes, names: Sequence[object]) -> None:
    """Label positions 0, 1, ... of the x axis."""
    labels = [format_label(name, 20) for name in names]
    rotation: dict[str, Any] = {}
    if len(labels) * (1 + max(map(len, labels))) > 60:
        rotation = {"rotation": 60, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(labels)), labels, fontsize="small", **rotation)


def set_integer_ticks(axis: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))


def color_by_target(
    ax: Axes, artist: Any, y: np.ndarray, *, classes: bool, name: object = "target"
) -> None:
    """Colour a collection's items, with a legend for classes and a colour bar for numbers."""
    from matplotlib import colormaps
    from matplotlib.patches import Patch

    if not classes:
        artist.set_array(y.astype(float))
        artist.set_cmap("viridis")
        ax.figure.colorbar(artist, ax=ax, label=format_label(name), pad=0.02).solids.set_alpha(1)  # type: ignore[union-attr]
        return
    codes, labels = pd.factorize(y, sort=True)
    colors: Sequence[Any] = PALETTE
    if len(labels) > len(PALETTE):
        colors = list(colormaps["turbo"](np.linspace(0, 1, len(labels))))
    artist.set_color([colors[code] for code in codes])
    if len(labels) <= MAX_CLASSES:
        patches = [(Patch(color=colors[code]), label) for code, label in enumerate(labels)]
        add_legend(ax, patches, beside=True)


def get_first_target(y: np.ndarray) -> np.ndarray:
    return y if y.ndim == 1 else y[:, 0]


def check_type(value: Any, expected_type: Any, plot_name: str, description: str) -> None:
    """Raise `InputError` unless `value` is an instance of `expected_type`."""
    if not isinstance(value, expected_type):
        raise InputError(f"plots.{plot_name} takes {description}, got {type(value).__name__}.")

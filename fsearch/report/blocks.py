"""The building blocks of a page. They hold raw text, which the templates escape."""

import base64
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import attrs
import numpy as np
import pandas as pd

FULL_SIZE, HALF_SIZE = (9.0, 3.3), (4.45, 3.7)


def format_value(value: Any, max_length: int = 400) -> str:
    """Format `value`: four significant digits, a dash if missing, and long text truncated."""
    if value is None or value is pd.NA:
        return "–"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        number = float(value)
        if np.isnan(number):
            return "–"
        if np.isinf(number):
            return "∞" if number > 0 else "-∞"
        omit_decimals = number.is_integer() or abs(number) >= 999.95
        return f"{number:,.0f}" if omit_decimals and abs(number) < 1e9 else f"{number:#.4g}"
    text = format_names(value) if isinstance(value, tuple | list) else str(value)
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def format_names(names: Sequence[Any], max_count: int = 12) -> str:
    """Join the first `max_count` names. Wavelengths are not rounded."""
    texts = [f"{name:.10g}" if isinstance(name, float) else str(name) for name in names[:max_count]]
    return ", ".join(texts) + (
        f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    )


@attrs.frozen
class Tile:
    """A labelled summary value at the top of a page."""

    label: str
    value: str = attrs.field(converter=format_value)
    detail: str = ""


@attrs.frozen
class TextBlock:
    kind = "text"
    text: str
    style: str = ""


@attrs.frozen
class DefinitionList:
    kind = "definitions"
    definitions: Mapping[str, str]


@attrs.frozen
class TableBlock:
    """A table. With `collapsed`, only its title is visible until it is expanded."""

    kind = "table"
    title: str
    header: list[str]
    is_numeric: list[bool]
    rows: list[tuple[bool, list[str]]]
    n_omitted: int
    collapsed: bool


def build_table(
    frame: pd.DataFrame,
    title: str = "",
    *,
    max_rows: int = 200,
    highlighted: Iterable[bool] | None = None,
    collapsed: bool = False,
    formats: Mapping[str, str] | None = None,
) -> TableBlock:
    head = frame.head(max_rows).copy()
    for name, format_spec in (formats or {}).items():
        if name in head:
            head[name] = [
                format(value, format_spec) if np.isfinite(value) else value for value in head[name]
            ]
    highlights = [False] * len(head) if highlighted is None else highlighted
    cells = (
        [format_value(cell) for cell in row] for row in head.itertuples(index=False, name=None)
    )
    return TableBlock(
        title,
        [str(name).replace("_", " ") for name in frame.columns],
        [dtype.kind in "fiu" for dtype in frame.dtypes],
        list(zip(highlights, cells, strict=False)),
        len(frame) - len(head),
        collapsed,
    )


@attrs.frozen
class FigureBlock:
    kind = "figure"
    caption: str
    png: str
    is_half_width: bool


def render_figure(
    caption: str,
    plot: Callable[..., Any],
    *arguments: Any,
    size: tuple[float, float] = FULL_SIZE,
    **options: Any,
) -> FigureBlock:
    """Render `plot` on a figure outside pyplot, so that the user's backend is unchanged."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=size, dpi=150, layout="constrained")
    plot(*arguments, ax=figure.add_subplot(), **options)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150, pil_kwargs={"compress_level": 3})
    return FigureBlock(
        caption, base64.b64encode(image.getvalue()).decode("ascii"), size == HALF_SIZE
    )


@attrs.frozen
class SpectrumThumbnail:
    """The mean spectrum and the selected channels, as inline SVG coordinates in [0, 1]."""

    kind = "thumbnail"
    lines: list[str]
    bands: list[tuple[float, float]]
    axis_limits: tuple[str, str]


@attrs.frozen
class Section:
    title: str
    blocks: list[Any]


@attrs.frozen
class Page:
    title: str
    subtitle: str
    tiles: list[Tile]
    sections: list[Section]

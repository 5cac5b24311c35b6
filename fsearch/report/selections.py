"""Page sections on the selection, the search, the data and the method."""

from typing import Any, cast

import attrs
import numpy as np
import pandas as pd

from .. import plots
from ..core.component import format_component
from ..data.samples import Samples
from ..plots.layout import Layout
from ..search.base import BaseResult, Method
from ..search.ensemble import Ensemble
from ..search.result import Result
from .blocks import (
    HALF_SIZE,
    DefinitionList,
    Section,
    SpectrumThumbnail,
    TextBlock,
    Tile,
    build_table,
    format_names,
    format_value,
    render_figure,
)

_STOP_REASON_LABELS = {
    "finished": "finished",
    "budget": "stopped by its budget",
    "interrupted": "interrupted: the best so far",
}


def format_status(result: BaseResult) -> str:
    if result.optimal:
        return "proven optimal"
    gap = result.gap
    gap_text = "" if gap is None else f", at most {format_value(gap)} from the optimum"
    return _STOP_REASON_LABELS[result.stop_reason] + gap_text


def format_data_size(samples: Samples) -> str:
    rows, columns = samples.table.shape
    specimens = (
        "" if samples.groups is None else f" of {len(pd.unique(samples.groups)):,} specimens"
    )
    weighted = "" if samples.sample_weight is None else ", weighted"
    return f"{rows:,} samples{specimens} × {columns:,} columns{weighted}"


def build_selection_tile(result: BaseResult) -> Tile:
    count = f"{len(result.subset):,} of {len(result.unit_names):,}"
    if not isinstance(result, Result):
        return Tile("Consensus columns", count, f"from {len(result.members)} searches")
    kind = "columns" if result.problem.units.has_single_columns else "groups"
    if kind == "groups" and result.problem.units.axis is not None:
        kind = "bands"
    return Tile(
        f"Chosen {'components' if result.support is None else kind}", count, format_status(result)
    )


def format_selection(result: BaseResult, max_count: int) -> str:
    """Format the selected names. An ensemble's adjacent channels are merged into ranges."""
    support = result.support
    if (
        result.is_ensemble
        and support is not None
        and (layout := Layout.from_result(result)).is_spectral
    ):
        limits = [layout.positions[run[[0, -1]]] for run in layout.find_mask_runs(support)]
        return format_names(
            ["-".join(dict.fromkeys(f"{value:.10g}" for value in pair)) for pair in limits],
            max_count,
        )
    return format_names(result.names, max_count)


def build_thumbnails(result: BaseResult) -> list[SpectrumThumbnail]:
    """Return one thumbnail of the selection for spectral data, and otherwise none."""
    layout, support = Layout.from_result(result), result.support
    if support is None or not layout.is_spectral:
        return []
    table = result.column_table
    mean, edges = table.values.mean(axis=0), layout.compute_bin_edges()
    finite = np.isfinite(mean)
    if not finite.any():
        return []
    heights = 0.92 - 0.84 * (mean - mean[finite].min()) / (np.ptp(mean[finite]) or 1)
    limits = (layout.positions.min(), layout.positions.max())
    edges = (edges - edges.min()) / np.ptp(edges)
    if layout.is_descending:
        edges, limits = 1 - edges, limits[::-1]
    lines = []
    for segment in layout.get_segments():
        columns = segment[finite[segment]][:: len(mean) // 600 + 1]
        lines.append(" ".join(f"{edges[i].mean():.4f},{heights[i]:.3f}" for i in columns))
    bands = [
        (float(edges[run].min()), float(np.ptp(edges[run])))
        for run in layout.find_mask_runs(support)
    ]
    return [SpectrumThumbnail(lines, bands, (f"{limits[0]:g}", f"{limits[1]:g}"))]


def build_selection_section(result: BaseResult) -> Section:
    blocks: list[Any] = [TextBlock(format_selection(result, 500), "names")]
    spectral = Layout.from_result(result).is_spectral
    if not isinstance(result, Result):
        if spectral:
            caption = "The consensus: channels with at least half of the highest member frequency."
            blocks.append(render_figure(caption, plots.selection, result))
        caption = "The ensemble's weight on each column. Predictions come from all members."
        blocks.append(render_figure(caption, plots.frequency, result))
    elif spectral and result.support is not None:
        caption = "The selected channels over the spectra, after any preprocessing."
        blocks.append(render_figure(caption, plots.selection, result))
    else:
        blocks.append(render_figure("The best subset seen at each size.", plots.subsets, result))
        if result.support is None and result.problem.preprocessed.is_numeric:
            caption = "The loadings of the first selected components."
            blocks.append(render_figure(caption, plots.loadings, result))
    return Section("The selection, made on all training samples", blocks)


def build_search_section(result: BaseResult) -> Section:
    failed = f", of which {result.n_failed:,} failed" if result.n_failed else ""
    blocks: list[Any] = [
        TextBlock(
            f"The search scored {result.n_evaluations:,} subsets{failed} in {result.seconds:.3g} s "
            f"({format_status(result)}; engine: {result.engine}). Its score, {result.label} "
            f"{format_value(result.score)}, is a search score, not a prediction error: the subset "
            f"was selected to {result.direction} it."
        ),
        render_figure(
            "The best score seen at each size.", plots.score_by_size, result, size=HALF_SIZE
        ),
        render_figure(
            "The best score during the search.", plots.convergence, result, size=HALF_SIZE
        ),
    ]
    frame = result.to_frame()
    if result.is_ensemble:
        blocks.append(build_table(frame, "The members", collapsed=True))
    else:
        table, title = frame[["size", "score", "names"]], "The best subset visited at each size"
        blocks.append(build_table(table, title, highlighted=frame["chosen"], collapsed=True))
    return Section("The search", blocks)


def build_method_section(
    method: Any, samples: Samples, y: Any, extra_parameters: dict[str, Any], notes: tuple[str, ...]
) -> Section:
    """Describe the data, with `y` under the user's names, and the method's parameters."""
    blocks: list[Any] = []
    if Layout.from_table(samples.table).is_spectral:
        caption = "The input spectra, coloured by target."
        blocks.append(render_figure(caption, plots.spectra, samples.table, y))
    parameters = {
        "data": format_data_size(samples),
        **_format_parameters(method),
        **extra_parameters,
    }
    blocks.append(
        DefinitionList(
            {
                name: format_value(value, 800)
                for name, value in parameters.items()
                if value is not None
            }
        )
    )
    blocks += [TextBlock(note, "note") for note in dict.fromkeys(notes)]
    return Section("Data and method", blocks)


def _format_parameters(method: Any) -> dict[str, str]:
    if not isinstance(method, Method):
        return {"method": repr(method)}
    parameters = {}
    if isinstance(method, Ensemble):
        parameters["ensemble"] = f"{len(method.members)} searches"
        parameters["first member"] = format_component(method.members[0])
    for name, value in attrs.asdict(cast(Any, method), recurse=False).items():
        is_unset = value is None or (isinstance(value, tuple) and not value)
        if name != "searches" and not is_unset:
            parameters[name] = format_component(value)
    return parameters

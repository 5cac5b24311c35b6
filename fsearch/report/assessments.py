"""The page and the notebook card of an assessment."""

from typing import Any

import numpy as np
import pandas as pd

from .. import plots
from ..experiments.assessment import Assessment
from ..experiments.scoring import get_metric_label
from ..search.base import BaseResult
from ..utils.messages import deduplicate_notes
from .blocks import (
    HALF_SIZE,
    Page,
    Section,
    TableBlock,
    TextBlock,
    Tile,
    build_table,
    format_names,
    render_figure,
)
from .pages import Renderer
from .selections import (
    build_method_section,
    build_search_section,
    build_selection_section,
    build_selection_tile,
    format_data_size,
)

_MAX_PLOTTED_TARGETS = 6


def build_card(assessment: Assessment) -> Page:
    notes = [TextBlock(note, "note") for note in assessment.notes]
    blocks = [
        TextBlock(_format_verdict(assessment), "verdict"),
        _build_metrics_table(assessment),
        *notes,
    ]
    tiles = _build_tiles(assessment)
    if np.isfinite(assessment.stability):
        tiles.append(
            Tile("Stability", f"{assessment.stability:.2f}", "1 is the same subset in every fold")
        )
    return Page("Assessment", assessment.design, tiles, [Section("", blocks)])


def build_page(assessment: Assessment) -> Page:
    result, design, tiles = assessment.result, assessment.validation, _build_tiles(assessment)
    sections = [
        Section("", [TextBlock(_format_verdict(assessment), "verdict")]),
        _build_held_out_section(assessment),
    ]
    if isinstance(result, BaseResult):
        tiles.append(build_selection_tile(result))
        sections += [
            build_selection_section(result),
            *_build_stability_sections(assessment),
            build_search_section(result),
        ]
    else:
        selected_names = TextBlock(format_names(result.names, 500), "names")
        sections += [
            Section("The columns used", [selected_names]),
            *_build_stability_sections(assessment),
        ]
    extra_parameters = {
        "estimator": design.estimator,
        "validation": assessment.design,
        "baseline": assessment.baseline_name or None,
        "outer cv": None
        if design.outer is None or isinstance(design.outer.cv, tuple)
        else design.outer.cv,
        "assessment seed": str(design.seed),
    }
    y = pd.DataFrame(design.samples.y, columns=list(assessment.targets))
    notes = deduplicate_notes([*result.notes, *assessment.notes])
    sections.append(
        build_method_section(assessment.method, design.samples, y, extra_parameters, notes)
    )
    title = "Feature selection"
    if assessment.targets != ("y",):
        title += f" for {format_names(assessment.targets, 4)}"
    return Page(title, format_data_size(design.samples), tiles, sections)


def _build_tiles(assessment: Assessment) -> list[Tile]:
    metric, name = assessment.metric, get_metric_label(assessment.metric)
    tiles = [
        Tile(f"Held-out {name}", assessment.scores[metric], "on samples excluded from fitting")
    ]
    if assessment.has_baseline:
        baseline = assessment.baseline_scores[metric]
        tiles.append(Tile("Baseline", baseline, assessment.baseline_name))
    if np.isfinite(assessment.search_score):
        title = "Search score" if assessment.has_test_set else "Mean search score in folds"
        detail = "not a prediction error"
        if np.isfinite(assessment.optimism):
            detail += f"; optimism {assessment.optimism:+.3g}"
        tiles.append(Tile(title, assessment.search_score, detail))
    return tiles


def _format_verdict(assessment: Assessment) -> str:
    low, high = assessment.interval
    if np.isnan(low):
        return assessment.verdict
    return (
        f"{assessment.verdict} Selection changes the {get_metric_label(assessment.metric)} by "
        f"{assessment.difference:+.3g} (95% interval {low:+.3g} to {high:+.3g})."
    )


def _build_metrics_table(assessment: Assessment) -> TableBlock:
    variants = {"": assessment}
    if assessment.held_out.groups is not None and not assessment.is_per_specimen:
        variants[", per specimen"] = assessment.per_specimen()
    rows = {}
    for suffix, variant in variants.items():
        rows[f"With selection{suffix}"] = variant.scores
        if variant.has_baseline:
            rows[f"Baseline{suffix}"] = variant.baseline_scores
    frame = pd.DataFrame(rows).T.rename(columns=get_metric_label).reset_index(names="")
    return build_table(frame, highlighted=frame.index == 0)


def _build_held_out_section(assessment: Assessment) -> Section:
    description = (
        "Preprocessing, selection and model were fitted without the samples that they predict"
    )
    blocks: list[Any] = [
        TextBlock(f"{description}: {assessment.design}."),
        _build_metrics_table(assessment),
    ]
    if not assessment.has_classes:
        definitions = (
            "Bias is the mean of predicted minus measured, SEP the standard deviation of those "
            "residuals, and RPD the standard deviation of the measured values over SEP."
        )
        blocks.append(TextBlock(definitions, "note"))
    if len(assessment.targets) > 1:
        pooling = (
            "Over the targets, RMSE and SEP are root mean squares and other metrics are means."
        )
        target_metrics = assessment.by_target().rename(columns=get_metric_label).reset_index()
        blocks += [TextBlock(pooling, "note"), build_table(target_metrics, "Each target")]
    for target_index, target in enumerate(assessment.targets[:_MAX_PLOTTED_TARGETS]):
        caption = "Held-out predictions" + (
            f" of {target}." if len(assessment.targets) > 1 else "."
        )
        # An integer name would be interpreted as an index.
        target_key = str(target) if isinstance(target, int) else target_index
        blocks.append(
            render_figure(caption, plots.predicted, assessment, target=target_key, size=HALF_SIZE)
        )
    if len(assessment.targets) == 1 and not assessment.has_classes:
        blocks.append(
            render_figure("Their residuals.", plots.residuals, assessment, size=HALF_SIZE)
        )
    if len(assessment.targets) == 1 and assessment.has_classes:
        blocks.append(build_table(assessment.by_class().reset_index(), "Each class"))
    predictions = assessment.to_frame()
    predictions.insert(0, "sample", predictions.pop("row") + 1)
    blocks.append(build_table(predictions, "The predictions", max_rows=500, collapsed=True))
    return Section("How well it predicts new samples", blocks)


def _build_stability_sections(assessment: Assessment) -> list[Section]:
    if len(assessment.outcomes) < 2:
        return []
    blocks: list[Any] = []
    if np.isfinite(assessment.stability):
        explanation = (
            f"Each outer fold made a separate selection. Their stability index is "
            f"{assessment.stability:.2f}, where 1 means identical selections and 0 "
            "no more agreement than chance."
        )
        if assessment.outcomes[0].selection.is_extracted:
            explanation += " Each fold extracts separate components, which are matched by index."
        blocks.append(TextBlock(explanation))
    folds = assessment.by_fold().reset_index()
    blocks += [
        render_figure(
            "Selection frequency over the outer folds.", plots.frequency, assessment, size=(9, 2.7)
        ),
        build_table(folds, "The outer folds", collapsed=True),
    ]
    return [Section("How stable the selection is", blocks)]


RENDERER = Renderer(build_page, build_card)

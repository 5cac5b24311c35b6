"""The page and the notebook card of a benchmark."""

from typing import Any

import pandas as pd

from .. import plots
from ..core.component import format_component
from ..experiments.benchmark_result import Runs
from ..plots.benchmarks import group_runs_by_problem
from .blocks import (
    DefinitionList,
    FigureBlock,
    Page,
    Section,
    TableBlock,
    TextBlock,
    Tile,
    build_table,
    format_value,
    render_figure,
)
from .pages import Renderer

_MAX_FAMILIES, _MAX_PLOTTED_DATASETS, _MAX_TESTED_METHODS = 4, 12, 20
_SEARCH_COLUMN_LABELS = {
    "method": "method",
    "objective": "objective",
    "score": "mean score",
    "gap": "gap to optimum",
    "success_rate": "success rate",
    "evaluations_to_target": "evaluations to target",
    "rank": "rank",
    "size": "size",
    "seconds": "seconds",
}
_HELD_OUT_COLUMN_LABELS = {
    "method": "method",
    "metric": "metric",
    "held_out": "mean",
    "held_out_sd": "SD over runs",
    "held_out_rank": "rank",
    "size": "size",
}
_FORMATS = {"success rate": ".0%", "rank": ".2f", "size": ".1f", "evaluations to target": ",.0f"}
_SEARCH_DEFINITIONS = (
    "Scores are search scores, not prediction errors. A run succeeds if it reaches the target: the "
    "proven optimum, or else the best score of any run on the same problem. Evaluations to target "
    "counts those of unsuccessful runs too, per success."
)


def build_card(runs: Runs) -> Page:
    table = runs.to_frame()
    blocks: list[Any] = []
    if len(table):
        columns = {"dataset": "data set", **_SEARCH_COLUMN_LABELS, "held_out": "held out"}
        del columns["objective"], columns["rank"]
        blocks = [
            build_table(_select_columns(runs.summary(), columns), max_rows=40, formats=_FORMATS),
            *_build_error_tables(table, 5),
        ]
    return Page("Runs", _format_status(runs), _build_tiles(table), [Section("", blocks)])


def build_page(runs: Runs) -> Page:
    table = runs.to_frame()
    sections = []
    if len(table):
        summary = runs.summary()
        for index, (dataset, dataset_runs) in enumerate(table.groupby("dataset", sort=False)):
            blocks = _build_summary_blocks(summary[summary["dataset"] == dataset])
            if index < _MAX_PLOTTED_DATASETS:
                blocks += _build_figures(runs, dataset, dataset_runs)
            sections.append(Section(f"Data set: {dataset}", blocks))
        sections += _build_test_sections(runs, table)
    if error_tables := _build_error_tables(table, 200):
        sections.append(Section("Failed and skipped runs", error_tables))
    methods = {
        str(name): format_value(format_component(method), 800)
        for name, method in runs.methods.items()
    }
    configuration = {
        "seeds": format_value(tuple(table["seed"].unique())),
        "fold seeds": format_value(tuple(table["fold_seed"].unique())),
        "versions": ", ".join(f"{name} {version}" for name, version in runs.versions.items()),
    }
    sections += [
        Section("Methods", [DefinitionList(methods)]),
        Section("Configuration", [DefinitionList(configuration)]),
    ]
    return Page("Benchmark", _format_status(runs), _build_tiles(table), sections)


def _format_status(runs: Runs) -> str:
    if runs.stop_reason == "interrupted":
        return f"interrupted after {len(runs):,} of {runs.n_planned:,} runs"
    return "finished" + (f", with {runs.n_reused:,} runs from the store" if runs.n_reused else "")


def _build_tiles(table: pd.DataFrame) -> list[Tile]:
    counts = table["status"].value_counts()
    return [
        Tile("Data sets", table["dataset"].nunique()),
        Tile("Methods", table["method"].nunique()),
        Tile("Seeds", table["seed"].nunique()),
        Tile("Runs", len(table), ", ".join(f"{count:,} {name}" for name, count in counts.items())),
    ]


def _select_columns(frame: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
    return frame[list(columns)].dropna(axis=1, how="all").rename(columns=columns)


def _build_summary_blocks(summary: pd.DataFrame) -> list[Any]:
    blocks: list[Any] = []
    if len(search_rows := summary.dropna(subset="score")):
        blocks += [
            build_table(
                _select_columns(search_rows, _SEARCH_COLUMN_LABELS), "The search", formats=_FORMATS
            ),
            TextBlock(_SEARCH_DEFINITIONS, "note"),
        ]
    if len(held_out_rows := summary.dropna(subset="held_out")):
        blocks.append(
            build_table(
                _select_columns(held_out_rows, _HELD_OUT_COLUMN_LABELS),
                "On held-out samples",
                formats=_FORMATS,
            )
        )
    return blocks or [TextBlock("No run on this data set has a score or a held-out error.")]


def _build_figures(runs: Runs, dataset: Any, table: pd.DataFrame) -> list[FigureBlock]:
    figures = []
    if n_methods := table.dropna(subset="held_out")["method"].nunique():
        size = (9.0, 1.1 + 0.26 * n_methods)
        caption = "The held-out metric of each run, on shared folds."
        figures.append(render_figure(caption, plots.held_out_scores, runs, dataset, size=size))
    for family in group_runs_by_problem(table)[:_MAX_FAMILIES]:
        options = {"like": family["method"].iloc[0], "size": (9.0, 4.2)}
        for caption, plot in (
            ("The median over runs of the best score so far.", plots.anytime),
            ("The fraction of runs that have reached the target.", plots.success),
        ):
            figures.append(render_figure(caption, plot, runs, dataset, **options))
    return figures


def _build_test_sections(runs: Runs, table: pd.DataFrame) -> list[Section]:
    if table["method"].nunique() > _MAX_TESTED_METHODS:
        return [Section("Paired tests", [TextBlock("runs.compare() tests every pair of methods.")])]
    tests = runs.compare()
    if tests.empty:
        return []
    compared = "held-out metrics" if table["held_out"].notna().any() else "search scores"
    text = (
        f"Wilcoxon signed-rank tests on the {compared} of runs with the same seeds, with Holm's "
        "correction in each data set. The runs share their data, so the tests apply to these data "
        "sets only. The difference is the first method's mean minus the other's."
    )
    collapsed = len(tests) > 10
    test_table = build_table(
        tests.rename(columns={"p_holm": "p (Holm)"}), "Every pair", collapsed=collapsed
    )
    return [Section("Paired tests", [TextBlock(text), test_table])]


def _build_error_tables(table: pd.DataFrame, max_rows: int) -> list[TableBlock]:
    errors = table[table["cause"] != ""]
    if errors.empty:
        return []
    counts = errors.groupby(["dataset", "method", "status", "cause"], sort=False).size()
    return [build_table(counts.reset_index(name="runs"), max_rows=max_rows)]


RENDERER = Renderer(build_page, build_card)

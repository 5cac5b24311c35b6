"""The page and the notebook card of a result."""

from typing import Any

import pandas as pd

from ..data.samples import Samples
from ..search.base import BaseResult
from ..search.search import FixedSubset
from ..utils.errors import InputError
from .blocks import Page, Section, TextBlock, Tile
from .pages import Renderer
from .selections import (
    build_method_section,
    build_search_section,
    build_selection_section,
    build_selection_tile,
    build_thumbnails,
    format_data_size,
    format_selection,
    format_status,
)

# The limit for one search, including JIT time. An assessment repeats the search in each fold.
_MAX_SEARCH_SECONDS = 15.0


def build_card(result: BaseResult) -> Page:
    failed = f"{result.n_failed:,} failed; " if result.n_failed else ""
    evaluations_tile = Tile(
        "Subsets scored", result.n_evaluations, f"{failed}{result.seconds:.3g} s"
    )
    blocks = [
        *build_thumbnails(result),
        TextBlock(format_selection(result, 40), "names"),
        *(TextBlock(note, "note") for note in result.notes),
        TextBlock(f"Engine: {result.engine}. fs.assess gives the error on new samples.", "note"),
    ]
    tiles = [build_selection_tile(result), _build_score_tile(result), evaluations_tile]
    return Page(type(result).__name__, format_status(result), tiles, [Section("", blocks)])


def build_page(result: BaseResult) -> Page:
    """Build the page of the result's nested assessment, or else one without an error estimate."""
    from . import assessments

    skip_reason = _get_skip_reason(result)
    if skip_reason is None:
        try:
            assessment = _assess_result(result)
        except Exception as error:  # The selection is still reported.
            skip_reason = f"Nested validation was tried, and failed: {error}"
        else:
            return assessments.build_page(assessment)
    advice = (
        "The search score is not a prediction error, and this page holds no estimate of one: "
        f"fs.assess(search, X, y).report(path) gives it. {skip_reason}"
    )
    samples = result.samples
    return Page(
        "Feature selection",
        format_data_size(samples),
        [
            build_selection_tile(result),
            _build_score_tile(result),
            Tile("Error on new samples", "not estimated"),
        ],
        [
            Section("", [TextBlock(advice, "verdict")]),
            build_selection_section(result),
            build_search_section(result),
            build_method_section(
                result.search, samples, _restore_target(samples), {}, result.notes
            ),
        ],
    )


def _build_score_tile(result: BaseResult) -> Tile:
    return Tile(f"Search score ({result.label})", result.score, "not a prediction error")


def _get_skip_reason(result: BaseResult) -> str | None:
    """Return why the report does not run nested validation, or None if it does."""
    from ..experiments.defaults import DEFAULT_N_FOLDS
    from ..experiments.holdout import check_has_model

    first_member = result.members[0]
    if result.stop_reason == "interrupted":
        return "The search was interrupted, so it was not repeated."
    if not result.is_ensemble and isinstance(first_member.search.strategy, FixedSubset):
        return "The subset was given, so its choice cannot be repeated without the held-out rows."
    if result.n_replayed:
        return "The search was resumed from a checkpoint, so repeating it may take long."
    if result.seconds > _MAX_SEARCH_SECONDS:
        return f"Nested validation would take about {DEFAULT_N_FOLDS * result.seconds:,.0f} s."
    try:
        check_has_model(result.search, result.samples, first_member.estimator)
    except InputError as error:
        return str(error)
    return None


def _assess_result(result: BaseResult) -> Any:
    from ..experiments.assess import run_assessment
    from ..experiments.design import design_validation

    design = design_validation(result.search, result.samples, estimator=result.members[0].estimator)
    return run_assessment(design, result=result)


def _restore_target(samples: Samples) -> Any:
    """Return y with its original name and dtype."""
    if samples.y.ndim > 1:
        return samples.y
    dtype = "category" if samples.y_is_categorical else None
    return pd.Series(samples.y, name=samples.target_name, dtype=dtype)


RENDERER = Renderer(build_page, build_card)

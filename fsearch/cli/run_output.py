"""The terminal output of `fsearch run` and `fsearch demo`."""

import shutil
import textwrap
from typing import Any

import numpy as np

from ..core.component import format_component
from ..experiments.assessment import Assessment
from ..experiments.scoring import get_metric_label
from ..io import is_spectral
from ..search.base import BaseResult
from ..search.ensemble import Ensemble
from ..search.search import Search
from ..utils.messages import get_note_code
from .console import format_label, print_line, render_message

_INDENT = 15
_MAX_NAMES, _MAX_CLASSES = 40, 12
_STOP_DESCRIPTIONS = {
    "budget": "; budget exhausted",
    "interrupted": "; interrupted, so the best so far",
}


def print_field(heading: str, text: str) -> None:
    """Print a heading and its text, wrapped to the terminal width."""
    width = shutil.get_terminal_size((10**6, 24)).columns
    prefix = (f"{heading}:" if heading else "").ljust(_INDENT)
    lines = textwrap.wrap(text, max(width - _INDENT, 40), break_on_hyphens=False)
    print_line(prefix + f"\n{' ' * _INDENT}".join(lines))


def print_method(method: Search | Ensemble) -> None:
    if isinstance(method, Ensemble):
        description = "one model on the consensus" if method.single else "an ensemble"
        print_field(
            "Method", f"{description} of {len(method.searches)} searches (--python shows them)"
        )
        return
    parts = (method.preprocess, method.space, method.objective, method.strategy)
    print_field("Method", ", ".join(format_component(part) for part in parts if part is not None))


def print_selection(result: BaseResult) -> None:
    print_field("Selected", _format_selection(result))
    if result.is_ensemble and len(result.members) > 1:
        print_field("", "These are the members' consensus; predictions use every member.")
    elif result.is_ensemble and result.members[0].search.preprocess is not None:
        print_field("Preprocessing", format_component(result.members[0].search.preprocess))


def print_search_score(result: BaseResult) -> None:
    score = f"{result.label} {result.score:.4g}"
    print_field("Search score", f"{score} (optimistically biased: not a prediction error)")
    failed = f", {result.n_failed:,} failed" if result.n_failed else ""
    status = (
        "; proven optimal" if result.optimal else _STOP_DESCRIPTIONS.get(result.stop_reason, "")
    )
    print_field("Searched", f"{result.n_evaluations:,} subsets{failed}{status}")
    for note in result.notes:
        print_field("Note", render_message(note))


def print_assessment(assessment: Assessment, search_notes: tuple[str, ...]) -> None:
    heading = "Test set" if assessment.has_test_set else "Nested"
    if not assessment.has_classes:
        heading = "Test error" if assessment.has_test_set else "Nested error"
    print_field(
        heading, f"{_format_metrics(assessment.scores, assessment.metric)} ({assessment.design})"
    )
    if assessment.has_baseline:
        print_field(
            "Baseline",
            f"{_format_metrics(assessment.baseline_scores, assessment.metric)} "
            f"({assessment.baseline_name})",
        )
    if len(assessment.targets) > 1:
        for target, scores in assessment.by_target().iterrows():
            text = f"{format_label(target)}, with selection: {_format_metrics(scores)}"
            if assessment.has_baseline:
                baseline_scores = scores.filter(like="baseline_").rename(
                    lambda x: x.removeprefix("baseline_")
                )
                text += f"; baseline: {_format_metrics(baseline_scores)}"
            print_field("", text)
    elif assessment.has_classes:
        for label, row in assessment.by_class().head(_MAX_CLASSES).iterrows():
            rates = f"sensitivity {row['sensitivity']:.3f}, specificity {row['specificity']:.3f}"
            print_field("", f"{format_label(label)}, with selection: {rates}")
    if assessment.has_baseline:
        low, high = assessment.interval
        change = f"{get_metric_label(assessment.metric)} {assessment.difference:+.3g}"
        print_field("Difference", f"{change} (95% interval {low:+.3g} to {high:+.3g})")
    print_field("Verdict", assessment.verdict)
    # Each fold repeats the search's notes with different counts.
    printed_codes = set(map(get_note_code, search_notes))
    for note in assessment.notes:
        if get_note_code(note) not in printed_codes:
            print_field("Note", render_message(note))


def _format_metrics(scores: Any, metric: str = "rmse") -> str:
    """Return the usual metrics, after `metric` if it is another."""
    is_usual = metric in ("rmse", "r2", "accuracy", "balanced_accuracy")
    text = "" if is_usual else f"{get_metric_label(metric)} {scores[metric]:.3f}, "
    if "rmse" in scores:
        return f"{text}RMSE {scores['rmse']:.4g}, R² {scores['r2']:.3f}"
    return f"{text}accuracy {scores['accuracy']:.3f}, balanced {scores['balanced_accuracy']:.3f}"


def _format_selection(result: BaseResult) -> str:
    if (ranges := get_channel_ranges(result)) is not None:
        assert result.support is not None
        items = [" to ".join(dict.fromkeys(map(format_label, endpoints))) for endpoints in ranges]
        count = f"{result.support.sum()} of {len(result.support)} channels"
    else:
        items = [format_label(name) for name in result.names]
        count = f"{len(items)} of {len(result.unit_names)}"
    omitted_count = len(items) - _MAX_NAMES
    suffix = f" and {omitted_count} more (--csv lists all)" if omitted_count > 0 else ""
    return f"{count}: {', '.join(items[:_MAX_NAMES])}{suffix}"


def get_channel_ranges(result: BaseResult) -> list[tuple[Any, Any]] | None:
    """Return the first and last label of each selected channel range; None if not spectra."""
    support, axis = result.support, result.axis
    if support is None or axis is None:
        return None
    space = getattr(result.search, "space", None)
    table = result.column_table
    labels: Any = table.names if getattr(space, "axis", None) is None else axis.tolist()
    by_wavelength = hasattr(space, "axis") or isinstance(labels[0], float)
    if getattr(space, "groups", None) or not (by_wavelength or is_spectral(table.to_frame())):
        return None
    edges = np.flatnonzero(np.diff(support, prepend=False, append=False)).reshape(-1, 2)
    return [(labels[start], labels[stop - 1]) for start, stop in edges]

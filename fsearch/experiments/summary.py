"""Means, ranks and paired tests of a run table. Different problems are never pooled."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ..runner.ties import TIE_TOLERANCE
from ..utils.errors import InputError
from .run_table import get_cost_signs
from .scoring import get_metric_sign

_PAIRING_COLUMNS = ["dataset", "fold_seed", "seed"]
# For each score column, the column in which two runs must be equal to be comparable.
_COMPARABILITY_COLUMNS = {"score": "problem", "held_out": "metric"}
_TEST_COLUMNS = ["dataset", "method", "other", "n", "wins", "ties", "losses", "difference", "p"]


def summarize_runs(table: pd.DataFrame) -> pd.DataFrame:
    """Return a row per data set and method."""
    is_ok = table["status"] == "ok"
    reached = table["reached"].astype(float)
    rows = table.assign(
        ok=is_ok,
        failed=table["status"] == "failed",
        skipped=table["status"] == "skipped",
        objective=table["objective"].where(table["objective"] != ""),
        metric=table["metric"].where(table["metric"] != ""),
        reached=reached,
        evaluations_used=table["evaluations_to_target"].fillna(table["n_evaluations"]),
        n_evaluations=table["n_evaluations"].where(table["objective"] != ""),
        seconds=table["seconds"].where(is_ok),
        rank=_compute_ranks(table, "score"),
        held_out_rank=_compute_ranks(table, "held_out"),
    )
    groups = rows.groupby(["dataset", "method"], sort=False)
    summary = groups.agg(
        runs=("status", "size"),
        failed=("failed", "sum"),
        skipped=("skipped", "sum"),
        objective=("objective", "first"),
        score=("score", "mean"),
        score_sd=("score", "std"),
        optimum=("optimum", "mean"),
        gap=("gap", "mean"),
        success_rate=("reached", "mean"),
        evaluations_to_target=("evaluations_used", "sum"),
        rank=("rank", "mean"),
        metric=("metric", "first"),
        held_out=("held_out", "mean"),
        held_out_sd=("held_out", "std"),
        held_out_rank=("held_out_rank", "mean"),
        size=("size", "mean"),
        n_evaluations=("n_evaluations", "mean"),
        seconds=("seconds", "mean"),
    )
    successes = groups["reached"].sum(min_count=1)
    per_success = summary["evaluations_to_target"] / successes
    summary["evaluations_to_target"] = per_success.mask(successes == 0, np.inf)
    return summary.reset_index()


def _compute_costs(table: pd.DataFrame, on: str) -> pd.Series:
    if on == "score":
        return (get_cost_signs(table["direction"]) * table["score"]).where(table["problem"].notna())
    return table["held_out"] * table["metric"].map(get_metric_sign)


def _is_tied(first: Any, second: Any) -> Any:
    return np.abs(first - second) <= TIE_TOLERANCE * np.abs(first)


def _compute_ranks(table: pd.DataFrame, on: str) -> pd.Series:
    """Rank the comparable runs with equal seeds. Ties get the mean rank; failures rank last."""
    costs = _compute_costs(table, on).astype(float)
    keys = table[[*_PAIRING_COLUMNS, _COMPARABILITY_COLUMNS[on]]]
    if on == "held_out":
        metrics = table["metric"].where(costs.notna()).groupby(table["dataset"]).transform("first")
        keys = keys.assign(metric=keys["metric"].where(costs.notna(), metrics))
    costs = costs.mask(table["status"] == "failed", np.inf).dropna().sort_values()
    group_keys = [column[costs.index] for _, column in keys.items()]
    previous = costs.groupby(group_keys).shift()
    is_new = ~(_is_tied(previous, costs) | (previous == costs))
    levels = is_new.groupby(group_keys).cumsum().groupby(group_keys)
    return levels.rank().where(levels.transform("size") > 1).reindex(table.index)


def run_paired_tests(table: pd.DataFrame, on: str, over: str) -> pd.DataFrame:
    """Return a row per pair of methods. `difference` is the mean of `method` minus `other`."""
    if on not in _COMPARABILITY_COLUMNS or over not in ("seeds", "datasets"):
        raise InputError(
            "compare: on must be 'score' or 'held_out' and over must be 'seeds' or 'datasets', "
            f"got on={on!r} and over={over!r}."
        )
    if on == "held_out" and table[on].isna().all():
        raise InputError("These runs have no held-out error. Run the benchmark with cv=5.")
    rows = []
    for method, other, paired in _iterate_method_pairs(table, on):
        by_dataset = paired.groupby(level="dataset", sort=False)
        if over == "datasets":
            means = by_dataset.mean()
            # Units differ between data sets, so test the relative differences.
            scale = (means["cost"].abs() + means["cost_other"].abs()) / 2
            rows.append(
                ("all", method, other, *_run_wilcoxon_test(means.div(scale.replace(0, 1), axis=0)))
            )
        else:
            # A deterministic method repeats itself for every seed, which adds no evidence.
            rows += [
                (dataset, method, other, *_run_wilcoxon_test(pairs.drop_duplicates()))
                for dataset, pairs in by_dataset
            ]
    tests = pd.DataFrame(rows, columns=_TEST_COLUMNS)
    return tests.assign(
        p_holm=tests["p"].groupby(tests["dataset"]).transform(_apply_holm_correction)
    )


def _iterate_method_pairs(table: pd.DataFrame, on: str) -> Iterator[tuple[Any, Any, pd.DataFrame]]:
    scored = table.assign(cost=_compute_costs(table, on), value=table[on]).dropna(subset="cost")
    indexed = scored.set_index([*_PAIRING_COLUMNS, _COMPARABILITY_COLUMNS[on]])
    methods = {
        name: rows[["cost", "value"]] for name, rows in indexed.groupby("method", sort=False)
    }
    for method, other in combinations(methods, 2):
        paired = methods[method].join(methods[other].add_suffix("_other"), how="inner")
        if len(paired):
            yield method, other, paired


def _run_wilcoxon_test(paired: pd.DataFrame) -> tuple[Any, ...]:
    from scipy.stats import wilcoxon

    untied = paired[~_is_tied(paired["cost"], paired["cost_other"])]
    differences = (untied["cost"] - untied["cost_other"]).to_numpy()
    p = float(wilcoxon(differences).pvalue) if len(differences) > 1 else 1.0
    counts = (
        int((differences < 0).sum()),
        len(paired) - len(differences),
        int((differences > 0).sum()),
    )
    return len(paired), *counts, (paired["value"] - paired["value_other"]).mean(), p


def _apply_holm_correction(p: pd.Series) -> pd.Series:
    ascending = p.sort_values()
    return (ascending * np.arange(len(p), 0, -1)).cummax().clip(upper=1).reindex(p.index)

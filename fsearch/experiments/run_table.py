"""The table of a benchmark's trials, each compared with the best score of its problem."""

from itertools import product
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..runner.ties import compute_tie_limit
from ..search.search import Search
from ..storage.fingerprint import compute_fingerprint
from ..storage.versions import get_versions
from .plan import Job, Plan
from .trial import Trial

_PROBLEM_FIELDS = ("space", "objective", "preprocess", "min_size", "max_size", "include", "exclude")
_COLUMNS = """dataset method seed fold_seed status objective direction score size subset names
    n_evaluations n_failed stop_reason optimal problem optimum gap target reached
    evaluations_to_target metric held_out seconds cause"""


def assign_problem_ids(plan: Plan) -> dict[tuple[Any, Any, int], int]:
    """Map (data set, method, fold seed) to an ID that is equal for identical problems."""
    fingerprints = {
        name: compute_fingerprint([getattr(method, key) for key in _PROBLEM_FIELDS], warn=False)
        for name, method in plan.methods.items()
        if isinstance(method, Search)
    }
    ids: dict[Any, int] = {}
    problem_ids = {}
    for dataset, method, fold_seed in product(plan.samples, fingerprints, plan.fold_seeds):
        fixed_seed = plan.methods[method].fold_seed
        identity = (dataset, fingerprints[method], fold_seed if fixed_seed is None else fixed_seed)
        problem_ids[dataset, method, fold_seed] = ids.setdefault(identity, len(ids))
    return problem_ids


def get_cost_signs(directions: pd.Series) -> np.ndarray:
    """Return the factors that convert scores to costs."""
    return np.where(directions == "maximize", -1.0, 1.0)


def build_run_table(
    plan: Plan, trials: dict[Job, Trial], problem_ids: dict[tuple[Any, Any, int], int]
) -> tuple[pd.DataFrame, tuple[np.ndarray, ...]]:
    """Return the table of the completed runs, and the path of each row."""
    jobs = [job for job in plan.list_jobs() if job in trials]
    n_runs = len(jobs)
    jobs += [job for job in trials if job.is_proof and trials[job].optimal]
    row_trials = [trials[job] for job in jobs]
    table = pd.DataFrame(jobs, columns=list(Job._fields))
    for field in attrs.fields(Trial):
        if field.name != "path":
            table[field.name] = [getattr(trial, field.name) for trial in row_trials]
    ids = [problem_ids.get((job.dataset, job.method, job.fold_seed)) for job in jobs]
    table["problem"] = pd.array(ids, dtype="Int64")
    table["size"] = [len(trial.subset) if trial.status == "ok" else np.nan for trial in row_trials]
    _add_targets(table, row_trials)
    table = table.iloc[:n_runs][_COLUMNS.split()]
    version_columns = {f"{name}_version": version for name, version in get_versions().items()}
    return table.assign(**version_columns), tuple(trial.path for trial in row_trials[:n_runs])


def _add_targets(table: pd.DataFrame, trials: list[Trial]) -> None:
    sign = pd.Series(get_cost_signs(table["direction"]))
    costs = sign * table["score"].astype(float)

    def compute_problem_minimum(values: pd.Series) -> pd.Series:
        return values.groupby(table["problem"]).transform("min").astype(float)

    optimum = compute_problem_minimum(costs.where(table["optimal"].astype(bool)))
    target = optimum.fillna(compute_problem_minimum(costs))
    reached = costs <= compute_tie_limit(target)
    # A failed run has no direction, so use that of its problem.
    sign = compute_problem_minimum(sign.where(costs.notna()))
    table["optimum"], table["target"] = sign * optimum, sign * target
    table["gap"] = (costs - optimum).mask(reached & optimum.notna(), 0.0)
    is_counted = target.notna() & (table["status"] != "skipped")
    table["reached"] = reached.astype("boolean").where(is_counted)
    table["evaluations_to_target"] = [
        _count_evaluations_to_target(trial, factor, limit) if has_reached else np.nan
        for trial, factor, limit, has_reached in zip(
            trials, sign, compute_tie_limit(target), reached, strict=True
        )
    ]


def _count_evaluations_to_target(trial: Trial, sign: float, limit: float) -> float:
    reached_indices = np.flatnonzero(sign * trial.path[:, 2] <= limit)
    return float(trial.path[reached_indices[0], 0] if len(reached_indices) else trial.n_evaluations)

"""One run of a benchmark, reduced to the values in its table row."""

import math
import time
from typing import Any

import attrs
import numpy as np

from ..data.labels import resolve_indices
from ..data.samples import Samples
from ..search.base import BaseResult, Method
from ..search.result import Result
from ..strategies.exhaustive import Exhaustive
from ..utils.errors import InputError, NoFeasibleSubsetError
from .defaults import has_model, make_default_model
from .holdout import evaluate_fold, fit_method
from .plan import Job, Plan
from .predictions import HeldOutPredictions
from .scoring import find_objective_scoring, resolve_metric

# Limits on automatic proofs. They are counts, not times, so that results are reproducible.
_MAX_BRANCH_AND_BOUND_UNITS, _MAX_NODES, _MAX_ENUMERATED_UNITS = 64, 1_000_000, 10
_EMPTY_PATH = np.empty((0, 3))


@attrs.frozen(eq=False, kw_only=True)
class Trial:
    """The outcome of a run. `path` has a row (evaluations, seconds, score) per improvement."""

    status: str = "ok"
    cause: str = ""
    objective: str = ""
    direction: str = ""
    score: float = math.nan
    subset: tuple[int, ...] = ()
    names: tuple[Any, ...] = ()
    n_evaluations: int = 0
    n_failed: int = 0
    stop_reason: str = ""
    optimal: bool = False
    held_out: float = math.nan
    metric: str = ""
    seconds: float = math.nan
    path: np.ndarray = _EMPTY_PATH


def run_trial(plan: Plan, job: Job) -> tuple[Job, Trial]:
    """Run a job. Any exception except `KeyboardInterrupt` is recorded as the trial's cause."""
    start_time = time.perf_counter()
    try:
        return job, _run_proof(plan, job) if job.is_proof else _run_method(plan, job)
    except (Exception, SystemExit) as error:
        is_invalid = isinstance(error, InputError) and not isinstance(error, NoFeasibleSubsetError)
        status, seconds = "skipped" if is_invalid else "failed", time.perf_counter() - start_time
        return job, Trial(status=status, cause=_format_cause(error), seconds=seconds)


def _format_cause(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _run_method(plan: Plan, job: Job) -> Trial:
    method = plan.make_seeded_method(job)
    trial = _fit_to_all_rows(method, plan.samples[job.dataset], job.seed)
    if not plan.folds:
        return trial
    try:
        metric, score = _compute_held_out_score(plan, job, method)
    except Exception as error:
        if not isinstance(method, Method):
            raise
        return attrs.evolve(trial, cause=f"No held-out error: {_format_cause(error)}")
    return attrs.evolve(trial, metric=metric, held_out=score)


def _fit_to_all_rows(method: Any, samples: Samples, seed: int) -> Trial:
    start_time = time.perf_counter()
    fitted = fit_method(method, samples, seed=seed)
    fields: dict[str, Any] = {"seconds": time.perf_counter() - start_time}
    attributes = ["subset", "names", "score", "n_evaluations", "stop_reason"]
    if isinstance(fitted, BaseResult):
        attributes += ["n_failed", "optimal", "direction"]
        fields["objective"] = fitted.label
    if isinstance(fitted, Result):
        path = fitted.path
        fields["path"] = np.column_stack([path.n_evaluations, path.seconds, path.scores])
    return Trial(**fields, **{name: getattr(fitted, name) for name in attributes})


def _compute_held_out_score(plan: Plan, job: Job, method: Any) -> tuple[str, float]:
    """Return the name and value of the primary metric, pooled over the outer folds."""
    samples, folds = plan.samples[job.dataset], plan.folds[job.dataset, job.fold_seed]
    estimator = plan.estimator
    if estimator is None and not has_model(method, samples):
        estimator = make_default_model(samples).estimator
    outcomes = [evaluate_fold(method, samples, fold, estimator, seed=job.seed) for fold in folds]
    held_out = HeldOutPredictions.from_outcomes(samples, [test for _, test in folds], outcomes)
    default = find_objective_scoring(plan.methods.values())
    metric = resolve_metric(
        plan.scoring, samples, classes=held_out.classes, default=default, model=plan.estimator
    )
    return metric.name, held_out.compute_metric(metric)


def _run_proof(plan: Plan, job: Job) -> Trial:
    """Search the job's problem exhaustively if that is cheap, or else return an empty trial."""
    search, samples = plan.make_seeded_method(job), plan.samples[job.dataset]
    problem = search.build_problem(samples)
    included = resolve_indices(search.include, problem.units.names, "include")
    n_free = problem.n_units - len(np.union1d(included, problem.excluded))
    if n_free > _MAX_BRANCH_AND_BOUND_UNITS:
        return Trial()
    scorer = search.objective.bind(problem)
    can_enumerate = scorer.is_vectorized and n_free <= _MAX_ENUMERATED_UNITS
    if not can_enumerate and not (scorer.has_bound and scorer.has_compiled_proof):
        return Trial()
    exhaustive = attrs.evolve(
        search, strategy=Exhaustive(each_size=False), max_evaluations=_MAX_NODES, max_seconds=None
    )
    return _fit_to_all_rows(exhaustive, samples, job.seed)

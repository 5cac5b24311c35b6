"""One run of a strategy, from bound objective to result."""

import math
from functools import partial
from typing import Any, NoReturn, Protocol

import numpy as np

from ..core.evaluator import Candidate, Evaluator, compute_scores
from ..core.objective import Objective, get_cost_sign
from ..core.problem import Problem
from ..core.scorer import Scorer
from ..core.strategy import Strategy
from ..data.labels import resolve_indices
from ..runner.batch import to_indices
from ..runner.budget import BudgetExhausted
from ..runner.constraints import SubsetLimits
from ..runner.runner import BatchRunner, ScoreJournal, SearchStalled
from ..runner.ties import is_improvement
from ..utils.errors import InputError, NoFeasibleSubsetError, SearchInterrupted, format_items
from ..utils.messages import Note, Parameter
from ..utils.progress import Progress
from .history import BestBySize, SearchPath
from .result import Result, StopReason


class SearchSpec(Protocol):
    """The read-only attributes of a `Search` that a run uses."""

    @property
    def objective(self) -> Objective: ...
    @property
    def strategy(self) -> Strategy: ...
    @property
    def include(self) -> tuple[Any, ...]: ...
    @property
    def min_size(self) -> int: ...
    @property
    def max_size(self) -> int | None: ...
    @property
    def max_evaluations(self) -> int | None: ...
    @property
    def max_seconds(self) -> float | None: ...
    @property
    def random_state(self) -> int | None: ...


def build_subset_limits(
    problem: Problem, include: Any, min_size: int, max_size: int | None
) -> SubsetLimits:
    """Resolve the names in `include`, and raise `InputError` if no subset is feasible."""
    names, excluded = problem.units.names, problem.excluded
    included = np.unique(resolve_indices(include, names, "include"))
    if conflicts := [names[unit] for unit in included if unit in excluded]:
        raise InputError(
            t"{format_items(conflicts)} is in both include and exclude. Remove it from "
            t"{Parameter('include')} or from {Parameter('exclude')}."
        )
    if min_size > len(names) - len(excluded):
        raise InputError(
            t"{Parameter('min_size', int(min_size))} is impossible: the space has {len(names)} "
            t"units, of which {len(excluded)} are excluded. Decrease it or add units."
        )
    if max_size is not None and len(included) > max_size:
        raise InputError(
            t"{Parameter('include')} has {len(included)} units, more than "
            t"{Parameter('max_size', int(max_size))}, which counts them too. Increase the limit."
        )
    return SubsetLimits.from_indices(len(names), included, excluded, min_size, max_size)


def run_search(
    search: SearchSpec,
    problem: Problem,
    *,
    start_time: float,
    n_jobs: int | None = 1,
    progress: bool = False,
    journal: ScoreJournal | None = None,
) -> Result:
    """Run the search's strategy on a prepared problem. `start_time` is a `perf_counter` value."""
    limits = build_subset_limits(problem, search.include, search.min_size, search.max_size)
    sign, scorer = get_cost_sign(search.objective), search.objective.bind(problem)
    with Progress(
        type(search.strategy).__name__, "subsets", search.max_evaluations, progress
    ) as progress_bar:
        runner = BatchRunner(
            partial(compute_scores, scorer),
            sign,
            limits,
            progress_bar,
            start_time=start_time,
            is_incremental=scorer.incremental,
            max_evaluations=search.max_evaluations,
            max_seconds=search.max_seconds,
            n_jobs=n_jobs,
            journal=journal,
        )
        evaluator = Evaluator(runner, scorer, problem)
        selected, stop_reason = _run_strategy(search, evaluator)
    if not math.isfinite(selected.cost):
        _raise_no_feasible_subset(search, runner, stop_reason)
    result = _build_result(search, problem, scorer, runner, evaluator, selected, stop_reason)
    if stop_reason == "interrupted":
        raise SearchInterrupted(result)
    return result


def _run_strategy(search: SearchSpec, evaluator: Evaluator) -> tuple[Candidate, StopReason]:
    try:
        returned = search.strategy.search(evaluator, np.random.default_rng(search.random_state))
        if returned is not None:
            subset = np.sort(
                to_indices(returned.subset if isinstance(returned, Candidate) else returned)
            )
            best = evaluator.get_best_of_size(len(subset))
            is_allowed = evaluator.min_size <= len(subset) <= evaluator.max_size
            is_archived = is_allowed and np.array_equal(subset, best.subset)
            cost = best.cost if is_archived else evaluator.cost(subset)
            if math.isfinite(cost):
                return Candidate(subset, cost), "finished"
    except BudgetExhausted:
        return evaluator.best, "budget"
    except KeyboardInterrupt:
        return evaluator.best, "interrupted"
    except SearchStalled:
        pass
    return evaluator.best, "finished"


def _raise_no_feasible_subset(
    search: SearchSpec, runner: BatchRunner, stop_reason: StopReason
) -> NoReturn:
    if stop_reason == "interrupted":
        raise KeyboardInterrupt
    limits, n_failed = runner.limits, runner.archive.n_failed
    sizes = f"{limits.min_size} to {limits.max_size} units"
    if stop_reason == "budget" and n_failed < runner.budget.n_evaluations:
        raise NoFeasibleSubsetError(
            t"The budget ran out after {runner.budget.n_evaluations:,} subsets, before any of "
            t"{sizes} was scored. Increase {Parameter('max_evaluations')} or "
            t"{Parameter('max_seconds')}, or widen the size limits."
        )
    if runner.first_error is not None:
        runner.first_error.add_note(
            f"fsearch: no allowed subset could be scored ({n_failed:,} failed)."
        )
        raise runner.first_error
    if n_failed:
        raise NoFeasibleSubsetError(
            f"{search.objective.label} returned NaN or infinity for every allowed subset "
            f"({n_failed:,} evaluated). Check the objective and the data with search.evaluate."
        )
    raise NoFeasibleSubsetError(
        f"{type(search.strategy).__name__} scored no allowed subset (of {sizes})."
    )


def _build_result(
    search: SearchSpec,
    problem: Problem,
    scorer: Scorer,
    runner: BatchRunner,
    evaluator: Evaluator,
    selected: Candidate,
    stop_reason: StopReason,
) -> Result:
    archive, proof = runner.archive, evaluator.proof
    sign, size = archive.sign, len(selected.subset)
    score = sign * selected.cost
    if math.isfinite(recomputed := scorer.rescore(selected.subset)):
        score = recomputed

    def to_scores(costs: np.ndarray) -> np.ndarray:
        return np.where(costs == selected.cost, score, sign * costs)

    sizes = 1 + np.flatnonzero(np.isfinite(archive.costs[1:]))
    explored = BestBySize(sizes, to_scores(archive.costs[sizes]), archive.bits[sizes])
    steps, step_bits = archive.get_path()
    optimal, bound = False, None
    # A subset that raised has an unknown score, which could be the best.
    if proof is not None and runner.first_error is None:
        optimal = proof.complete and not is_improvement(archive.best_cost, selected.cost)
        lower_bound = (
            archive.best_cost if proof.complete else min(proof.lower_bound, archive.best_cost)
        )
        if math.isfinite(lower_bound):
            bound = score if optimal else sign * lower_bound
    is_single_size = proof is not None and proof.complete and not proof.each_size
    notes = scorer.notes
    if error := runner.first_error:
        notes += (
            Note(f"The first failure was {type(error).__name__}: {error}", code="first_failure"),
        )
    subset = tuple(selected.subset.tolist())
    return Result(
        subset=subset,
        names=tuple(problem.units.names[unit] for unit in subset),
        score=float(score),
        label=search.objective.label,
        direction=search.objective.direction,
        best_by_size=explored.between(
            *((size, size) if is_single_size else (evaluator.min_size, evaluator.max_size))
        ),
        explored=explored,
        path=SearchPath(
            to_scores(steps[:, 0]), steps[:, 1].astype(np.int64), steps[:, 2], step_bits
        ),
        n_evaluations=runner.budget.n_evaluations,
        n_failed=archive.n_failed,
        n_replayed=runner.n_replayed,
        stop_reason=stop_reason,
        optimal=optimal,
        bound=bound,
        seconds=runner.budget.elapsed_seconds,
        engine=scorer.engine,
        notes=notes,
        search=search,
        problem=problem,
        tuned_model=scorer.model(selected.subset) if scorer.tunes_model else None,
    )

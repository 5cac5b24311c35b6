"""Several searches that predict together."""

import os
import secrets
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..core.objective import get_cost_sign
from ..core.problem import Problem
from ..core.scorer import GENERIC_ENGINE
from ..core.validators import number, whole
from ..data.estimators import depends_on_seed
from ..data.samples import Samples
from ..utils.errors import InputError, SearchInterrupted
from ..utils.files import FilePath
from ..utils.job_count import get_worker_count
from ..utils.progress import Progress
from ..utils.threads import run_in_threads
from .base import Method
from .codegen import as_python
from .ensemble_result import EnsembleResult
from .result import Result
from .search import Search

_SEED_STRIDE = 1_000_003
# Takes the index, the search, its rows, and a problem whose fitted preprocessing it can reuse.
MemberFit = Callable[[int, Search, Samples, Problem | None], Result]


def _to_searches(searches: Iterable[Search]) -> tuple[Search, ...]:
    members = tuple(searches) if isinstance(searches, Iterable) else ()
    if not members or not all(isinstance(member, Search) for member in members):
        raise InputError(
            f"Ensemble takes a list of one or more fs.Search values, not {searches!r}."
        )
    return members


@attrs.frozen(repr=False)
class Ensemble(Method):
    """Several searches whose predictions are averaged. It is accepted wherever a `Search` is.

    Parameters
    ----------
    searches : sequence of Search
        The members. They may differ in any parameter: bands, folds, seeds, preprocessing.
    power : float
        A member's weight is its error to minus this power. Scores that are not positive errors of
        one kind give equal weights.
    keep : int, optional
        Keep only this many members, the best by search score.
    single : bool
        Return one model: that of the preprocessing with the most weight, on the consensus
        columns.
    resample : float, optional
        Each member gets its own random fraction of the rows, or of the groups.
    max_evaluations, max_seconds : int or float, optional
        A budget for all members together, divided equally.
    random_state, fold_seed : int or None
        Shift the members' seeds of the same names; zero leaves them as they are.
    """

    searches: tuple[Search, ...] = attrs.field(converter=_to_searches)
    power: float = attrs.field(default=4, kw_only=True, validator=number(0))
    keep: int | None = attrs.field(default=None, kw_only=True, validator=whole(1, optional=True))
    single: bool = attrs.field(default=False, kw_only=True)
    resample: float | None = attrs.field(
        default=None, kw_only=True, validator=number(0, 1, optional=True)
    )
    max_evaluations: int | None = attrs.field(
        default=None, kw_only=True, validator=whole(1, optional=True)
    )
    max_seconds: float | None = attrs.field(
        default=None, kw_only=True, validator=number(0, optional=True)
    )
    random_state: int | None = attrs.field(
        default=0, kw_only=True, validator=whole(0, optional=True)
    )
    fold_seed: int | None = attrs.field(
        default=None, kw_only=True, validator=whole(0, optional=True)
    )

    def __attrs_post_init__(self) -> None:
        if self.keep is not None and len({search.objective.label for search in self.searches}) > 1:
            raise InputError(
                "Ensemble: keep compares search scores, so it needs one kind of objective."
            )
        if self.max_evaluations is not None and self.max_evaluations < len(self.searches):
            raise InputError(
                f"Ensemble: max_evaluations must be at least {len(self.searches)}, one for each "
                "member."
            )

    @property
    def members(self) -> tuple[Search, ...]:
        return self.searches

    def __str__(self) -> str:
        return as_python(self)

    def run_samples(
        self,
        samples: Samples,
        *,
        n_jobs: int | None = None,
        checkpoint: FilePath | None = None,
        progress: bool = False,
    ) -> EnsembleResult:
        def run_member(
            index: int,
            search: Search,
            rows: Samples,
            problem: Problem | None,
            n_jobs: int | None = n_jobs,
        ) -> Result:
            path = None if checkpoint is None else f"{checkpoint}.{index}"
            return search.run_samples(rows, n_jobs=n_jobs, checkpoint=path, fitted_problem=problem)

        n_threads = min(get_worker_count(n_jobs), os.process_cpu_count() or 1)
        fit_in_thread = partial(run_member, n_jobs=1)
        return self.fit_members(samples, run_member, progress, n_threads, fit_in_thread)

    def fit_members(
        self,
        samples: Samples,
        fit_member: MemberFit,
        progress: bool = False,
        n_threads: int = 1,
        fit_in_thread: MemberFit | None = None,
    ) -> EnsembleResult:
        """Fit each seeded member to its rows with `fit_member`, and combine the results.

        With `n_threads` > 1, members whose objective has a fast path use `fit_in_thread`.
        """
        start_time = time.perf_counter()
        seeded = (
            self
            if self.random_state is not None
            else attrs.evolve(self, random_state=secrets.randbits(32))
        )
        searches, preprocessing = seeded._build_seeded_members(), _PreprocessingCache(self)
        results: dict[int, Result] = {}

        def record_member(fit: MemberFit, index: int) -> None:
            search, rows = searches[index], seeded._draw_member_samples(samples, index)
            try:
                results[index] = fit(index, search, rows, preprocessing.get_problem(search, rows))
            except SearchInterrupted as interrupt:
                if interrupt.result.samples is rows:
                    results[index] = interrupt.result
                raise
            progress_bar.update(len(results))

        with Progress("Ensemble", "searches", len(searches), progress) as progress_bar:
            try:
                threaded_indices = []
                for index, search in enumerate(searches):
                    if n_threads > 1 and _has_fast_path(search, results.values()):
                        threaded_indices.append(index)
                    else:
                        record_member(fit_member, index)
                record_in_thread = partial(record_member, fit_in_thread or fit_member)
                run_in_threads(record_in_thread, threaded_indices, n_threads)
            except KeyboardInterrupt:
                if not results:
                    raise
                raise SearchInterrupted(
                    seeded._build_result(results, samples, start_time)
                ) from None
        return seeded._build_result(results, samples, start_time)

    def _build_result(
        self, results: dict[int, Result], samples: Samples, start_time: float
    ) -> EnsembleResult:
        combined = self._combine_results([results[index] for index in sorted(results)], samples)
        if self.single:
            members = (_fit_consensus_model(combined),)
            combined = attrs.evolve(combined, members=members, weights=(1.0,))
        return attrs.evolve(combined, seconds=time.perf_counter() - start_time)

    def baseline(
        self, X: Any, y: Any, *, groups: Any = None, sample_weight: Any = None
    ) -> EnsembleResult:
        """Fit every member's model to all columns, and combine them as `run` does.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The features.
        y : array of shape (n_samples,) or (n_samples, n_targets)
            The target.
        groups, sample_weight : array of shape (n_samples,), optional
            As in `run`.

        Returns
        -------
        EnsembleResult
            The result without selection.
        """
        samples = Samples.from_arrays(X, y, groups, sample_weight)
        return self.fit_members(samples, lambda _, search, rows, __: search.adopt_all_columns(rows))

    def _build_seeded_members(self) -> list[Search]:
        assert self.random_state is not None
        fold_shift = self.random_state if self.fold_seed is None else self.fold_seed
        budget: dict[str, Any] = {}
        if self.max_evaluations is not None:
            budget["max_evaluations"] = self.max_evaluations // len(self.searches)
        if self.max_seconds is not None:
            budget["max_seconds"] = self.max_seconds / len(self.searches)
        members = []
        for index, search in enumerate(self.searches):
            seed = index if search.random_state is None else search.random_state
            fold_seed = seed if search.fold_seed is None else search.fold_seed
            seeds = {
                "random_state": (seed + _SEED_STRIDE * self.random_state) % 2**32,
                "fold_seed": (fold_seed + _SEED_STRIDE * fold_shift) % 2**32,
            }
            members.append(attrs.evolve(search, **seeds | budget))
        return members

    def _draw_member_samples(self, samples: Samples, member: int) -> Samples:
        if self.resample is None:
            return samples
        codes = (
            np.arange(len(samples.y)) if samples.groups is None else pd.factorize(samples.groups)[0]
        )
        n_codes = codes.max() + 1
        rng = np.random.default_rng([self.random_state or 0, member])
        drawn_codes = rng.permutation(n_codes)[: max(2, round(self.resample * n_codes))]
        return samples.take(np.flatnonzero(np.isin(codes, drawn_codes)))

    def _combine_results(self, results: list[Result], samples: Samples) -> EnsembleResult:
        reasons = {result.stop_reason for result in results}
        if len(results) < len(self.searches):
            reasons.add("interrupted")
        costs = np.array([get_cost_sign(run.search.objective) * run.score for run in results])
        best_indices = np.sort(np.argsort(costs, kind="stable")[: self.keep])
        costs, weights = costs[best_indices], np.ones(len(best_indices))
        if {(run.label, run.direction) for run in results} == {(results[0].label, "minimize")}:
            if costs.min() > 0:
                weights = (costs.min() / costs) ** self.power
            elif costs.min() == 0 and self.power:
                weights = (costs == 0).astype(np.float64)
        return EnsembleResult(
            members=tuple(results[index] for index in best_indices),
            weights=tuple((weights / weights.sum()).tolist()),
            n_evaluations=sum(result.n_evaluations for result in results),
            n_failed=sum(result.n_failed for result in results),
            stop_reason=min(reasons, key=("interrupted", "budget", "finished").index),
            seconds=0.0,
            search=self,
            samples=samples,
        )


class _PreprocessingCache:
    """Fits each preprocessing that several members share once, in whichever thread is first."""

    def __init__(self, ensemble: Ensemble) -> None:
        steps = [search.preprocess for search in ensemble.searches if ensemble.resample is None]
        self._locks = {
            id(step): threading.Lock()
            for step in steps
            if step is not None
            and sum(other is step for other in steps) > 1
            and not depends_on_seed(step)
        }
        self._problems: dict[int, Problem] = {}

    def get_problem(self, search: Search, samples: Samples) -> Problem | None:
        """Return a problem with the fitted preprocessing of `search`, if that is shared."""
        if (key := id(search.preprocess)) not in self._locks:
            return None
        with self._locks[key]:
            if key not in self._problems:
                on_columns = attrs.evolve(search, space="Columns", exclude=())
                self._problems[key] = on_columns.build_problem(samples)
            return self._problems[key]


def _has_fast_path(search: Search, results: Iterable[Result]) -> bool:
    """Return whether an earlier member scored the same objective on a fast path.

    Other objectives hold the GIL and may not be thread-safe, so their batches use processes.
    """
    return any(
        GENERIC_ENGINE not in result.engine
        and repr(result.search.objective) == repr(search.objective)
        for result in results
    )


def _fit_consensus_model(combined: EnsembleResult) -> Result:
    members, samples = combined.members, combined.samples
    preprocessing_reprs = np.array([repr(member.search.preprocess) for member in members])
    weights = np.array(combined.weights)
    totals = (preprocessing_reprs[:, None] == preprocessing_reprs) @ weights
    top_member = members[np.lexsort((weights, totals))[-1]]
    if top_member.problem.preprocessed.names != samples.table.names:
        raise InputError("Ensemble: single=True needs preprocessing that keeps the columns of X.")
    problem = top_member.problem
    # Columns has no axis; the fitted preprocessing has that of Wavelengths(axis=) as a parameter.
    preprocess = problem.preprocess if problem.explicit_axis else top_member.search.preprocess
    search = attrs.evolve(top_member.search, space="Columns", preprocess=preprocess, exclude=())
    return search.adopt_samples(samples, np.array(combined.subset)).with_model(top_member.estimator)

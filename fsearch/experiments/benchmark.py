"""Run data sets x methods x seeds and collect the outcomes in one table."""

import warnings
from concurrent.futures import BrokenExecutor
from contextlib import closing, nullcontext
from itertools import product
from typing import Any

import attrs

from ..search.search import Search
from ..utils.errors import InterruptedWarning
from ..utils.files import FilePath
from ..utils.job_count import get_worker_count
from ..utils.parallel import map_in_parallel
from ..utils.progress import Progress
from .benchmark_result import Runs
from .plan import Job, Plan, name_items
from .run_table import assign_problem_ids, build_run_table
from .store import Store
from .trial import Trial, run_trial


def grid(
    *, spaces: Any = "Columns", objectives: Any, strategies: Any, **parameters: Any
) -> dict[str, Search]:
    """Build a named `Search` for each combination of a space, an objective and a strategy.

    Parameters
    ----------
    spaces, objectives, strategies : component, registered name, list of them, or dict
        Dict keys are used as names. A search is named after the components that vary.
    **parameters
        Further arguments of every `Search`, such as `max_size`.

    Returns
    -------
    dict of str to Search
        The searches by name, for the `methods` argument of `benchmark`.

    Examples
    --------
    >>> import fsearch as fs
    >>> list(fs.grid(objectives=[fs.AIC(), fs.BIC()], strategies=["Forward", "Tabu"]))
    ['AIC / Forward', 'AIC / Tabu', 'BIC / Forward', 'BIC / Tabu']
    """
    axes = {
        "space": name_items(spaces, "spaces"),
        "objective": name_items(objectives, "objectives"),
        "strategy": name_items(strategies, "strategies"),
    }
    varying = [kind for kind, axis in axes.items() if len(axis) > 1] or ["strategy"]
    searches = {}
    for combination in product(*axes.values()):
        names = dict(zip(axes, combination, strict=True))
        components = {kind: axes[kind][name] for kind, name in names.items()}
        searches[" / ".join(str(names[kind]) for kind in varying)] = Search(
            **components, **parameters
        )
    return searches


def benchmark(
    datasets: Any,
    methods: Any,
    *,
    seeds: Any = 5,
    fold_seeds: Any = 1,
    max_evaluations: int | None = None,
    max_seconds: float | None = None,
    cv: Any = None,
    estimator: Any = None,
    scoring: Any = None,
    prove: bool = True,
    store: FilePath | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Runs:
    """Run every method on every data set with every seed.

    A run that fails, or that is impossible, is a row with its cause. Ctrl-C stops the benchmark,
    which then returns the runs that have finished.

    Parameters
    ----------
    datasets : dict
        Maps a name to a `Dataset`, or to ``(X, y)`` followed by any groups and weights.
    methods : dict or list
        Searches, ensembles, and scikit-learn selectors or models. `grid` makes such a dict.
    seeds : int or sequence of int
        The strategies' seeds, or their count. They override each `random_state`.
    fold_seeds : int or sequence of int
        The seeds of the folds, which all methods share, or their count. Each is combined with
        every item of `seeds`.
    max_evaluations : int, optional
        Overrides the evaluation limit of every search.
    max_seconds : float, optional
        Overrides the time limit of every search.
    cv : int, splitter or iterable of (train, test) indices, optional
        Outer folds for the held-out error, as in `assess`. By default there are none, unless a
        method is a scikit-learn estimator: all methods then use the default folds of `assess`.
    estimator : scikit-learn model, optional
        Predicts from every selection. By default a method uses its objective's model, and one that
        has none uses least squares, or logistic regression for classes.
    scoring : str or scikit-learn scorer, optional
        The held-out metric of all methods. By default it is the first objective's own `scoring`,
        or else RMSE or accuracy.
    prove : bool
        Prove the optimum, for the gap, where no method did and it is cheap.
    store : path, optional
        A directory that stores each run as it finishes. A rerun executes only the missing runs.
    n_jobs : int, optional
        The number of workers for the runs, as in joblib. Only the times depend on it.
    progress : bool
        Show a progress bar, in a terminal or notebook, after one second.

    Returns
    -------
    Runs
        A row per run, with summaries and paired tests.

    Examples
    --------
    >>> import fsearch as fs
    >>> methods = fs.grid(objectives=fs.Consistency(), strategies=["Exhaustive", "Tabu"])
    >>> runs = fs.benchmark({"xor": fs.datasets.make_xor()}, methods, seeds=2)
    >>> runs.summary()["success_rate"].tolist()
    [1.0, 1.0]
    """
    if n_jobs is not None:
        get_worker_count(n_jobs)
    budget = {"max_evaluations": max_evaluations, "max_seconds": max_seconds}
    plan = Plan.from_arguments(datasets, methods, seeds, fold_seeds, budget, cv, estimator, scoring)
    jobs, problem_ids, interrupted = plan.list_jobs(), assign_problem_ids(plan), False
    with (
        nullcontext() if store is None else Store(store, plan) as run_store,
        Progress("Benchmark", "runs", len(jobs), progress) as progress_bar,
    ):
        runner = _JobRunner(plan, run_store, n_jobs, progress_bar)
        try:
            runner.complete_jobs(jobs)
            if prove:
                runner.complete_jobs(_list_proof_jobs(runner.trials, jobs, problem_ids))
        except KeyboardInterrupt:
            interrupted = True
    runs = Runs(
        *build_run_table(plan, runner.trials, problem_ids),
        methods=plan.methods,
        notes=plan.notes,
        n_planned=len(jobs),
        n_reused=runner.n_reused,
        stop_reason="interrupted" if interrupted else "finished",
    )
    if interrupted:
        warnings.warn(
            f"The benchmark was interrupted; these are its {len(runs)} finished runs of "
            f"{len(jobs)}.",
            InterruptedWarning,
            stacklevel=2,
        )
    return runs


def _list_proof_jobs(
    trials: dict[Job, Trial], jobs: list[Job], problem_ids: dict[Any, int]
) -> list[Job]:
    """Return a proof job for each problem with a successful run but no proven optimum."""
    proof_jobs, proven = {}, set()
    for job in jobs:
        problem = problem_ids.get((job.dataset, job.method, job.fold_seed))
        if problem is not None and trials[job].status == "ok" and problem not in proof_jobs:
            proof_jobs[problem] = job._replace(seed=0, is_proof=True)
        if trials[job].optimal:
            proven.add(problem)
    return [job for problem, job in proof_jobs.items() if problem not in proven]


@attrs.define
class _JobRunner:
    plan: Plan
    store: Store | None
    n_jobs: int | None
    progress_bar: Progress
    trials: dict[Job, Trial] = attrs.Factory(dict)
    n_reused: int = 0

    def complete_jobs(self, jobs: list[Job]) -> None:
        """Load the jobs that are in the store, and run the others."""
        if self.store is not None and jobs:
            stored = self.store.load_trials(jobs)
            self.trials |= stored
            self.n_reused += sum(not job.is_proof for job in stored)
        self._run_jobs(jobs)

    def _run_jobs(self, jobs: list[Job], after_crash: bool = False) -> None:
        jobs = [job for job in jobs if job not in self.trials]
        if not jobs:
            return
        pending_trials = map_in_parallel(
            run_trial, jobs, self.plan, n_jobs=self.n_jobs, ordered=False, only_workers=after_crash
        )
        try:
            with closing(pending_trials):
                for job, trial in pending_trials:
                    self._record_trial(job, trial)
        except BrokenExecutor:
            # The executor does not report which job crashed the worker, so bisect the jobs.
            if after_crash and len(jobs) == 1:
                cause = "The worker died in this run: it crashed or ran out of memory."
                self._record_trial(jobs[0], Trial(status="failed", cause=cause))
                return
            remaining = [job for job in jobs if job not in self.trials]
            self._run_jobs(remaining[: len(remaining) // 2], after_crash=True)
            self._run_jobs(remaining[len(remaining) // 2 :], after_crash=True)

    def _record_trial(self, job: Job, trial: Trial) -> None:
        self.trials[job] = trial
        if self.store is not None:
            self.store.add_trial(job, trial)
        if not job.is_proof:
            self.progress_bar.update(len(self.trials))

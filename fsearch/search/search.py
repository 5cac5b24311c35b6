"""A space, an objective and a strategy, with the limits of a run."""

import secrets
import time
from contextlib import nullcontext
from typing import Any

import attrs
import numpy as np

from ..core.evaluator import Evaluator
from ..core.objective import Objective
from ..core.problem import Problem
from ..core.registry import as_objective, to_space, to_strategy
from ..core.space import Space
from ..core.strategy import Strategy
from ..core.validators import make_method_validator, number, whole
from ..data.labels import resolve_indices, to_tuple
from ..data.samples import Samples
from ..storage.checkpoint import open_checkpoint
from ..storage.fingerprint import compute_fingerprint
from ..utils.errors import InputError
from ..utils.files import FilePath
from ..utils.job_count import get_worker_count
from ..utils.messages import Parameter
from .base import Method
from .result import Result
from .run import run_search


@attrs.frozen(kw_only=True, repr=False)
class Search(Method):
    """A feature-subset search. It holds parameters only, so one value serves any data.

    Parameters
    ----------
    space, objective, strategy : component or registered name
        The candidate units, the score of a subset, and the order in which subsets are tried.
    preprocess : scikit-learn transformer, optional
        Applied to whole rows before the space.
    min_size, max_size : int
        The allowed numbers of units, counting the included ones.
    include, exclude : sequence of indices or names
        Units that are in every subset, and units that are in none.
    max_evaluations : int, optional
        The maximum number of subsets to score. A cached subset does not count.
    max_seconds : float, optional
        The time limit, enforced from the first score on.
    random_state : int or None
        Seeds the strategy. None draws a seed, which ``result.search`` then holds.
    fold_seed : int, optional
        Seeds any unseeded splitter, model or transformer; `random_state` by default.

    Examples
    --------
    >>> import fsearch as fs
    >>> data = fs.datasets.make_xor()
    >>> fs.Search(objective=fs.Consistency(), strategy="exhaustive").run(data.X, data.y).names
    ('x1', 'x4')
    """

    space: Space = attrs.field(factory=lambda: to_space("Columns"), converter=to_space)
    objective: Objective = attrs.field(converter=as_objective)
    strategy: Strategy = attrs.field(converter=to_strategy)
    preprocess: Any = attrs.field(
        default=None,
        validator=make_method_validator(
            "fit_transform", "a scikit-learn transformer", optional=True
        ),
    )
    min_size: int = attrs.field(default=1, validator=whole(1))
    max_size: int | None = attrs.field(default=None, validator=whole(1, optional=True))
    include: tuple[Any, ...] = attrs.field(default=(), converter=to_tuple)
    exclude: tuple[Any, ...] = attrs.field(default=(), converter=to_tuple)
    max_evaluations: int | None = attrs.field(default=None, validator=whole(1, optional=True))
    max_seconds: float | None = attrs.field(default=None, validator=number(0, optional=True))
    random_state: int | None = attrs.field(default=0, validator=whole(0, optional=True))
    fold_seed: int | None = attrs.field(default=None, validator=whole(0, optional=True))

    def __attrs_post_init__(self) -> None:
        if self.max_size is not None and self.min_size > self.max_size:
            raise InputError(
                t"{Parameter('min_size', self.min_size)} is above "
                t"{Parameter('max_size', self.max_size)}. Change one of them."
            )

    @property
    def members(self) -> tuple[Search, ...]:
        return (self,)

    def run_samples(
        self,
        samples: Samples,
        *,
        n_jobs: int | None = None,
        checkpoint: FilePath | None = None,
        progress: bool = False,
        fitted_problem: Problem | None = None,
    ) -> Result:
        """Run on validated samples.

        `fitted_problem` is an earlier run's problem with the same samples and preprocessing.
        """
        start_time = time.perf_counter()
        if n_jobs is not None:
            get_worker_count(n_jobs)
        search = self._resolve_seed()
        problem = search.build_problem(samples, fitted_problem)
        with search._open_checkpoint(checkpoint, problem) as journal:
            return run_search(
                search,
                problem,
                start_time=start_time,
                n_jobs=n_jobs,
                progress=progress,
                journal=journal,
            )

    def baseline(self, X: Any, y: Any, *, groups: Any = None, sample_weight: Any = None) -> Result:
        """Fit the same model, tuned the same way, to all columns that are not excluded.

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
        Result
            The result without selection.
        """
        return self.adopt_all_columns(Samples.from_arrays(X, y, groups, sample_weight))

    def adopt_all_columns(self, samples: Samples) -> Result:
        """Return `baseline` for validated samples."""
        result = self.adopt_samples(samples)
        if result.support is not None:
            return result
        return attrs.evolve(self, space="Columns", exclude=()).adopt_samples(samples)

    def evaluate(
        self, X: Any, y: Any, subset: Any, *, groups: Any = None, sample_weight: Any = None
    ) -> float:
        """Score one subset, regardless of the size limits of the search.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The features.
        y : array of shape (n_samples,) or (n_samples, n_targets)
            The target.
        subset : sequence of indices or names
            The units to score.
        groups, sample_weight : array of shape (n_samples,), optional
            As in `run`.

        Returns
        -------
        float
            The objective's value.
        """
        return self.adopt(X, y, subset, groups=groups, sample_weight=sample_weight).score

    def adopt(
        self, X: Any, y: Any, subset: Any = None, *, groups: Any = None, sample_weight: Any = None
    ) -> Result:
        """Build the result for a subset that the caller selected.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The features.
        y : array of shape (n_samples,) or (n_samples, n_targets)
            The target.
        subset : sequence of indices or names, optional
            The units to select; by default all that are not excluded.
        groups, sample_weight : array of shape (n_samples,), optional
            As in `run`.

        Returns
        -------
        Result
            A result that transforms, predicts and saves as any other.
        """
        return self.adopt_samples(Samples.from_arrays(X, y, groups, sample_weight), subset)

    def adopt_samples(
        self, samples: Samples, subset: Any = None, fitted_problem: Problem | None = None
    ) -> Result:
        """Return `adopt` for validated samples."""
        start_time = time.perf_counter()
        unlimited = attrs.evolve(self._resolve_seed(), min_size=1, max_size=None, include=())
        problem = unlimited.build_problem(samples, fitted_problem)
        units = np.setdiff1d(np.arange(problem.n_units), problem.excluded)
        if subset is not None:
            units = resolve_indices(
                to_tuple(subset), problem.units.names, "subset", prefer_index=True
            )
            if not len(units) or len(np.unique(units)) < len(units):
                raise InputError("subset must name at least one unit, and each only once.")
            problem = attrs.evolve(problem, excluded=np.setdiff1d(problem.excluded, units))
        fixed_search = attrs.evolve(unlimited, strategy=FixedSubset(tuple(units.tolist())))
        return run_search(fixed_search, problem, start_time=start_time)

    def prepare(self, X: Any, y: Any, *, groups: Any = None, sample_weight: Any = None) -> Problem:
        """Validate the data, and fit the preprocessing and the space to it.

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
        Problem
            What the objective would be bound to.
        """
        return self.build_problem(Samples.from_arrays(X, y, groups, sample_weight))

    def build_problem(self, samples: Samples, fitted_problem: Problem | None = None) -> Problem:
        """Return `prepare` for validated samples."""
        seed = self._resolve_seed().random_state if self.fold_seed is None else self.fold_seed
        assert seed is not None
        return Problem.from_samples(
            samples, self.space, self.preprocess, self.exclude, int(seed), fitted_problem
        )

    def _open_checkpoint(self, path: FilePath | None, problem: Problem) -> Any:
        if path is None:
            return nullcontext()
        # A budget changes no score, so a search with a larger one resumes from the same journal.
        unlimited = attrs.evolve(self, max_evaluations=None, max_seconds=None)
        key = compute_fingerprint(unlimited, problem.samples, problem.table)
        return open_checkpoint(path, key, problem.n_units)

    def _resolve_seed(self) -> Search:
        if self.random_state is None:
            return attrs.evolve(self, random_state=secrets.randbits(32))
        return self


@attrs.frozen
class FixedSubset(Strategy):
    """The strategy that scores one subset and returns it."""

    subset: tuple[int, ...] = attrs.field(converter=tuple)

    def search(self, evaluator: Evaluator, rng: np.random.Generator) -> Any:
        return self.subset

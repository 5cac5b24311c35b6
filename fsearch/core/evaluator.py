"""The interface through which a strategy requests the costs of subsets."""

import copy
import functools
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import attrs
import numpy as np

from ..runner.archive import unpack_bitset
from ..runner.batch import NO_UNIT, Batch, Moves, Prefixes, Subsets, to_indices
from ..runner.constraints import FREE
from ..runner.first_improvement import FirstImprovementScanner
from ..runner.runner import BatchRunner
from ..runner.subtree import ProofState, Subtree
from ..runner.ties import compute_tie_limit, is_improvement
from ..utils.errors import InputError
from .problem import Problem
from .ranker import Ranker, validate_importance
from .scorer import Scorer


def compute_scores(scorer: Scorer, batch: Batch) -> np.ndarray:
    """Return the scores of `batch` as a new float64 array, after validating their shape."""
    scores = np.array(batch.put_to(scorer), dtype=np.float64)
    if scores.shape != (len(batch),):
        raise InputError(
            f"{type(scorer).__name__} returned scores of shape {scores.shape} for "
            f"{len(batch)} subsets. It must return one number for each subset."
        )
    return scores


class Candidate(NamedTuple):
    """A subset with its cost.

    Attributes
    ----------
    subset : ndarray of int
        Ascending unit indices.
    cost : float
        Lower is better; infinite for a failed or infeasible subset.
    """

    subset: np.ndarray
    cost: float


@attrs.define(eq=False)
class Scored:
    """A batch of subsets with their costs. Indexing returns a `Candidate`.

    Attributes
    ----------
    batch : Subsets, Prefixes or Moves
        The subsets.
    costs : ndarray of shape (n_subsets,)
        The cost of each subset.
    """

    batch: Any
    costs: np.ndarray

    def __len__(self) -> int:
        return len(self.costs)

    def __getitem__(self, index: int) -> Candidate:
        return Candidate(self.batch.subset(index), float(self.costs[index]))

    @property
    def lowest(self) -> float:
        """The minimum cost; infinite for an empty batch."""
        return float(self.costs[self.costs.argmin()]) if len(self.costs) else np.inf

    def get_best_index(self, among: np.ndarray | None = None) -> int:
        """Return the index of the best candidate, with tie-breaking.

        Parameters
        ----------
        among : ndarray of bool, optional
            A mask of the candidates to consider.

        Returns
        -------
        int
        """
        positions = np.arange(len(self.costs)) if among is None else np.flatnonzero(among)
        costs = self.costs if among is None else self.costs[positions]
        tied = positions[costs <= compute_tie_limit(costs[costs.argmin()])]
        return int(tied[0] if len(tied) == 1 else self.batch.break_tie(tied))

    @property
    def best(self) -> Candidate:
        """The best candidate; an empty one of infinite cost for an empty batch."""
        return self[self.get_best_index()] if len(self) else Candidate(to_indices(()), np.inf)


class Evaluator:
    """The interface between a strategy and an objective.

    A lower cost is better, and the cost of a failed or infeasible subset is infinite. With
    ``any_size=True``, subsets outside the size limits are scored, but are never selected.

    Attributes
    ----------
    n_units : int
        The number of units in the space.
    included, free : ndarray of int
        The units that every subset must contain, and those that it may contain.
    min_size, max_size : int
        The size limits, which count the included units.
    proof : ProofState or None
        The state of the last `best_in` call that covered all free units.
    """

    improves = staticmethod(is_improvement)

    def __init__(self, runner: BatchRunner, scorer: Scorer, problem: Problem) -> None:
        self._runner, self._scorer, self._problem = runner, scorer, problem
        limits = runner.limits
        self._is_free = limits.unit_status == FREE
        self.n_units = limits.n_units
        self.included, self.free = limits.included.copy(), limits.free.copy()
        self.min_size, self.max_size = limits.min_size, limits.max_size
        self.proof: ProofState | None = None
        self._scanner = FirstImprovementScanner(
            runner,
            functools.partial(compute_scores, scorer),
            None if scorer.is_vectorized else scorer.score,
        )

    @property
    def n_evaluations(self) -> int:
        """The number of subsets scored so far."""
        return self._runner.budget.n_evaluations

    @property
    def max_evaluations(self) -> int | None:
        """The limit on `n_evaluations`, or None."""
        return self._runner.budget.evaluation_limit

    @property
    def has_budget(self) -> bool:
        """Whether a limit on evaluations or time will end the search."""
        return self._runner.budget.is_limited

    @property
    def has_bound(self) -> bool:
        """Whether `best_in` can prune subsets."""
        return self._scorer.has_bound

    @property
    def is_incremental(self) -> bool:
        """Whether moves are scored by updates, which cost much less than a refit."""
        return self._scorer.incremental

    @property
    def is_vectorized(self) -> bool:
        """Whether a batch costs less than its subsets one at a time."""
        return self._scorer.is_vectorized

    @property
    def best(self) -> Candidate:
        """The best feasible subset so far; an empty one of infinite cost if there is none."""
        return self.get_best_of_size(self._runner.archive.get_best_size())

    def get_best_of_size(self, size: int) -> Candidate:
        """Return the best subset of one size so far.

        Parameters
        ----------
        size : int
            The number of units.

        Returns
        -------
        Candidate
            Empty and of infinite cost if there is none.
        """
        archive = self._runner.archive
        if not 0 < size <= self.n_units or not np.isfinite(archive.costs[size]):
            return Candidate(to_indices(()), np.inf)
        return Candidate(unpack_bitset(archive.bits[size]), float(archive.costs[size]))

    def restrict_units(self, units: Any) -> Evaluator:
        """Return an evaluator with fewer free units, sharing this budget and archive.

        Parameters
        ----------
        units : array-like of int
            The units that remain free.

        Returns
        -------
        Evaluator
        """
        restricted = copy.copy(self)
        restricted.free = np.intersect1d(self.free, to_indices(units))
        restricted._is_free = np.isin(np.arange(self.n_units), restricted.free)
        restricted.max_size = min(self.max_size, len(self.included) + len(restricted.free))
        restricted.proof = None
        return restricted

    def limit_evaluations(self, n_evaluations: int | None) -> AbstractContextManager[None]:
        """Return a context manager that exits its block after `n_evaluations` more evaluations.

        Parameters
        ----------
        n_evaluations : int or None
            The limit; None for no limit. Blocks cannot be nested, or contain `best_in`.

        Returns
        -------
        context manager
        """
        return self._runner.budget.limit_evaluations(n_evaluations)

    def outside(self, subset: Any) -> np.ndarray:
        """Return the units that may be added to `subset`.

        Parameters
        ----------
        subset : array-like of int
            Unit indices.

        Returns
        -------
        ndarray of int
        """
        mask = self._is_free.copy()
        mask[to_indices(subset)] = False
        return np.flatnonzero(mask)

    def removable(self, subset: Any) -> np.ndarray:
        """Return the units that may be dropped from `subset`.

        Parameters
        ----------
        subset : array-like of int
            Unit indices.

        Returns
        -------
        ndarray of int
        """
        subset = to_indices(subset)
        return subset[self._is_free[subset]]

    def random_subset(self, rng: np.random.Generator, size: int | None = None) -> np.ndarray:
        """Sample a feasible subset.

        Parameters
        ----------
        rng : numpy.random.Generator
            The source of randomness.
        size : int, optional
            The number of units. By default, uniform within the size limits.

        Returns
        -------
        ndarray of int
            Ascending unit indices.
        """
        if size is None:
            size = int(rng.integers(self.min_size, self.max_size + 1))
        sampled = rng.choice(self.free, size - len(self.included), replace=False)
        return np.sort(np.concatenate([self.included, sampled]))

    def cost(self, subset: Any, *, any_size: bool = False) -> float:
        """Return the cost of one subset.

        Parameters
        ----------
        subset : array-like of int
            Unit indices.
        any_size : bool
            Whether to score subsets outside the size limits too.

        Returns
        -------
        float
        """
        batch = Subsets.from_subset(to_indices(subset))
        return float(self._runner.compute_costs(batch, any_size)[0])

    def subsets(self, subsets: Iterable[Any], *, any_size: bool = False) -> Scored:
        """Score arbitrary subsets.

        Parameters
        ----------
        subsets : iterable of array-like, or 2-D ndarray
            Unit indices. The rows of a boolean matrix are masks.
        any_size : bool
            Whether to score subsets outside the size limits too.

        Returns
        -------
        Scored
        """
        return self._score_batch(Subsets.from_lists(subsets), any_size)

    def score_until_improvement(self, subsets: Iterable[Any], cost: float) -> Scored:
        """Score subsets in order, like repeated `cost` calls but with less overhead.

        Parameters
        ----------
        subsets : iterable of array-like, or 2-D ndarray
            Unit indices.
        cost : float
            Scoring stops after the first subset that improves on this cost.

        Returns
        -------
        Scored
            The subsets up to and including that one; all of them if none improves.
        """
        batch = Subsets.from_lists(subsets)
        costs, count = np.empty(len(batch)), 0
        while count < len(batch) and not (count and is_improvement(costs[count - 1], cost)):
            new_costs = self._scanner.scan_batch(batch.take(slice(count, None)), cost)
            costs[count : count + len(new_costs)] = new_costs
            count += len(new_costs)
        return Scored(batch.take(slice(count)), costs[:count])

    def moves(
        self, subset: Any, add: Any = None, drop: Any = None, *, any_size: bool = False
    ) -> Scored:
        """Score `subset` with ``add[i]`` and without ``drop[i]``, for each ``i``.

        Parameters
        ----------
        subset : array-like of int
            Unit indices.
        add, drop : array-like of int, optional
            Of equal length; -1 means no unit. At least one is required.
        any_size : bool
            Whether to score subsets outside the size limits too.

        Returns
        -------
        Scored
        """
        add = np.full(len(drop), NO_UNIT) if add is None else to_indices(add)
        drop = np.full(len(add), NO_UNIT) if drop is None else to_indices(drop)
        if len(add) != len(drop):
            raise InputError(
                f"add and drop must have equal lengths, got {len(add)} and {len(drop)}."
            )
        base = to_indices(subset)
        base.sort()
        return self._score_batch(Moves(base, add, drop), any_size)

    def additions(self, subset: Any, *, any_size: bool = False) -> Scored:
        """Score every addition of one unit, or those that the objective's screening keeps.

        Parameters
        ----------
        subset : array-like of int
            Unit indices.
        any_size : bool
            Whether to score subsets outside the size limits too.

        Returns
        -------
        Scored
        """
        units = self._scorer.screen_additions(np.sort(to_indices(subset)), self.outside(subset))
        return self.moves(subset, add=units, any_size=any_size)

    def removals(self, subset: Any, *, any_size: bool = False) -> Scored:
        """Score every removal of one unit.

        Parameters
        ----------
        subset : array-like of int
            Unit indices.
        any_size : bool
            Whether to score subsets outside the size limits too.

        Returns
        -------
        Scored
        """
        return self.moves(subset, drop=self.removable(subset), any_size=any_size)

    def swaps(self, subset: Any, *, any_size: bool = False) -> Scored:
        """Score every swap of a unit in `subset` for a unit outside it.

        Parameters
        ----------
        subset : array-like of int
            Unit indices.
        any_size : bool
            Whether to score subsets outside the size limits too.

        Returns
        -------
        Scored
        """
        return self._score_move_product(
            subset, self.outside(subset), self.removable(subset), 0, any_size
        )

    def neighbours(self, subset: Any, *, any_size: bool = False) -> Scored:
        """Score every addition, removal and swap.

        Parameters
        ----------
        subset : array-like of int
            Unit indices.
        any_size : bool
            Whether to score subsets outside the size limits too.

        Returns
        -------
        Scored
        """
        add = np.concatenate([[NO_UNIT], self.outside(subset)])
        drop = np.concatenate([[NO_UNIT], self.removable(subset)])
        return self._score_move_product(subset, add, drop, 1, any_size)

    def prefixes(self, order: Any, *, any_size: bool = False) -> Scored:
        """Score the prefixes of an ordering.

        Parameters
        ----------
        order : array-like of int
            Unit indices.
        any_size : bool
            Whether to score subsets outside the size limits too.

        Returns
        -------
        Scored
            Candidate ``i`` consists of the first ``i + 1`` units.
        """
        order = to_indices(order)
        starts = np.zeros(len(order), dtype=np.int64)
        return self._score_batch(Prefixes(order, starts, np.arange(1, len(order) + 1)), any_size)

    def best_in(
        self,
        forced: Any = (),
        free: Any = None,
        *,
        each_size: bool = True,
        max_evaluations: int | None = None,
        max_compiled_evaluations: int | None = None,
    ) -> Candidate:
        """Search a subtree exhaustively, pruning with the objective's bound.

        With the defaults the subtree is the whole space, and completing it proves the optimum.

        Parameters
        ----------
        forced : array-like of int
            The units that every subset contains, in addition to `included`.
        free : array-like of int, optional
            The units that a subset may contain. By default, all other free units.
        each_size : bool
            Whether to find the best subset of every size, or only the best overall.
        max_evaluations : int, optional
            Return after this many more evaluations; `proof.complete` then remains False.
        max_compiled_evaluations : int, optional
            Replaces `max_evaluations` if the objective searches in compiled code.

        Returns
        -------
        Candidate
            The best feasible subset so far, which may lie outside the subtree.
        """
        forced = np.union1d(self.included, to_indices(forced))
        if len(self.removable(forced)) + len(self.included) != len(forced):
            return self.best
        free = (
            self.outside(forced)
            if free is None
            else np.intersect1d(self.outside(forced), to_indices(free))
        )
        proof = ProofState(each_size=each_size, max_compiled_evaluations=max_compiled_evaluations)
        if len(free) == len(self.free):
            self.proof = proof
        tree = Subtree.from_runner(self._runner, forced, free, proof)
        with self._runner.budget.limit_evaluations(max_evaluations):
            if tree.min_size <= tree.max_size:
                self._scorer.explore(tree)
            proof.complete = True
        return self.best

    def importance(self, subset: Any, ranker: Ranker | None = None) -> np.ndarray:
        """Return the importance of each unit of `subset`.

        Parameters
        ----------
        subset : array-like of int
            Unit indices.
        ranker : Ranker, optional
            Computes the importances. By default, the objective's model does.

        Returns
        -------
        ndarray of float
            In the order of `subset`; higher is more important.
        """
        self._runner.budget.get_remaining_evaluations()
        subset = to_indices(subset)
        ascending = np.sort(subset)
        if ranker is None:
            scores = self._scorer.importance(ascending.copy())
        else:
            scores = ranker.scores(self._problem, ascending.copy())
        scores = validate_importance(scores, subset, ranker or self._scorer)
        return scores[np.searchsorted(ascending, subset)]

    def _score_move_product(
        self, subset: Any, add: np.ndarray, drop: np.ndarray, n_skipped: int, any_size: bool
    ) -> Scored:
        pairs = np.tile(add, len(drop))[n_skipped:], np.repeat(drop, len(add))[n_skipped:]
        return self.moves(subset, *pairs, any_size=any_size)

    def _score_batch(self, batch: Batch, any_size: bool) -> Scored:
        return Scored(batch, self._runner.compute_costs(batch, any_size))

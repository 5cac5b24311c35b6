"""The part of the search space that `Scorer.explore` searches exhaustively."""

import math
from collections.abc import Callable

import attrs
import numpy as np

from ..utils.errors import InputError
from ..utils.messages import Parameter
from .batch import Subsets
from .budget import Budget
from .runner import BatchRunner
from .ties import TIE_TOLERANCE, compute_tie_limit

ScoreTransform = Callable[[np.ndarray, np.ndarray], np.ndarray]

_MAX_REPORTED_COUNT = 10**300
_MAX_ENUMERATED_SUBSETS = 10**11
_MAX_ENUMERATION_DAYS = 7


@attrs.define
class ProofState:
    """The state of an exhaustive search. No unvisited subset costs less than `lower_bound`."""

    lower_bound: float = -math.inf
    complete: bool = False
    each_size: bool = True
    max_compiled_evaluations: int | None = None


@attrs.frozen(eq=False)
class Subtree:
    """The subsets S of an allowed size with `forced` ⊆ S ⊆ `forced` + `free`.

    Attributes
    ----------
    runner : BatchRunner
        Scores and archives the subsets.
    forced, free : ndarray of int
        The units that every subset contains, and those that it may contain.
    min_size, max_size : int
        The range of subset sizes, including the forced units.
    sign : float
        The factor that converts a score of the exploring scorer to a cost.
    proof : ProofState
        The options and the state of the exhaustive search.
    budget : Budget
        The budget of the run. A scorer that evaluates subsets itself must charge them to it.
    """

    runner: BatchRunner
    forced: np.ndarray
    free: np.ndarray
    min_size: int
    max_size: int
    sign: float
    proof: ProofState
    _initial_costs: np.ndarray
    _transforms: tuple[tuple[ScoreTransform, ScoreTransform], ...] = ()

    @classmethod
    def from_runner(
        cls, runner: BatchRunner, forced: np.ndarray, free: np.ndarray, proof: ProofState
    ) -> Subtree:
        """Build the subtree for `Evaluator.best_in`.

        Parameters
        ----------
        runner : BatchRunner
            Scores and archives the subsets.
        forced, free : ndarray of int
            Disjoint ascending unit indices.
        proof : ProofState
            Updated during the search.

        Returns
        -------
        Subtree
        """
        min_size = max(runner.limits.min_size, len(forced))
        max_size = min(runner.limits.max_size, len(forced) + len(free))
        sign, costs = runner.archive.sign, runner.archive.costs.copy()
        return cls(runner, forced, free, min_size, max_size, sign, proof, costs)

    @property
    def budget(self) -> Budget:
        """The budget of the run."""
        return self.runner.budget

    def map_scores(
        self, adjust: ScoreTransform, restore: ScoreTransform, flip: bool = False
    ) -> Subtree:
        """Return this subtree in the score units of an inner scorer.

        Parameters
        ----------
        adjust : callable
            Maps ``(inner_scores, sizes)`` to the scores of the current scorer.
        restore : callable
            The inverse of `adjust`.
        flip : bool
            Whether the inner scorer has the opposite direction.

        Returns
        -------
        Subtree
        """
        transforms = (*self._transforms, (adjust, restore))
        return attrs.evolve(self, transforms=transforms, sign=-self.sign if flip else self.sign)

    def count_subsets(self) -> int:
        """Count the subsets.

        Returns
        -------
        int
            The count, clipped to 10**300.
        """
        total = 0
        for size in range(self.min_size, self.max_size + 1):
            total += math.comb(len(self.free), size - len(self.forced))
            if total > _MAX_REPORTED_COUNT:
                return _MAX_REPORTED_COUNT
        return total

    def compute_cost_limits(self, ascending: bool = False) -> np.ndarray:
        """Compute the pruning threshold for each subset size.

        Parameters
        ----------
        ascending : bool
            Whether the subsets of each size are visited in lexicographic order. A subset that
            only ties with an earlier one can then be pruned.

        Returns
        -------
        ndarray of shape (max_size + 1,)
            By size, the maximum cost with which a subset can change the result.
        """
        archive = self.runner.archive
        sizes = np.arange(self.min_size, self.max_size + 1)
        incumbents = archive.min_costs[sizes]
        is_strict = ascending & (archive.costs[sizes] != self._initial_costs[sizes])
        if not self.proof.each_size and (best_size := archive.get_best_size()):
            incumbents = np.full(len(sizes), archive.best_cost)
            is_strict = (sizes > best_size) | (is_strict & (sizes == best_size))
        is_finite = np.isfinite(incumbents)
        sizes, incumbents, is_strict = sizes[is_finite], incumbents[is_finite], is_strict[is_finite]
        strict_limits = np.nextafter(incumbents - TIE_TOLERANCE * np.abs(incumbents), -np.inf)
        scores = archive.sign * np.where(is_strict, strict_limits, compute_tie_limit(incumbents))
        for _, restore in self._transforms:
            scores = restore(scores, sizes)
        limits = np.full(self.max_size + 1, np.inf)
        limits[: self.min_size] = -np.inf
        limits[sizes] = self.sign * scores
        return limits

    def set_lower_bound(self, cost: float) -> None:
        """Record a lower bound on the cost of every unvisited subset.

        Parameters
        ----------
        cost : float
            The bound. A non-finite value is ignored.
        """
        if not math.isfinite(cost):
            return
        sizes = np.arange(self.min_size, self.max_size + 1)
        scores = np.full(len(sizes), self.sign * cost)
        for adjust, _ in reversed(self._transforms):
            scores = adjust(scores, sizes)
        self.proof.lower_bound = float((self.runner.archive.sign * scores).min())

    def score(self, batch: Subsets) -> None:
        """Score and archive subsets. They bypass the cache, so memory use is constant.

        Parameters
        ----------
        batch : Subsets
            Subsets of this subtree.
        """
        self.runner.compute_uncached_costs(batch)

    def rescore_batch(self, batch: Subsets) -> None:
        """Score and archive subsets without charging the budget again.

        Parameters
        ----------
        batch : Subsets
            Subsets that the caller has counted with ``budget.consume_evaluations``.
        """
        self.runner.rescore_batch(batch)


def make_enumeration_callback(tree: Subtree) -> Callable[[Subsets], None]:
    """Wrap `tree.score` so that it raises `InputError` if a full enumeration is intractable."""
    budget, count = tree.budget, tree.count_subsets()
    if budget.is_limited:
        return tree.score
    if count > _MAX_ENUMERATED_SUBSETS:
        raise _make_intractable_error(count)
    budget.progress.total = budget.n_evaluations + count
    n_scored, seconds = 0, 0.0

    def score_and_estimate_duration(batch: Subsets) -> None:
        nonlocal n_scored, seconds
        start = 0
        while start < len(batch):
            chunk_size = max(1, n_scored) if seconds < 2 else len(batch)
            chunk, start_time = batch.take(slice(start, start + chunk_size)), budget.elapsed_seconds
            tree.score(chunk)
            # The first call may include JIT time, so the estimate excludes it.
            seconds += budget.elapsed_seconds - start_time if n_scored else 0.0
            start, n_scored = start + len(chunk), n_scored + len(chunk)
            if seconds > 0.5:
                check_enumeration_duration(count, seconds / n_scored)

    return score_and_estimate_duration


def check_enumeration_duration(count: int, seconds_per_subset: float) -> None:
    """Raise `InputError` if `count` subsets would take more than `_MAX_ENUMERATION_DAYS`."""
    if (days := count * seconds_per_subset / 86400) > _MAX_ENUMERATION_DAYS:
        raise _make_intractable_error(
            count, f", about {days:,.0f} days at this rate" if days < 1e9 else ""
        )


def _make_intractable_error(count: int, duration_text: str = "") -> InputError:
    count_text = "over 1e300" if count == _MAX_REPORTED_COUNT else f"{count:,}"
    if 10**15 < count < _MAX_REPORTED_COUNT:
        count_text += f" ({count:.2e})"
    return InputError(
        t"An exhaustive search would score {count_text} subsets{duration_text}, because the "
        t"objective has no bound on this data. Decrease {Parameter('max_size')} or the number of "
        t"units, set {Parameter('max_evaluations')} or {Parameter('max_seconds')}, or use another "
        t"strategy."
    )

"""Scores batches through the budget, cache, archive, executor and checkpoint journal."""

import math
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from ..utils.progress import Progress
from .archive import Archive
from .batch import Batch
from .budget import Budget
from .cache import Cache
from .constraints import SubsetLimits
from .executor import BatchExecutor
from .outcome import ScoreFunction

MAX_CONSECUTIVE_CACHED_BATCHES = 2000
_REPLAY_TOLERANCE = 1e-6


class SearchStalled(BaseException):
    """Terminates a strategy that proposes only cached or infeasible subsets."""


class ScoreJournal(Protocol):
    """Scores in evaluation order, which the seed of a run determines."""

    def replay(self, batch: Batch, start: int, stop: int) -> np.ndarray:
        """Return the stored scores of ``batch[start:stop]``; fewer at the end of the journal."""

    def append(self, batch: Batch, scores: np.ndarray) -> None:
        """Store newly computed scores."""

    def discard(self) -> None:
        """Ignore the stored scores, which are stale, and continue with the next journal."""

    def read_snapshots(self, name: str) -> Iterator[Any]:
        """Yield the stored snapshots of the proof `name`, oldest first."""

    def append_snapshot(self, name: str, snapshot: Any) -> None:
        """Store a JSON-compatible snapshot of the proof `name`."""


class BatchRunner:
    """Converts batches to costs, within the budget.

    Parameters
    ----------
    score_batch : callable
        Picklable. Maps a batch to a new float64 array with one score per subset.
    sign : float
        The factor that converts a score to a cost.
    is_incremental : bool
        Whether `score_batch` scores moves from state that it retains between calls.
    """

    def __init__(
        self,
        score_batch: ScoreFunction,
        sign: float,
        limits: SubsetLimits,
        progress: Progress,
        *,
        start_time: float,
        is_incremental: bool = False,
        max_evaluations: int | None = None,
        max_seconds: float | None = None,
        n_jobs: int | None = 1,
        journal: ScoreJournal | None = None,
    ) -> None:
        self.limits, self.n_jobs = limits, n_jobs
        self.archive = Archive(limits, sign)
        self.budget = Budget(
            start_time, max_evaluations, max_seconds, progress, self.archive.get_best_score
        )
        self.n_replayed = 0
        self.first_error: Exception | None = None
        self.cache = Cache(limits)
        self._executor = BatchExecutor(score_batch, is_incremental, n_jobs)
        self.journal = journal
        self._is_journal_verified = False
        self.n_cached_batches = 0

    def compute_costs(self, batch: Batch, any_size: bool) -> np.ndarray:
        """Return the cost of each candidate, scoring only the feasible cache misses."""
        slots, misses = self.cache.reserve_slots(batch, any_size)
        if len(misses):
            self.n_cached_batches = 0
            uncached = batch if len(misses) == len(slots) else batch.take(misses)
            self.cache.costs[slots[misses]] = self.compute_uncached_costs(uncached)
        else:
            self.n_cached_batches += 1
            if self.n_cached_batches > MAX_CONSECUTIVE_CACHED_BATCHES + self.limits.n_units:
                raise SearchStalled
        return self.cache.costs[slots]

    def compute_uncached_costs(self, batch: Batch) -> np.ndarray:
        """Return the costs of feasible candidates, bypassing the cache."""
        budget, costs, start, count = self.budget, [], 0, len(batch)
        while start < count:
            stop = min(count, start + budget.get_remaining_evaluations())
            chunk, scores = self._score_next_chunk(batch, start, stop)
            costs.append(
                self.archive.record(chunk, scores, budget.n_evaluations, budget.elapsed_seconds)
            )
            budget.consume_evaluations(len(scores))
            start += len(scores)
        return costs[0] if len(costs) == 1 else np.concatenate([*costs, np.empty(0)])

    def rescore_batch(self, batch: Batch) -> None:
        """Score and archive subsets that were already charged to the budget."""
        outcome = self._executor.score_locally(batch)
        self.first_error = self.first_error or outcome.error
        n_previous = self.budget.n_evaluations - len(batch)
        self.archive.record(batch, outcome.scores, n_previous, self.budget.elapsed_seconds)

    def is_score_current(self, batch: Batch, stored_score: float) -> bool:
        """Return whether the only subset of `batch` still has `stored_score`."""
        score = self._executor.score_locally(batch).scores[0]
        return math.isclose(score, stored_score, rel_tol=_REPLAY_TOLERANCE)

    def _score_next_chunk(self, batch: Batch, start: int, stop: int) -> tuple[Batch, np.ndarray]:
        while self.journal and len(scores := self.journal.replay(batch, start, stop)):
            # The key cannot cover everything that an objective reads, such as a file.
            if not self._is_journal_verified and np.isfinite(scores[0]):
                if not self.is_score_current(batch.take(slice(start, start + 1)), scores[0]):
                    self.journal.discard()
                    continue
                self._is_journal_verified = True
            self.n_replayed += len(scores)
            return batch.take(slice(start, start + len(scores))), scores
        timeout = self.budget.get_remaining_seconds()
        chunk, outcome = self._executor.score_chunk(batch, start, stop, timeout)
        self.first_error = self.first_error or outcome.error
        if self.journal:
            self.journal.append(chunk, outcome.scores)
        return chunk, outcome.scores

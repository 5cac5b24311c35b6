"""Scores a batch up to its first improvement, with the effects of one request per subset."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .batch import Batch, Subsets
from .outcome import ScoreFunction, score_batch, score_individually
from .runner import MAX_CONSECUTIVE_CACHED_BATCHES, BatchRunner
from .ties import is_improvement

# A request costs about 20 µs, so batching gains nothing for subsets that take longer to score.
_MAX_BATCH_SECONDS = 1e-3
_MIN_BATCH_SIZE = 8


class FirstImprovementScanner:
    """Amortizes the cost of a request for strategies that accept the first improving subset.

    `score_subset` is None for a vectorized scorer, whose surplus scores are discarded.
    """

    def __init__(
        self,
        runner: BatchRunner,
        score_subsets: ScoreFunction,
        score_subset: Callable[[np.ndarray], Any] | None,
    ) -> None:
        self._runner, self._score_subsets, self._score_subset = runner, score_subsets, score_subset
        self._seconds_per_subset = _MAX_BATCH_SECONDS

    def scan_batch(self, batch: Subsets, cost: float) -> np.ndarray:
        """Return the costs of a non-empty prefix, of which only the last may improve on `cost`."""
        runner, budget = self._runner, self._runner.budget
        count = min(len(batch), int(_MAX_BATCH_SECONDS / self._seconds_per_subset))
        # The runner detects a stall, so a batch must end before one.
        count = min(count, MAX_CONSECUTIVE_CACHED_BATCHES - runner.n_cached_batches)
        if budget.evaluation_limit is not None:
            # Discarded scores would exceed the limit.
            remaining = budget.evaluation_limit - budget.n_evaluations if self._score_subset else 0
            count = min(count, remaining)
        start_seconds, previous_count = budget.elapsed_seconds, budget.n_evaluations
        if count >= _MIN_BATCH_SIZE and not runner.journal:
            costs = self._score_until_improvement(batch.take(slice(count)), cost)
        else:
            costs = runner.compute_costs(batch.take(slice(1)), False)
        if n_scored := budget.n_evaluations - previous_count:
            self._seconds_per_subset = max(budget.elapsed_seconds - start_seconds, 1e-9) / n_scored
        return costs

    def _score_until_improvement(self, batch: Subsets, cost: float) -> np.ndarray:
        runner, budget, cache = self._runner, self._runner.budget, self._runner.cache
        slots, reserved = cache.reserve_slots(batch, False)
        cache.costs[slots[reserved]] = np.inf
        stop = _find_stop(cache.costs[slots], cost)
        misses = reserved[reserved < stop]
        runner.n_cached_batches += stop
        if len(misses):
            budget.get_remaining_evaluations()  # raises if max_seconds has expired
            outcome = score_batch(lambda part: self._compute_scores(part, cost), batch.take(misses))
            scores = outcome.scores[: _find_stop(runner.archive.sign * outcome.scores, cost)]
            if _is_finite_improvement(runner.archive.sign * scores[-1], cost):
                misses = misses[: len(scores)]
                stop = misses[-1] + 1
            runner.first_error = runner.first_error or outcome.error
            cache.costs[slots[misses]] = runner.archive.record(
                batch.take(misses), scores, budget.n_evaluations, budget.elapsed_seconds
            )
            budget.consume_evaluations(len(misses))
            runner.n_cached_batches = int(stop - 1 - misses[-1])
        cache.release_slots(slots[reserved[len(misses) :]])
        return cache.costs[slots[:stop]]

    def _compute_scores(self, batch: Batch, cost: float) -> np.ndarray:
        score_subset, sign, has_improved = self._score_subset, self._runner.archive.sign, False
        if score_subset is None:
            return self._score_subsets(batch)

        def score_until_improvement(subset: np.ndarray) -> float:
            nonlocal has_improved
            if has_improved:
                return math.nan
            score = score_subset(subset)
            has_improved = _is_finite_improvement(sign * score, cost)
            return score

        return score_individually(score_until_improvement, batch)


def _is_finite_improvement(new: float, old: float) -> bool:
    return math.isfinite(new) and is_improvement(new, old)


def _find_stop(costs: np.ndarray, cost: float) -> int:
    """Return the length of the prefix that ends with the first improvement on `cost`."""
    mask = np.asarray(is_improvement(np.where(np.isfinite(costs), costs, np.inf), cost))  # type: ignore[arg-type]
    return int(mask.argmax()) + 1 if mask.any() else len(costs)

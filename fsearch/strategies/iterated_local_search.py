"""Auto's heuristic: iterated local search over the moves that a surrogate model proposes."""

import math

import numpy as np

from ..core.evaluator import Candidate, Evaluator
from ..runner.batch import NO_UNIT, Moves
from .local import is_better, sample_moves, sample_small_subset
from .surrogate import Surrogate

_MIN_BATCH_SIZE, _MAX_BATCH_SIZE = 6, 1024
_PERTURBATIONS, _PERTURBATIONS_AFTER_NEW_BEST = 2, 8
_MAX_SIZE_INCREASE = 16


class IteratedLocalSearch:
    """Alternates descent and perturbation, and restarts when the incumbent stops improving."""

    def __init__(self, evaluator: Evaluator, rng: np.random.Generator) -> None:
        self._evaluator, self._rng = evaluator, rng
        self._surrogate = Surrogate(evaluator, rng)
        self._n_free = len(evaluator.free)
        self._n_proposed = self._remaining_perturbations = 0
        self._incumbent = evaluator.best

    def run(self, max_stalls: float = math.inf, max_evaluations: float = math.inf) -> bool:
        """Search until `max_stalls` descents in a row fail. Return False at `max_evaluations`."""
        evaluator = self._evaluator
        evaluation_limit = evaluator.n_evaluations + max_evaluations
        stall_count = 0
        while stall_count < max_stalls and evaluator.n_evaluations < evaluation_limit:
            best = evaluator.best
            if self._remaining_perturbations:
                local_optimum = self._find_local_optimum(
                    self._perturb_subset(self._incumbent.subset), evaluation_limit
                )
            else:
                local_optimum = self._find_local_optimum(
                    self._sample_restart_subset(best.subset), evaluation_limit
                )
            is_new_best = is_better(evaluator.best, best)
            if not self._remaining_perturbations or is_better(local_optimum, self._incumbent):
                self._incumbent = local_optimum
                self._remaining_perturbations = (
                    _PERTURBATIONS_AFTER_NEW_BEST if is_new_best else _PERTURBATIONS
                )
            else:
                self._remaining_perturbations -= 1
            stall_count = 0 if is_new_best else stall_count + 1
        return evaluator.n_evaluations < evaluation_limit

    def _sample_restart_subset(self, best: np.ndarray) -> np.ndarray:
        """Return a random subset, typically larger than `best`, to include interacting units."""
        evaluator = self._evaluator
        if not len(best):
            return sample_small_subset(evaluator, self._rng)
        max_size = min(evaluator.max_size, len(best) + _MAX_SIZE_INCREASE)
        min_size = max(evaluator.min_size, max_size - _MAX_SIZE_INCREASE)
        return evaluator.random_subset(self._rng, int(self._rng.integers(min_size, max_size + 1)))

    def _perturb_subset(self, subset: np.ndarray) -> np.ndarray:
        """Apply one random move per three removable units, and at least two."""
        for _ in range(max(2, len(self._evaluator.removable(subset)) // 3)):
            subset = sample_moves(self._evaluator, subset, self._rng).subset(0)
        return subset

    def _find_local_optimum(self, start: np.ndarray, evaluation_limit: float) -> Candidate:
        """Accept improving moves until `_n_free` consecutive moves fail to improve."""
        no_unit = np.array([NO_UNIT])
        current, failure_count = self._surrogate.score_moves(Moves(start, no_unit, no_unit))[0], 0
        while failure_count < self._n_free:
            count = int(
                min(self._get_batch_size(), evaluation_limit - self._evaluator.n_evaluations)
            )
            moves = self._surrogate.propose_moves(current.subset, count)
            if not len(moves):
                break
            self._n_proposed += len(moves)
            step = self._surrogate.score_moves(moves).best
            if is_better(step, current):
                current, failure_count = step, 0
            else:
                failure_count += len(moves)
        return current

    def _get_batch_size(self) -> int:
        # A long run implies cheap evaluations, so larger batches amortize the surrogate fit.
        adaptive_size = min(self._n_proposed // 500, self._n_free)
        return min(max(_MIN_BATCH_SIZE, self._n_free // 32, adaptive_size), _MAX_BATCH_SIZE)

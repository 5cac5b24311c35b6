"""A surrogate model that predicts the best moves from previously scored subsets."""

import numpy as np

from ..core.evaluator import Evaluator, Scored
from ..runner.batch import NO_UNIT, Moves

_HISTORY_SIZE = 4096
_NEIGHBOUR_COUNT = 96
_MAX_CANDIDATE_UNITS = 64
# The correlation between the costs of two subsets falls by this factor for each differing unit.
_CORRELATION_DECAY = 0.9
_NOISE_VARIANCE = 0.01


class Surrogate:
    """A Gaussian process fitted to the cost ranks of the nearest subsets in a ring buffer.

    Ranks make it invariant to the objective's scale, and robust to outliers and failures.
    """

    def __init__(self, evaluator: Evaluator, rng: np.random.Generator) -> None:
        self._evaluator, self._rng = evaluator, rng
        # One column per subset. The extra last row absorbs writes to index NO_UNIT.
        self._membership = np.zeros((evaluator.n_units + 1, _HISTORY_SIZE), dtype=bool)
        self._costs = np.zeros(_HISTORY_SIZE)
        self._sizes, self._unit_sums = np.zeros((2, _HISTORY_SIZE), dtype=np.int64)
        self._count = 0

    def score_moves(self, moves: Moves) -> Scored:
        """Score `moves`, and overwrite the oldest history entries with their subsets."""
        scored = self._evaluator.moves(moves.base, moves.add, moves.drop)
        slots = (self._count + np.arange(len(moves))) % _HISTORY_SIZE
        self._count += len(moves)
        if self._count > _HISTORY_SIZE:
            self._membership[:, slots] = False
        self._membership[moves.base[:, None], slots] = True
        self._membership[moves.add, slots] = True
        self._membership[moves.drop, slots] = False
        self._costs[slots], self._sizes[slots] = scored.costs, moves.sizes
        self._unit_sums[slots] = moves.sum_unit_values(np.arange(self._evaluator.n_units))
        return scored

    def propose_moves(self, subset: np.ndarray, count: int) -> Moves:
        """Return up to `count` feasible moves not in the history, by lowest predicted cost."""
        evaluator = self._evaluator
        shared = self._membership[subset, : self._count]
        n_shared = shared.sum(axis=0)
        n_added, n_dropped = self._sizes[: self._count] - n_shared, len(subset) - n_shared
        weights, factors = self._fit_process(subset, n_added + n_dropped)

        unit_predictions = self._add_jitter(factors @ weights)
        add = _select_candidate_units(
            evaluator.outside(subset), unit_predictions, max(_MAX_CANDIDATE_UNITS, count)
        )
        drop = _select_candidate_units(
            evaluator.removable(subset), unit_predictions, _MAX_CANDIDATE_UNITS
        )
        # Rows are units to drop and columns are units to add; the last of each is NO_UNIT.
        predictions = self._add_jitter((factors[drop] * weights) @ factors[add].T)
        predictions[-1, -1] = np.inf
        if len(subset) >= evaluator.max_size:
            predictions[-1] = np.inf
        if len(subset) <= evaluator.min_size:
            predictions[:, -1] = np.inf

        # If two subsets differ by one unit, their index sums differ by that unit's index.
        adjacent = np.flatnonzero((n_added <= 1) & (n_dropped <= 1))
        shared_sums = subset @ shared[:, adjacent]
        added = np.where(n_added[adjacent], self._unit_sums[adjacent] - shared_sums, NO_UNIT)
        dropped = np.where(n_dropped[adjacent], subset.sum() - shared_sums, NO_UNIT)
        rows, columns = self._find_indices(dropped, drop), self._find_indices(added, add)
        is_candidate = (rows >= 0) & (columns >= 0)
        predictions[rows[is_candidate], columns[is_candidate]] = np.inf

        best = np.argsort(predictions, axis=None)[:count]
        rows, columns = np.divmod(np.sort(best[np.isfinite(predictions.flat[best])]), len(add))
        return Moves(subset, add[columns], drop[rows])

    def _fit_process(
        self, subset: np.ndarray, distances: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights of the nearest subsets, and each unit's covariance factors.

        The covariance is a product over units, so the prediction for a move is the sum of the
        weights multiplied by the factors of the moved units.
        """
        ages = (self._count - 1 - np.arange(len(distances))) % _HISTORY_SIZE
        nearest = np.argsort(distances * _HISTORY_SIZE + ages)[:_NEIGHBOUR_COUNT]
        distances, costs = distances[nearest], self._costs[nearest]
        differs = self._membership[:, nearest]
        differs[subset] ^= True
        differs[NO_UNIT] = False
        varying = differs[differs.any(axis=1)].astype(float)
        pairwise_distances = distances[:, None] + distances - 2 * (varying.T @ varying)
        covariance = np.exp(
            np.log(_CORRELATION_DECAY) * pairwise_distances
        ) + _NOISE_VARIANCE * np.eye(len(nearest))
        ranks = np.searchsorted(np.sort(costs), costs)
        weights = np.linalg.solve(covariance, ranks - ranks.mean()) * _CORRELATION_DECAY**distances
        factors = np.where(differs, 1 / _CORRELATION_DECAY, _CORRELATION_DECAY)
        factors[NO_UNIT] = 1
        return weights, factors

    def _add_jitter(self, predictions: np.ndarray) -> np.ndarray:
        """Add noise so that the seed, not rounding error, breaks ties."""
        return predictions + 1e-6 * self._rng.random(predictions.shape)

    def _find_indices(self, units: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """Return the index of each unit in `candidates`, or -1 if absent."""
        indices = np.full(len(self._membership), -1)
        indices[candidates] = np.arange(len(candidates))
        return indices[units]


def _select_candidate_units(units: np.ndarray, predictions: np.ndarray, count: int) -> np.ndarray:
    """Return the `count` units with the lowest predictions, followed by NO_UNIT."""
    return np.append(units[np.argsort(predictions[units])[:count]], NO_UNIT)

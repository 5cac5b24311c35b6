"""The best subsets scored so far, stored as bit sets, with tie-breaking."""

import numpy as np

from ..utils.jit import compile_inline, kernel
from .batch import Batch
from .constraints import SubsetLimits
from .ties import TIE_TOLERANCE, compute_tie_limit

_OVERALL = 0  # no subset has size 0, so that row stores the best over all allowed sizes
_STEP_COUNT, _FAILURE_COUNT, _BEST_SIZE = 0, 1, 2


def unpack_bitset(bits: np.ndarray) -> np.ndarray:
    """Return the ascending unit indices of a bit set."""
    return np.flatnonzero(np.unpackbits(bits.astype("<u8").view(np.uint8), bitorder="little"))


class Archive:
    """The best subset of each size, and each improvement of the best feasible subset.

    Attributes
    ----------
    min_costs : ndarray
        By size, the minimum cost.
    costs, bits : ndarray
        By size, the subset that tie-breaking selects among those tied with `min_costs`.
    """

    def __init__(self, limits: SubsetLimits, sign: float) -> None:
        self.sign = sign
        self._size_range = limits.min_size, limits.max_size
        n_units = limits.n_units
        n_words = -(-n_units // 64)
        self.min_costs = np.full(n_units + 1, np.inf)
        self.costs = np.full(n_units + 1, np.inf)
        # Rows are allocated on demand, because all of them would take n_units**2 / 8 bytes.
        self.bits = np.zeros((min(n_units, 2048) + 1, n_words), dtype=np.uint64)
        self._step_bits = np.zeros((32, n_words), dtype=np.uint64)
        self._steps = np.zeros((32, 3))
        self._counters = np.zeros(3, dtype=np.int64)

    @property
    def n_failed(self) -> int:
        return int(self._counters[_FAILURE_COUNT])

    @property
    def best_cost(self) -> float:
        return float(self.min_costs[_OVERALL])

    def get_best_score(self) -> float:
        return self.sign * self.best_cost

    def record(
        self, batch: Batch, scores: np.ndarray, n_previous: int, seconds: float
    ) -> np.ndarray:
        """Convert `scores` to costs in place, archive the improvements and return the costs."""
        n_recorded = 0
        while True:
            n_recorded = _record_scores(
                *batch.arrays,
                scores,
                n_recorded,
                self.sign,
                *self._size_range,
                n_previous,
                seconds,
                self.min_costs,
                self.costs,
                self.bits,
                self._steps,
                self._step_bits,
                self._counters,
            )
            if n_recorded == len(scores):
                return scores
            if self._counters[_STEP_COUNT] == len(self._steps):
                self._steps, self._step_bits = (
                    _double_rows(self._steps),
                    _double_rows(self._step_bits),
                )
            else:
                self.bits = _double_rows(self.bits)

    def get_best_size(self) -> int:
        """Return the minimum allowed size whose cost ties with the best, or 0 if there is none."""
        if not np.isfinite(self.best_cost):
            return 0
        min_size, max_size = self._size_range
        tied = self.min_costs[min_size : max_size + 1] <= compute_tie_limit(self.best_cost)
        return min_size + int(tied.argmax())

    def get_path(self) -> tuple[np.ndarray, np.ndarray]:
        """Return a (cost, n_evaluations, seconds) row and a bit set for each improvement."""
        count = self._counters[_STEP_COUNT]
        return self._steps[:count], self._step_bits[:count]


def _double_rows(rows: np.ndarray) -> np.ndarray:
    return np.concatenate([rows, np.zeros_like(rows)])


@compile_inline
def _has_lower_indices(bits: np.ndarray, rows: np.ndarray, row: int) -> bool:
    for word in range(len(bits)):
        differing = bits[word] ^ rows[row, word]
        if differing:
            return bits[word] & differing & (~differing + np.uint64(1)) != 0
    return False


@compile_inline
def _toggle_bit(bits: np.ndarray, unit: int) -> None:
    if unit >= 0:
        bits[unit >> 6] ^= np.uint64(1) << np.uint64(unit & 63)


@compile_inline
def _copy_to_row(bits: np.ndarray, rows: np.ndarray, row: int) -> None:
    for word in range(len(bits)):
        rows[row, word] = bits[word]


@kernel
def _record_scores(
    are_moves: bool,
    units: np.ndarray,
    starts_or_adds: np.ndarray,
    stops_or_drops: np.ndarray,
    scores: np.ndarray,
    start: int,
    sign: float,
    min_size: int,
    max_size: int,
    n_previous: int,
    seconds: float,
    min_costs: np.ndarray,
    costs: np.ndarray,
    best_bits: np.ndarray,
    steps: np.ndarray,
    step_bits: np.ndarray,
    counters: np.ndarray,
) -> int:
    """Record ``scores[start:]``. Return the stop index, which is early if an array is full."""
    bits = np.zeros(best_bits.shape[1], dtype=np.uint64)
    if are_moves:
        for unit in units:
            _toggle_bit(bits, unit)
    for index in range(start, len(scores)):
        size = stops_or_drops[index] - starts_or_adds[index]
        if are_moves:
            size = len(units) + (starts_or_adds[index] >= 0) - (stops_or_drops[index] >= 0)
        if size >= len(best_bits) or counters[_STEP_COUNT] == len(steps):
            return index
        cost = sign * scores[index]
        if not np.isfinite(cost):
            scores[index] = np.inf
            counters[_FAILURE_COUNT] += 1
            continue
        scores[index] = cost
        min_costs[size] = min(min_costs[size], cost)
        limit = min_costs[size] + TIE_TOLERANCE * abs(min_costs[size])
        if cost > limit:
            continue

        if are_moves:
            _toggle_bit(bits, starts_or_adds[index])
            _toggle_bit(bits, stops_or_drops[index])
        else:
            for word in range(len(bits)):
                bits[word] = 0
            for position in range(starts_or_adds[index], stops_or_drops[index]):
                _toggle_bit(bits, units[position])
        if costs[size] > limit or _has_lower_indices(bits, best_bits, size):
            costs[size] = cost
            _copy_to_row(bits, best_bits, size)
            if min_size <= size <= max_size:
                min_costs[_OVERALL] = min(min_costs[_OVERALL], cost)
                limit = min_costs[_OVERALL] + TIE_TOLERANCE * abs(min_costs[_OVERALL])
                is_better = costs[_OVERALL] > limit
                if is_better:
                    steps[counters[_STEP_COUNT], 1] = n_previous + index + 1
                    steps[counters[_STEP_COUNT], 2] = seconds
                    counters[_STEP_COUNT] += 1
                # A subset that tie-breaking prefers overwrites the step that reached this cost.
                if is_better or (cost <= limit and size <= counters[_BEST_SIZE]):
                    costs[_OVERALL], counters[_BEST_SIZE] = cost, size
                    steps[counters[_STEP_COUNT] - 1, 0] = cost
                    _copy_to_row(bits, step_bits, counters[_STEP_COUNT] - 1)
        if are_moves:
            _toggle_bit(bits, starts_or_adds[index])
            _toggle_bit(bits, stops_or_drops[index])
    return len(scores)

"""Best-first search."""

import heapq
from itertools import count, islice
from typing import Literal, NamedTuple

import attrs
import numpy as np

from ..core.evaluator import Candidate, Evaluator, Scored
from ..core.strategy import Strategy
from ..core.validators import one_of, whole


@attrs.frozen
class BestFirst(Strategy):
    """Best-first search: expand the best open subset, even if it is not an improvement.

    Parameters
    ----------
    backtracks : int
        Stop after this many consecutive expansions without improvement.
    direction : {"forward", "backward", "both"}
        Add units to the included units, remove units from the full set, or start from the
        included units and do both.
    max_open : int, optional
        Maximum length of the open list. Unlimited by default.
    """

    backtracks: int = attrs.field(default=5, validator=whole(1))
    direction: Literal["forward", "backward", "both"] = attrs.field(
        default="forward", validator=one_of("forward", "backward", "both")
    )
    max_open: int | None = attrs.field(default=None, validator=whole(1, optional=True))

    def search(self, evaluator: Evaluator, rng: np.random.Generator) -> None:
        backward = self.direction == "backward"
        start = np.union1d(evaluator.included, evaluator.free) if backward else evaluator.included
        evaluator.cost(start, any_size=True)
        frontier, stall_count = _Frontier(start, evaluator), 0
        subset: np.ndarray | None = start
        while subset is not None and stall_count < self.backtracks:
            previous_best = evaluator.best
            if not backward and len(subset) < evaluator.max_size:
                frontier.add(evaluator.additions(subset, any_size=True))
            if self.direction != "forward" and len(subset) > evaluator.min_size:
                frontier.add(evaluator.removals(subset, any_size=True))
            stall_count = 0 if _has_progressed(evaluator, previous_best) else stall_count + 1
            subset = frontier.pop(self.max_open)


def _has_progressed(evaluator: Evaluator, previous_best: Candidate) -> bool:
    """Return whether the best subset improved, or no feasible subset has been scored yet."""
    best = evaluator.best
    if not len(best.subset):
        return True
    return evaluator.improves(best.cost, previous_best.cost) or len(best.subset) < len(
        previous_best.subset
    )


class _HeapEntry(NamedTuple):
    """The best open subset of one expansion. The field order defines the heap order."""

    size_distance: int
    cost: float
    size: int
    subset: list[int]
    sequence_number: int
    batch_index: int
    batch: Scored


class _Frontier:
    """The open list. Each expansion remains one batch, with only its best subset on the heap.

    Subsets outside the size limits sort last, by distance to the limits, so the search reaches a
    feasible size in the minimum number of expansions.
    """

    def __init__(self, start: np.ndarray, evaluator: Evaluator) -> None:
        self._heap: list[_HeapEntry] = []
        self._closed = {start.tobytes()}
        self._sequence_numbers = count()
        self._min_size, self._max_size = evaluator.min_size, evaluator.max_size

    def add(self, batch: Scored) -> None:
        if batch.lowest == np.inf:
            return
        batch_index = batch.get_best_index()
        subset, cost = batch[batch_index]
        size = len(subset)
        # A subset one step outside the limits has feasible children, so it sorts by cost.
        size_distance = max(self._min_size - size - 1, size - self._max_size - 1, 0)
        rounded_cost = float(f"{cost:.9e}")
        entry = _HeapEntry(
            size_distance,
            rounded_cost,
            size,
            subset.tolist(),
            next(self._sequence_numbers),
            batch_index,
            batch,
        )
        heapq.heappush(self._heap, entry)

    def pop(self, max_open: int | None) -> np.ndarray | None:
        """Truncate the open list to `max_open`, then close and return its best subset."""
        if max_open is None:
            entry = self._pop_unvisited(self._closed)
            return None if entry is None else np.array(entry.subset)
        visited = set(self._closed)
        best = list(islice(iter(lambda: self._pop_unvisited(visited), None), max_open))
        self._heap = []
        for entry in best:
            self.add(Scored(entry.batch.batch.take([entry.batch_index]), np.array([entry.cost])))
        return self.pop(None)

    def _pop_unvisited(self, visited: set[bytes]) -> _HeapEntry | None:
        while self._heap:
            entry = heapq.heappop(self._heap)
            entry.batch.costs[entry.batch_index] = np.inf
            self.add(entry.batch)
            if (key := np.array(entry.subset).tobytes()) not in visited:
                visited.add(key)
                return entry
        return None

"""Incremental scoring from per-column relevance and pairwise redundancy."""

from collections.abc import Callable

import numpy as np

from ..core.problem import Problem
from ..core.scorer import BatchScorer
from ..runner.batch import Moves, Subsets
from ..utils.jit import compile_without_refcounts
from .lookahead import BLOCK_SIZE, MIN_COLUMNS, select_shortlist
from .measures import CorrelationMeasure, InformationMeasure

# Arguments: total relevance, total pairwise redundancy and column count.
MeritFunction = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

_MAX_CACHED_CELLS = 1 << 25


class PairwiseScorer(BatchScorer):
    """Maintains each unit's total redundancy with the base subset, so a move costs O(1).

    A unit's row of the redundancy matrix is computed and cached when the unit first enters a base
    subset. The cache is limited to `_MAX_CACHED_CELLS` values.
    """

    engine = "running sums"
    incremental = True

    def __init__(
        self,
        problem: Problem,
        measure: CorrelationMeasure | InformationMeasure,
        compute_merit: MeritFunction,
    ) -> None:
        self._units, self._measure, self._compute_merit = problem.units, measure, compute_merit
        n_units = problem.n_units
        # Columns: relevance, redundancy within the unit, and width.
        self._unit_terms = np.zeros((n_units, 3))
        self._unit_terms[:, 0] = np.add.reduceat(measure.relevance, self._units.offsets[:-1])
        self._unit_terms[:, 2] = self._units.widths
        for unit in np.flatnonzero(self._units.widths > 1):
            columns = self._units.columns([unit])
            self._unit_terms[unit, 1] = np.triu(
                measure.compute_redundancy(columns, columns), 1
            ).sum()
        self._capacity = min(n_units, max(2, _MAX_CACHED_CELLS // n_units))
        self._cached_rows = np.empty((0, n_units))
        self._cache_slots = np.full(n_units, -1)
        self._n_cached = 0
        self._base_mask = np.zeros(n_units, dtype=bool)
        self._base_redundancy = np.zeros(n_units)

    @property
    def notes(self) -> tuple[str, ...]:
        return self._measure.notes

    def importance(self, subset: np.ndarray) -> np.ndarray:
        """Return the decrease in merit when each unit is removed."""
        if len(subset) == 1:
            return np.array([self.score(subset)])
        return self.score(subset) - self.score_moves(
            Moves(subset, np.full(len(subset), -1), subset)
        )

    def score_moves(self, batch: Moves) -> np.ndarray:
        changed = np.empty(len(self._base_mask), dtype=np.int64)
        changed = changed[: _find_changed_units(self._base_mask, batch.base, changed)]
        if len(changed) == 1 and self._should_prefetch(changed[0], len(batch)):
            self._cache_rows(self._predict_additions(changed[0]))
        for start in range(0, len(changed), self._capacity):
            chunk = changed[start : start + self._capacity]
            self._cache_rows(chunk)
            _toggle_units(
                chunk, self._cached_rows, self._cache_slots, self._base_mask, self._base_redundancy
            )
        sums = np.empty((3, len(batch)))
        while (
            missing := _fill_move_sums(
                *batch.arrays[1:],
                self._unit_terms,
                self._base_redundancy,
                self._cached_rows,
                self._cache_slots,
                sums,
            )
        ) >= 0:
            if len(batch.base) > self._capacity and len(batch) > 1:
                halves = np.array_split(np.arange(len(batch)), 2)
                return np.concatenate([self.score_moves(batch.take(half)) for half in halves])
            self._cache_rows(
                batch.base if len(batch.base) <= self._capacity else np.array([missing])
            )
        return self._compute_merit(*sums)

    def score_subsets(self, batch: Subsets) -> np.ndarray:
        required_units = np.unique(batch.units[batch.starts.min() : batch.stops.max()])
        if len(required_units) > self._capacity:
            return np.array([self._score_directly(subset) for subset in batch])
        self._cache_rows(required_units)
        sums = np.empty((3, len(batch)))
        _fill_subset_sums(
            *batch.arrays[1:], self._unit_terms, self._cached_rows, self._cache_slots, sums
        )
        return self._compute_merit(*sums)

    def _score_directly(self, subset: np.ndarray) -> float:
        columns, redundancy = self._units.columns(subset), 0.0
        chunk_size = max(1, _MAX_CACHED_CELLS // 8 // len(columns))
        for start in range(0, len(columns), chunk_size):
            redundancy += np.triu(
                self._measure.compute_redundancy(
                    columns[start : start + chunk_size], columns[start:]
                ),
                1,
            ).sum()
        sums = np.array([[self._unit_terms[subset, 0].sum()], [redundancy], [len(columns)]])
        return float(self._compute_merit(*sums)[0])

    def _should_prefetch(self, unit: int, batch_size: int) -> bool:
        """Return whether `unit` enters the base in a step that reads all of a large X."""
        return (
            isinstance(self._measure, CorrelationMeasure)
            and self._units.has_single_columns
            and len(self._base_mask) >= MIN_COLUMNS
            and batch_size > 1
            and self._cache_slots[unit] < 0
            and not self._base_mask[unit]
            and self._n_cached + BLOCK_SIZE <= self._capacity
        )

    def _predict_additions(self, unit: int) -> np.ndarray:
        """Return `unit` and the units that forward selection on a shortlist adds after it."""
        relevance, redundancy = self._unit_terms[:, 0], self._base_redundancy
        is_selected = self._base_mask
        totals = np.array(
            [relevance[is_selected].sum(), redundancy[is_selected].sum() / 2, is_selected.sum()]
        )

        def compute_merits() -> np.ndarray:
            sums = totals[0] + relevance, totals[1] + redundancy, totals[2:] + 1
            return np.where(is_selected, -np.inf, self._compute_merit(*sums))

        shortlist = select_shortlist(compute_merits(), unit)
        rows = self._measure.compute_redundancy(shortlist, shortlist)
        relevance, redundancy = relevance[shortlist], redundancy[shortlist]
        is_selected, indices = is_selected[shortlist], [0]
        while len(indices) < BLOCK_SIZE:
            index = indices[-1]
            totals += relevance[index], redundancy[index], 1
            redundancy += rows[index]
            is_selected[index] = True
            indices.append(int(compute_merits().argmax()))
        return np.unique(shortlist[indices])

    def _cache_rows(self, units: np.ndarray) -> None:
        """Cache the rows of the ascending `units`, clearing the cache first if they do not fit."""
        missing = units[self._cache_slots[units] < 0]
        if not len(missing):
            return
        if self._n_cached + len(missing) > self._capacity:
            self._cache_slots[:], self._n_cached, missing = -1, 0, units
        rows, start = self._compute_rows(missing), self._n_cached
        rows[np.arange(len(missing)), missing] = 0.0
        self._n_cached += len(missing)
        if len(missing) == self._capacity:
            self._cached_rows = rows
        else:
            if not len(self._cached_rows):
                self._cached_rows = np.empty((self._capacity, len(self._cache_slots)))
            self._cached_rows[start : self._n_cached] = rows
        self._cache_slots[missing] = np.arange(start, self._n_cached)

    def _compute_rows(self, units: np.ndarray) -> np.ndarray:
        if self._units.has_single_columns:
            return self._measure.compute_redundancy(units)
        totals = [
            self._measure.compute_redundancy(np.sort(self._units.columns([unit]))).sum(axis=0)
            for unit in units
        ]
        return np.add.reduceat(totals, self._units.offsets[:-1], axis=1)


@compile_without_refcounts
def _find_changed_units(base_mask: np.ndarray, base: np.ndarray, changed: np.ndarray) -> int:
    count, position = 0, 0
    for unit in range(len(base_mask)):
        is_in_base = position < len(base) and base[position] == unit
        position += is_in_base
        changed[count] = unit
        count += is_in_base != base_mask[unit]
    return count


@compile_without_refcounts
def _toggle_units(
    units: np.ndarray,
    rows: np.ndarray,
    slots: np.ndarray,
    base_mask: np.ndarray,
    base_redundancy: np.ndarray,
) -> None:
    for unit in units:
        sign, row = -1.0 if base_mask[unit] else 1.0, rows[slots[unit]]
        base_mask[unit] = not base_mask[unit]
        for other in range(len(base_redundancy)):
            base_redundancy[other] += sign * row[other]


@compile_without_refcounts
def _fill_move_sums(
    base: np.ndarray,
    add: np.ndarray,
    drop: np.ndarray,
    unit_terms: np.ndarray,
    base_redundancy: np.ndarray,
    rows: np.ndarray,
    slots: np.ndarray,
    sums: np.ndarray,
) -> int:
    """Fill `sums` and return -1, or return a unit whose row a swap needs but is not cached."""
    relevance, redundancy, width = 0.0, 0.0, 0.0
    for unit in base:
        relevance += unit_terms[unit, 0]
        redundancy += unit_terms[unit, 1] + base_redundancy[unit] / 2
        width += unit_terms[unit, 2]
    for index in range(len(add)):
        sums[0, index], sums[1, index], sums[2, index] = relevance, redundancy, width
        for unit, sign in ((add[index], 1.0), (drop[index], -1.0)):
            if unit >= 0:
                sums[0, index] += sign * unit_terms[unit, 0]
                sums[1, index] += sign * (unit_terms[unit, 1] + base_redundancy[unit])
                sums[2, index] += sign * unit_terms[unit, 2]
        if add[index] >= 0 and drop[index] >= 0:
            if slots[drop[index]] < 0:
                return drop[index]
            sums[1, index] -= rows[slots[drop[index]], add[index]]
        if sums[0, index] < 1e-12 * relevance:  # cancellation error
            sums[0, index] = 0.0
    return -1


@compile_without_refcounts
def _fill_subset_sums(
    units: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    unit_terms: np.ndarray,
    rows: np.ndarray,
    slots: np.ndarray,
    sums: np.ndarray,
) -> None:
    previous_stop, relevance, redundancy, width = 0, 0.0, 0.0, 0.0
    for index in range(len(starts)):
        start = starts[index]
        if index == 0 or start != starts[index - 1] or stops[index] < previous_stop:
            previous_stop, relevance, redundancy, width = start, 0.0, 0.0, 0.0
        for position in range(previous_stop, stops[index]):
            unit = units[position]
            relevance += unit_terms[unit, 0]
            redundancy += unit_terms[unit, 1]
            width += unit_terms[unit, 2]
            for earlier in range(start, position):
                redundancy += rows[slots[unit], units[earlier]]
        previous_stop = stops[index]
        sums[0, index], sums[1, index], sums[2, index] = relevance, redundancy, width

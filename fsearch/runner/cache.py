"""Classifies subsets as infeasible, cached or new, without materializing them.

A key is a Zobrist hash, the XOR of 128 random bits per unit, so hashing a move takes O(1) time.
"""

import functools

import numpy as np

from ..utils.errors import InputError
from ..utils.jit import compile_inline, compile_without_refcounts
from .batch import Batch
from .constraints import SubsetLimits

_INITIAL_SLOTS, _LARGE_TABLE_SLOTS = 1 << 10, 1 << 14
# 100 MB. The cache is cleared at this size, which bounds the memory use of a long run.
_MAX_SLOTS = 1 << 22
_KEY, _CHECKSUM, _COST = 0, 1, 2


@functools.lru_cache(maxsize=32)
def _generate_unit_keys(n_units: int) -> np.ndarray:
    return np.random.default_rng(0).integers(1, 2**63, size=(n_units, 2))


class Cache:
    """An open-addressing hash table of costs. Its last slot represents every infeasible subset."""

    def __init__(self, limits: SubsetLimits) -> None:
        self._limits = limits
        self._keys = _generate_unit_keys(limits.n_units)
        self._unit_epochs = np.zeros(limits.n_units, dtype=np.int64)
        self._epoch = 0
        self._allocate_table(_INITIAL_SLOTS)

    def _allocate_table(self, slots: int) -> None:
        self._table = np.zeros((slots + 1, 3), dtype=np.int64)
        self.costs = self._table.view(np.float64)[:, _COST]
        self.costs[slots] = np.inf
        self._n_entries = 0

    def _resize_table(self, n_additional: int) -> None:
        old_table, n_entries = self._table, self._n_entries
        retain_entries = 2 * (n_entries + n_additional) <= _MAX_SLOTS
        required_slots = 2 * (n_entries + n_additional) if retain_entries else 2 * n_additional
        # Unused slots of a large table cost more in page faults than a later copy does.
        growth_factor = 8 if len(old_table) < _LARGE_TABLE_SLOTS else 4
        next_capacity = min(growth_factor * (len(old_table) - 1), _MAX_SLOTS)
        self._allocate_table(
            max(next_capacity, 1 << required_slots.bit_length())
            if required_slots > next_capacity
            else next_capacity
        )
        if retain_entries:
            _copy_entries(old_table, self._table)
            self._n_entries = n_entries

    def reserve_slots(self, batch: Batch, any_size: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return each candidate's slot in `costs`, and the batch indices of the cache misses."""
        count, limits = len(batch), self._limits
        if 2 * (self._n_entries + count) > len(self._table):
            self._resize_table(count)
        sizes = (1, limits.n_units) if any_size else (limits.min_size, limits.max_size)
        slots, misses = np.empty(count, dtype=np.int64), np.empty(count, dtype=np.int64)
        n_misses = _reserve_slots(
            *batch.arrays,
            *sizes,
            limits.unit_status,
            len(limits.included),
            self._keys,
            self._unit_epochs,
            self._epoch,
            self._table,
            slots,
            misses,
        )
        self._epoch += count + 1
        if n_misses < 0:
            raise InputError(
                f"The strategy proposed {batch.take([-n_misses - 1])}. Units are numbered from 0 "
                f"to {limits.n_units - 1}, a subset must have no duplicates, and a move "
                "can drop only a unit of its base."
            )
        self._n_entries += n_misses
        return slots, misses[:n_misses]

    def release_slots(self, slots: np.ndarray) -> None:
        """Free the most recently reserved `slots`, which no older probe sequence crosses."""
        self._table[slots, _CHECKSUM] = 0
        self._n_entries -= len(slots)


@compile_inline
def _find_slot(table: np.ndarray, key: int, checksum: int) -> int:
    mask = len(table) - 2
    slot = key & mask
    while table[slot, _CHECKSUM] != 0 and (
        table[slot, _KEY] != key or table[slot, _CHECKSUM] != checksum
    ):
        slot = (slot + 1) & mask
    return slot


@compile_without_refcounts
def _copy_entries(old_table: np.ndarray, table: np.ndarray) -> None:
    for entry in range(len(old_table) - 1):
        if old_table[entry, _CHECKSUM] != 0:
            slot = _find_slot(table, old_table[entry, _KEY], old_table[entry, _CHECKSUM])
            for field in range(3):
                table[slot, field] = old_table[entry, field]


@compile_without_refcounts
def _reserve_slots(
    are_moves: bool,
    units: np.ndarray,
    starts_or_adds: np.ndarray,
    stops_or_drops: np.ndarray,
    min_size: int,
    max_size: int,
    unit_status: np.ndarray,
    n_included: int,
    keys: np.ndarray,
    unit_epochs: np.ndarray,
    epoch: int,
    table: np.ndarray,
    slots: np.ndarray,
    misses: np.ndarray,
) -> int:
    """Return the number of cache misses, or ``-1 - index`` for a malformed candidate.

    `status_sum` counts included minus excluded units, so it equals `n_included` only if feasible.
    """
    n_misses = 0
    prefix_start, prefix_stop = -1, -1
    prefix_key, prefix_checksum, prefix_status_sum = 0, 0, 0
    for index in range(len(starts_or_adds)):
        start, stop = (
            (0, len(units)) if are_moves else (starts_or_adds[index], stops_or_drops[index])
        )
        if start != prefix_start or stop < prefix_stop:
            prefix_start, prefix_stop = start, start
            prefix_key, prefix_checksum, prefix_status_sum = 0, 0, 0
            epoch += 1
        for position in range(prefix_stop, stop):
            unit = units[position]
            if not 0 <= unit < len(unit_status) or unit_epochs[unit] == epoch:
                return -1 - index
            unit_epochs[unit] = epoch
            prefix_key ^= keys[unit, 0]
            prefix_checksum ^= keys[unit, 1]
            prefix_status_sum += unit_status[unit]
        prefix_stop = stop
        key, checksum, status_sum, size = (
            prefix_key,
            prefix_checksum,
            prefix_status_sum,
            stop - start,
        )
        if are_moves:
            for unit, change in ((starts_or_adds[index], 1), (stops_or_drops[index], -1)):
                if unit == -1:
                    continue
                if not 0 <= unit < len(unit_status) or (unit_epochs[unit] == epoch) != (change < 0):
                    return -1 - index
                key ^= keys[unit, 0]
                checksum ^= keys[unit, 1]
                status_sum += change * unit_status[unit]
                size += change
        if status_sum != n_included or not min_size <= size <= max_size:
            slots[index] = len(table) - 1
            continue
        checksum |= 1  # zero marks an empty slot
        slot = _find_slot(table, key, checksum)
        slots[index] = slot
        if table[slot, _CHECKSUM] == 0:
            table[slot, _KEY], table[slot, _CHECKSUM] = key, checksum
            misses[n_misses] = index
            n_misses += 1
    return n_misses

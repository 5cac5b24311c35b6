"""Batches of candidate subsets. A batch of any length consists of three integer arrays."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import attrs
import numpy as np

from ..utils.errors import InputError

NO_UNIT = -1


def to_indices(units: Any) -> np.ndarray:
    """Copy a collection of unit indices to a new int64 array."""
    array = np.array(units if isinstance(units, np.ndarray) else list(units), ndmin=1)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise InputError(
            f"A subset must be a list of unit indices, got {units!r}. For a mask, pass "
            "np.flatnonzero(mask)."
        )
    return array.astype(np.int64, copy=False)


def concatenate_ranges(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Concatenate ``range(starts[i], stops[i])`` for every ``i``."""
    lengths = stops - starts
    return np.arange(lengths.sum()) + np.repeat(stops - np.cumsum(lengths), lengths)


@attrs.define(eq=False)
class Subsets:
    """A batch in which subset ``i`` is ``units[starts[i]:stops[i]]``.

    Iteration yields each subset as an ascending array.

    Attributes
    ----------
    units : ndarray of int
        The unit indices of all subsets, unsorted.
    starts, stops : ndarray of int
        The offsets of each subset in `units`.
    """

    units: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    @staticmethod
    def from_lists(subsets: Iterable[Any]) -> Subsets:
        """Build a batch from a collection of subsets.

        Parameters
        ----------
        subsets : iterable of array-like, or 2-D ndarray
            Unit indices. The rows of a boolean matrix are masks.

        Returns
        -------
        Subsets
        """
        if isinstance(subsets, np.ndarray) and subsets.ndim == 2:
            if subsets.dtype == bool:
                return Subsets.from_sizes(
                    np.flatnonzero(subsets) % subsets.shape[1], subsets.sum(axis=1)
                )
            return Subsets.from_sizes(
                to_indices(subsets.ravel()), np.full(len(subsets), subsets.shape[1])
            )
        rows = [to_indices(subset) for subset in subsets]
        units = np.concatenate([*rows, np.empty(0, dtype=np.int64)])
        return Subsets.from_sizes(units, np.array([len(row) for row in rows], dtype=np.int64))

    @staticmethod
    def from_subset(subset: np.ndarray) -> Subsets:
        """Build a batch of one subset.

        Parameters
        ----------
        subset : ndarray of int
            Unit indices.

        Returns
        -------
        Subsets
        """
        offsets = np.array([0, len(subset)])
        return Subsets(subset, offsets[:1], offsets[1:])

    @staticmethod
    def from_sizes(units: np.ndarray, sizes: np.ndarray) -> Subsets:
        """Build a batch from concatenated subsets.

        Parameters
        ----------
        units : ndarray of int
            The concatenated unit indices.
        sizes : ndarray of int
            The size of each subset.

        Returns
        -------
        Subsets
        """
        stops = np.cumsum(sizes)
        return Subsets(units, stops - sizes, stops)

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[np.ndarray]:
        for start, stop in zip(self.starts.tolist(), self.stops.tolist(), strict=True):
            subset = self.units[start:stop].copy()
            subset.sort()
            yield subset

    @property
    def arrays(self) -> tuple[bool, np.ndarray, np.ndarray, np.ndarray]:
        """The kernel arguments: whether the batch consists of moves, then its three arrays."""
        return False, self.units, self.starts, self.stops

    @property
    def sizes(self) -> np.ndarray:
        """The number of units in each subset."""
        return self.stops - self.starts

    def subset(self, index: int) -> np.ndarray:
        """Return one subset.

        Parameters
        ----------
        index : int
            The index in the batch.

        Returns
        -------
        ndarray of int
            Ascending unit indices.
        """
        return np.sort(self.units[self.starts[index] : self.stops[index]])

    def take(self, index: Any) -> Self:
        """Select a part of the batch.

        Parameters
        ----------
        index : slice or array-like of int
            The batch indices to select.

        Returns
        -------
        Subsets
        """
        return type(self)(self.units, self.starts[index], self.stops[index])

    def sum_unit_values(self, per_unit: np.ndarray) -> np.ndarray:
        """Sum a per-unit value over each subset.

        Parameters
        ----------
        per_unit : ndarray of shape (n_units,)
            The value of each unit.

        Returns
        -------
        ndarray of shape (n_subsets,)
        """
        cumulative = np.concatenate([[0], np.cumsum(per_unit[self.units])])
        return cumulative[self.stops] - cumulative[self.starts]

    def to_subsets(self) -> Subsets:
        """Return this batch, for compatibility with `Moves`.

        Returns
        -------
        Subsets
        """
        return self

    def to_changes(self) -> tuple[np.ndarray, Subsets, Subsets]:
        """Express the batch as changes to one base subset.

        Returns
        -------
        base : ndarray of int
        added, dropped : Subsets
            For each subset, the units to add to `base` and to drop from it.
        """
        return self.units[:0], self, Subsets(self.units, self.starts, self.starts)

    def break_tie(self, tied: np.ndarray) -> int:
        """Select the smallest tied subset, and then the lexicographically first.

        Parameters
        ----------
        tied : ndarray of int
            The batch indices of the tied subsets.

        Returns
        -------
        int
            An element of `tied`.
        """
        sizes = self.sizes[tied]
        return min(tied[sizes == sizes.min()], key=lambda index: self.subset(index).tolist())

    def put_to(self, scorer: Any) -> np.ndarray:
        """Score the batch with ``scorer.score_subsets``.

        Parameters
        ----------
        scorer : Scorer
            The scorer to dispatch to.

        Returns
        -------
        ndarray of shape (n_subsets,)
        """
        return scorer.score_subsets(self)


@attrs.define(eq=False)
class Prefixes(Subsets):
    """A batch in which subset ``i`` is the prefix ``units[:stops[i]]``.

    Attributes
    ----------
    units : ndarray of int
        An ordering of unit indices.
    starts, stops : ndarray of int
        Zeros, and the length of each prefix.
    """

    def put_to(self, scorer: Any) -> np.ndarray:
        """Score the batch with ``scorer.score_prefixes``.

        Parameters
        ----------
        scorer : Scorer
            The scorer to dispatch to.

        Returns
        -------
        ndarray of shape (n_subsets,)
        """
        return scorer.score_prefixes(self)


@attrs.define(eq=False)
class Moves:
    """A batch in which subset ``i`` is `base` with ``add[i]`` and without ``drop[i]``.

    Attributes
    ----------
    base : ndarray of int
        Ascending unit indices.
    add, drop : ndarray of int
        The unit that each move adds and drops, or -1 (``NO_UNIT``) for none.
    """

    base: np.ndarray
    add: np.ndarray
    drop: np.ndarray

    def __len__(self) -> int:
        return len(self.add)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.subset, range(len(self)))

    @property
    def arrays(self) -> tuple[bool, np.ndarray, np.ndarray, np.ndarray]:
        """The kernel arguments: whether the batch consists of moves, then its three arrays."""
        return True, self.base, self.add, self.drop

    @property
    def sizes(self) -> np.ndarray:
        """The number of units in each subset."""
        return len(self.base) + (self.add != NO_UNIT) - (self.drop != NO_UNIT)

    def subset(self, index: int) -> np.ndarray:
        """Return one subset.

        Parameters
        ----------
        index : int
            The index in the batch.

        Returns
        -------
        ndarray of int
            Ascending unit indices.
        """
        add, drop = self.add[index], self.drop[index]
        remaining = self.base[self.base != drop]
        return remaining if add == NO_UNIT else np.sort(np.concatenate((remaining, (add,))))

    def take(self, index: Any) -> Moves:
        """Select a part of the batch.

        Parameters
        ----------
        index : slice or array-like of int
            The batch indices to select.

        Returns
        -------
        Moves
        """
        return Moves(self.base, self.add[index], self.drop[index])

    def sum_unit_values(self, per_unit: np.ndarray) -> np.ndarray:
        """Sum a per-unit value over each subset.

        Parameters
        ----------
        per_unit : ndarray of shape (n_units,)
            The value of each unit.

        Returns
        -------
        ndarray of shape (n_subsets,)
        """
        padded = np.append(per_unit, 0)
        return padded[self.base].sum() + padded[self.add] - padded[self.drop]

    def to_subsets(self) -> Subsets:
        """Materialize each subset, with the added unit last so that subsets share a prefix.

        Returns
        -------
        Subsets
        """
        rows = np.empty((len(self), len(self.base) + 1), dtype=np.int64)
        rows[:, :-1] = self.base
        rows[:, -1] = self.add
        keep_mask = (rows != self.drop[:, None]) & (rows != NO_UNIT)
        return Subsets.from_sizes(rows[keep_mask], self.sizes)

    def to_changes(self) -> tuple[np.ndarray, Subsets, Subsets]:
        """Express the batch as changes to one base subset.

        Returns
        -------
        base : ndarray of int
        added, dropped : Subsets
            For each subset, the units to add to `base` and to drop from it.
        """
        added, dropped = (
            Subsets.from_sizes(move[move != NO_UNIT], (move != NO_UNIT).astype(np.int64))
            for move in (self.add, self.drop)
        )
        return self.base, added, dropped

    def break_tie(self, tied: np.ndarray) -> int:
        """Select the smallest tied subset, and then the lexicographically first.

        Parameters
        ----------
        tied : ndarray of int
            The batch indices of the tied subsets.

        Returns
        -------
        int
            An element of `tied`.
        """
        # The minimum unit index of a move determines its rank: an addition first, a removal last.
        sentinel = np.iinfo(np.int64).max
        add, drop = (
            np.where(move[tied] == NO_UNIT, sentinel, move[tied]) for move in (self.add, self.drop)
        )
        is_drop_first = drop <= add
        keys = (
            np.where(is_drop_first, add, -drop),
            np.where(is_drop_first, -drop, add),
            is_drop_first,
            self.sizes[tied],
        )
        return tied[np.lexsort(keys)[0]]

    def put_to(self, scorer: Any) -> np.ndarray:
        """Score the batch with ``scorer.score_moves``.

        Parameters
        ----------
        scorer : Scorer
            The scorer to dispatch to.

        Returns
        -------
        ndarray of shape (n_subsets,)
        """
        return scorer.score_moves(self)


Batch = Subsets | Moves

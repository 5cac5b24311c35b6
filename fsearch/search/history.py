"""The best subsets of a run, by size and in order of discovery."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from ..runner.archive import unpack_bitset


@attrs.frozen
class Entry:
    """A subset (ascending unit indices) and its score."""

    subset: tuple[int, ...]
    score: float


@attrs.frozen
class Step(Entry):
    """A new best subset, with the evaluations and seconds spent when it was found."""

    n_evaluations: int
    seconds: float


def _unpack_subset(bits: np.ndarray) -> tuple[int, ...]:
    return tuple(unpack_bitset(bits).tolist())


@attrs.frozen(eq=False, repr=False)
class BestBySize(Mapping[int, Entry]):
    """Maps a size to its best `Entry`. Subsets are unpacked from bit sets on access."""

    sizes: np.ndarray
    scores: np.ndarray
    bits: np.ndarray

    def __getitem__(self, size: int) -> Entry:
        rows = np.flatnonzero(self.sizes == size)
        if not len(rows):
            raise KeyError(size)
        return Entry(_unpack_subset(self.bits[rows[0]]), float(self.scores[rows[0]]))

    def __iter__(self) -> Iterator[int]:
        return iter(self.sizes.tolist())

    def __len__(self) -> int:
        return len(self.sizes)

    def __repr__(self) -> str:
        return repr(dict(self))

    def between(self, min_size: int, max_size: int) -> BestBySize:
        keep_mask = (self.sizes >= min_size) & (self.sizes <= max_size)
        return BestBySize(self.sizes[keep_mask], self.scores[keep_mask], self.bits[keep_mask])


@attrs.frozen(eq=False, repr=False)
class SearchPath(Sequence[Step]):
    """Each new best as a `Step`, in order; also as the arrays of the same names."""

    scores: np.ndarray
    n_evaluations: np.ndarray
    seconds: np.ndarray
    bits: np.ndarray

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[step] for step in range(len(self))[index]]
        return Step(
            _unpack_subset(self.bits[index]),
            float(self.scores[index]),
            int(self.n_evaluations[index]),
            float(self.seconds[index]),
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))

"""The Space contract: the units that can be selected."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from ..data.estimators import apply_transformer
from ..data.table import Table
from ..runner.batch import Subsets, concatenate_ranges
from .component import Component


@attrs.frozen(eq=False, repr=False)
class Units:
    """A space fitted to some rows. Build it with `of_columns` or `of_features`.

    Attributes
    ----------
    table : Table
        The units' columns side by side, for the fitted rows.
    names : tuple
        A name for each unit.
    offsets : ndarray
        Unit ``u`` owns the columns from ``offsets[u]`` up to ``offsets[u + 1]`` of `table`.
    sources : ndarray or None
        For each column of `table`, its index in the space's input. None if it was extracted.
    transformer : object or None
        The fitted transformer that extracted the columns.
    axis : ndarray or None
        The wavelength of each input column, where the space was given one.
    """

    table: Table
    names: tuple[Any, ...]
    offsets: np.ndarray
    sources: np.ndarray | None = None
    transformer: Any = None
    axis: np.ndarray | None = None

    @classmethod
    def of_columns(
        cls,
        table: Table,
        members: Sequence[Any] | None = None,
        names: Sequence[Any] | None = None,
        axis: np.ndarray | None = None,
    ) -> Units:
        """Build units from input columns.

        Parameters
        ----------
        table : Table
            The input.
        members : sequence of index arrays, optional
            The columns of each unit; by default one unit per column.
        names : sequence, optional
            A name for each unit; by default the column names.
        axis : ndarray, optional
            The spectral position of each input column.

        Returns
        -------
        Units
            The fitted space.
        """
        n_columns = table.shape[1]
        if members is None:
            sources, offsets = np.arange(n_columns), np.arange(n_columns + 1)
        else:
            sources = np.concatenate(members).astype(np.int64)
            offsets = np.cumsum([0, *map(len, members)])
        in_order = np.array_equal(sources, np.arange(n_columns))
        unit_table = table if in_order else table.take(sources)
        return cls(
            unit_table,
            unit_table.names if names is None else tuple(names),
            offsets,
            sources,
            None,
            axis,
        )

    @classmethod
    def of_features(cls, features: Table, transformer: Any) -> Units:
        """Build a unit from each output column of a transformer.

        Parameters
        ----------
        features : Table
            Its output for the training rows.
        transformer : object
            The fitted transformer, which is applied to new rows.

        Returns
        -------
        Units
            The fitted space.
        """
        return cls(features, features.names, np.arange(features.shape[1] + 1), None, transformer)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def widths(self) -> np.ndarray:
        """The number of columns in each unit."""
        return np.diff(self.offsets)

    @property
    def has_single_columns(self) -> bool:
        """Whether unit ``u`` is column ``u`` of `table`."""
        return self.table.shape[1] == len(self.names)

    def columns(self, subset: Any) -> np.ndarray:
        """Return a subset's column indices.

        Parameters
        ----------
        subset : ndarray
            Ascending unit indices.

        Returns
        -------
        ndarray
            Indices into `table`, in the order of the input.
        """
        columns = np.asarray(subset, dtype=np.int64)
        if not self.has_single_columns:
            columns = concatenate_ranges(self.offsets[columns], self.offsets[columns + 1])
        if self.sources is None:
            return np.sort(columns)
        return columns[np.argsort(self.sources[columns])]

    def expand(self, batch: Subsets) -> Subsets:
        """Convert a batch from units to columns.

        Parameters
        ----------
        batch : Subsets
            Subsets of units.

        Returns
        -------
        Subsets
            The same subsets, as columns of `table`.
        """
        if self.has_single_columns:
            return batch
        first, last = self.offsets[batch.units], self.offsets[batch.units + 1]
        ends = np.concatenate([[0], np.cumsum(last - first)])
        return type(batch)(concatenate_ranges(first, last), ends[batch.starts], ends[batch.stops])

    def averages(self, subset: np.ndarray, per_column: np.ndarray) -> np.ndarray:
        """Average column values by unit.

        Parameters
        ----------
        subset : ndarray
            Ascending unit indices.
        per_column : ndarray
            A value for each of ``columns(subset)``.

        Returns
        -------
        ndarray of shape (len(subset),)
            The mean for each unit.
        """
        if self.has_single_columns and (self.sources is None or (np.diff(self.sources) > 0).all()):
            return np.asarray(per_column, dtype=np.float64)
        column_units = np.searchsorted(self.offsets, self.columns(subset), side="right") - 1
        subset_indices = np.searchsorted(subset, column_units)
        return np.bincount(subset_indices, per_column, len(subset)) / self.widths[subset]

    def transform(self, table: Table, columns: Any = slice(None)) -> Table:
        """Compute these columns of `table` for new rows of the space's input."""
        if self.sources is not None:
            return table.take(self.sources[columns])
        return apply_transformer(self.transformer, table, self.table.labels).take(columns)


class Space(Component, ABC):
    """Turns data into numbered units, independently of scores and search order."""

    __slots__ = ()

    @abstractmethod
    def fit(self, table: Table, y: np.ndarray, seed: int) -> Units:
        """Define the units of the training rows.

        Parameters
        ----------
        table : Table
            The preprocessed features.
        y : ndarray
            The target.
        seed : int
            The seed for any randomness.

        Returns
        -------
        Units
            The fitted space.
        """

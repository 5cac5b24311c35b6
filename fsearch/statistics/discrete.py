"""Discretization of the columns and the target."""

from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd

from ..core.problem import Problem
from ..core.validators import one_of, whole
from ..data.labels import resolve_indices, to_tuple
from ..data.samples import MAX_CATEGORIES, Samples, has_class_values
from ..data.table import Table
from ..utils.errors import InputError
from ..utils.jit import compile_inline, compile_without_refcounts, kernel
from ..utils.messages import Note
from .mdl import discretize_mdl

_OUT_OF_RANGE_BYTE = 0


@attrs.frozen(eq=False)
class DiscreteData:
    """Columns and target encoded as zero-based category codes.

    Attributes
    ----------
    codes : ndarray of shape (n_columns, n_rows)
    levels : ndarray of shape (n_columns,)
        The number of categories in each column.
    classes, weights : ndarray of shape (n_rows,)
    """

    codes: np.ndarray
    levels: np.ndarray
    classes: np.ndarray
    weights: np.ndarray
    notes: tuple[str, ...]

    @property
    def n_classes(self) -> int:
        return int(self.classes.max()) + 1


def has_classes(samples: Samples, max_categories: int = MAX_CATEGORIES) -> bool:
    """Return whether y is text, boolean, categorical or at most `max_categories` integers."""
    return samples.y_is_categorical or has_class_values(samples.y, max_categories)


@attrs.frozen(kw_only=True, slots=False)
class Treatment:
    """Discretization parameters, which filter objectives and rankers inherit.

    Parameters
    ----------
    target : {"auto", "classes", "numeric"}, default="auto"
        "auto" treats text, booleans, categoricals and integers with at most `max_categories`
        distinct values as classes.
    categorical : sequence of names or indices, or "all", default=()
        Additional columns to treat as categorical instead of splitting them into intervals.
    max_categories : int, default=10
        An integer column with at most this many distinct values is categorical.
    bins : int, default=5
        The number of equal-frequency bins, if a numeric target must be discretized.
    """

    target: Literal["auto", "classes", "numeric"] = attrs.field(
        default="auto", validator=one_of("auto", "classes", "numeric")
    )
    categorical: tuple[Any, ...] = attrs.field(default=(), converter=to_tuple)
    max_categories: int = attrs.field(default=MAX_CATEGORIES, validator=whole(0))
    bins: int = attrs.field(default=5, validator=whole(2))

    def has_classes(self, problem: Problem) -> bool:
        """Return whether the target is treated as class labels.

        Parameters
        ----------
        problem : Problem
            The data and its units.

        Returns
        -------
        bool
            False for a numeric target.
        """
        if self.target == "auto":
            samples = problem.samples
            effective_samples = attrs.evolve(samples, y=samples.y[_select_effective_rows(samples)])
            return has_classes(effective_samples, self.max_categories)
        return self.target == "classes"

    def is_all_numeric(self, problem: Problem) -> bool:
        """Return whether Pearson correlations apply to `problem`.

        Parameters
        ----------
        problem : Problem
            The data and its units.

        Returns
        -------
        bool
            True if the target and all active columns are numeric and `categorical` is empty.
        """
        is_numeric = problem.table.numeric_column_mask[problem.active_column_mask].all()
        return bool(is_numeric) and not self.categorical and not self.has_classes(problem)

    def discretize(self, problem: Problem) -> DiscreteData:
        """Encode every column and the target as category codes.

        Parameters
        ----------
        problem : Problem
            The data and its units.

        Returns
        -------
        DiscreteData
            The codes, the sample weights and notes on the encoding.
        """
        caller_name, table = type(self).__name__, problem.table
        rows = _select_effective_rows(problem.samples)
        if not isinstance(rows, slice):
            table = table.take_rows(rows)
        classes, target_note = self._encode_target(problem, rows, caller_name)
        values = table.values.T
        categorical_mask = ~table.numeric_column_mask
        if self.categorical == ("all",):
            categorical_mask[:] = True
        else:
            categorical_mask[resolve_indices(self.categorical, table.names, "categorical")] = True
        codes = np.empty(values.shape, dtype=np.int32)
        for column in np.flatnonzero(categorical_mask):
            source = values[column] if table.is_numeric else table.data.iloc[:, column]
            codes[column] = pd.factorize(source, use_na_sentinel=False)[0]
        if not categorical_mask.all():
            _encode_integer_columns(values, self.max_categories, categorical_mask, codes)
        mdl_columns = np.flatnonzero(~categorical_mask)
        if len(mdl_columns) or self.categorical:
            check_no_infinity(problem.table, caller_name, problem.active_column_mask)
        discretize_mdl(values, mdl_columns, classes, codes, problem.sample_weight)
        levels = codes.max(axis=1).astype(np.int64) + 1
        note = f"{categorical_mask.sum()} columns were treated as categorical"
        note += f", and {len(mdl_columns)} discretized by MDL"
        if n_unsplit := int((levels[mdl_columns] == 1).sum()):
            note += f", which found no cut point in {n_unsplit} of them"
        weights = (
            np.ones(problem.n_rows) if problem.sample_weight is None else problem.sample_weight
        )
        notes = target_note, Note(note + ".", code="column_discretization")
        return DiscreteData(codes, levels, classes, weights, notes)

    def _encode_target(
        self, problem: Problem, rows: np.ndarray | slice, caller_name: str
    ) -> tuple[np.ndarray, str]:
        problem.require_one_target(caller_name)
        if self.has_classes(problem):
            classes, names = pd.factorize(problem.y[rows])
            note = f"The target was treated as {len(names)} classes."
            return classes.astype(np.int32), Note(note, code="class_target")
        value_indices = np.unique(problem.targets(caller_name)[rows, 0], return_inverse=True)[1]
        counts = np.bincount(value_indices, problem.sample_weight)
        # Equal values have the same midrank, so they fall in the same bin.
        value_bins = (2 * np.cumsum(counts) - counts) * self.bins // (2 * counts.sum())
        value_bins = np.minimum(value_bins, self.bins - 1)
        nonempty_bins, classes = np.unique(value_bins[value_indices], return_inverse=True)
        note = f"The numeric target was discretized into {len(nonempty_bins)} equal-frequency bins."
        return classes.astype(np.int32), Note(note, code="binned_target")


def _select_effective_rows(samples: Samples) -> np.ndarray | slice:
    """Return row indices that replace zero-weight rows, so that they add no category."""
    weights = samples.sample_weight
    if weights is None or weights.all():
        return slice(None)
    return np.where(weights > 0, np.arange(len(weights)), weights.argmax())


def check_no_infinity(
    table: Table, caller_name: str, active_column_mask: np.ndarray | bool = True
) -> None:
    """Raise `InputError` if an active column contains infinity. NaN is allowed."""
    non_finite_mask = ~table.finite_column_mask & table.numeric_column_mask
    for column in np.flatnonzero(non_finite_mask & active_column_mask):
        if len(rows := np.flatnonzero(np.isinf(table.values[:, column]))):
            raise InputError(
                f"{caller_name} does not support infinity in column {table.names[column]!r} (row "
                f"position {rows[0]}). Replace it with a number, or with NaN for a missing value."
            )


def _encode_integer_columns(
    values: np.ndarray, max_categories: int, encoded_mask: np.ndarray, codes: np.ndarray
) -> None:
    """Encode integer columns of at most `max_categories` values and set their `encoded_mask`."""
    # Bytes are cache-efficient in either memory order and index a lookup table of codes.
    as_bytes = np.empty_like(values, dtype=np.uint8)
    _convert_to_bytes(values.ravel(order="K"), as_bytes.ravel(order="K"))
    _encode_columns(values, as_bytes, max_categories, encoded_mask, codes)


@compile_without_refcounts
def _convert_to_bytes(values: np.ndarray, as_bytes: np.ndarray) -> None:
    for cell in range(len(values)):
        value = values[cell]
        is_in_range = (value == np.floor(value)) & (abs(value) < 128)
        as_bytes[cell] = np.int32(value + 128 if is_in_range else _OUT_OF_RANGE_BYTE)


@kernel
def _encode_columns(
    values: np.ndarray,
    as_bytes: np.ndarray,
    max_categories: int,
    encoded_mask: np.ndarray,
    codes: np.ndarray,
) -> None:
    categories = np.empty(min(max_categories, values.shape[1]) + 1)
    codes_by_byte = np.empty(256, dtype=np.int32)
    for column in np.flatnonzero(~encoded_mask):
        encoded_mask[column] = _encode_column(
            values[column],
            as_bytes[column],
            max_categories,
            categories,
            codes_by_byte,
            codes[column],
        )


@compile_inline
def _encode_column(
    values: np.ndarray,
    as_bytes: np.ndarray,
    max_categories: int,
    categories: np.ndarray,
    codes_by_byte: np.ndarray,
    codes: np.ndarray,
) -> bool:
    codes_by_byte[:] = -1
    n_categories, n_integers = 0, 0
    for row in range(len(values)):
        codes[row] = codes_by_byte[as_bytes[row]]
        if codes[row] >= 0:
            continue
        value = values[row]
        is_missing = np.isnan(value)
        if np.isinf(value) or value > np.floor(value):
            return False
        value = np.inf if is_missing else value
        code = 0
        while code < n_categories and categories[code] != value:
            code += 1
        if code == n_categories:
            n_integers += not is_missing
            if n_integers > max_categories:
                return False
            categories[code] = value
            n_categories += 1
        codes[row] = code
        if as_bytes[row] != _OUT_OF_RANGE_BYTE:
            codes_by_byte[as_bytes[row]] = code
    return True

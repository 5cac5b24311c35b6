"""The internal representation of X."""

from collections import Counter
from functools import cached_property, lru_cache
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..utils.errors import InputError, format_items
from ..utils.memory import check_available_memory
from ..utils.messages import Parameter
from .alignment import cast_column, match_columns

# The table, plus the working copies of the space and the objective.
_EXPECTED_COPY_COUNT = 3


@attrs.frozen(eq=False, slots=False, repr=False)
class Table:
    """An immutable copy of feature columns. Create one with `Table.from_data`.

    Parameters
    ----------
    data : ndarray or DataFrame
        Column-major float64 if every column is numeric, otherwise a frame.
    labels : Index, optional
        The column labels of the input.
    dtypes : Series, optional
        The original dtypes, if they were numeric but not all float64.
    axis_unit : str, optional
        The unit of the spectral axis, from the ``attrs["axis_unit"]`` of a frame.

    Attributes
    ----------
    data, labels, dtypes, axis_unit
        As passed to the constructor.
    """

    data: Any
    labels: pd.Index | None = None
    dtypes: pd.Series | None = None
    axis_unit: str | None = None

    @classmethod
    def from_data(cls, X: Any, *, copy: bool = True) -> Table:
        """Validate `X` and copy it to a table.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            An array, a list of rows, or a pandas, polars or pyarrow frame.
        copy : bool, default True
            If False, float64 input may be returned as a read-only view, in either memory order.

        Returns
        -------
        Table
            `X` itself if it is already a table.
        """
        if isinstance(X, Table):
            return X
        if hasattr(X, "toarray"):
            raise InputError("X is sparse, and fsearch needs dense data. Pass X.toarray().")
        shape: Any = getattr(X, "shape", ())
        if copy and len(shape) == 2:
            operation = f"Working on {shape[0]:,} rows by {shape[1]:,} columns"
            check_available_memory(
                _EXPECTED_COPY_COUNT * 8 * shape[0] * shape[1],
                operation,
                "Pass fewer rows or columns",
            )
        X = to_pandas(X)
        table = (
            cls._from_frame(X, copy) if isinstance(X, pd.DataFrame) else cls._from_array(X, copy)
        )
        if 0 in table.shape:
            empty_axis = "feature" if table.shape[0] else "sample"
            raise InputError(
                f"X is empty: it has 0 {empty_axis}(s) (shape={table.shape}) while a minimum of "
                "1 is required."
            )
        return table

    @classmethod
    def _from_frame(cls, frame: pd.DataFrame, copy: bool) -> Table:
        if not frame.columns.is_unique:
            repeated = [name for name, count in Counter(frame.columns).items() if count > 1]
            raise InputError(f"X has several columns named {format_items(repeated)}. Rename them.")
        labels = frame.columns if _has_labels(frame) else None
        dtypes, axis_unit = frame.dtypes, frame.attrs.get("axis_unit")
        unique_dtypes = set(dtypes)
        if any(dtype.kind == "c" for dtype in unique_dtypes):
            raise InputError("Complex data not supported: X must hold real numbers.")
        if any(dtype.kind == "O" for dtype in unique_dtypes):
            frame = frame.infer_objects()
            dtypes = frame.dtypes
            unique_dtypes = set(dtypes)
        if not all(dtype.kind in "fiub" for dtype in unique_dtypes):
            return cls(frame.reset_index(drop=True).copy(), labels, None, axis_unit)
        values = frame.to_numpy(dtype=np.float64, copy=copy)
        values = np.asfortranarray(values) if copy else _make_readonly_view(values)
        is_float64 = unique_dtypes <= {np.dtype(np.float64)}
        return cls(values, labels, None if is_float64 else dtypes, axis_unit)

    @classmethod
    def _from_array(cls, X: Any, copy: bool) -> Table:
        try:
            array = np.asarray(X)
        except ValueError as error:
            raise InputError(
                "The rows of X differ in length. Pass rows of equal length."
            ) from error
        if array.ndim != 2:
            raise InputError(
                f"X must have a row per sample and a column per feature, but its shape is "
                f"{array.shape}. Reshape your data: X.reshape(1, -1) for one sample, "
                "X.reshape(-1, 1) for one feature."
            )
        if array.dtype.kind not in "fiub":
            return cls._from_frame(pd.DataFrame(X if isinstance(X, list) else array), copy)
        if np.ma.is_masked(X):
            array = np.where(X.mask, np.nan, array)
        return cls(
            np.array(array, dtype=np.float64, order="F") if copy else _make_readonly_view(array)
        )

    @property
    def shape(self) -> tuple[int, int]:
        """The row count and the column count."""
        return self.data.shape

    @property
    def is_numeric(self) -> bool:
        """Whether every column is numeric."""
        return isinstance(self.data, np.ndarray)

    @cached_property
    def names(self) -> tuple[Any, ...]:
        """The column labels, or x0, x1, ... if there are none."""
        if self.labels is None:
            return _get_default_names(self.shape[1])
        return tuple(self.labels.tolist())

    @cached_property
    def numeric_column_mask(self) -> np.ndarray:
        """For each column, whether it is numeric (not text or categorical)."""
        if self.is_numeric:
            return np.ones(self.shape[1], dtype=bool)
        return np.array([dtype.kind in "fiub" for dtype in self.data.dtypes])

    @cached_property
    def values(self) -> np.ndarray:
        """Column-major float64 values, with NaN for text and categories. Not to be modified."""
        if self.is_numeric:
            return self.data
        values = np.full(self.shape, np.nan, order="F")
        values[:, self.numeric_column_mask] = self.data.loc[:, self.numeric_column_mask].to_numpy(
            np.float64
        )
        return values

    @cached_property
    def finite_column_mask(self) -> np.ndarray:
        """For each column, whether all its values are finite numbers."""
        return np.isfinite(self.values).all(axis=0)

    def numbers(self, caller_name: str, needed: np.ndarray | bool = True) -> np.ndarray:
        """Return `values`, or raise `InputError` if a required column is not finite and numeric.

        Parameters
        ----------
        caller_name : str
            The component to name in the error message.
        needed : ndarray of bool or bool, default True
            A mask of the required columns. Other invalid columns are returned as zeros.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            Finite, column-major float64 values. Not to be modified.
        """
        if self.finite_column_mask.all():
            return self.values
        invalid_columns = np.flatnonzero(~self.finite_column_mask & needed)
        if not len(invalid_columns):
            return np.asfortranarray(np.where(self.finite_column_mask, self.values, 0.0))
        text_columns = [
            self.names[column] for column in invalid_columns if not self.numeric_column_mask[column]
        ]
        if text_columns:
            raise InputError(
                f"{caller_name} needs numbers, but the columns {format_items(text_columns)} hold "
                "text or categories. Drop or encode them, or use a pipeline that encodes them, CFS "
                "or Consistency."
            )
        from sklearn.impute import SimpleImputer

        row = np.flatnonzero(~np.isfinite(self.values[:, invalid_columns[0]]))[0]
        names = format_items(self.names[column] for column in invalid_columns)
        raise InputError(
            t"{caller_name} needs finite numbers, but X has NaN or infinity in the columns {names} "
            t"(first at row position {row}). Drop those rows or columns, or pass "
            t"{Parameter('preprocess', SimpleImputer())}."
        )

    def take(self, columns: np.ndarray) -> Table:
        """Select columns by index.

        Parameters
        ----------
        columns : ndarray of int
            Column indices.

        Returns
        -------
        Table
            The selected columns, with their labels.
        """
        labels = (_get_default_labels(self.shape[1]) if self.labels is None else self.labels)[
            columns
        ]
        if not self.is_numeric:
            return Table(self.data.iloc[:, columns], labels, None, self.axis_unit)
        dtypes = None if self.dtypes is None else self.dtypes.iloc[columns]
        return Table(np.asfortranarray(self.data[:, columns]), labels, dtypes, self.axis_unit)

    def take_rows(self, rows: np.ndarray) -> Table:
        """Select rows by index.

        Parameters
        ----------
        rows : ndarray of int
            Row indices.

        Returns
        -------
        Table
            The selected rows.
        """
        if self.is_numeric:
            return attrs.evolve(self, data=self.data.T.take(rows, axis=1).T)
        return attrs.evolve(self, data=self.data.iloc[rows].reset_index(drop=True))

    def to_frame(self, columns: np.ndarray | None = None) -> pd.DataFrame:
        """Copy columns to a pandas frame.

        Parameters
        ----------
        columns : ndarray of int, optional
            Column indices; all columns by default.

        Returns
        -------
        DataFrame
            The columns, with their original labels and dtypes.
        """
        table = self if columns is None else self.take(columns)
        if not table.is_numeric:
            return table.data.copy()
        frame = pd.DataFrame(table.data, columns=table.labels, copy=True)
        if table.dtypes is None:
            return frame
        return frame.astype(dict(zip(frame.columns, table.dtypes, strict=True)))

    def to_array(self, columns: np.ndarray | None = None) -> np.ndarray:
        """Copy columns to an array.

        Parameters
        ----------
        columns : ndarray of int, optional
            Column indices; all columns by default.

        Returns
        -------
        ndarray
            Of dtype float64, or object if a column is not numeric.
        """
        if columns is None:
            columns = np.arange(self.shape[1])
        if self.is_numeric or self.numeric_column_mask[columns].all():
            return self.values[:, columns]
        return self.data.iloc[:, columns].to_numpy(dtype=object, copy=True)

    def align_columns(self, X: Any) -> Table:
        """Convert new samples to a table with the columns of this one.

        Parameters
        ----------
        X : array-like or data frame
            The new samples. Columns are matched by label if both sides have labels. Spectra
            on another axis that covers this one are interpolated, with a warning.

        Returns
        -------
        Table
            The new samples, with this table's labels and column order.
        """
        X = to_pandas(X)
        if isinstance(X, Table) and X.labels is not None and not X.labels.equals(self.labels):
            X = X.to_frame()
        if self.labels is not None and isinstance(X, pd.DataFrame) and _has_labels(X):
            X = match_columns(X, self.labels, self.values, self.axis_unit)
        table = Table.from_data(X)
        if table.shape[1] != self.shape[1]:
            raise InputError(
                f"X has {table.shape[1]} features, but fsearch is expecting {self.shape[1]} "
                "features as input. Pass every column that it was run on."
            )
        if self.is_numeric and table.is_numeric:
            return Table(table.data, self.labels, table.dtypes, self.axis_unit)
        frame = table.to_frame().set_axis(
            range(table.shape[1]) if self.labels is None else self.labels, axis=1
        )
        for column in np.flatnonzero(
            table.numeric_column_mask != self.numeric_column_mask
        ).tolist():
            reference = self.to_frame(np.array([column])).iloc[:, 0]
            frame.isetitem(
                column, cast_column(frame.iloc[:, column], reference, self.names[column])
            )
        return Table.from_data(frame)


_NATIVE_TYPES = (np.ndarray, pd.DataFrame, pd.Series, Table, list, tuple)


def to_pandas(data: Any) -> Any:
    """Convert any frame or series that narwhals supports to pandas; return other data unchanged."""
    if isinstance(data, _NATIVE_TYPES):
        return data
    import narwhals  # deferred, so that arrays and pandas objects never import it

    try:
        frame = narwhals.from_native(data, pass_through=True, allow_series=True)
    except narwhals.exceptions.DuplicateError as error:
        raise InputError(f"The frame has duplicate column names. Rename them. {error}") from error
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    return frame.to_pandas() if isinstance(frame, narwhals.DataFrame | narwhals.Series) else data


@lru_cache(maxsize=8)
def _get_default_names(n_columns: int) -> tuple[str, ...]:
    return tuple(f"x{column}" for column in range(n_columns))


@lru_cache(maxsize=8)
def _get_default_labels(n_columns: int) -> pd.Index:
    return pd.Index(_get_default_names(n_columns), dtype=object)


def _make_readonly_view(array: np.ndarray) -> np.ndarray:
    view = np.asarray(
        array, dtype=np.float64, order="C" if array.flags.c_contiguous else "F"
    ).view()
    view.flags.writeable = False
    return view


def _has_labels(frame: pd.DataFrame) -> bool:
    return not frame.columns.equals(pd.RangeIndex(frame.shape[1]))

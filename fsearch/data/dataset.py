"""Features, target and groups, as read from a file or generated."""

from typing import Any

import attrs

from .labels import to_tuple


@attrs.frozen(eq=False, repr=False)
class Dataset:
    """Features with their target.

    Parameters
    ----------
    X : DataFrame or array of shape (n_samples, n_features)
        The features.
    y : Series, DataFrame, array or None
        One column per target. None for samples that are to be predicted.
    groups : array of shape (n_samples,), optional
        The specimen that each row belongs to.
    notes : tuple of str, optional
        How the data was read or generated, one sentence each.
    times : array of shape (n_samples,), optional
        Each row's date, for folds that go forward in time.
    is_test : array of shape (n_samples,), optional
        A boolean mask of the rows that form a fixed test set.
    has_independent_rows : bool
        Whether the rows were declared independent with ``groups=False``.
    """

    X: Any
    y: Any
    groups: Any = None
    notes: tuple[str, ...] = attrs.field(default=(), converter=to_tuple, kw_only=True)
    times: Any = attrs.field(default=None, kw_only=True)
    is_test: Any = attrs.field(default=None, kw_only=True)
    has_independent_rows: bool = attrs.field(default=False, kw_only=True)

    def __repr__(self) -> str:
        row_count, column_count = self.X.shape
        return "\n  ".join([f"Dataset: {row_count} rows x {column_count} features", *self.notes])

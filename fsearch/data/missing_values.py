"""Locates the missing value that made a fitted estimator fail."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..utils.errors import InputError
from .table import Table


class MissingValueError(InputError):
    """A new sample has NaN or infinity that the model rejects; `cells` is (row index, label)."""

    cells: list[tuple[int, Any]]


@contextmanager
def locate_missing_values(table: Table) -> Iterator[None]:
    """Raise `MissingValueError` if the body rejects a non-finite number in `table`."""
    try:
        yield
    except ValueError as error:
        cells = np.argwhere(~np.isfinite(table.values) & table.numeric_column_mask).tolist()
        # fsearch's own errors already name their cause.
        if not cells or isinstance(error, InputError):
            raise
        row, column = cells[0]
        located = MissingValueError(
            f"X has NaN or infinity at row index {row} in the column {table.names[column]!r} "
            f"({len(cells)} in total), which the model rejects. Fill those cells, drop those rows, "
            "or run the search with FillGaps() or an imputer as its preprocessing."
        )
        located.cells = [(row, table.names[column]) for row, column in cells]
        raise located from error

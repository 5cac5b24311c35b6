"""CSV export that prevents formula injection in spreadsheets."""

import csv
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from .files import FilePath, replace_atomically


def write_csv(frame: pd.DataFrame, path: FilePath) -> Path:
    """Write a frame as UTF-8 CSV, with formulas escaped."""
    with replace_atomically(path) as file:
        # Excel reads UTF-8 only after a byte order mark.
        file.write(format_csv(frame).encode("utf-8-sig"))
    return Path(path)


def format_csv(frame: pd.DataFrame, *, escape: bool = True) -> str:
    """Return a frame as CSV. With `escape`, text that starts like a formula gets an apostrophe.

    A named index is written as columns, and a tuple of names as one cell.
    """
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index()
    formatted, format_cell = frame.copy(), partial(_format_cell, escape=escape)
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "fiubmM":
            formatted.isetitem(index, frame.iloc[:, index].astype(object).map(format_cell))
    formatted.columns = pd.Index([format_cell(name) for name in frame.columns])
    return formatted.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC)


def _format_cell(cell: Any, escape: bool) -> Any:
    if isinstance(cell, tuple | list):
        cell = ", ".join(map(str, cell))
    if escape and isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell

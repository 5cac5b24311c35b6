"""File format detection, and the reader for Parquet."""

import csv
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from python_calamine import CalamineError

from ..utils.errors import InputError, format_items
from ..utils.messages import Parameter
from .arff import parse_arff
from .delimited import detect_encoding, read_delimited
from .limits import BYTES_PER_CELL, check_memory_for_file
from .sheet import Layout, Sheet, format_cell, to_categories
from .workbook import read_workbook

_FORMAT_HINT = "Save it as CSV, TSV, Excel, Parquet or ARFF."
_UNSUPPORTED_FORMATS = {
    "a PDF document": r"%PDF",
    "JSON": r'\s*(\{\s*"|\[\s*[\[{])',
    "HTML or XML": r"(?i)\s*<(\?xml|!doctype|html|table)",
    "a JCAMP-DX spectrum": r"##TITLE=",
    "a MATLAB file": r"MATLAB \d",
    "binary or compressed data": r"[^\x00-\x08]*[\x00-\x08]",
}


def read_cells(path: Path, layout: Layout) -> Sheet:
    """Read a file in the format that its content indicates, regardless of its suffix."""
    if not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}. Pass the path of a data file.")
    try:
        with path.open("rb") as file:
            magic = file.read(4)
        if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            return read_workbook(path, layout)
        if magic == b"PAR1":
            return _read_parquet(path)
        return _read_text(path, layout)
    except CalamineError as error:
        raise InputError(
            f"{path.name} is not a readable workbook ({error}). {_FORMAT_HINT}"
        ) from error
    except UnicodeError as error:
        raise InputError(
            t"{path.name} could not be decoded ({error}). Set {Parameter('encoding')}, "
            t"such as 'cp1252'."
        ) from error
    except (OSError, csv.Error, pd.errors.ParserError, zipfile.BadZipFile) as error:
        raise InputError(f"{path.name} could not be read: {error}. {_FORMAT_HINT}") from error


def _read_text(path: Path, layout: Layout) -> Sheet:
    encoding = layout.encoding or detect_encoding(path)
    try:
        with path.open(encoding=encoding) as file:
            preview = file.read(2000)
    except LookupError as error:
        raise InputError(
            t"{Parameter('encoding', encoding)} is unknown. Try 'utf-8' or 'cp1252'."
        ) from error
    if path.suffix.lower() == ".arff" or re.search(r"(?im)^@relation\s", preview):
        return _read_arff(path, encoding)
    for kind, pattern in _UNSUPPORTED_FORMATS.items():
        if re.match(pattern, preview):
            raise InputError(f"{path.name} is {kind}, not a table. {_FORMAT_HINT}")
    return read_delimited(path, layout, encoding)


def _read_parquet(path: Path) -> Sheet:
    import pyarrow
    import pyarrow.parquet

    try:
        metadata = pyarrow.parquet.read_metadata(path)
        check_memory_for_file(path, metadata.num_rows * metadata.num_columns * BYTES_PER_CELL)
        schema = pyarrow.parquet.read_schema(path)
        if nested := [field.name for field in schema if pyarrow.types.is_nested(field.type)]:
            raise InputError(
                f"{path.name} has lists or records in {format_items(nested)}. "
                "Save it with one value per cell."
            )
        cells = pd.read_parquet(path)
    except pyarrow.ArrowException as error:
        raise InputError(f"{path.name} is corrupt Parquet ({error}). Save it again.") from error
    if cells.index.names != [None] or not isinstance(cells.index, pd.RangeIndex):
        names = [name or "" for name in cells.index.names]
        cells = cells.reset_index(names=names, allow_duplicates=True)
    for index, dtype in enumerate(cells.dtypes):
        if not isinstance(dtype, np.dtype | pd.CategoricalDtype) or dtype.kind == "O":
            cells.isetitem(index, _convert_typed_column(cells.iloc[:, index]))
    return _build_typed_sheet(cells, path, "Parquet")


def _convert_typed_column(column: pd.Series) -> pd.Series:
    """Convert nullable and Arrow types to NumPy's, and strings of digits to categories."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    if column.dtype.kind in "fiu":
        return column.astype(float if column.hasnans else column.dtype.numpy_dtype)
    column = column.astype(object).where(column.notna(), np.nan).infer_objects()
    is_code = column.dtype == "str" and column.dropna().str.isdigit().all()
    return to_categories(column) if is_code else column


def _read_arff(path: Path, encoding: str) -> Sheet:
    check_memory_for_file(path, 20 * path.stat().st_size)
    with path.open(encoding=encoding) as file:
        return _build_typed_sheet(parse_arff(file, path.name), path, "ARFF")


def _build_typed_sheet(cells: pd.DataFrame, path: Path, description: str) -> Sheet:
    cells.columns = pd.Index([format_cell(name) for name in cells.columns])
    cells.index = pd.RangeIndex(1, len(cells) + 1)
    return Sheet(cells, path.name, description, row_term="data row")

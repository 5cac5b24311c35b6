"""The implementation of `fsearch predict`."""

import os
import stat
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import fsearch as fs

from ..data.alignment import InterpolationWarning, find_channels, has_spectral_channels
from ..data.missing_values import MissingValueError, locate_missing_values
from ..data.table import Table
from ..io.errors import ColumnNotFoundError, NonNumericCellError
from ..utils.csv_export import format_csv
from ..utils.errors import InputError
from .console import format_label, print_line
from .options import get_output_paths
from .outputs import get_sample_ids, write_output
from .paths import check_outputs
from .reading import read_dataset


def predict_file(result_path: Path, file: Path, options: dict[str, Any]) -> None:
    outputs = get_output_paths(options, file.stem)
    check_outputs(outputs, [result_path, file])
    result = fs.load(result_path)
    if not result.has_model:
        raise InputError(
            f"{result_path} contains a selection by {result.label}, and no model to predict with. "
            "Save it with `fsearch run --save`, or in Python after result.with_model(estimator)."
        )
    X = _read_samples(result, file, options)
    predictions = pd.DataFrame(_predict_samples(result, X, file))
    predictions.columns = _build_headers(result.samples.target_name, predictions.shape[1])
    predictions.insert(0, "sample", get_sample_ids(X))
    if outputs:
        write_output("--output", predictions, outputs["--output"])
        return
    text = format_csv(predictions, escape=_is_stdout_a_file())
    print_line(text.replace(os.linesep, "\n"), nl=False)


def _is_stdout_a_file() -> bool:
    """Return whether stdout is redirected to a file, which a spreadsheet may open."""
    try:
        return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    except OSError:
        return False


def _build_headers(target_name: str, n_targets: int) -> list[str]:
    if n_targets == 1:
        return ["predicted"]
    names: Sequence[object] = target_name.split(", ")
    if len(names) != n_targets:
        names = range(1, n_targets + 1)
    return [f"predicted_{name}" for name in names]


def _read_samples(result: Any, file: Path, options: dict[str, Any]) -> pd.DataFrame:
    """Read the columns that `result` was fitted on, and ignore all others."""
    table = result.samples.table
    if table.labels is None:
        print_line(
            "The result has no column names, so the columns are matched by position.", err=True
        )
        return read_dataset(file, options, err=True).X
    # In a short file, a text column could be parsed as numbers, giving unknown categories.
    text_columns = [
        table.names[index]
        for index in np.flatnonzero(~table.numeric_column_mask)
        if isinstance(next(iter(table.data.iloc[:, index].dropna()), None), str)
    ]
    try:
        return _read_columns(table, file, options | {"text": text_columns})
    except ColumnNotFoundError as error:
        if "features" not in error.parameters:
            raise
        raise InputError(
            t"{file.name} has no column {error.column!r}, which the saved result needs. "
            t"{error.hint}"
        ) from error
    except NonNumericCellError as error:  # The reader's hint is --ignore, which predict lacks.
        raise InputError(f"{error.cause} Correct or clear that cell.") from error


def _read_columns(table: Table, file: Path, options: dict[str, Any]) -> pd.DataFrame:
    try:
        return read_dataset(file, options | {"features": table.names}, err=True).X
    except ColumnNotFoundError as error:
        channels = find_channels(table.names)
        if channels is None or "features" not in error.parameters:
            raise
        # The file may have another axis: let the reader find it, and `align_columns` match it.
        X = read_dataset(file, options | {"text": None}, err=True).X
        if not has_spectral_channels(channels, table.values, table.axis_unit):
            with suppress(InputError):
                table.align_columns(X)
                return X
            raise
    if (new_channels := find_channels(X.columns.tolist())) is None:
        raise InputError(f"{file.name} has no spectra. The saved result needs {channels}.")
    X = X.iloc[:, new_channels.columns]
    if other_names := np.delete(np.array(table.names, dtype=object), channels.columns).tolist():
        other_columns = read_dataset(file, options | {"features": other_names}, err=True).X
        X = X.assign(**{str(name): other_columns[name].array for name in other_columns})
    return X


def _predict_samples(result: Any, X: pd.DataFrame, file: Path) -> np.ndarray:
    """Return the predictions. If the model rejects missing values, report the first one."""
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", InterpolationWarning)
        aligned = result.samples.table.align_columns(X)
    for note in notes:
        print_line(str(note.message), err=True)
    try:
        with locate_missing_values(aligned):
            return result.predict(aligned)
    except MissingValueError as error:
        row, label = error.cells[0]
        raise InputError(
            f"In {file}, sample {format_label(get_sample_ids(X)[row])} has no number in the column "
            f"{label!r}, and the model rejects missing values ({len(error.cells)} found). Fill "
            "them, or remove those samples."
        ) from error

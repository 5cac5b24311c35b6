"""Columns that divide the rows into a training set and a test set."""

import re

import numpy as np
import pandas as pd

from ..utils.errors import InputError, format_items
from ..utils.messages import Note, Parameter
from .sheet import Sheet, to_text

_SET_PATTERNS = {
    "train": r"train(ing)?|cal(ib(ration)?)?",
    "validation": r"val(id(ation)?)?|dev|tuning",
    "test": r"test(ing)?|pred(iction)?|hold.?out|external",
    "true": r"1|true|yes",
    "false": r"0|false|no",
}


def _get_set_name(label: str) -> str | None:
    for name, pattern in _SET_PATTERNS.items():
        if re.fullmatch(rf"({pattern})([ _-]?set)?", label, re.IGNORECASE):
            return name
    return None


def contains_split_labels(column: pd.Series) -> bool:
    """Return whether the values are words such as train and test."""
    if column.dtype.kind != "O" or len(labels := column.dropna().unique()) > 10:
        return False
    names = {_get_set_name(str(label).strip()) for label in labels}
    return "train" in names and names <= {"train", "validation", "test"}


def parse_split(sheet: Sheet, column: pd.Series, notes: list[str]) -> np.ndarray:
    """Return the mask of test rows. Beside a test set, validation rows are for training."""
    text, header = to_text(column), str(column.name)
    names = text.map({label: _get_set_name(label) for label in text.dropna().unique()})
    if names.hasnans:
        row = names.isna().idxmax()
        value = "an empty cell" if pd.isna(text[row]) else repr(text[row])
        raise InputError(
            t"{sheet.format_location(row, header)}: {Parameter('split_column')} requires "
            t"train/test, cal/val, 0/1 or true/false, got {value}."
        )
    marks_training = re.search("train|cal", header, re.I) and not re.search(
        "test|val", header, re.I
    )
    test_names = ["test" if (names == "test").any() else "validation"]
    is_test = names.isin([*test_names, "false" if marks_training else "true"]).to_numpy()
    if is_test.all() or not is_test.any():
        raise InputError(
            t"{Parameter('split_column', header)} must mark both training and test rows, "
            t"got only {format_items(text.unique())}."
        )
    test_labels = format_items(text[is_test].unique())
    note = f"Test set: {is_test.sum()} of {len(text)} rows, where {header!r} is {test_labels}."
    notes.append(Note(note, code="split"))
    return is_test

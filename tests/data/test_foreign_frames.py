import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fsearch as fs
from fsearch.data.samples import Samples
from fsearch.data.table import to_pandas

COLUMNS = {"fat": [1.5, 2.5, 4.0], "count": [1, 2, 3], "site": ["a", "b", "a"]}


@pytest.mark.parametrize("make_frame", [pl.DataFrame, pl.LazyFrame, pa.table])
def test_foreign_frame_keeps_labels_and_dtypes(make_frame):
    table = fs.Table.from_data(make_frame(COLUMNS))
    pd.testing.assert_frame_equal(table.to_frame(), pd.DataFrame(COLUMNS))
    reordered = make_frame(dict(reversed(COLUMNS.items())))
    pd.testing.assert_frame_equal(table.align_columns(reordered).to_frame(), table.to_frame())


@pytest.mark.parametrize(
    ("y", "target_name"),
    [(pl.Series("protein", [1, 2, 4]), "protein"), (pa.chunked_array([[1, 2], [4]]), "y")],
)
def test_foreign_series_is_accepted_as_target(y, target_name):
    samples = Samples.from_arrays(np.eye(3), y)
    assert (samples.y.tolist(), samples.target_name) == ([1, 2, 4], target_name)


def test_duplicate_arrow_columns_raise_input_error():
    with pytest.raises(fs.InputError, match="Rename them"):
        fs.Table.from_data(pa.table([[1.0], [2.0]], names=["a", "a"]))


def test_native_types_do_not_import_narwhals(monkeypatch):
    monkeypatch.setitem(sys.modules, "narwhals", None)
    for data in (np.eye(2), pd.DataFrame(COLUMNS), pd.Series([1]), [[1]], fs.Table(np.eye(2))):
        assert to_pandas(data) is data


def test_unknown_type_is_returned_unchanged():
    data = range(3)
    assert to_pandas(data) is data

"""Property tests of the JSON codec and the record log."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_strategies
from hypothesis.extra import pandas as pandas_strategies

from fsearch.storage.container import read_container, write_container
from fsearch.storage.json_codec import Reference, decode_value, encode_value
from fsearch.storage.record_log import RecordLog, read_records

JSON_SCALARS = st.none() | st.booleans() | st.integers() | st.text()
SCALARS = st.one_of(
    JSON_SCALARS,
    st.floats(),
    st.binary(),
    st.decimals(),
    st.dates(),
    st.times().map(lambda time: time.replace(fold=0)),  # ISO 8601 has no fold
    st.slices(10),
    st.builds(range, st.integers(), st.integers()),
    st.sampled_from(["f4", "f8", "i1", "u8", "?"])
    .map(np.dtype)
    .flatmap(numpy_strategies.from_dtype),
)
ARRAYS = numpy_strategies.arrays(
    st.sampled_from(["f8", ">f4", "i8", "u1", "?", "U3", "M8[s]"]),
    numpy_strategies.array_shapes(min_dims=0, min_side=0, max_side=3),
)
VALUES = st.recursive(
    SCALARS | ARRAYS,
    lambda children: st.one_of(
        st.lists(children),
        st.lists(children).map(tuple),
        st.dictionaries(JSON_SCALARS | st.tuples(JSON_SCALARS), children),
        st.builds(Reference, st.text(), st.none() | st.dictionaries(st.text(), children)),
    ),
    max_leaves=10,
)
FRAMES = st.lists(st.sampled_from([float, int, bool, "float32", "Int64"]), max_size=3).flatmap(
    lambda dtypes: pandas_strategies.data_frames(
        [pandas_strategies.column(f"x{index}", dtype=dtype) for index, dtype in enumerate(dtypes)],
        index=pandas_strategies.indexes(dtype=int, max_size=4),
    )
)


def assert_identical(actual, expected):
    assert type(actual) is type(expected)
    if isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(actual, expected, strict=True)
    elif isinstance(expected, dict):
        assert_identical(list(actual.items()), list(expected.items()))
    elif isinstance(expected, Reference):
        assert_identical([actual.name, actual.parameters], [expected.name, expected.parameters])
    elif isinstance(expected, list | tuple):
        for pair in zip(actual, expected, strict=True):
            assert_identical(*pair)
    else:
        assert repr(actual) == repr(expected)  # unlike ==, handles NaN and the sign of zero


@settings(deadline=None, max_examples=60)
@given(VALUES)
def test_codec_round_trips_through_strict_json(value):
    arrays = []

    def store_array(array):
        arrays.append(array)
        return str(len(arrays) - 1)

    text = json.dumps(encode_value(value, store_array), allow_nan=False)
    assert_identical(decode_value(json.loads(text), lambda name: arrays[int(name)]), value)


@settings(deadline=None, max_examples=20)
@given(FRAMES)
def test_container_round_trips_frames(frame):
    with tempfile.TemporaryDirectory() as directory:
        write_container(frame, path := Path(directory, "frame"))
        pd.testing.assert_frame_equal(read_container(path)[0], frame, check_exact=True)


@settings(deadline=None)
@given(st.lists(JSON_SCALARS | st.lists(JSON_SCALARS), max_size=5), st.data())
def test_log_truncated_at_any_byte_keeps_complete_records_and_accepts_more(records, data):
    with tempfile.TemporaryDirectory() as directory:
        path, end_offsets = Path(directory, "log"), []
        with RecordLog(path, "test") as log:
            for record in records:
                log.append(record)
                end_offsets.append(path.stat().st_size)
        content = path.read_bytes()
        length = data.draw(st.integers(0, len(content)))
        path.write_bytes(content[:length])
        expected = records[: sum(offset <= length for offset in end_offsets)]
        assert list(read_records(path, "test")) == expected
        with RecordLog(path, "test") as log:
            log.append("appended")
        assert list(read_records(path, "test")) == [*expected, "appended"]

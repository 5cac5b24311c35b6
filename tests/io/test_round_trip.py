import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from fsearch.io import read_table

NUMBERS = st.floats(-1e9, 1e9, allow_subnormal=False).map(lambda value: round(value, 6))
CATEGORIES = st.sampled_from(["pêche", "two words", "a,b", "a;b", 'a "quoted" word'])
ROWS = st.tuples(NUMBERS, st.integers(-(10**12), 10**12), CATEGORIES, NUMBERS)


@settings(max_examples=50, deadline=None)
@given(
    rows=st.lists(ROWS, min_size=1, max_size=20),
    dialect=st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ",")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_csv_round_trip(rows, dialect, encoding, tmp_path_factory):
    expected = pd.DataFrame(rows, columns=["mass", "count", "label", "y"])
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    separator, decimal = dialect
    expected.to_csv(path, index=False, sep=separator, decimal=decimal, encoding=encoding)
    # Detection prefers ";" to ",", so unquoted semicolons in a comma-separated file can mislead it.
    needs_separator = separator == "," and (expected["label"] == "a;b").any()
    data = read_table(path, "y", separator=separator if needs_separator else None)
    actual = data.X.assign(y=data.y)
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=1e-12, atol=0)

import unicodedata

import click
import numpy as np
import pandas as pd
import pytest

from fsearch.cli import options
from fsearch.cli.benchmark_config import read_config
from fsearch.cli.reading import read_dataset
from fsearch.io import read_table
from fsearch.utils.errors import InputError

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(40, 3)).round(3), columns=["a", "b", "y"])
DATES = pd.Series(pd.date_range("2020-01-01", periods=40, freq="3D")[RNG.permutation(40)])


@pytest.mark.parametrize(
    "columns",
    [
        {"No.": range(101, 141), "Record": range(1, 41)},
        {"No.": RNG.permutation(90)[:40]},
        {"lfd": range(7, 47)},
        {"descending": range(40, 0, -1)},
        {"with gaps": np.delete(np.arange(43), [1, 9, 20])},
        {"remark": [f"text {index}" for index in [*range(38), 0, 1]]},
        {"is_test": [0, 1] * 20},
        {"Part": ["Train", "Test"] * 20},
    ],
    ids=lambda columns: ", ".join(columns),
)
def test_metadata_is_not_a_feature(columns, write_file):
    data = read_table(write_file(TABLE.assign(**columns)), "y")
    assert list(data.X) == ["a", "b"]
    assert all(repr(name) in repr(data) for name in columns)


def test_integer_measurements_are_features(write_file):
    table = TABLE.assign(salary=RNG.integers(40_000, 46_000, 40), number=RNG.integers(5, size=40))
    assert list(read_table(write_file(table), "y").X) == ["a", "b", "salary", "number"]


def test_constant_id_is_not_the_sample_id(write_file):
    data = read_table(write_file(TABLE.assign(**{"Device Id": "A7"})), "y")
    assert list(data.X) == ["a", "b"]
    assert data.X.index.is_unique


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d-%b-%y", "%B %d, %Y", None],
)
def test_dates_become_times(spelling, write_file):
    serial_numbers = (DATES - pd.Timestamp("1899-12-30")).dt.days
    column = DATES.dt.strftime(spelling) if spelling else serial_numbers
    data = read_table(write_file(TABLE.assign(born="1980-05-17", SampleDate=column)), "y")
    assert list(data.X) == ["a", "b"]
    np.testing.assert_array_equal(data.times, DATES)


@pytest.mark.parametrize("spelling", ["%a %d/%m/%Y", "%m/%d/%Y", "%b-%y"])
def test_monthly_dates(spelling, write_file):
    months = pd.date_range("2020-01-01", periods=40, freq="MS")
    data = read_table(write_file(TABLE.assign(period=months.strftime(spelling))), "y")
    np.testing.assert_array_equal(data.times, months)


@pytest.mark.parametrize("labels", [["Mark 12", "Junction 11"], ["10-14-20", "20-24-30"]])
def test_codes_that_resemble_dates_are_features(labels, write_file):
    assert "code" in read_table(write_file(TABLE.assign(code=labels * 20)), "y").X


def test_ambiguous_day_order_requires_day_first(write_file):
    path = write_file(TABLE[:3].assign(date=["01/02/2024", "02/01/2024", "03/02/2024"]))
    with pytest.raises(InputError, match=r"row 2.*day_first=True"):
        read_table(path, "y")
    assert pd.DatetimeIndex(read_table(path, "y", day_first=True).times).day.tolist() == [1, 2, 3]
    assert pd.DatetimeIndex(read_table(path, "y", day_first=False).times).day.tolist() == [2, 1, 2]


def test_gene_ids_are_not_an_axis(write_file):
    genes = [str(number) for number in np.sort(RNG.choice(90_000, 30, replace=False))]
    table = pd.DataFrame(RNG.normal(size=(40, 32)), columns=[*genes, "age", "y"])
    assert list(read_table(write_file(table), "y").X) == [*genes, "age"]


@pytest.mark.parametrize(
    ("labels", "class_count"),
    [
        (["yes", "no", "Yes", "NO "], 2),
        (["mûr", unicodedata.normalize("NFD", "mûr"), "vert", "vert"], 2),
        (["hid", "hId", "hed", "hEd"], 4),
        (["AA", "Aa", "aa", "BB"], 4),
    ],
)
def test_class_spellings(labels, class_count, write_file):
    path = write_file(TABLE.assign(y=labels * 10))
    data = read_table(path, "y")
    assert data.y.nunique() == class_count
    assert ("Merged" in repr(data)) == (class_count == 2)
    assert read_table(path, "y", text="y").y.nunique() == len(set(labels))


def test_integer_classes(write_file):
    path = write_file(TABLE.assign(y=[1, 2, 3, 4] * 10, Species=[1, 2, 3, 4] * 10))
    assert read_table(path, "species").y.dtype == "category"
    assert read_table(path, "species", target_type="numeric").y.dtype == "int64"
    assert read_table(path, "y", target_type="classes").y.cat.categories.tolist() == [1, 2, 3, 4]
    data = read_table(path, "y")
    assert data.y.dtype == "int64"
    assert "target_type='classes'" in repr(data)


@pytest.mark.parametrize(
    ("header", "labels"),
    [
        ("set", ["Train", "train", "val", "TEST"]),
        ("set", ["cal", "cal", "cal", "val"]),
        ("held", [0, 0, 0, 1]),
        ("is_train", [True, True, True, False]),
    ],
)
def test_split_column(header, labels, write_file):
    data = read_table(write_file(TABLE.assign(**{header: labels * 10})), "y", split_column=header)
    assert list(data.X) == ["a", "b"]
    assert data.is_test.tolist() == [False, False, False, True] * 10


@pytest.mark.parametrize(("labels", "message"), [([0, 2], "row 3.*'2'"), ([1, 1], "both")])
def test_invalid_split_column(labels, message, write_file):
    with pytest.raises(InputError, match=message):
        read_table(write_file(TABLE.assign(fold=labels * 20)), "y", split_column="fold")


def test_toml_keys(write_file):
    write_file(TABLE.assign(held=[0, 1] * 20))
    config = write_file(
        '[datasets.d]\nfile = "data.csv"\ntarget = "y"\ngroups = false\nskip_rows = 2\n'
        'split_column = "held"\n[methods.m]\nrecipe = "spectral"\n',
        "benchmark.toml",
    )
    parameters = read_config(config).datasets["d"]
    data = read_table(parameters.pop("file"), **parameters)
    assert (len(data.X), data.is_test.sum(), data.has_independent_rows) == (38, 19, True)


def test_command_line_options(write_file):
    @click.command()
    @options.table
    def read(file, **parameters):
        return read_dataset(file, parameters)

    path = write_file(TABLE.assign(held=[0, 1] * 20))
    arguments = [str(path), "--target=y", "--no-groups", "--skip-rows=2", "--split-column=held"]
    data = read(arguments, standalone_mode=False)
    assert (len(data.X), data.is_test.sum(), data.has_independent_rows) == (38, 19, True)
    with pytest.raises(InputError, match="--no-groups"):
        read([*arguments, "--groups=held"], standalone_mode=False)

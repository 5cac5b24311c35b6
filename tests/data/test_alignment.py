"""New spectra on another axis, with reordered columns, or with missing values."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fsearch as fs
from fsearch.data.table import Table
from fsearch.plots.layout import Layout

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

AXIS = np.arange(1000.0, 1200, 4)
GAP_AXIS = np.delete(AXIS, range(20, 30))


def make_lines(axis, template="{}"):
    return pd.DataFrame(np.outer([1.0, 2, 5], axis), columns=list(map(template.format, axis)))


def align(training, new):
    return Table.from_data(training).align_columns(new)


@pytest.mark.parametrize("decimals", [9, 2, 0])
def test_rounded_labels_are_matched(decimals):
    X = make_lines(np.linspace(4000, 3600.1234567891, 104))
    rounded = X.rename(columns=lambda label: round(float(label), decimals))
    assert_array_equal(align(X, rounded.iloc[:, ::-1]).values, X)
    assert_array_equal(align(rounded, X).values, X)


@pytest.mark.parametrize(
    ("axis", "new_axis"),
    [
        (AXIS, AXIS + 0.3),
        (AXIS, AXIS[::-1] - 3),
        (AXIS, np.arange(990, 1210, 0.7)),
        (GAP_AXIS, GAP_AXIS + 1),
        (GAP_AXIS, AXIS + 1),
    ],
)
def test_covering_axis_is_interpolated(axis, new_axis):
    X, new = make_lines(axis).assign(age=[1, 2, 3]), make_lines(new_axis, "X{}")
    with pytest.warns(UserWarning, match="Interpolated .* training axis, 1000 to 1196"):
        assert_allclose(align(X, new.assign(age=[1, 2, 3])).values, X)


@pytest.mark.parametrize("new_axis", [AXIS + 4, AXIS + 500, GAP_AXIS, AXIS[::7]])
def test_uncovered_axis_raises_with_both_ranges(new_axis):
    with pytest.raises(fs.InputError, match=f"{new_axis[0]:g} to {new_axis[-1]:g}.*1000 to 1196"):
        align(make_lines(AXIS), make_lines(new_axis))


def test_other_unit_raises():
    with pytest.raises(fs.InputError, match="Convert the new axis to nm"):
        align(make_lines(AXIS, "{} nm"), make_lines(AXIS, "{} cm-1"))


@pytest.mark.parametrize("template", ["V{}", "{}"])
def test_identifiers_are_not_interpolated(template):
    rng = np.random.default_rng(0)
    identifiers = 3000 + rng.integers(1, 4, 40).cumsum()
    X = pd.DataFrame(rng.normal(size=(9, 40)), columns=list(map(template.format, identifiers)))
    with pytest.raises(fs.InputError, match="X lacks, or repeats"):
        align(X, make_lines(np.arange(2990.5, 3200), template))


def test_arrow_table_is_matched_by_label():
    X = make_lines(AXIS)
    assert_array_equal(align(X, pa.table(X.iloc[:, ::-1])).values, X)


@pytest.mark.parametrize("preprocess", [None, fs.Derivative()])
def test_missing_value_error_names_cell(preprocess):
    X = make_lines(AXIS) ** 2
    search = fs.Search(preprocess=preprocess, objective=fs.RSS(), strategy="Forward")
    result = search.adopt(X, [1.0, 2, 4], [1])
    X.iloc[2, 1] = np.nan
    with pytest.raises(fs.InputError, match=r"row index 2 in the column '1004\.0'"):
        result.predict(X)


@pytest.mark.parametrize(
    ("axis", "template", "unit", "expected"),
    [
        (AXIS, "{}", None, "Wavelength"),
        (AXIS, "{}", "nm", "Wavelength (nm)"),
        (AXIS, "{}", "cm-1", "Wavenumber (cm⁻¹)"),
        (AXIS, "{} cm-1", None, "Wavenumber (cm⁻¹)"),
        (AXIS, "wn{}", None, "Wavenumber"),
        (AXIS * 4, "{}", None, "Wavenumber"),
    ],
)
def test_axis_label_survives_preprocessing_and_saving(axis, template, unit, expected, tmp_path):
    X = make_lines(axis, template)
    X.attrs["axis_unit"] = unit
    search = fs.Search(preprocess=fs.Derivative(), objective=fs.RSS(), strategy="Forward")
    path = search.adopt(X, [1.0, 2, 4], [0]).save(tmp_path / "result.fsearch")
    assert Layout.from_result(fs.load(path)).label == expected

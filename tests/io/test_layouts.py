import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fsearch.io import read_table
from fsearch.utils.errors import InputError

RNG = np.random.default_rng(0)
AXIS = np.arange(1000, 1060, 2)
SPECTRA = pd.DataFrame(RNG.normal(size=(12, 30)).cumsum(axis=1).round(3), columns=AXIS)
REFERENCES = pd.DataFrame(RNG.normal(size=(12, 3)).round(3), columns=["water", "fat", "protein"])


def assert_matches_reference(data):
    np.testing.assert_array_equal(data.X.columns, AXIS)
    np.testing.assert_allclose(data.X, SPECTRA)
    if data.y is not None:
        np.testing.assert_allclose(data.y, REFERENCES["fat"])


def write_workbook(path, **sheets):
    with pd.ExcelWriter(path) as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False)
    return path


def test_spectra_and_targets_on_separate_sheets(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", Y=REFERENCES, X=SPECTRA)
    assert_matches_reference(read_table(path, "fat"))
    ids = [f"s{index}" for index in range(12)]
    write_workbook(path, X=SPECTRA.assign(ID=ids), Y=REFERENCES.assign(ID=ids)[::-1])
    assert_matches_reference(read_table(path, "fat"))


def test_ambiguous_feature_sheet_requires_sheet(tmp_path):
    features = SPECTRA.iloc[:, :4].set_axis(list("abcd"), axis=1)
    path = write_workbook(tmp_path / "a.xlsx", X=features, Y=REFERENCES)
    with pytest.raises(InputError, match="sheet="):
        read_table(path, "fat")
    assert list(read_table(path, "fat", sheet="X").X) == list("abcd")


@pytest.mark.parametrize("row_indices", [range(11), [*range(12)] * 2], ids=["fewer", "more"])
def test_feature_sheet_with_another_row_count_requires_sheet(row_indices, tmp_path):
    features = SPECTRA.iloc[list(row_indices), :6].set_axis(list("abcdef"), axis=1)
    path = write_workbook(tmp_path / "a.xlsx", X=features, Y=REFERENCES)
    with pytest.raises(InputError, match="sheet="):
        read_table(path, "fat")


def test_shared_codes_in_another_order_require_id(tmp_path):
    codes = np.arange(12) ** 2 + 5
    spectra, references = SPECTRA.assign(Tree=codes), REFERENCES.assign(Tree=codes)
    path = write_workbook(tmp_path / "a.xlsx", X=spectra, Y=references)
    assert_matches_reference(read_table(path, "fat"))
    write_workbook(path, X=spectra, Y=references[::-1])
    with pytest.raises(InputError, match="id='Tree'"):
        read_table(path, "fat")
    assert_matches_reference(read_table(path, "fat", id="Tree"))


def test_sample_ids_as_headers_require_transpose(write_file):
    ids = [f"s{index}" for index in range(12)]
    path = write_file(SPECTRA.set_axis(ids).T.to_csv())
    targets_file = write_file(REFERENCES.assign(ID=ids), "y.csv")
    with pytest.raises(InputError, match="transpose=True"):
        read_table(path, "fat", targets_file=targets_file)
    assert_matches_reference(read_table(path, "fat", targets_file=targets_file, transpose=True))


def test_transposed_table_without_an_axis_requires_transpose(write_file):
    table = REFERENCES[["fat", "water", "protein"]].rename(index="s{}".format)
    path = write_file(table.T.to_csv())
    with pytest.raises(InputError, match="transpose=True"):
        read_table(path, "fat")
    np.testing.assert_allclose(read_table(path, "fat", transpose=True).y, table["fat"])


def test_lengths_in_centimetres_are_not_an_axis(write_file):
    table = REFERENCES.assign(**{f"soil_{depth}cm": RNG.random(12) for depth in (10, 20, 30)})
    assert read_table(write_file(table), "fat").X.shape == (12, 5)


def test_files_without_ids_are_paired_by_order(write_file):
    path = write_file(SPECTRA)
    assert_matches_reference(read_table(path, "fat", targets_file=write_file(REFERENCES, "y.csv")))
    with pytest.raises(InputError, match=r"12 rows.*has 11"):
        read_table(path, "fat", targets_file=write_file(REFERENCES[1:], "y.csv"))


@pytest.mark.parametrize("row", [(1e7 / AXIS).round(2), ["AU"] * 30], ids=["axis", "units"])
def test_second_header_row_is_skipped(row, write_file, tmp_path):
    table = pd.concat([pd.DataFrame([row], columns=AXIS), SPECTRA])
    for path in (write_file(table), write_workbook(tmp_path / "a.xlsx", X=table)):
        data = read_table(path)
        assert_matches_reference(data)
        assert "skip_rows=1" in repr(data)


def test_linear_spectrum_with_a_target_is_a_sample(write_file):
    table = pd.concat([pd.DataFrame([AXIS / 1000], columns=AXIS), SPECTRA]).assign(fat=1.5)
    assert len(read_table(write_file(table), "fat").X) == 13


def test_type_rows_are_skipped_and_applied(write_file):
    head = "deck\tage\tnote\tsurvived\nd\tc\ts\td\n\t\tmeta\tclass\n"
    data = read_table(write_file(head + "1\t30\tx\tyes\n2\t41\tz\tno\n" * 6), "survived")
    assert data.X.dtypes.astype(str).to_dict() == {"deck": "category", "age": "int64"}
    assert data.y.tolist() == ["yes", "no"] * 6


@pytest.mark.parametrize("transpose", [None, True])
def test_transposed_with_index(transpose, write_file):
    table = SPECTRA.T.add_prefix("scan ").rename_axis("Wavelength (nm)").reset_index()
    data = read_table(write_file(table.to_csv()), transpose=transpose)
    assert_matches_reference(data)
    assert data.X.attrs["axis_unit"] == "nm"


@pytest.mark.parametrize(("suffix", "unit"), [(" cm-1", "cm-1"), (" nm", "nm"), ("", None)])
def test_axis_unit(suffix, unit, write_file):
    assert read_table(write_file(SPECTRA.add_suffix(suffix))).X.attrs.get("axis_unit") == unit


def test_empty_first_cell_after_carriage_return(write_file):
    data = read_table(write_file("y,a,b\r,20,30\r1,21,1\r2,25,4\r"), "y")
    assert data.X.assign(y=data.y).to_numpy().tolist() == [[21, 1, 1], [25, 4, 2]]


@pytest.mark.parametrize("suffix", ["", ".csv"])
def test_directory_of_spectra(suffix, tmp_path):
    ids = [f"s{index:02}" for index in range(12)]
    for name, (_, spectrum) in zip(ids, SPECTRA.iterrows(), strict=True):
        spectrum.to_csv(tmp_path / f"{name}.csv", header=False)
    references = REFERENCES.assign(file=[name + suffix for name in ids])[::-1]
    references.to_csv(tmp_path / "lab.csv", index=False)
    assert_matches_reference(read_table(tmp_path, "fat", targets_file=tmp_path / "lab.csv"))
    with pytest.raises(InputError, match="targets_file="):
        read_table(tmp_path / "s*.csv", "fat")


ARFF_HEADER = (
    "@RELATION r\n@attribute a integer [0,9]\n@attribute\t'b c'\t{x, 'it\\'s'}\n"
    '@attribute day date "yyyy-MM-dd"\n@attribute y real\n@data\n'
)


def test_arff_dialects(write_file):
    rows = "1.7 x 2020-01-01 3 % a comment\n?,'it\\'s','2020-01-02',4,{2}\n{2 2020-01-03, 3 6}\n"
    data = read_table(write_file(ARFF_HEADER + rows), "y")
    np.testing.assert_array_equal(data.X["a"], [1.7, np.nan, 0])
    assert data.X["b c"].tolist() == ["x", "it's", "x"]
    np.testing.assert_array_equal(data.times, pd.date_range("2020-01-01", periods=3))


@pytest.mark.parametrize("row", ["1,x,?", "1,z,?,2", "one,x,?,2", "{9 1}"])
def test_invalid_arff_line_is_named(row, write_file):
    with pytest.raises(InputError, match="line 7"):
        read_table(write_file(ARFF_HEADER + row), "y")


def test_parquet_types(tmp_path):
    path = tmp_path / "data.parquet"
    table = pd.DataFrame({"y": [1.5, 2.5, 4.0], "code": ["01", "1", "2"], "x": [1.0, None, 3.0]})
    table.convert_dtypes(dtype_backend="pyarrow").to_parquet(path)
    data = read_table(path, "y")
    assert data.X["code"].tolist() == ["01", "1", "2"]
    np.testing.assert_array_equal(data.X["x"], [1, np.nan, 3])
    pq.write_table(pa.table({"y": [1, 2], "scan": [[1, 2], [3]]}), path)
    with pytest.raises(InputError, match="lists or records in 'scan'"):
        read_table(path, "y")

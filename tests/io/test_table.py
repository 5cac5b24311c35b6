import numpy as np
import pandas as pd
import pytest

from fsearch.datasets import make_spectra
from fsearch.io import is_spectral, read_table
from fsearch.utils import memory
from fsearch.utils.errors import InputError

DATASET = make_spectra(12, 140)
X = (
    DATASET.X.iloc[:, :20]
    .round(5)
    .set_axis(pd.Index([f"Pêche {i}" for i in range(12)], name="Sample"))
)
Y = DATASET.y.round(2).set_axis(X.index).rename("fat")
TABLE = pd.concat([Y, (2 * Y).rename("oil"), X.rename(columns=int)], axis=1).reset_index()
TEXT = TABLE.to_csv(index=False, lineterminator="\n")


def assert_matches_reference(data):
    pd.testing.assert_frame_equal(data.X, X)
    pd.testing.assert_series_equal(data.y, Y)


def format_headers(variant):
    return TABLE.rename(
        columns=lambda name: variant.format(name) if isinstance(name, int) else name
    )


FILE_VARIANTS = {
    "clean": TEXT,
    "tabs": TEXT.replace(",", "\t"),
    "decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "spaces": TABLE.to_csv(index=False, sep=" "),
    "padding": TEXT.replace(",", " , "),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "cp1252": TEXT.encode("cp1252"),
    "carriage returns": TEXT.replace("\n", "\r"),
    "title": "Peaches, 2024\n\n" + TEXT,
    "empty rows": TEXT.replace("\n", "\n\n" + "," * 22 + "\n"),
    "trailing separators": TEXT.replace("\n", ",\n"),
    "one trailing separator": TEXT[:-1] + ",,\n",
    "total": TEXT + "Total" + ",99" * 22 + "\n",
    "no target": TEXT + "other,n/a" + ",0.5" * 21 + "\n",
    "row numbers": TABLE.to_csv(),
    "descending": TABLE.iloc[:, ::-1],
    "R labels": format_headers("X{}"),
    "units": format_headers("{} nm"),
    "thousands": format_headers("{:,}"),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_file_variants_match_reference(variant, write_file):
    assert_matches_reference(read_table(write_file(FILE_VARIANTS[variant]), "FAT"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_encoding_is_detected_from_the_whole_file(encoding, write_file):
    content = "y,fruit\n" + "1.5,apple\n" * 12_000 + "2.5,pêche\n"
    assert read_table(write_file(content.encode(encoding)), "y").X["fruit"].iloc[-1] == "pêche"


def test_transposed(write_file):
    path = write_file(TABLE.T.to_csv(header=False))
    with pytest.raises(InputError, match="transpose=True"):
        read_table(path, "fat")
    assert_matches_reference(read_table(path, "fat", transpose=True))


def test_workbook(tmp_path):
    path = tmp_path / "data.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["peaches"]}).to_excel(book, sheet_name="Notes")
        TABLE.to_excel(book, sheet_name="Spectra", index=False, startrow=2, startcol=1)
    assert_matches_reference(read_table(path, "fat"))
    with pytest.raises(InputError, match="sheet="):
        read_table(path)
    assert read_table(path, sheet=2).X.equals(X)


def test_parquet(tmp_path):
    TABLE.rename(columns=str).set_index("Sample").to_parquet(tmp_path / "data.parquet")
    assert_matches_reference(read_table(tmp_path / "data.parquet", "fat"))


def test_arff(write_file):
    head = "@relation r\n@attribute size numeric\n@attribute code {1,2}\n@attribute c {a,'b c'}\n"
    data = read_table(write_file(head + "@data\n1.5,1,a\n?,2,'b c'\n3,2,?\n", "data.arff"), "c")
    assert data.y.tolist() == ["a", "b c"]
    assert data.X["size"].isna().tolist() == [False, True]
    assert data.X["code"].dtype == "category"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "data.csv is empty"),
        ("fat,a\n", "no rows"),
        ("fatt,a\n1,2\n", "Did you mean 'fatt'"),
        ("fat,a,b\n1,2,3\n4,5\n6,7,8\n", "row 3, has 2 fields"),
        ("fat,a,b\n1,2,3\n4,5,6,7\n6,7,8\n", "row 3, has 4 fields"),
        ("fat,a,b\n" + "1,2,3\n" * 400 + "4,5,6,7\n", "row 402, has 4 fields"),
        ("fat,a\n1,2.5\n\n2,high\n3,4\n", "row 4, under 'a': 'high'"),
        ("fat,a\n1,2\n<0.5,3\n3,4\n", "row 3, under 'fat'"),
        ("fat,a,a\n1,2,3\n", "duplicate header 'a', at positions 2 and 3"),
        ("fat,900,900.0\n1,2,3\n", "duplicate header"),
        ("fat;a\n1;1,234\n2;2,345\n", "row 2, under 'a'.*decimal="),
        ('fat,a\n1,"2\n3,4\n', "could not be read"),
        (DATASET.X.to_csv(header=False, index=False), "no header"),
        ('{"fat": [1]}', "JSON"),
        (b"%PDF-1.7\n", "PDF"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1", "binary|not text"),
        (b"PK\3\4broken", "workbook"),
        (b"PAR1broken", "Parquet"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_invalid_file_error_names_cause_and_location(content, message, write_file):
    with pytest.raises(InputError, match=message):
        read_table(write_file(content), "fat")


@pytest.mark.parametrize(("decimal", "value"), [(",", 1.234), (".", 1234)])
def test_decimal_resolves_ambiguous_numbers(decimal, value, write_file):
    assert read_table(write_file("y;a\n1;1,234\n"), "y", decimal=decimal).X["a"].tolist() == [value]


def test_oversized_file_raises_before_parsing(write_file, monkeypatch):
    monkeypatch.setattr(memory, "get_available_memory", lambda: 1000)
    monkeypatch.setattr(memory, "_MAX_UNCHECKED_BYTES", 0)
    monkeypatch.setattr(pd, "read_csv", lambda *_, **__: pytest.fail("the file was read"))
    with pytest.raises(InputError, match="MB of memory"):
        read_table(write_file(TEXT), "fat")


def test_valid_file_is_parsed_once(write_file, monkeypatch):
    calls, read_csv = [], pd.read_csv
    monkeypatch.setattr(pd, "read_csv", lambda *a, **k: calls.append(a) or read_csv(*a, **k))
    read_table(write_file(TEXT), "fat")
    assert len(calls) == 1


def test_numbered_columns_do_not_exclude_other_features(write_file):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(30, 40))).add_prefix("V")
    table = table.assign(age=rng.integers(20, 60, 30), drug=["None", "aspirin"] * 15)
    data = read_table(write_file(table.assign(y=1.5, PatientID=range(500, 530))), "y")
    pd.testing.assert_frame_equal(data.X.reset_index(drop=True), table)
    assert data.X.index[0] == 500


@pytest.mark.parametrize("rows", [1, 12])
def test_numbered_channels_are_detected_by_values(rows, write_file):
    spectra = DATASET.X.head(rows).set_axis([f"V{i + 1}" for i in range(140)], axis=1)
    data = read_table(write_file(pd.concat([spectra, DATASET.y.head(rows)], axis=1)))
    assert list(data.X) == list(spectra)
    assert data.y is None


def test_parameters_select_columns(write_file):
    path = write_file(TEXT)
    data = read_table(path, ["fat", "oil"], features="1110:1140", ignore=1120)
    assert list(data.X) == [1110.0, 1130.0, 1140.0]
    assert list(data.y) == ["fat", "oil"]
    assert list(read_table(path, "fat", features=["oil", 1100]).X) == ["oil", 1100.0]


def test_groups(write_file):
    duplicated = pd.concat([TABLE, TABLE])
    assert (
        read_table(write_file(duplicated), "fat").groups.tolist() == duplicated["Sample"].tolist()
    )
    trees = ["1.1", "1.10", "2"] * 4
    assert (
        read_table(write_file(TABLE.assign(tree=trees)), "fat", groups="tree").groups.tolist()
        == trees
    )
    with pytest.raises(InputError, match="row 13, under 'tree'"):
        read_table(write_file(TABLE.assign(tree=[*trees[:11], ""])), "fat", groups="tree")


def test_targets_are_joined_by_id_not_by_order(write_file):
    spectra = write_file(X.reset_index())
    references = TABLE[["Sample", "fat"]].assign(tree=range(12)).sample(frac=1, random_state=0)
    data = read_table(spectra, "fat", groups="tree", targets_file=write_file(references, "y.csv"))
    assert_matches_reference(data)
    assert data.groups.tolist() == list(range(12))
    conflicting = pd.concat([references, references.head(1).assign(fat=0.5)])
    with pytest.raises(InputError, match=r"row 14.*is duplicated"):
        read_table(spectra, "fat", targets_file=write_file(conflicting, "y.csv"))
    with pytest.raises(InputError, match="No ID"):
        read_table(spectra, "fat", targets_file=write_file("id,fat\nq,1\n", "y.csv"))


def test_is_spectral_requires_axis_and_correlation():
    noise = np.random.default_rng(0).normal(size=DATASET.X.shape)
    assert is_spectral(DATASET.X)
    assert is_spectral(DATASET.X.to_numpy())
    assert not is_spectral(pd.DataFrame(noise, columns=DATASET.X.columns))
    assert not is_spectral(DATASET.X.rename(columns={1100.0: "age"}))


@pytest.mark.parametrize(
    "variant", ["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%y %H:%M", "%d %b %Y", "%B %d, %Y"]
)
def test_date_columns_are_excluded_and_year_headers_included(write_file, variant):
    table = pd.DataFrame(X.to_numpy()[:, :6], columns=["a", "2019", "b", "2020", "2021", "y"])
    table["Taken"] = pd.date_range("2020-01-01", periods=4).repeat(3).strftime(variant)
    assert list(read_table(write_file(table), "y").X) == ["a", 2019, "b", 2020, 2021]


def test_non_numeric_channel_is_not_an_id(write_file):
    table = TABLE.copy()
    table[table.columns[5]] = table.iloc[:, 5].map("{}-".format)
    with pytest.raises(InputError, match=r"row 2.*not a number"):
        read_table(write_file(table), "fat")


def test_empty_spectrum_is_dropped_and_missing_value_reported(write_file):
    table = TABLE.copy()
    table.iloc[2, 3:] = table.iloc[4, 6] = np.nan
    data = read_table(write_file(table), "fat")
    assert data.y.equals(Y.drop(Y.index[2]))
    assert "1 of 12 rows that have no spectrum" in repr(data)
    assert f"row 6, under '{table.columns[6]}'" in repr(data)


def test_join_prefers_ids_to_row_counters(write_file):
    scans, references = TABLE.drop(columns="fat"), TABLE[["Sample", "fat"]][::-1]
    scans, references = scans.assign(ID=range(1, 13)), references.assign(ID=range(1, 13))
    assert read_table(
        write_file(scans), "fat", targets_file=write_file(references, "lab.csv")
    ).y.equals(Y)
    scans, references = scans.assign(ID=range(101, 113)), references.assign(ID=range(101, 113))
    with pytest.raises(InputError, match=r"pair the rows .* differently.*id="):
        read_table(write_file(scans), "fat", targets_file=write_file(references, "lab.csv"))


def test_join_ignores_id_column_without_matches(write_file):
    scans = TABLE.drop(columns="fat").assign(ID=range(101, 113))
    references = TABLE[["Sample", "fat"]][::-1].assign(ID=range(501, 513))
    assert read_table(
        write_file(scans), "fat", targets_file=write_file(references, "lab.csv")
    ).y.equals(Y)


def test_text_accepts_names_and_rejects_ranges(write_file):
    path = write_file("a,b,y\n01,07,1.5\n02,08,2.5\n03,09,4.0\n")
    assert read_table(path, "y", text=["A", "b"]).X.iloc[0].tolist() == ["01", "07"]
    with pytest.raises(InputError, match="no column 'a:b' for text="):
        read_table(path, "y", text="a:b")

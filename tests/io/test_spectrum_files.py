"""Directories and glob patterns of two-column text spectra, and the reader hook."""

import numpy as np
import pandas as pd
import pytest

import fsearch as fs
from fsearch.core.registry import Registry
from fsearch.io import spectrum_files
from fsearch.io.spectrum_files import is_spectrum_source, read_spectra

AXIS = 1100.5 + 2 * np.arange(12)
VALUES = np.random.default_rng(0).normal(size=(3, 12)).round(5)


def format_spectrum(values, axis=AXIS, row="{:.1f},{:.5f}\n"):
    return "".join(row.format(*pair) for pair in zip(axis, values, strict=True))


def write_spectra(directory, names=("s1.csv", "s2.csv", "s10.csv"), **options):
    for name, values in zip(names, VALUES, strict=True):
        (directory / name).write_text(format_spectrum(values, **options))


@pytest.fixture
def empty_registry(monkeypatch):
    registry = Registry()
    monkeypatch.setattr(spectrum_files, "get_registry", lambda: registry)
    return registry


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("row", "decimal"),
    [
        ("{},{}\n", "."),
        ("{}, {},\n", "."),
        ("  {}   {:e}\r\n", "."),
        ("{}|{}\r", "."),
        ("{};{}\n", ","),
        ("{}\t{}\n", ","),
        ("{} {}\n", ","),
        ('"{}","{}"\n', ","),
    ],
)
def test_text_dialects(tmp_path, row, decimal, step, encoding):
    body = format_spectrum(VALUES[0, ::step], AXIS[::step], row).replace(".", decimal)
    text = f"# 20 °C, v1.2\nWavelength (nm);A\n{body}\nEnd of data"
    (tmp_path / "a.TXT").write_bytes(text.encode(encoding))
    frame = read_spectra(tmp_path)
    np.testing.assert_array_equal(frame.columns, AXIS)
    np.testing.assert_array_equal(frame, VALUES[:1])
    assert frame.attrs == {"description": "1 text file", "axis_unit": "nm"}


@pytest.mark.parametrize("ids", [("s1", "s2", "s10"), ("1", "2", "10")])
@pytest.mark.parametrize("pattern", ["", "*.CSV"])
def test_other_files_are_ignored(tmp_path, ids, pattern):
    write_spectra(tmp_path, [f"{name}.csv" for name in ids])
    (tmp_path / "references.csv").write_text("id,fat\n" + "".join(f"{n},1.5\n" for n in ids))
    for name in ["README.txt", "._s1.csv", "protocol.txt", "photo.png", "skipped.csv"]:
        (tmp_path / name).write_text("Some text")
    frame = read_spectra(tmp_path / pattern, skip=[tmp_path / "skipped.csv"])
    assert tuple(frame.index) == ids
    np.testing.assert_array_equal(frame, VALUES)
    assert "references.csv" in frame.attrs["description"]


@pytest.mark.parametrize("row", ["{:.1f},{:.5f}\n", "{} {}\n", "{};{:.4e}\n"])
def test_truncation_at_every_length(tmp_path, row):
    write_spectra(tmp_path, row=row)
    path = tmp_path / "s1.csv"
    content = b"Wavelength,Absorbance\n" + path.read_bytes()
    for length in range(len(content) - 1):
        path.write_bytes(content[:length])
        with pytest.raises(fs.InputError, match=r"s1\.csv (is|cannot|appears)"):
            read_spectra(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_spectrum(VALUES[0], AXIS + 1), "is truncated or on another axis"),
        (format_spectrum(VALUES[0]).replace("1104.5,", "1104.5,?"), "line 3"),
        (format_spectrum(VALUES[0]).replace("1104.5", "1102.5"), "strictly ascending"),
    ],
)
def test_invalid_file_is_named(tmp_path, text, message):
    write_spectra(tmp_path)
    (tmp_path / "s1.csv").write_text(text)
    with pytest.raises(fs.InputError, match=rf"s1\.csv .*{message}"):
        read_spectra(tmp_path)


def test_is_spectrum_source(tmp_path):
    for name in ["table.csv", "table[1].csv", "table.2024"]:
        (tmp_path / name).write_text("x,y\n1,2\n")
        assert not is_spectrum_source(tmp_path / name)
    for name in ["", "*.csv", "a.DPT", "a.Spc", "a.12"]:
        assert is_spectrum_source(tmp_path / name)


def test_missing_plugin_error(tmp_path, empty_registry):
    (tmp_path / "a.0").touch()
    with pytest.raises(fs.InputError, match=r"a\.0.*pip install \./plugins/fsearch-instruments"):
        read_spectra(tmp_path)
    (tmp_path / "a.dpt").write_text(format_spectrum(VALUES[0]))
    assert list(read_spectra(tmp_path).index) == ["a"]


def test_reader_hook_and_scan_ids(tmp_path, empty_registry):
    @fs.hookimpl
    def fsearch_readers():
        return dict.fromkeys([".#", ".Abc"], lambda path: pd.DataFrame([[1, 2]], columns=[9, 8]))

    empty_registry.add_plugin(
        type("Plugin", (), {"fsearch_readers": staticmethod(fsearch_readers)}), "test"
    )
    for name in ["x.0", "x.1", "x.0.dpt", "y.aBC", "y.csv"]:
        (tmp_path / name).touch()
    frame = read_spectra(tmp_path)
    assert frame.to_dict("split") == {
        "index": ["x.0", "x.1", "y"],
        "columns": [8, 9],
        "data": [[2, 1]] * 3,
    }


def test_corrupt_file_with_unique_suffix_is_named(tmp_path):
    write_spectra(tmp_path)
    (tmp_path / "extra.txt").write_text(format_spectrum(VALUES[0])[:-4])
    with pytest.raises(fs.InputError, match=r"extra\.txt .*ends inside the value"):
        read_spectra(tmp_path)


def test_axis_equal_to_sample_ids_is_not_a_reference_sheet(tmp_path):
    for number in range(1, 13):
        body = format_spectrum(VALUES[0], np.arange(12) + (number == 5), "{},{}\n")
        (tmp_path / f"{number}.csv").write_text(f"Sample {number}\n{body}")
    with pytest.raises(fs.InputError, match=r"5\.csv is truncated or on another axis"):
        read_spectra(tmp_path)


def test_text_spectrum_in_another_quantity_is_named(tmp_path):
    rows = "".join(f"{position},0.5\n" for position in range(1000, 1020))
    for name, quantity in {"a": "Abs", "b": "%T", "c": "Absorbance"}.items():
        (tmp_path / f"{name}.csv").write_text(f"nm,{quantity}\n{rows}")
    with pytest.raises(fs.InputError, match=r"b\.csv.*transmittance"):
        fs.read_table(tmp_path)

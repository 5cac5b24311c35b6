"""The readers, on generated files and on the public instrument files."""

import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

import fsearch as fs
from fsearch.io.spectrum_files import read_spectra

VALUES = np.random.default_rng(0).normal(size=(3, 8)).astype("<f4")


@pytest.fixture
def instrument_directory():
    for parent in Path(__file__).resolve().parents:
        if (directory := parent / "shared/data/instruments").is_dir():
            return directory
    pytest.skip("the public data sets are not in ../shared/data")


def build_spc(values, y_unit=2):
    flags = 4 if len(values) > 1 else 0
    log_offset = 512 + len(values) * 32 + values.nbytes
    header = struct.pack("<BBBbIddIBB", flags, 75, 0, -128, 8, 1114, 1100, len(values), 3, y_unit)
    header = header.ljust(248, b"\0") + struct.pack("<I", log_offset)
    subfiles = b"".join(b"\0\x80".ljust(32, b"\0") + row.tobytes() for row in values)
    log = struct.pack("<III", 68, 4096, 64).ljust(64, b"\0") + b"A=1\0"
    return header.ljust(512, b"\0") + subfiles + log


def build_jcamp(rows, point_count=4):
    return (
        "##TITLE=test\n##JCAMP-DX=4.24\n##XUNITS=1/CM\n##YUNITS=ABSORBANCE\n##YFACTOR=0.5\n"
        f"##FIRSTX=1\n##LASTX={point_count}\n##NPOINTS={point_count}\n"
        f"##XYDATA=(X++(Y..Y))\n{rows}\n##END="
    ).encode()


def assert_truncation_is_rejected(path, content, lengths):
    for length in lengths:
        path.write_bytes(content[:length])
        with pytest.raises(fs.InputError, match=f"{path.name} cannot be read"):
            read_spectra(path)


def test_spc_has_one_row_per_spectrum(tmp_path):
    (tmp_path / "a.SPC").write_bytes(build_spc(VALUES[:2]))
    (tmp_path / "b.spc").write_bytes(build_spc(VALUES[2:]))
    frame = read_spectra(tmp_path)
    assert list(frame.index) == ["a_1", "a_2", "b"]
    np.testing.assert_array_equal(frame.columns, np.arange(1100, 1115, 2))
    np.testing.assert_array_equal(frame, VALUES[:, ::-1])
    assert frame.attrs == {"description": "2 SPC absorbance files", "axis_unit": "nm"}


def test_mixed_quantities_are_rejected(tmp_path):
    for name, y_unit in [("a", 128), ("b", 2), ("c", 2)]:
        (tmp_path / f"{name}.spc").write_bytes(build_spc(VALUES, y_unit))
    with pytest.raises(fs.InputError, match=r"a\.spc is in transmittance"):
        read_spectra(tmp_path)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("1 10 -20 $$ comment\n3 3.0E+1 40", [10, -20, 30, 40]),
        ("1A0b0C0D0", [10, -20, 30, 40]),
        ("1A0TJS2\n14B2L0\n15E2", [10, *range(10, 23), 52]),
    ],
)
def test_jcamp_encodings(tmp_path, capsys, rows, expected):
    (tmp_path / "a.jdx").write_bytes(build_jcamp(rows, len(expected)))
    frame = read_spectra(tmp_path)
    np.testing.assert_array_equal(frame.columns, np.arange(len(expected)) + 1)
    np.testing.assert_array_equal(frame.loc["a"] * 2, expected)
    assert not capsys.readouterr().out


@pytest.mark.parametrize("rows", ["1 10 20 30", "1A0JJ\n3A5J"])
def test_corrupt_jcamp_is_rejected(tmp_path, rows):
    (tmp_path / "a.dx").write_bytes(build_jcamp(rows))
    with pytest.raises(fs.InputError, match=r"a\.dx cannot be read"):
        read_spectra(tmp_path)


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.spc", build_spc(VALUES)), ("a.jdx", build_jcamp("1 10 20\n3 30 40"))],
    ids=["spc", "jcamp"],
)
def test_truncation_at_every_length(tmp_path, name, content):
    assert_truncation_is_rejected(tmp_path / name, content, range(len(content)))


@pytest.mark.parametrize("name", ["peach_juice.0", "nir.spc", "Ft-ir.spc", "1-butene.jdx"])
def test_truncated_public_files(instrument_directory, tmp_path, name):
    content = (instrument_directory / name).read_bytes()
    lengths = {*np.geomspace(1, len(content) - 3, 40), *np.linspace(0, len(content) - 3, 40)}
    assert_truncation_is_rejected(tmp_path / name, content, map(int, lengths))


def test_public_values(instrument_directory):
    nir = read_spectra(instrument_directory / "nir.spc")
    assert (nir.shape, *nir.columns[[0, -1]]) == ((20, 700), 1100, 2498)
    infrared = read_spectra(instrument_directory / "Ft-ir.spc")
    assert infrared.shape == (1, 1776)
    # The file's axis is descending, so its first value is in the last column.
    assert infrared.iloc[0, -1] == pytest.approx(95.1375, abs=1e-4)
    butene = read_spectra(instrument_directory / "1-butene.jdx")
    assert (butene.shape, *butene.columns[[0, -1]]) == ((1, 880), 450, 3966)
    assert butene.iloc[0, 0] == pytest.approx(0.000948, abs=1e-6)


def test_opus_agrees_with_text_export(instrument_directory, tmp_path):
    for source, name in [("0", "x.0"), ("0", "x.1"), ("dpt", "x.dpt"), ("dpt", "y.dpt")]:
        shutil.copyfile(instrument_directory / f"peach_juice.{source}", tmp_path / name)
    frame = read_spectra(tmp_path)
    assert list(frame.index) == ["x.0", "x.1", "y"]
    assert frame.columns[-1] == pytest.approx(4000.116, abs=1e-3)
    assert frame.iloc[0, -1] == pytest.approx(0.90603, abs=1e-5)
    np.testing.assert_allclose(frame.loc["x.0"], frame.loc["y"], atol=6e-6)
    assert frame.attrs["axis_unit"] == "cm-1"

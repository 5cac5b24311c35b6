import numpy as np
import pandas as pd
import pytest

from fsearch.io import is_spectral, read_table
from fsearch.utils.errors import InputError

SPECTRA = ["peach", "gasoline", "tecator", "beer", "wheat", "stars", "corn"]
TABLES = ["hitters", "sonar", "vote", "mushroom", "splice", "madelon", "colon", "monks1"]


@pytest.mark.parametrize("name", [*SPECTRA, *TABLES, "corral", "diabetes64"])
def test_public_datasets_match_pandas(name, real, data_dir):
    expected = real(name)
    data = read_table(data_dir / f"{name}.csv", expected.y.name)
    pd.testing.assert_frame_equal(data.X.set_axis(expected.X.columns, axis=1), expected.X)
    pd.testing.assert_series_equal(
        data.y, expected.y.astype("category") if name in ("madelon", "monks1") else expected.y
    )
    if name == "tecator":
        assert len(set(data.groups)) == len(expected.X.drop_duplicates())
    else:
        assert data.groups is None
    assert is_spectral(data.X) == (name in SPECTRA)


@pytest.mark.parametrize(
    ("name", "target", "shape"),
    [
        ("diesel_viscosity.csv", "viscosity", (395, 126)),
        ("octane.xlsx", "Octane number", (39, 226)),
    ],
)
def test_exported_files_require_only_target(name, target, shape, data_dir):
    data = read_table(data_dir / "as-saved" / name, target)
    assert data.X.shape == shape
    assert set(data.X.dtypes) == {data.y.dtype} == {np.dtype(float)}


def test_gasoline_from_r_equals_gasoline(data_dir):
    saved = read_table(data_dir / "as-saved/gasoline_from_r.csv", "octane")
    clean = read_table(data_dir / "gasoline.csv", "octane")
    pd.testing.assert_frame_equal(saved.X.reset_index(drop=True), clean.X)
    assert saved.y.tolist() == clean.y.tolist()


@pytest.mark.slow
def test_olive_oils(data_dir):
    path = data_dir / "as-saved/olive_oils.csv"
    with pytest.raises(InputError, match="transpose=True"):
        read_table(path, "Group Code")
    data = read_table(path, "Group Code", transpose=True)
    np.testing.assert_allclose(data.X, np.loadtxt(path, delimiter=",", skiprows=3)[:, 1:].T)
    assert (data.y.nunique(), len(set(data.groups))) == (4, 60)


def test_sugarcane(data_dir):
    spectra = data_dir / "as-saved/sugarcane_spectra.CSV"
    references = data_dir / "as-saved/sugarcane_references.csv"
    assert read_table(spectra).X.shape == (60, 125)
    data = read_table(spectra, "TS", targets_file=references)
    expected = pd.read_csv(references, sep=";", index_col=0, na_values="NA ")["TS"].dropna()
    assert data.y.to_dict() == expected.to_dict()


def test_numbered_channels_exclude_other_columns(data_dir, tmp_path):
    table = pd.read_csv(data_dir / "peach.csv").copy().assign(acid=np.arange(50) % 7)
    table.to_csv(tmp_path / "peach.csv")
    assert list(read_table(tmp_path / "peach.csv", "Brix").X) == [f"wl{i + 1}" for i in range(600)]

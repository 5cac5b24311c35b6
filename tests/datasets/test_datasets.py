import shutil

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import cross_val_predict

from fsearch.datasets import fetch_peach, make_spectra, make_xor
from fsearch.utils.errors import InputError


def compute_best_pls_error(X, y):
    models = [PLSRegression(count, scale=False) for count in (3, 5, 10, 15)]
    return min(np.sqrt(np.mean((cross_val_predict(model, X, y) - y) ** 2)) for model in models)


@pytest.mark.parametrize("seed", range(3))
def test_informative_bands_beat_the_full_spectrum(seed):
    data = make_spectra(random_state=seed)
    axis = data.X.columns.to_numpy()
    inside = np.any([(low <= axis) & (axis <= high) for low, high in data.informative], axis=0)
    X, y = data.X.to_numpy(), data.y.to_numpy()
    full = compute_best_pls_error(X, y)
    assert compute_best_pls_error(X[:, inside], y) < 0.7 * full
    assert full < 0.5 * y.std()
    assert compute_best_pls_error(X[:, ~inside], y) > 0.8 * y.std()


def test_replicates_share_a_specimen_but_not_a_measurement():
    data = make_spectra(10, 30, replicates=3)
    assert data.X.shape == (30, 30)
    assert data.y.groupby(data.groups).nunique().tolist() == [1] * 10
    assert not data.X.duplicated().any()
    assert make_spectra(10, 30).groups is None


def test_spectra_are_reproducible_from_seed():
    assert make_spectra().X.equals(make_spectra().X)
    assert not make_spectra().X.equals(make_spectra(random_state=1).X)


@pytest.mark.parametrize("option", [{"n_samples": 0}, {"replicates": 1.5}, {"noise": -1}])
def test_invalid_parameters_are_named_in_error(option):
    with pytest.raises(InputError, match=next(iter(option))):
        make_spectra(**option)


def test_xor_table():
    data = make_xor(copies=2)
    X, y = data.X, data.y
    assert list(X) == ["x1", "x2", "x3", "x4", "x5"]
    assert X.value_counts().tolist() == [2] * 16
    assert y.tolist() == ((X.x1 + X.x2 + X.x3) % 2).tolist()
    assert y.tolist() == ((X.x1 + X.x4) % 2).tolist()


def test_peach_from_a_local_copy(data_dir, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "sklearn.datasets._base.urlretrieve", lambda *_: pytest.fail("tried to download")
    )
    shutil.copy(data_dir / "peach.csv", tmp_path / "peach_spectra_brix.csv")
    data = fetch_peach(tmp_path)
    assert data.X.shape == (50, 600)
    assert data.X.columns[[0, -1]].tolist() == [1100.0, 2298.0]
    assert data.y.name == "Brix"

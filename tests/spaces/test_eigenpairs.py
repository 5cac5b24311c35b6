import numpy as np
import pytest

from fsearch.spaces.eigenpairs import compute_gram_eigenpairs

SPECTRA = {
    "decaying": 0.7 ** np.arange(500),
    "flat": np.linspace(1, 0.9, 500),
    "slowly_decaying": 0.99 ** np.arange(500),
    "repeated": np.r_[3, 3, 3, 2, 2, np.linspace(1, 0, 495)],
    "low_rank": np.r_[5, 4, 3, 2, 1, np.zeros(495)],
}


@pytest.mark.parametrize("name", SPECTRA)
def test_eigenpairs_equal_constructed_ones(name):
    rng = np.random.default_rng(0)
    right = np.linalg.qr(rng.standard_normal((500, 500)))[0].T
    values, vectors = compute_gram_eigenpairs(SPECTRA[name][:, None] * right, 5)
    np.testing.assert_allclose(values, SPECTRA[name][:5] ** 2, rtol=1e-11)
    np.testing.assert_allclose(vectors.T @ vectors, right[:5].T @ right[:5], atol=1e-10)

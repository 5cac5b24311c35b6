import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from sklearn.cross_decomposition import PLSRegression
from sklearn.datasets import make_swiss_roll
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE, LocallyLinearEmbedding
from sklearn.random_projection import GaussianRandomProjection

import fsearch as fs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SPACE_CLASSES = [fs.IndependentComponents, fs.LocallyLinear, fs.DiffusionMap]
SPACES = [
    *(space_class(5) for space_class in SPACE_CLASSES),
    fs.Extracted(GaussianRandomProjection(5)),
    fs.Extracted(PLSRegression(5)),
]


def fit_space(space, X, seed=0):
    return space.fit(fs.Table.from_data(X), np.arange(len(X), dtype=float), seed)


def make_spectra():
    return fs.datasets.make_spectra(50, 30)


@pytest.mark.parametrize("seed", [10, 11])
def test_diffusion_map_unrolls_swiss_roll(seed):
    X, roll_position = make_swiss_roll(1000, noise=0.05, random_state=seed)
    units = fit_space(fs.DiffusionMap(2), X[:800])
    embedded = np.r_[units.table.values, units.transformer.transform(X[800:])][:, 0]
    for rows in (slice(800), slice(800, None), slice(None)):
        assert abs(spearmanr(embedded[rows], roll_position[rows]).statistic) > 0.99
    assert abs(spearmanr(PCA(1).fit_transform(X)[:, 0], roll_position).statistic) < 0.5


@pytest.mark.parametrize("alpha", [0, 0.5, 1])
def test_diffusion_coordinates_are_transition_eigenvectors(alpha):
    X = np.random.default_rng(0).normal(size=(40, 3))
    kernel = np.exp(-cdist(X, X, "sqeuclidean") / (2 * 1.5**2))
    kernel /= np.outer(kernel.sum(axis=1), kernel.sum(axis=1)) ** alpha
    transitions = kernel / kernel.sum(axis=1, keepdims=True)
    values = np.sort(np.linalg.eigvals(transitions).real)[::-1][1:4]
    units = fit_space(fs.DiffusionMap(3, bandwidth=1.5, alpha=alpha), X)
    assert units.transformer.eigenvalues_ == pytest.approx(values)
    assert transitions @ units.table.values == pytest.approx(units.table.values * values)


def test_diffusion_map_handles_duplicates_clusters_outliers_and_scale():
    X = np.random.default_rng(0).normal(size=(30, 3))
    X = np.r_[X, X[:1].repeat(12, axis=0), X + 1000]
    units = fit_space(fs.DiffusionMap(1), X)
    assert len(np.unique(units.table.values.round(5))) == 2
    assert np.isfinite(units.transformer.transform([[1e9, 0, 0]])).all()
    small, large = (fit_space(fs.DiffusionMap(2), X[:42] * k).table.values for k in (1e-9, 1e9))
    assert small == pytest.approx(large, abs=1e-8)
    with pytest.raises(fs.InputError, match="10,000"):
        fit_space(fs.DiffusionMap(2), np.zeros((10_001, 2)))


def test_ica_recovers_sources_and_mixing_matrix():
    rng, time = np.random.default_rng(0), np.linspace(0, 40, 1500)
    sources = np.c_[np.sin(2 * time), np.sign(np.sin(3.1 * time)), rng.laplace(size=1500)]
    X = sources @ rng.normal(size=(3, 12))
    units = fit_space(fs.IndependentComponents(3), X)
    matches = np.abs(np.corrcoef(sources.T, units.table.values.T)[:3, 3:])
    assert (matches.max(axis=1) > 0.99).all()
    unmixing = units.transformer
    assert units.table.values @ unmixing.mixing_.T + unmixing.mean_ == pytest.approx(X)
    assert (np.diff(np.linalg.norm(unmixing.mixing_, axis=0)) < 0).all()
    with pytest.raises(fs.InputError, match="at most 3"):
        fit_space(fs.IndependentComponents(4), X)


def test_locally_linear_matches_sklearn():
    X, _ = make_swiss_roll(200, random_state=0)
    reference = LocallyLinearEmbedding(n_neighbors=9, eigen_solver="dense").fit(X[:150])
    actual = fit_space(fs.LocallyLinear(2, 9), X[:150]).transformer.transform(X[150:])
    assert np.abs(actual) == pytest.approx(
        np.abs(reference.transform(X[150:])) * 150**0.5, abs=1e-5
    )


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_transform_matches_fit_and_is_reproducible(space):
    X = make_spectra().X
    units = fit_space(space, X)
    transformed = units.transform(fs.Table.from_data(X[:7]))
    assert transformed.names == units.names
    assert transformed.values == pytest.approx(units.table.values[:7], abs=1e-6)
    np.testing.assert_array_equal(fit_space(space, X).table.values, units.table.values)


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_assess_refits_space(space):
    data = make_spectra()
    search = fs.Search(space=space, objective="cvrmse", strategy="forward")
    X, y = np.asarray(data.X), np.asarray(data.y)
    errors = [
        search.run(X[~test_mask], y[~test_mask]).predict(X[test_mask]) - y[test_mask]
        for test_mask in (np.arange(50) < 25, np.arange(50) >= 25)
    ]
    assert fs.assess(search, X, y, cv=2).rmse == pytest.approx(np.sqrt(np.square(errors).mean()))


@pytest.mark.parametrize("space_class", SPACE_CLASSES)
def test_invalid_size_and_missing_values_raise(space_class):
    X = np.array(make_spectra().X)
    with pytest.raises(fs.InputError, match=rf"{space_class.__name__}\(50\) is impossible"):
        fit_space(space_class(50), X)
    transformer = fit_space(space_class(2), X).transformer
    X[3, 4] = np.nan
    for call in (lambda: fit_space(space_class(2), X), lambda: transformer.transform(X)):
        with pytest.raises(fs.InputError, match=f"{space_class.__name__} needs finite"):
            call()


def test_invalid_transformer_raises():
    with pytest.raises(fs.InputError, match="new samples"):
        fs.Extracted(TSNE())
    with pytest.raises(fs.InputError, match="PCA cannot be fitted"):
        fit_space(fs.Extracted(PCA(99)), make_spectra().X)

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import fsearch as fs
from tests.oracles import make_regression_data


def fit_units(space, X):
    return (
        fs.Search(space=space, objective="cfs", strategy="forward")
        .prepare(X, np.arange(len(X)))
        .units
    )


def make_spectra(axis):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(6, len(axis))), columns=axis)


@pytest.mark.parametrize("shape", [(20, 50), (50, 20)])
@pytest.mark.parametrize("decay", [0.9, 0.2])
def test_principal_components_match_exact_pca(shape, decay):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, *shape)) * decay ** np.arange(shape[1]) + 3
    result = fs.Search(space=fs.PrincipalComponents(10), objective="rss", strategy="ranked").adopt(
        X, X[:, 0]
    )
    expected = PCA(10, svd_solver="full").fit(X).transform(new)
    np.testing.assert_allclose(
        result.transform(new) / expected.std(axis=0), expected / expected.std(axis=0), atol=1e-7
    )
    assert (result.names[0], result.support) == ("PC1", None)


def test_single_channels_retain_labels():
    assert fit_units(fs.Wavelengths(), make_spectra([1100.0, 1102.0, 1104.0])).names == (
        1100.0,
        1102.0,
        1104.0,
    )
    assert fit_units(
        fs.Wavelengths(within=(903, 901)), make_spectra(["X900", "X902", "X904"])
    ).names == ("X902",)
    assert fit_units(fs.Wavelengths(axis=[5.5, 6.5]), np.ones((3, 2))).names == (5.5, 6.5)


def test_bands_do_not_span_axis_gaps():
    X = make_spectra([*range(100, 110, 2), *range(200, 206, 2)])
    assert fit_units(fs.Wavelengths(band_width=3), X).names == ("100-104", "106-108", "200-204")
    assert fit_units(fs.Wavelengths(n_bands=2), X).names == ("100-108", "200-204")
    assert fit_units(fs.Wavelengths(band_width=9, within=[(100, 102), (106, 202)]), X).names == (
        "100-102",
        "106-108",
        "200-202",
    )


def test_gap_detection_ignores_spacing_drift():
    axis = 1e7 / np.arange(10000, 4000, -20)
    assert len(fit_units(fs.Wavelengths(band_width=999), make_spectra(axis))) == 1
    assert len(fit_units(fs.Wavelengths(band_width=999), make_spectra(np.delete(axis, 150)))) == 2


def test_bands_are_adjacent_on_descending_and_unsorted_axes():
    assert fit_units(fs.Wavelengths(band_width=2), make_spectra([8, 6, 4, 2])).names == (
        "8-6",
        "4-2",
    )
    X = make_spectra([2, 8, 4, 6])
    result = fs.Search(
        space=fs.Wavelengths(band_width=2), objective="rss", strategy="ranked"
    ).adopt(X, X[2], ["6-8"])
    pd.testing.assert_frame_equal(result.transform(X), X[[8, 6]])
    assert result.support.tolist() == [False, True, False, True]


@pytest.mark.parametrize(
    ("groups", "names"),
    [({"g": ["c", "a"]}, ("g", "b")), ([[2, 0]], ("c+a", "b")), (["g", "h", "g"], ("g", "h"))],
)
def test_column_groups(groups, names):
    grouped = fit_units(fs.Columns(groups), make_spectra(list("abc")))
    assert (grouped.names, grouped.sources[grouped.columns([0])].tolist()) == (names, [0, 2])


@pytest.mark.parametrize(
    ("space", "labels", "message"),
    [
        (fs.PrincipalComponents(6), range(1, 9), "at most 5 components"),
        (
            fs.Wavelengths(),
            ["id", "900", "902"],
            "cannot read a wavelength from the column labels 'id'",
        ),
        (fs.Wavelengths(within=(1, 2)), [900, 902], "runs from 900 to 902"),
        (fs.Wavelengths(n_bands=3), [900, 902], "n_bands=3 is impossible"),
        (fs.Wavelengths(axis=[1, 2, 3]), [900, 902], "3 values, but X has 2"),
        (fs.Columns([[0, 1], [1]]), "ab", "'b' is in two groups"),
        (fs.Columns([0, 1, 1]), "ab", "3 labels for 2 columns"),
    ],
)
def test_invalid_space_error_names_cause(space, labels, message):
    with pytest.raises(fs.InputError, match=message):
        fit_units(space, make_spectra(list(labels)))


@pytest.mark.parametrize(
    "preprocess", [StandardScaler(copy=False), FunctionTransformer(np.tanh)], ids=str
)
def test_preprocessing_retains_labels_and_applies_in_predict(preprocess):
    X, y = make_regression_data(columns=4)
    X = pd.DataFrame(X, columns=[900.0, 902.0, 904.0, 906.0])
    search = fs.Search(
        preprocess=preprocess, space="wavelengths", objective="cvrmse", strategy="forward"
    )
    result = search.run(X[:30], y[:30])
    preprocessed = preprocess.fit(X[:30].to_numpy(copy=True)).transform(X.to_numpy(copy=True))[
        :, result.subset
    ]
    assert set(result.names) <= set(X.columns)
    np.testing.assert_allclose(
        result.predict(X[30:]),
        fs.LeastSquares().fit(preprocessed[:30], y[:30]).predict(preprocessed[30:]),
    )

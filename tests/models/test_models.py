import numpy as np
import pytest
from scipy.stats import zscore
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.estimator_checks import parametrize_with_checks

import fsearch as fs
from tests.oracles import TextbookLeastSquares, compute_cv_rmse, make_regression_data


@parametrize_with_checks([fs.PLS(), fs.LeastSquares(), fs.PLSDA()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("count", "published"), [(2, 0.2445), (3, 0.2341)])
def test_pls_gives_the_published_gasoline_errors(real, count, published):
    X, y = real("gasoline").X, real("gasoline").y
    errors = fs.PLS(count).fit(X[:50], y[:50]).predict(X[50:]) - y[50:]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(published, abs=5e-5)


@pytest.mark.parametrize("name", ["tecator", "corn"])
def test_pls_equals_scikit_learn(real, name):
    X, y = real(name).X.to_numpy(), real(name).y
    actual, expected = fs.PLS(15).fit(X, y), PLSRegression(15, scale=False).fit(X, y)
    np.testing.assert_allclose(actual.predict(X), expected.predict(X), rtol=1e-7)
    np.testing.assert_allclose(np.abs(actual.x_weights_), np.abs(expected.x_weights_), atol=1e-6)


@pytest.mark.parametrize("columns", [5, 60])
def test_least_squares_ignores_units(columns):
    X, y = make_regression_data(columns=columns)
    scale = 10.0 ** np.linspace(-9, 9, columns)
    expected = TextbookLeastSquares().fit(X[:30], y[:30]).predict(X[30:])
    np.testing.assert_allclose(
        fs.LeastSquares().fit(X[:30] * scale, y[:30]).predict(X[30:] * scale), expected
    )


def test_spectral_preprocessing():
    X = make_regression_data(columns=30)[0]
    X[0] = 0.3
    np.testing.assert_allclose(fs.SNV().fit_transform(X), [np.zeros(30), *zscore(X[1:], axis=1)])
    parabola = np.arange(30.0)[None] ** 2
    np.testing.assert_allclose(
        fs.Derivative().fit_transform(parabola)[0, 5:-5], 2 * np.arange(5, 25)
    )
    np.testing.assert_allclose(fs.Derivative(5, 2).fit_transform(parabola)[0, 2:-2], 2)


def test_plsda_is_pls_of_the_indicators():
    X, y = make_regression_data()
    labels = np.array(list("abc"))[np.digitize(y, np.quantile(y, [0.3, 0.7]))]
    coded = np.column_stack([labels == label for label in "abc"]).astype(float)
    models = [PLSRegression(count, scale=False, tol=1e-20, max_iter=5000) for count in (1, 2, 3)]
    errors = [
        compute_cv_rmse(X, coded, StratifiedKFold(5).split(X, labels), model) for model in models
    ]
    result = fs.Search(objective=fs.CVRMSE(fs.PLSDA(3)), strategy="forward").adopt(X, labels)
    assert result.score == pytest.approx(min(errors))
    expected = models[np.argmin(errors)].fit(X, coded).predict(X).argmax(axis=1)
    np.testing.assert_array_equal(result.predict(X), np.array(list("abc"))[expected])

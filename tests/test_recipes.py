import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, RepeatedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fsearch as fs
from tests.oracles import make_regression_data


def compute_rmse(model, X, y):
    return np.sqrt(np.mean((np.ravel(model.predict(X)) - y) ** 2))


@pytest.mark.parametrize("single", [False, True])
def test_the_recipe_beats_full_spectrum_pls_on_new_spectra(single):
    data = fs.datasets.make_spectra(160)
    (X, new_X), (y, new_y) = (data.X[:60], data.X[60:]), (data.y[:60], data.y[60:])
    result = fs.recipes.spectral(single=single).run(X, y)
    tuned_pls = GridSearchCV(PLSRegression(scale=False), {"n_components": range(1, 16)})
    assert compute_rmse(result, new_X, new_y) < 0.7 * compute_rmse(
        tuned_pls.fit(X.to_numpy(), y), new_X.to_numpy(), new_y
    )
    assert len(result.members) == (1 if single else 20)
    for low, high in data.informative:
        assert any(low <= wavelength <= high for wavelength in result.names)


def test_recipe_is_robust_to_rows_sorted_by_target():
    data = fs.datasets.make_spectra(160)
    order = np.argsort(data.y[:60].to_numpy())
    errors = [
        compute_rmse(
            fs.recipes.spectral().run(data.X.iloc[rows], data.y.iloc[rows]),
            data.X[60:],
            data.y[60:],
        )
        for rows in (order, np.arange(60))
    ]
    assert errors[0] < 1.2 * errors[1]


def test_spectra_of_few_channels_with_classes():
    data = fs.datasets.make_spectra(120)
    X, labels = data.X.iloc[:, ::8], np.where(data.y > data.y.median(), "rich", "lean")
    result = fs.recipes.for_data(data.X, labels).run(X[:80], labels[:80])
    assert (result.predict(X[80:]) == labels[80:]).mean() > 0.75


def test_default_method_depends_on_table_type():
    X, y = make_regression_data(rows=100, noise=0.1)
    X[3, 1] = np.nan
    assert {0, 3, 6} <= set(fs.recipes.for_data(X, y).run(X, y).subset)
    frame = pd.DataFrame({"noise": X[:, 2], "kind": np.where(y > 0, "up", "down")})
    assert fs.recipes.for_data(frame, y > 0).run(frame, y > 0).names == ("kind",)


@pytest.mark.parametrize(
    "method",
    [
        fs.recipes.spectral(single=True),
        fs.Search(
            space=fs.Wavelengths(band_width=10, within=(1200, 2000)),
            objective=fs.CVScore(
                make_pipeline(StandardScaler(), Ridge(0.5)),
                "r2",
                RepeatedKFold(n_splits=3, n_repeats=2),
            ),
            strategy=fs.Forward(tol=0.01),
            exclude=[2],
        ),
    ],
    ids=["recipe", "search"],
)
def test_generated_source_rebuilds_method(method):
    data, script = fs.datasets.make_spectra(40), {}
    exec(fs.recipes.as_python(method), script)
    actual, expected = method.run(data.X, data.y), script["method"].run(data.X, data.y)
    assert (actual.names, actual.score) == (expected.names, expected.score)


def test_missing_values_use_recipe_and_infinity_is_rejected():
    data = fs.datasets.make_spectra(120)
    X = data.X.mask(np.random.default_rng(0).random(data.X.shape) < 0.01)
    errors = [
        compute_rmse(
            fs.recipes.for_data(table, data.y).run(table[:60], data.y[:60]), table[60:], data.y[60:]
        )
        for table in (X, data.X)
    ]
    assert errors[0] < 1.2 * errors[1]
    X.iloc[7, 3] = np.inf
    with pytest.raises(fs.InputError, match=rf"{X.columns[3]}.*position 7"):
        fs.recipes.for_data(X, data.y)


def test_the_recipe_for_classes_ranks_samples_and_accepts_interval_labels():
    data = fs.datasets.make_spectra(120)
    recipe, is_high = fs.recipes.spectral(classes=True), data.y > data.y.median()
    model = fs.SubsetClassifier(recipe).fit(data.X[:80], is_high[:80])
    assert roc_auc_score(is_high[80:], model.decision_function(data.X[80:])) > 0.95
    interval_labels = pd.qcut(data.y, 2)
    predicted = recipe.run(data.X[:80], interval_labels[:80]).predict(data.X[80:])
    assert (predicted == interval_labels[80:].to_numpy()).mean() > 0.75

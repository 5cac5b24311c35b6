"""The baseline is the same method with the selection taken out."""

import attrs
import numpy as np
import pytest
from sklearn.datasets import make_regression
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fsearch as fs

DATA = fs.datasets.make_spectra(40, 60)
FORWARD = fs.Search(objective=fs.CVRMSE(), strategy="forward", max_size=3)


def make_recipe(n_bands, **parameters):
    space = fs.Wavelengths(n_bands=n_bands)
    searches = [attrs.evolve(search, space=space) for search in fs.recipes.spectral().searches[:5]]
    return fs.Ensemble(searches, **parameters)


@pytest.mark.parametrize("parameters", [{}, {"single": True}, {"keep": 2}, {"resample": 0.8}])
def test_ensemble_that_selects_nothing_equals_its_baseline(parameters):
    assessment = fs.assess(make_recipe(1, **parameters), DATA)
    assert (assessment.difference, assessment.interval) == (0, (0, 0))
    assert "Selection predicts" not in assessment.verdict
    assert "every member on all columns" in repr(assessment)


@pytest.mark.parametrize("wrap", [lambda method: method, fs.SubsetRegressor])
def test_ensemble_baseline_keeps_preprocessing(wrap):
    expected = cross_val_predict(fs.SubsetRegressor(make_recipe(1)), DATA.X, DATA.y, cv=3)
    assessment = fs.assess(wrap(make_recipe(6)), DATA, cv=3)
    np.testing.assert_allclose(assessment.baseline_predictions, expected)


def test_ensemble_baseline_method_combines_all_members():
    expected = make_recipe(1).run(DATA.X, DATA.y).predict(DATA.X)
    np.testing.assert_allclose(make_recipe(6).baseline(DATA.X, DATA.y).predict(DATA.X), expected)


@pytest.mark.parametrize("objective", [fs.CVRMSE(), fs.BIC(), fs.RSS()], ids=str)
def test_underdetermined_least_squares_is_compared_with_tuned_ridge(objective):
    assessment = fs.assess(attrs.evolve(FORWARD, objective=objective), DATA, cv=4)
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-6, 4, 11)))
    expected = cross_val_predict(ridge, DATA.X, DATA.y, cv=KFold(4))
    np.testing.assert_allclose(assessment.baseline_predictions, expected)
    assert "tuned ridge" in assessment.baseline_name


def test_components_are_compared_with_best_prefix():
    search = attrs.evolve(FORWARD, space=fs.PrincipalComponents(12))
    prefix = attrs.evolve(search, strategy=fs.Ranked(), max_size=None)
    assessment = fs.assess(search, DATA)
    assert assessment.baseline_rmse == pytest.approx(fs.assess(prefix, DATA).rmse)
    assert "best prefix" in repr(assessment)


def test_result_of_another_method_is_rejected():
    other = attrs.evolve(FORWARD, max_size=2).run(DATA.X, DATA.y)
    with pytest.raises(fs.InputError, match="another method"):
        fs.assess(FORWARD, DATA, result=other)
    unseeded = attrs.evolve(FORWARD, random_state=None)
    result = unseeded.run(DATA.X, DATA.y)
    assert fs.assess(unseeded, DATA, result=result).result is result


def test_errors_and_baselines_are_reported_by_target():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 5))
    Y = X[:, :2] + rng.normal(0, 0.3, (50, 2))
    original, rescaled = fs.assess(FORWARD, X, Y), fs.assess(FORWARD, X, Y * [1, 1000])
    ratio = rescaled.by_target()["baseline_rmse"] / original.by_target()["baseline_rmse"]
    np.testing.assert_allclose(ratio, [1, 1000])
    assert rescaled.baseline_score == pytest.approx(original.baseline_score)


@pytest.mark.parametrize(
    ("strategy", "label"),
    [(fs.GreedySwap(2, 9), "best visited"), (fs.Exhaustive(), "best of its size")],
)
def test_size_plot_claims_best_only_if_proven(strategy, label):
    from matplotlib.figure import Figure

    result = attrs.evolve(FORWARD, strategy=strategy).run(DATA.X.iloc[:, ::10], DATA.y)
    axes = fs.plots.score_by_size(result, ax=Figure().add_subplot())
    assert axes.get_legend().get_texts()[0].get_text() == label


@pytest.mark.slow
@pytest.mark.parametrize(("file", "target"), [("corn.csv", "oil"), ("beer.csv", None)])
def test_real_gain_from_selection_is_still_detected(data_dir, real, file, target):
    data = fs.read_table(data_dir / file, target) if target else real("beer")
    assert "predicts better" in fs.assess(fs.recipes.spectral(), data).verdict


def test_underdetermined_pipeline_is_compared_with_tuned_ridge():
    X, y = make_regression(50, 40, n_informative=10, noise=20, random_state=0)
    assessment = fs.assess(make_pipeline(SelectKBest(f_regression, k=15), LinearRegression()), X, y)
    assert "tuned ridge" in assessment.baseline_name


def test_search_at_end_of_pipeline_has_baseline():
    X, y = make_regression(60, 6, noise=5, random_state=0)
    X[::7, 0] = np.nan
    search = fs.Search(objective=fs.CVRMSE(), strategy="forward", max_size=2)
    cv, imputer = KFold(4), SimpleImputer()
    assessment = fs.assess(make_pipeline(imputer, fs.SubsetRegressor(search)), X, y, cv=cv)
    expected = cross_val_predict(make_pipeline(imputer, LinearRegression()), X, y, cv=cv)
    assert assessment.baseline_rmse == pytest.approx(np.sqrt(np.mean((expected - y) ** 2)))


def test_loaded_result_without_excluded_values_is_accepted(tmp_path):
    X, y = make_regression(40, 4, noise=5, random_state=0)
    search = fs.Search(objective=fs.CVRMSE(), strategy="forward", exclude=[0])
    search.run(X, y).save(tmp_path / "result.fsearch")
    loaded = fs.load(tmp_path / "result.fsearch")
    assert fs.assess(search, X, y, result=loaded).rmse == fs.assess(search, X, y).rmse

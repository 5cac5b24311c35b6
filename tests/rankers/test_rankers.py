import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Lasso, LassoCV, LogisticRegression, Ridge
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor

import fsearch as fs

CONTINGENCY_RANKERS = {
    "information_gain": fs.InformationGain(),
    "gain_ratio": fs.GainRatio(),
    "symmetric_uncertainty": fs.SymmetricUncertainty(),
    "chi_squared": fs.ChiSquared(),
}
FILTERS = [fs.Pearson(), fs.Spearman(), *CONTINGENCY_RANKERS.values()]
FORESTS = [fs.ForestImportance(kind, n_trees=15) for kind in ("impurity", "permutation")]
ALL_RANKERS = [*FILTERS, *FORESTS, fs.Coefficients()]


def make_linear_data(n_rows=151, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    return X, -3 * X[:, 1] + 1.5 * X[:, 4] + 0.1 * rng.normal(size=n_rows)


@pytest.mark.parametrize("key", CONTINGENCY_RANKERS)
def test_sonar_reference(key, real, reference):
    data = real("sonar")
    scores = fs.rank(data.X, data.y, CONTINGENCY_RANKERS[key])
    np.testing.assert_allclose(scores, reference["sonar"][key], atol=1e-10)


def test_corral_correlated_feature_ranks_first_but_is_not_selected(real):
    data = real("corral")
    for ranker in CONTINGENCY_RANKERS.values():
        assert data.X.columns[fs.rank(data.X, data.y, ranker).argmax()] == "Correlated"
    result = fs.Search(objective="consistency", strategy="exhaustive").run(data.X, data.y)
    assert result.names == ("A0", "A1", "B0", "B1")


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, pd.DataFrame])
@pytest.mark.parametrize("n_rows", [150, 151])
def test_correlations_agree_with_scipy(layout, n_rows):
    X, y = make_linear_data(n_rows)
    X[:, 0], X[:, 1], y = X[:, 0].round(), X[:, 1] + 1e7, y.round(1)
    for ranker, reference_function in (("pearson", stats.pearsonr), ("spearman", stats.spearmanr)):
        expected = [abs(reference_function(column, y).statistic) for column in X.T]
        np.testing.assert_allclose(fs.rank(layout(X), y, ranker), expected, rtol=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_categories_agree_with_scipy_and_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.integers(n, size=60) for n in (2, 5, 50)])
    y = rng.integers(2 + 2 * seed, size=60)
    text = pd.DataFrame(X).astype(str)
    tables = [stats.contingency.crosstab(column, y).count for column in X.T]
    cramer = [stats.contingency.association(table) for table in tables]
    gains = [mutual_info_score(column, y) for column in X.T]
    assert fs.rank(text, y, "chi-squared") == pytest.approx(cramer)
    assert fs.rank(text, y, "information-gain") == pytest.approx(gains)
    # These integers have the same low byte, and one category is NaN.
    numbers = np.where(X == 1, np.nan, 256.0 * X - 512)[:, :2]
    assert fs.rank(numbers, y, "information-gain") == pytest.approx(gains[:2])


@pytest.mark.parametrize("ranker", [*FILTERS, fs.Coefficients()], ids=repr)
def test_integer_weights_equal_repeated_rows(ranker):
    X, y = make_linear_data()
    weights = np.random.default_rng(1).integers(4, size=len(y))
    repeated = fs.rank(X.repeat(weights, axis=0), y.repeat(weights), ranker)
    assert fs.rank(X, y, ranker, sample_weight=weights) == pytest.approx(repeated)


@pytest.mark.parametrize("ranker", FILTERS, ids=repr)
def test_uniform_fractional_weights_equal_no_weights(ranker):
    X, y = make_linear_data()
    weighted = fs.rank(X, y, ranker, sample_weight=np.full(len(y), 2.0**-9))
    assert weighted == pytest.approx(fs.rank(X, y, ranker))


@pytest.mark.parametrize("ranker", ALL_RANKERS, ids=repr)
def test_ranking_is_invariant_to_scale_and_excluded_columns(ranker):
    X, y = make_linear_data()
    X[:, 2], X[:, 3] = 0.1, np.inf
    X_original = X.copy()
    scores = fs.rank(X, y, ranker, exclude=[3])
    assert (scores.argmax(), scores[3]) == (1, -np.inf)
    assert scores[2] == pytest.approx(0, abs=1e-12)
    rescaled = fs.rank(X * 2.0 ** np.array([30, -40, 0, 0, 5, 0]), y, ranker, exclude=[3])
    assert rescaled == pytest.approx(scores)
    np.testing.assert_array_equal(X, X_original)
    with pytest.raises(fs.InputError, match="x3"):
        fs.rank(X, y, ranker)


@pytest.mark.parametrize("ranker", [*FILTERS, FORESTS[0], fs.Coefficients()], ids=repr)
def test_band_score_is_mean_of_column_scores(ranker):
    X, y = make_linear_data()
    column_scores = fs.rank(X, y, ranker)
    expected = [column_scores[[4, 0]].mean(), column_scores[[1, 5, 2]].mean(), column_scores[3]]
    assert fs.rank(X, y, ranker, space=fs.Columns([[4, 0], [1, 5, 2]])) == pytest.approx(expected)


def test_multi_output_class_and_constant_targets():
    X, y = make_linear_data()
    target_scores = [fs.rank(X, target, "spearman") for target in (y, X[:, 0])]
    assert fs.rank(X, np.c_[y, X[:, 0]], "spearman") == pytest.approx(
        np.mean(target_scores, axis=0)
    )
    binary_labels = np.where(y > 0, "high", "low")
    assert fs.rank(X, binary_labels, "pearson") == pytest.approx(
        fs.rank(X, 1.0 * (y > 0), "pearson")
    )
    assert not fs.rank(X, np.full(len(y), 0.1), "pearson").any()
    for ranker in (*FORESTS, fs.Coefficients(), fs.Coefficients(LogisticRegression())):
        assert fs.rank(X, binary_labels, ranker).argmax() == 1
    for target, ranker, message in (
        (np.resize(["a", "b", "c"], len(y)), "pearson", "3 classes"),
        (np.c_[y, y], "gain-ratio", "one target"),
        (binary_labels, fs.Coefficients(Ridge()), "numeric target"),
        (y, fs.Coefficients(KNeighborsRegressor()), "neither coefficients"),
    ):
        with pytest.raises(fs.InputError, match=message):
            fs.rank(X, target, ranker)


def test_text_and_missing_values(real):
    data = real("vote")
    best = fs.rank(data.X, data.y, "information-gain").argmax()
    assert [fs.rank(data.X, data.y, forest).argmax() for forest in FORESTS] == [best, best]
    for ranker in ("pearson", "spearman", "coefficients"):
        with pytest.raises(fs.InputError, match="needs"):
            fs.rank(data.X, data.y, ranker)


def test_coefficients_use_standardized_columns():
    X, y = make_linear_data()
    Z, groups = stats.zscore(X), np.arange(len(y)) // 8
    expected = np.abs(Lasso(0.1).fit(Z, y).coef_)
    for model in (Lasso(0.1), GridSearchCV(Lasso(), {"alpha": [0.1, 5]})):
        assert fs.rank(X, y, fs.Coefficients(model)) == pytest.approx(expected)
    y = y + 3 * np.random.default_rng(0).normal(size=19)[groups]
    tuned = LassoCV(cv=list(GroupKFold(5).split(Z, y, groups))).fit(Z, y)
    assert fs.rank(X, y, fs.Coefficients(LassoCV()), groups=groups) == pytest.approx(
        abs(tuned.coef_)
    )


def test_regularized_mlp_detects_interaction():
    X, _ = make_linear_data()
    network = MLPRegressor(hidden_layer_sizes=(8,), alpha=1.0, solver="lbfgs", max_iter=2000)
    assert set(np.argsort(fs.rank(X, X[:, 0] * X[:, 3], fs.Coefficients(network)))[-2:]) == {0, 3}


def test_impurity_matches_sklearn_and_forests_are_reproducible():
    X, y = make_linear_data()
    forest = RandomForestRegressor(15, max_features="sqrt", random_state=3).fit(X, y)
    assert fs.rank(X, y, FORESTS[0], random_state=3) == pytest.approx(forest.feature_importances_)
    for ranker in FORESTS:
        first, repeated, other = (fs.rank(X, y, ranker, random_state=s).tolist() for s in (1, 1, 2))
        assert first == repeated != other


def test_grouped_permutation_importance_does_not_leak_replicates():
    rng = np.random.default_rng(0)
    groups = np.arange(60).repeat(5)
    X, y = rng.normal(size=(60, 4))[groups], rng.normal(size=60)[groups]
    ranker = fs.ForestImportance("permutation", n_trees=40)
    assert fs.rank(X, y, ranker).mean() > 0.5
    assert abs(fs.rank(X, y, ranker, groups=groups).mean()) < 0.15


def test_permutation_shuffles_band_columns_jointly():
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    space = fs.Columns([[1, 2]])
    scores = fs.rank(np.c_[noise, x, x], x, FORESTS[1], space=space)
    assert scores == pytest.approx([2 * x.var(), 0], abs=0.3)

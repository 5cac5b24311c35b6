"""Target units, meta-estimators and scaled pipelines, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import (
    AdaBoostRegressor,
    RandomForestRegressor,
    StackingRegressor,
    VotingRegressor,
)
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fsearch as fs
from fsearch.core.problem import Problem
from fsearch.core.registry import to_space
from fsearch.data.samples import Samples
from fsearch.runner.outcome import BudgetExhausted, score_batch

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 5))
Y = X[:, :3] * [1.0, 0.0, 0.0] + X[:, [3, 1, 1]] + 0.3 * RNG.normal(size=(60, 3))
WEIGHTS = RNG.uniform(0.1, 3, 60)
FOREST = RandomForestRegressor(3, random_state=0)


def bind_objective(objective, X, y, weights=None, groups=None):
    samples = Samples.from_arrays(X, y, groups, weights)
    return objective.bind(Problem.from_samples(samples, to_space("Columns"), None, (), 0))


def compute_reference_rmse(model, X, y, weights, keyword):
    predictions = np.empty(len(y))
    for train, test in KFold(5).split(X):
        parameters = {} if weights is None else {keyword: weights[train]}
        predictions[test] = clone(model).fit(X[train], y[train], **parameters).predict(X[test])
    return np.sqrt(np.average((predictions - y) ** 2, weights=weights))


@pytest.mark.parametrize(
    "objective",
    [fs.RSS(), fs.CVRMSE(), fs.CVRMSE(fs.PLS(1)), fs.CVScore(Ridge(), "neg_mean_squared_error")],
)
def test_target_unit_changes_neither_selection_nor_predictions(objective, tmp_path):
    search = fs.Search(objective=objective, strategy=fs.Forward(), max_size=2)
    units = np.array([1000.0, 1.0, 1.0])
    expected, actual = search.run(X, Y), search.run(X, Y * units)
    assert list(actual.subset) == list(expected.subset)
    actual.save(tmp_path / "result.json")
    predictions = fs.load(tmp_path / "result.json").predict(X)
    np.testing.assert_allclose(predictions / units, expected.predict(X), atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(FOREST, {"max_depth": [2]}, cv=2),
        VotingRegressor([("ridge", Ridge()), ("forest", FOREST)]),
        StackingRegressor([("ridge", Ridge())], cv=2),
        TransformedTargetRegressor(),
        TransformedTargetRegressor(FOREST),
    ],
)
def test_weights_reach_meta_estimators(model):
    score = bind_objective(fs.CVRMSE(model), X, Y[:, 0], WEIGHTS).score(np.arange(5))
    assert score == pytest.approx(
        compute_reference_rmse(model, X, Y[:, 0], WEIGHTS, "sample_weight")
    )


def test_adaboost_fits_subset_regressor():
    search = fs.Search(objective=fs.CVRMSE(), strategy=fs.Forward(), max_size=2)
    model = AdaBoostRegressor(fs.SubsetRegressor(search), n_estimators=2, random_state=0)
    assert model.fit(X, Y[:, 0], sample_weight=WEIGHTS).score(X, Y[:, 0]) > 0.8


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("model", [Ridge(5.0), LinearRegression(), fs.PLS(2), PLSRegression(2)])
def test_scaled_pipeline_matches_sklearn(model, weights):
    if weights is not None and isinstance(model, PLSRegression):
        pytest.skip("PLSRegression takes no weights")
    data = np.column_stack([X * [1, 10, 100, 1, 1], np.where(X[:, 0] > 0.3, 0.3, 0.1 + 0.2)])
    pipeline, y = make_pipeline(StandardScaler(), model), Y[:, 0]
    scorer = bind_objective(fs.CVRMSE(pipeline), data, y, weights)
    assert isinstance(model, PLSRegression) or type(scorer.inner).__name__ != "_RefitScorer"
    for subset in (np.arange(5), np.array([1, 3, 5])):
        assert scorer.score(subset) == pytest.approx(scorer.validation.score(subset), rel=1e-6)


def test_invalid_parameter_raises_sklearn_error():
    objective = fs.CVScore(make_pipeline(StandardScaler(), KNeighborsClassifier(algorithm="nope")))
    with pytest.raises(ValueError, match="'algorithm' parameter"):
        bind_objective(objective, X, Y[:, 0] > 0)


@pytest.mark.parametrize("model", [Ridge(), FOREST])
def test_recursive_elimination_ranks_one_hot_columns(model):
    frame = pd.DataFrame(X[:, :3], columns=list("abc")).assign(kind=list("uvw") * 20)
    y = 5.0 * (frame["kind"] == "v") + 2 * frame["b"]
    encoder = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")), remainder="passthrough"
    )
    objective = fs.CVRMSE(make_pipeline(encoder, model))
    search = fs.Search(objective=objective, strategy=fs.RecursiveElimination(), max_size=2)
    assert list(search.run(frame, y).subset) == [1, 3]


def test_many_classes_and_many_folds_are_refitted():
    data, labels = np.tile(X, (50, 1)), np.arange(3000)
    many_classes = bind_objective(fs.CVRMSE(fs.PLSDA(2)), data, labels % 100)
    many_folds = bind_objective(fs.CVRMSE(fs.PLS(2), cv=1500), data, data[:, 0])
    assert "compiled PLS" not in (many_classes.engine, many_folds.engine)


def test_rank_rejects_reordered_row_labels():
    with pytest.raises(fs.InputError, match="another order"):
        fs.rank(pd.DataFrame(X), pd.Series(Y[:, 0])[::-1], fs.Pearson())


@pytest.mark.parametrize("ranker", [fs.ForestImportance(n_trees=5), fs.Coefficients()])
def test_zero_weight_target_does_not_decide_on_classes(ranker):
    y, weights = np.digitize(X[:, 0], [-0.5, 0.5]) * 1.0, np.append(0.0, WEIGHTS[1:])
    expected = fs.rank(X, y, ranker, sample_weight=weights)
    actual = fs.rank(X, np.append(0.123, y[1:]), ranker, sample_weight=weights)
    np.testing.assert_allclose(actual, expected)


def test_subset_regressor_predicts_missing_values_with_fill_gaps():
    search = fs.Search(
        objective=fs.CVRMSE(), strategy=fs.Forward(), max_size=2, preprocess=fs.FillGaps()
    )
    model, incomplete = fs.SubsetRegressor(search).fit(X, Y[:, 0]), X.copy()
    incomplete[0, 3] = np.nan
    expected = model.predict(fs.FillGaps().fit_transform(incomplete))
    np.testing.assert_allclose(model.predict(incomplete), expected)


def test_large_pls_batch_stops_at_timeout():
    data = np.random.default_rng(1).normal(size=(100, 3000))
    scorer = bind_objective(fs.CVRMSE(fs.PLS()), data, data[:, 0])
    batch = fs.Subsets.from_lists([np.arange(3000)] * 100)
    with pytest.raises(BudgetExhausted):
        score_batch(scorer.score_subsets, batch, timeout=0.0)

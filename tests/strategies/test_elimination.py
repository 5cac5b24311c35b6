"""Recursive elimination, screening, and the one-standard-error choice of size."""

import numpy as np
import pytest
from scipy.stats import sem, zscore
from sklearn.feature_selection import RFE
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

import fsearch as fs
from tests.oracles import make_regression_data


@pytest.mark.parametrize("step", [1, 3])
@pytest.mark.parametrize("ranker", [None, fs.Coefficients(Ridge())], ids=["model", "ranker"])
def test_elimination_matches_sklearn(ranker, step):
    X, y = make_regression_data(columns=15)
    X = zscore(X)
    strategy = fs.RecursiveElimination(ranker, step)
    result = fs.Search(objective=fs.CVRMSE(Ridge()), strategy=strategy).run(X, y)
    assert sorted(result.best_by_size) == sorted({1, *range(15, 0, -step)})
    for size, entry in result.best_by_size.items():
        reference_selector = RFE(Ridge(), n_features_to_select=size, step=step).fit(X, y)
        assert entry.subset == tuple(reference_selector.get_support(indices=True))


def test_fractional_step_does_not_skip_size_limits():
    X, y = make_regression_data(columns=30)
    strategy = fs.RecursiveElimination("pearson", 0.5)
    limits = {"min_size": 4, "max_size": 10, "include": [29], "exclude": [0]}
    result = fs.Search(objective="cvrmse", strategy=strategy, **limits).run(X, y)
    order = 1 + np.argsort(-np.abs(np.corrcoef(X.T, y)[-1, 1:29]))
    expected = {size: tuple(sorted([29, *order[: size - 1]])) for size in (4, 6, 10)}
    assert {size: entry.subset for size, entry in result.best_by_size.items()} == expected


@pytest.mark.parametrize("inner", ["forward", "backward", "exhaustive", "tabu", "genetic", "auto"])
def test_screening_restricts_units_and_is_not_optimal(inner):
    X, y = make_regression_data(columns=20)
    order = np.argsort(-np.abs(np.corrcoef(X.T, y)[-1, :-1]))
    shared = {"objective": "cvrmse", "include": order[-1:]}
    screened = fs.Search(strategy=fs.Screened(inner, "pearson", 5), **shared).run(X, y)
    direct = fs.Search(strategy=inner, exclude=order[5:-1], **shared).run(X, y)
    assert (screened.subset, screened.optimal, screened.bound) == (direct.subset, False, None)


def test_screening_all_units_preserves_optimality():
    search = fs.Search(objective="cvrmse", strategy=fs.Screened("exhaustive", "pearson", 99))
    assert search.run(*make_regression_data()).optimal


def test_invalid_keep_raises():
    for keep in (0, 1.5, 1.0, "3"):
        with pytest.raises(fs.InputError, match="integer >= 1 or a fraction"):
            fs.Screened("forward", "pearson", keep)
    search = fs.Search(
        objective="cfs", strategy=fs.Screened("forward", "pearson", 0.25), min_size=3
    )
    with pytest.raises(fs.InputError, match="leaves 2 units"):
        search.run(*make_regression_data())


@pytest.mark.parametrize("scoring", ["r2", "neg_root_mean_squared_error"])
def test_one_standard_error_selects_smallest_size(scoring):
    X, y = make_regression_data(seed=1, rows=60, columns=12, noise=2)
    objective = fs.CVScore(Ridge(), scoring) if scoring == "r2" else fs.CVRMSE(Ridge())
    result = fs.Search(objective=objective, strategy="exhaustive", max_size=8).run(X, y)
    error = sem(cross_val_score(Ridge(), X[:, result.subset], y, scoring=scoring))
    close = [
        n for n, entry in result.best_by_size.items() if abs(entry.score - result.score) <= error
    ]
    simpler = result.within_one_standard_error()
    assert len(simpler.subset) == min(close) < len(result.subset)
    assert (simpler.subset, simpler.optimal) == (result.best_by_size[min(close)].subset, False)
    selected = X[:, simpler.subset]
    assert simpler.predict(X) == pytest.approx(Ridge().fit(selected, y).predict(selected))


def test_size_selection_requires_scored_size_and_fold_scores():
    result = fs.Search(objective="bic", strategy="exhaustive", max_size=3).run(
        *make_regression_data()
    )
    assert result.of_size(2).score == result.best_by_size[2].score
    with pytest.raises(fs.InputError, match="no subset of size 4"):
        result.of_size(4)
    with pytest.raises(fs.InputError, match="no fold scores"):
        result.within_one_standard_error()

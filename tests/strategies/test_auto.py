"""Tests of Auto's choice between exact and heuristic search, and of its solution quality."""

import math

import numpy as np
import pytest
from sklearn.decomposition import PCA

import fsearch as fs
from fsearch.strategies import surrogate
from tests.oracles import (
    find_best_subset,
    list_subsets,
    make_regression_data,
    make_subset_objective,
)
from tests.strategies.test_heuristics import compute_rugged_cost, make_distance_cost, run_search


def run_auto(objective, X, y, **options):
    return fs.Search(objective=objective, strategy=fs.Auto(), **options).run(X, y)


@pytest.mark.parametrize("budget", [{}, {"max_evaluations": 2047}, {"max_evaluations": 2100}])
def test_enumerates_when_budget_suffices(budget):
    result, _ = run_search(fs.Auto(), compute_rugged_cost, 11, **budget)
    assert result.optimal
    assert result.subset == find_best_subset(
        {subset: compute_rugged_cost(subset) for subset in list_subsets(11)}
    )


def test_not_optimal_when_budget_is_one_short():
    assert not run_search(fs.Auto(), compute_rugged_cost, 8, max_evaluations=254)[0].optimal


def test_time_limit_allows_longer_proof():
    X, y = make_regression_data(columns=17)
    assert not run_auto(fs.CFS(), X, y).optimal
    assert run_auto(fs.CFS(), X, y, max_seconds=3600).optimal


@pytest.mark.parametrize("size", [2, 6, 10])
@pytest.mark.parametrize("objective", [fs.RSS(), fs.CVRMSE(), fs.Consistency()], ids=repr)
def test_exact_budget_suffices_with_bound(objective, size):
    limits = {"min_size": size, "max_size": size, "max_evaluations": math.comb(12, size)}
    assert run_auto(objective, *make_regression_data(columns=12), **limits).optimal


@pytest.mark.parametrize("budget", [{}, {"max_evaluations": 50_000}])
@pytest.mark.slow
def test_bound_proves_optimum_of_30_units(real, reference, budget):
    peach = real("peach")
    result = run_auto(fs.CVRMSE(), peach.X, peach.y, space=fs.PrincipalComponents(30), **budget)
    assert result.optimal
    assert list(result.subset) == reference["peach"]["optimum"]["subset"]


@pytest.mark.parametrize("budget", [None, 20_000])
def test_abandons_proof_with_weak_bound(budget):
    weights = np.random.default_rng(0).uniform(1, 2, 40)
    objective, X, y = make_subset_objective(
        lambda s: weights[list(s)].sum(), 40, "maximize", monotone=True
    )
    result = run_auto(objective, X, y, max_size=8, max_evaluations=budget)
    assert not result.optimal
    assert set(result.subset) == set(np.argsort(-weights)[:8])
    assert result.n_evaluations == budget if budget else result.n_evaluations < 40_000


def test_surrogate_skips_scored_moves_and_handles_history_overflow(monkeypatch):
    all_uncached = []
    score_moves = surrogate.Surrogate.score_moves

    def record_moves(self, moves):
        before = self._evaluator.n_evaluations
        scored = score_moves(self, moves)
        if max(moves.add.max(), moves.drop.max()) >= 0:
            all_uncached.append(self._evaluator.n_evaluations - before == len(moves))
        return scored

    monkeypatch.setattr(surrogate.Surrogate, "score_moves", record_moves)
    run_search(fs.Auto(), compute_rugged_cost, 14, max_evaluations=2000)
    assert set(all_uncached) == {True}
    monkeypatch.setattr(surrogate, "_HISTORY_SIZE", 128)
    target = range(0, 60, 4)
    result, _ = run_search(fs.Auto(), make_distance_cost(*target), 60, max_evaluations=2000)
    assert result.subset == tuple(target)


@pytest.mark.slow
def test_function_objective_reaches_peach_optimum_in_1000_evaluations(real, reference):
    peach = real("peach")
    held_out = np.arange(50).reshape(5, 10)
    training = np.array([np.setdiff1d(range(50), rows) for rows in held_out])

    @fs.objective(direction="minimize")
    def cv_rmse(X, y):
        X, y = np.column_stack([np.ones(len(X)), X]), y[:, None]
        transposed = X[training].transpose(0, 2, 1)
        fits = np.linalg.solve(transposed @ X[training], transposed @ y[training])
        return np.sqrt(np.mean((X[held_out] @ fits - y[held_out]) ** 2))

    scores = PCA(30, svd_solver="full").fit_transform(peach.X)
    scores = [
        run_auto(cv_rmse, scores, peach.y, max_evaluations=1000, random_state=seed).score
        for seed in range(20)
    ]
    assert np.isclose(scores, reference["peach"]["optimum"]["score"], rtol=1e-8).sum() >= 19


@pytest.mark.slow
def test_incremental_objective_reaches_peach_optimum_in_1000_evaluations(real):
    data = real("peach")
    space, objective = fs.PrincipalComponents(30), fs.CVRMSE()
    for seed in range(10):
        search = fs.Search(
            space=space,
            objective=objective,
            strategy="auto",
            max_evaluations=1000,
            random_state=seed,
        )
        assert search.run(data.X, data.y).score == pytest.approx(1.182897, abs=1e-6)

"""Warm starts, the default evaluation cap, and batched first-improvement search."""

import numpy as np
import pytest

import fsearch as fs
from fsearch.strategies import local


def make_problem(n_rows=120, n_columns=60):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns))
    X[:, 1:] += X[:, :-1]
    return X, X[:, :: n_columns // 6].sum(axis=1) + rng.standard_normal(n_rows)


def compute_rss(X, y):
    design = np.column_stack([np.ones(len(X)), X])
    return ((y - design @ np.linalg.lstsq(design, y)[0]) ** 2).sum()


HEURISTICS = [fs.Descent(), fs.Tabu(), fs.Genetic(), fs.Annealing(), fs.Beam(), fs.Auto()]


@pytest.fixture
def small_default_budget(monkeypatch):
    for module in (local, fs.strategies.auto):
        monkeypatch.setattr(module, "get_default_budget", lambda evaluator: 30)
    monkeypatch.setattr(local, "_MAX_SWAPS", 100)


@pytest.mark.usefixtures("small_default_budget")
@pytest.mark.parametrize("strategy", HEURISTICS, ids=repr)
def test_capped_search_of_incremental_scorer_ends_at_local_optimum(strategy):
    X, y = make_problem(n_columns=90)
    result = fs.Search(objective=fs.RSS(), strategy=strategy, max_size=9).run(X, y)
    assert (result.stop_reason, len(result.subset)) == ("finished", 9)
    for drop in result.subset:
        for add in set(range(90)) - set(result.subset):
            neighbour = [add, *set(result.subset) - {drop}]
            assert compute_rss(X[:, neighbour], y) > result.score * (1 - 1e-8)


@pytest.mark.usefixtures("small_default_budget")
@pytest.mark.parametrize("strategy", HEURISTICS, ids=repr)
def test_capped_search_of_generic_scorer_reports_budget(strategy):
    objective = fs.objective("minimize")(lambda X, y: compute_rss(X, y))
    result = fs.Search(objective=objective, strategy=strategy, max_size=6).run(*make_problem())
    assert result.stop_reason == "budget"


@pytest.mark.parametrize("strategy", [fs.Descent(), fs.Auto()], ids=repr)
def test_warm_start_is_no_worse_than_floating_search(strategy):
    X, y = make_problem(n_columns=300)
    options = {"objective": fs.RSS(), "min_size": 6, "max_size": 6, "max_evaluations": 5000}
    expected = fs.Search(strategy=fs.Forward(floating=True), **options).run(X, y)
    assert fs.Search(strategy=strategy, **options).run(X, y).score <= expected.score * (1 + 1e-9)


@pytest.mark.parametrize("max_evaluations", [None, 137])
@pytest.mark.parametrize("is_vectorized", [False, True])
def test_batched_greedy_swap_equals_serial_search(monkeypatch, is_vectorized, max_evaluations):
    calls = []

    @fs.objective("maximize")
    def compute_sum(X, y):
        calls.append(tuple(X[0]))
        return np.inf if X[0, 0] > 1 else X[0].sum()

    search = fs.Search(
        objective=fs.RSS() if is_vectorized else compute_sum,
        strategy=fs.GreedySwap(6, 1500),
        max_evaluations=max_evaluations,
    )
    outcomes = []
    for seconds in (1e-12, 1e3):
        monkeypatch.setattr("fsearch.runner.first_improvement._MAX_BATCH_SECONDS", seconds)
        calls.clear()
        result = search.run(*make_problem())
        outcomes.append((result.subset, result.score, result.n_evaluations, calls.copy()))
    assert outcomes[0] == outcomes[1]

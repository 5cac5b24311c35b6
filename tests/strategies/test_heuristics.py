"""Tests of the shared and the specific behaviour of the heuristics."""

import math

import numpy as np
import pytest

import fsearch as fs
from tests.oracles import find_best_subset, list_subsets, make_subset_objective

HEURISTICS = [fs.Annealing(), fs.Tabu(), fs.Genetic(), fs.Descent(), fs.Beam(), fs.Auto()]
parametrize_all = pytest.mark.parametrize("strategy", [*HEURISTICS, fs.RandomSearch()], ids=repr)
parametrize_heuristics = pytest.mark.parametrize("strategy", HEURISTICS, ids=repr)


def run_search(strategy, function, n_units, **options):
    """Return the result and the list of scored subsets."""
    calls = []
    objective, X, y = make_subset_objective(
        lambda subset: calls.append(subset) or function(subset), n_units
    )
    return fs.Search(objective=objective, strategy=strategy, **options).run(X, y), calls


def compute_rugged_cost(subset):
    return 2 + math.sin(hash(subset) % 1000)


def make_distance_cost(*target):
    return lambda subset: 1.0 + len(set(subset) ^ set(target))


@parametrize_all
@pytest.mark.slow
def test_large_budget_finds_optimum(strategy):
    result, _ = run_search(strategy, compute_rugged_cost, 5, max_evaluations=1000)
    assert result.subset == find_best_subset(
        {subset: compute_rugged_cost(subset) for subset in list_subsets(5)}
    )


@parametrize_heuristics
@pytest.mark.parametrize("limits", [{}, {"min_size": 4, "max_size": 4}])
def test_finds_planted_subset_without_budget(strategy, limits):
    result, _ = run_search(strategy, make_distance_cost(2, 11, 17, 23), 24, **limits)
    assert (result.subset, result.stop_reason) == ((2, 11, 17, 23), "finished")


@parametrize_all
@pytest.mark.parametrize(
    "function", [compute_rugged_cost, make_distance_cost(1, 5), lambda subset: 1.0]
)
def test_exhausts_budget(strategy, function):
    result, _ = run_search(strategy, function, 14, max_evaluations=1500)
    assert (result.n_evaluations, result.stop_reason) == (1500, "budget")


@parametrize_all
@pytest.mark.parametrize("sizes", [(3, 6), (5, 5), (2, 2), (18, 18), (16, 18)])
@pytest.mark.slow
def test_respects_constraints(strategy, sizes):
    limits = {"include": [3, 8], "exclude": [0, 9], "min_size": sizes[0], "max_size": sizes[1]}
    result, calls = run_search(strategy, compute_rugged_cost, 20, max_evaluations=1000, **limits)
    assert all({3, 8} <= set(subset) and not {0, 9} & set(subset) for subset in calls)
    allowed = {
        subset: compute_rugged_cost(subset)
        for subset in calls
        if sizes[0] <= len(subset) <= sizes[1]
    }
    assert result.subset == find_best_subset(allowed)


@parametrize_all
def test_handles_no_free_units(strategy):
    assert run_search(strategy, compute_rugged_cost, 3, include=[0, 2], exclude=[1])[0].subset == (
        0,
        2,
    )


@parametrize_heuristics
@pytest.mark.slow
def test_tolerates_failed_evaluations(strategy):
    def compute_cost_or_nan(subset):
        fails = len(subset) > 5 or any(unit % 3 == 0 for unit in subset)
        return math.nan if fails else make_distance_cost(1, 7, 14)(subset)

    result, _ = run_search(strategy, compute_cost_or_nan, 18, max_evaluations=1500)
    assert result.subset == (1, 7, 14)
    assert result.n_failed


@parametrize_heuristics
def test_removes_redundant_units_on_plateau(strategy):
    result, _ = run_search(strategy, lambda subset: 3.0 - len({4, 9} & set(subset)), 20)
    assert result.subset == (4, 9)


@parametrize_all
def test_seed_determines_history(strategy):
    first, repeated, other = (
        run_search(strategy, compute_rugged_cost, 20, max_evaluations=200, random_state=seed)[1]
        for seed in (1, 1, 2)
    )
    assert first == repeated
    assert (first == other) == isinstance(strategy, fs.Beam)


@parametrize_all
@pytest.mark.slow
def test_terminates_on_2000_units_without_budget(strategy):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2000))
    y = X[:, [5, 700, 1500]].sum(axis=1) + 0.1 * rng.normal(size=300)
    result = fs.Search(objective=fs.CFS(), strategy=strategy).run(X, y)
    assert result.stop_reason == "finished"
    assert result.n_evaluations < 250_000
    assert isinstance(strategy, fs.RandomSearch) or {5, 700, 1500} <= set(result.subset)


@pytest.mark.parametrize("seed", range(20))
def test_tabu_finds_interacting_pair(seed):
    data = fs.datasets.make_xor(copies=4)
    search = fs.Search(objective=fs.BIC(), strategy=fs.Tabu(), random_state=seed)
    assert search.run(data.X, data.y).names == ("x1", "x4")


def test_annealing_is_scale_invariant():
    histories = [
        run_search(
            fs.Annealing(),
            lambda s, scale=scale: scale * compute_rugged_cost(s),
            20,
            max_evaluations=300,
        )[1]
        for scale in (2.0**-30, 2.0**30)
    ]
    assert histories[0] == histories[1]


def test_wider_beam_escapes_local_optimum():
    costs = {(0,): 5.0, (1,): 6.0, (1, 2): 1.0}
    narrow, wide = (
        run_search(fs.Beam(width), lambda subset: costs.get(subset, 9.0), 6)[0] for width in (1, 2)
    )
    assert (narrow.subset, wide.subset) == ((0,), (1, 2))


def test_descent_ends_at_local_optimum():
    result, _ = run_search(fs.Descent(patience=1), compute_rugged_cost, 10)
    best = set(result.subset)
    neighbours = [
        s for s in list_subsets(10) if len(best - set(s)) <= 1 and len(set(s) - best) <= 1
    ]
    assert min(map(compute_rugged_cost, neighbours)) == pytest.approx(result.score)


def test_random_search_draw_count_and_sizes():
    _, calls = run_search(
        fs.RandomSearch(draws=130), compute_rugged_cost, 200, min_size=5, max_size=9
    )
    assert len(calls) == 130
    assert {len(subset) for subset in calls} == {5, 6, 7, 8, 9}


@pytest.mark.parametrize(
    ("strategy_class", "parameter"),
    [
        (fs.Annealing, "cooling"),
        (fs.Tabu, "tenure"),
        (fs.Genetic, "population"),
        (fs.Descent, "patience"),
        (fs.Beam, "width"),
        (fs.RandomSearch, "draws"),
    ],
)
def test_invalid_parameter_error_names_parameter(strategy_class, parameter):
    with pytest.raises(fs.InputError, match=parameter):
        strategy_class(**{parameter: 0})

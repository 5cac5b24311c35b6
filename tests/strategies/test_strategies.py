import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_predict

import fsearch as fs
from tests.oracles import list_subsets, make_regression_data, make_subset_objective


def run_search(strategy, scores, n_units, direction="maximize", **limits):
    function = scores if callable(scores) else lambda subset: scores.get(subset, 0)
    objective, X, y = make_subset_objective(function, n_units, direction)
    return fs.Search(objective=objective, strategy=strategy, **limits).run(X, y)


LOCAL_OPTIMUM_SCORES = {(0,): 1, (1,): 2, (2,): 3, (0, 1): 0, (1, 2): 2, (0, 2): 3, (0, 1, 2): 4}


def test_best_first_escapes_local_optimum():
    assert run_search(fs.Forward(), LOCAL_OPTIMUM_SCORES, 3).subset == (2,)
    assert run_search(fs.BestFirst(), LOCAL_OPTIMUM_SCORES, 3).subset == (0, 1, 2)
    assert run_search(fs.BestFirst(backtracks=1), LOCAL_OPTIMUM_SCORES, 3).subset == (2,)


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
@pytest.mark.parametrize("seed", range(3))
def test_best_first_enumerates_with_enough_backtracks(direction, seed):
    scores = dict(zip(list_subsets(5), np.random.default_rng(seed).random(31), strict=True))
    result = run_search(fs.BestFirst(40, direction), scores, 5)
    assert (result.subset, result.n_evaluations) == (max(scores, key=scores.get), 31)


def test_max_open_of_one_disables_backtracking():
    assert (
        run_search(fs.BestFirst(99, max_open=1), lambda subset: -sum(subset), 6).n_evaluations == 21
    )


@pytest.mark.parametrize("strategy", [fs.BestFirst(), fs.BestFirst(direction="backward")], ids=str)
def test_best_first_reaches_feasible_size_directly(strategy):
    result = run_search(
        strategy, lambda s: abs(len(s) - 15) - sum(s) / 1e3, 30, min_size=15, max_size=15
    )
    assert result.subset == tuple(range(15))
    assert result.n_evaluations < 600


@pytest.mark.parametrize("strategy", ["forward", "backward"])
def test_selects_all_terms_of_sum(strategy):
    X = np.random.default_rng(0).normal(size=(30, 3))
    assert fs.Search(objective="cvrmse", strategy=strategy).run(X, X.sum(axis=1)).subset == (
        0,
        1,
        2,
    )


def test_tolerances_are_absolute_and_size_limits_override_them():
    def sum_gains(subset):
        return sum([8, 4, 2, 1][unit] for unit in subset)

    assert run_search(fs.Forward(tol=2), sum_gains, 4).subset == (0, 1)
    assert run_search(fs.Backward(tol=2), sum_gains, 4).subset == (0, 1)
    assert run_search(fs.Forward(tol=99), sum_gains, 4, min_size=3).subset == (0, 1, 2)
    assert run_search(fs.Backward(), sum_gains, 4, max_size=1).subset == (0,)
    assert list(run_search(fs.Forward(), sum_gains, 4, min_size=3, max_size=3).explored) == [
        1,
        2,
        3,
    ]


def test_floating_forward_backtracks_and_retains_included_unit():
    scores = {
        (0, 1): 5,
        (0, 2): 4,
        (0, 3): 4,
        (0, 1, 2): 6,
        (0, 2, 3): 9,
        (0, 1, 2, 3): 7,
        (2, 3): 99,
    }
    assert run_search(fs.Forward(), scores, 5, include=[0]).subset == (0, 1, 2, 3)
    assert run_search(fs.Forward(floating=True), scores, 5, include=[0]).subset == (0, 2, 3)


def test_floating_backward_restores_unit():
    scores = {(0, 1, 2, 3, 4): 1, (0, 1, 2, 3): 2, (0, 1, 2): 3, (0, 1): 4, (0, 1, 4): 9}
    assert run_search(fs.Backward(), scores, 5).subset == (0, 1)
    assert run_search(fs.Backward(floating=True), scores, 5).subset == (0, 1, 4)


def test_greedy_swap_preserves_size_and_improves():
    result = run_search(fs.GreedySwap(3, 300), sum, 9, include=[1])
    assert (result.subset, list(result.explored)) == ((1, 7, 8), [3])
    with pytest.raises(fs.InputError, match="size=10 is impossible"):
        run_search(fs.GreedySwap(10, 5), sum, 9)


def test_ranked_uses_ranker_order():
    class Reversed(fs.Ranker):
        def scores(self, problem, subset):
            return subset

    result = fs.Search(
        objective="rss", strategy=fs.Ranked(Reversed()), max_size=3, exclude=[6]
    ).run(*make_regression_data())
    assert [entry.subset for entry in result.best_by_size.values()] == [(7,), (5, 7), (4, 5, 7)]


def run_on_peach(real, strategy, seed=0):
    search = fs.Search(
        space=fs.PrincipalComponents(30),
        objective=fs.CVRMSE(cv=5),
        strategy=strategy,
        random_state=seed,
    )
    return search.run(real("peach").X, real("peach").y)


def test_ranked_matches_published_baseline(real):
    result, data = run_on_peach(real, fs.Ranked()), real("peach")
    assert (result.subset, round(result.score, 3)) == (tuple(range(19)), 1.455)
    predicted = cross_val_predict(
        LinearRegression(), PCA(19, svd_solver="full").fit_transform(data.X), data.y
    )
    assert 1 - result.score**2 / np.var(data.y) == pytest.approx(r2_score(data.y, predicted))
    assert round(r2_score(data.y, predicted), 3) == 0.546


def test_greedy_swap_reaches_published_score_for_most_seeds(real):
    scores = np.array(
        [
            run_on_peach(real, fs.GreedySwap(15, 500, prefixes=True), seed).score
            for seed in range(20)
        ]
    )
    assert (scores <= 1.235).mean() > 0.5
    assert scores.min() >= 1.182896

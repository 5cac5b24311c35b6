import attrs
import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)

import fsearch as fs
from tests.oracles import (
    bind_objective,
    compute_cv_rmse,
    find_best_subset,
    list_subsets,
    make_regression_data,
    make_subset_objective,
)


def solve_by_brute_force(search, X, y, **row_arguments):
    """Return the best subset, the best subset of each size and the number of valid subsets."""
    problem = search.prepare(X, y, **row_arguments)
    scorer = search.objective.bind(problem)
    sign = 1 if search.objective.direction == "minimize" else -1
    costs = {
        subset: sign * scorer.score(np.array(subset))
        for subset in list_subsets(problem.n_units, search.min_size, search.max_size)
        if set(search.include) <= set(subset) and not set(search.exclude) & set(subset)
    }
    costs = {subset: cost for subset, cost in costs.items() if np.isfinite(cost)}
    by_size = {
        size: find_best_subset({s: c for s, c in costs.items() if len(s) == size})
        for size in set(map(len, costs))
    }
    return find_best_subset(costs), by_size, len(costs)


def assert_matches_brute_force(search, X, y, **row_arguments):
    """Assert that exhaustive search is optimal; return the fraction of subsets evaluated."""
    best, by_size, n_subsets = solve_by_brute_force(search, X, y, **row_arguments)
    per_size = attrs.evolve(search, strategy=fs.Exhaustive()).run(X, y, **row_arguments)
    overall = attrs.evolve(search, strategy=fs.Exhaustive(each_size=False)).run(
        X, y, **row_arguments
    )
    assert {size: entry.subset for size, entry in per_size.best_by_size.items()} == by_size
    assert (per_size.subset, overall.subset, per_size.optimal, overall.optimal, overall.gap) == (
        best,
        best,
        True,
        True,
        0,
    )
    return overall.n_evaluations / n_subsets


def make_random_case(seed):
    rng = np.random.default_rng(seed)
    n_rows, n_columns = int(rng.choice([17, 31, 64, 400])), int(rng.integers(7, 11))
    X, y = make_regression_data(seed, n_rows, n_columns, noise=rng.choice([0.05, 1, 5]))
    if rng.random() < 0.4:
        X[:, rng.integers(1, n_columns)] = -3 * X[:, 0]
    if rng.random() < 0.2:
        X[:, rng.integers(n_columns)] = 2.5
    if rng.random() < 0.15:
        X[:, 5] = X[:, 1] + X[:, 2] + rng.choice([0, 1e-6]) * X[:, 5]
    if rng.random() < 0.1:
        X[2:, 4] = 0.0
    constraints = {}
    if rng.random() < 0.3:
        constraints |= {"include": [int(rng.integers(2))], "exclude": [3]}
    if rng.random() < 0.4:
        constraints |= {"min_size": 2, "max_size": int(rng.integers(2, 5))}
    if rng.random() < 0.3:
        constraints["space"] = fs.Columns(groups=[[0, 6], [1, 2, 5]])
    data = {"sample_weight": rng.uniform(0.1, 3, n_rows)} if rng.random() < 0.4 else {}
    return rng, X, y, constraints, data


@pytest.mark.parametrize("seed", range(150))
def test_pruned_cross_validation_equals_brute_force(seed):
    rng, X, y, constraints, data = make_random_case(seed)
    splitters = [
        KFold(3),
        KFold(7, shuffle=True),
        RepeatedKFold(n_splits=3, n_repeats=2),
        GroupKFold(4),
    ]
    cv = [*splitters, LeaveOneOut() if len(y) < 20 else KFold(2)][rng.integers(5)]
    if isinstance(cv, GroupKFold):
        data["groups"] = rng.permutation(np.arange(len(y)) ** 2 % 11)
    if rng.random() < 0.2:
        y = np.column_stack([y, X[:, 1] + rng.normal(size=len(y))])
    assert_matches_brute_force(
        fs.Search(objective=fs.CVRMSE(cv=cv), strategy="exhaustive", **constraints), X, y, **data
    )


@pytest.mark.parametrize("seed", range(90))
def test_pruned_criteria_equal_brute_force(seed):
    _, X, y, constraints, data = make_random_case(seed)
    objective = [fs.RSS(), fs.AIC(), fs.BIC()][seed % 3]
    assert_matches_brute_force(
        fs.Search(objective=objective, strategy="exhaustive", **constraints), X, y, **data
    )


@pytest.mark.parametrize("seed", range(40))
def test_pruned_discrete_objectives_equal_brute_force(seed):
    rng, X, _, constraints, data = make_random_case(seed)
    X = rng.integers(0, rng.integers(2, 4), X.shape)
    y = (X[:, 1] + X[:, 4] * X[:, 6] + (rng.random(len(X)) < 0.05)) % 2
    objective = fs.BIC() if seed % 4 == 0 else fs.Consistency()
    assert_matches_brute_force(
        fs.Search(objective=objective, strategy="exhaustive", **constraints), X, y, **data
    )


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("cv", [ShuffleSplit(3, test_size=0.3), TimeSeriesSplit(3)], ids=str)
def test_folds_without_a_bound_are_never_pruned(cv, seed):
    search = fs.Search(objective=fs.CVRMSE(cv=cv), strategy="exhaustive")
    assert assert_matches_brute_force(search, *make_regression_data(seed, noise=0.1)) == 1


@pytest.mark.parametrize(
    "objective", [fs.CVRMSE(), fs.CVRMSE(LinearRegression()), fs.BIC()], ids=str
)
@pytest.mark.parametrize("duplicate", [False, True])
def test_bound_prunes_over_90_percent_of_subsets(objective, duplicate):
    X, y = make_regression_data(rows=80, columns=13)
    if duplicate:
        X[:, 4] = X[:, 2]
    assert (
        assert_matches_brute_force(fs.Search(objective=objective, strategy="exhaustive"), X, y)
        < 0.1
    )


def test_exhaustive_matches_sklearn_loop():
    X, y = make_regression_data(3, columns=6)
    costs = {s: compute_cv_rmse(X[:, s], y, KFold(5).split(X)) for s in list_subsets(6)}
    result = fs.Search(objective=fs.CVRMSE(), strategy=fs.Exhaustive()).run(X, y)
    assert (result.subset, result.score) == (
        find_best_subset(costs),
        pytest.approx(min(costs.values())),
    )


@pytest.mark.parametrize("columns", [slice(30, 41), slice(0, 100, 9)])
@pytest.mark.parametrize("objective", [fs.CVRMSE(), fs.RSS()], ids=str)
def test_pruning_is_correct_on_collinear_spectra(real, columns, objective):
    data = real("tecator")
    assert_matches_brute_force(
        fs.Search(objective=objective, strategy="exhaustive"), data.X.iloc[:, columns], data.y
    )


def test_peach_optima_match_reference(real, reference):
    search = fs.Search(
        space=fs.PrincipalComponents(30), objective=fs.CVRMSE(cv=5), strategy=fs.Exhaustive()
    )
    result, expected = search.run(real("peach").X, real("peach").y), reference["peach"]
    assert result.optimal
    assert list(result.subset) == expected["optimum"]["subset"]
    assert result.score == pytest.approx(expected["optimum"]["score"], rel=1e-9)
    np.testing.assert_allclose(
        result.to_frame()["score"], expected["best_score_by_size"], atol=1e-6
    )


@pytest.mark.parametrize(
    ("name", "key"), [("hitters", "hitters"), ("diabetes64", "diabetes_first_40")]
)
def test_rss_subsets_match_r_leaps(real, reference, name, key):
    result = fs.Search(objective="rss", strategy="exhaustive").run(
        real(name).X.iloc[:, :40], real(name).y
    )
    assert result.optimal
    for expected in reference[key]["best"]:
        entry = result.best_by_size[expected["size"]]
        assert (list(entry.subset), entry.score) == (
            expected["subset"],
            pytest.approx(expected["rss"]),
        )


@pytest.mark.parametrize("objective", [fs.CVRMSE(), fs.AIC(), fs.Consistency()], ids=str)
@pytest.mark.parametrize("budget", [5, 40, 150])
def test_exhausted_budget_returns_incumbent_and_valid_bound(objective, budget):
    X, y = make_regression_data(rows=60, columns=20, noise=4)
    if isinstance(objective, fs.Consistency):
        X, y = (X.mean(axis=0) < X)[:, :14], y > y.mean()
    search = fs.Search(objective=objective, strategy="exhaustive")
    optimum, truncated = (
        search.run(X, y).score,
        attrs.evolve(search, max_evaluations=budget).run(X, y),
    )
    assert (truncated.stop_reason, truncated.optimal, truncated.n_evaluations) == (
        "budget",
        False,
        budget,
    )
    assert (
        min(truncated.bound, truncated.score) - 1e-9
        <= optimum
        <= max(truncated.bound, truncated.score) + 1e-9
    )


def test_monotone_function_is_pruned():
    values = np.random.default_rng(0).exponential(size=12) ** 3
    objective, X, y = make_subset_objective(
        lambda s: values[list(s)].sum(), 12, "maximize", monotone=True
    )
    assert (
        assert_matches_brute_force(
            fs.Search(objective=objective, strategy="exhaustive", max_size=6), X, y
        )
        < 0.2
    )


class Penalised(fs.Adjusted):
    def adjust(self, scores, sizes):
        return scores + 0.02 * sizes

    def restore(self, scores, sizes):
        return scores - 0.02 * sizes


class Knapsack(fs.Scorer):
    gains = np.random.default_rng(2).normal(size=12)

    def score(self, subset):
        return self.gains[subset].sum()

    def bound(self, forced, possible):
        return self.score(forced) + np.minimum(self.gains[np.setdiff1d(possible, forced)], 0).sum()


@pytest.mark.parametrize(
    "make_scorer",
    [lambda problem: Penalised(fs.CVRMSE().bind(problem)), lambda problem: Knapsack()],
)
def test_custom_scorer_defines_or_inherits_bound(make_scorer):
    class CustomObjective(fs.Objective):
        direction = "minimize"

        def bind(self, problem):
            return make_scorer(problem)

    X, y = make_regression_data(columns=12)
    assert bind_objective(CustomObjective(), X, y).has_bound
    assert (
        assert_matches_brute_force(
            fs.Search(objective=CustomObjective(), strategy="exhaustive"), X, y
        )
        < 0.2
    )


def test_more_columns_than_rows_raises_no_bound_error():
    with pytest.raises(fs.InputError, match="no bound"):
        fs.Search(objective="cvrmse", strategy="exhaustive").run(*make_regression_data(columns=60))

import itertools

import numpy as np
import pytest
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import KFold

import fsearch as fs
from fsearch.core.scorer import GENERIC_ENGINE
from tests.oracles import (
    assert_scores_match,
    bind_objective,
    compute_cv_rmse,
    find_best_subset,
    generate_batches,
    list_subsets,
    make_regression_data,
)

BANDS = fs.Columns([[0, 5, 2], [1, 7]])


def compute_pair_mean(values):
    return np.mean(values) if values else 0.0


@pytest.mark.parametrize("space", [fs.Columns(), BANDS], ids=["columns", "bands"])
@pytest.mark.parametrize("measure", ["correlation", "information"])
def test_mrmr_matches_formula(measure, space):
    X, y = make_regression_data(rows=80, columns=10)
    if measure == "information":
        X, y = np.sign(X) + (X > 1), y > np.median(y)
    units = space.fit(fs.Table.from_data(X), y, 0)

    def compute_association(a, b):
        return mutual_info_score(a, b) if measure == "information" else abs(np.corrcoef(a, b)[0, 1])

    def compute_expected(subset):
        columns = units.table.values[:, units.columns(subset)].T.round(12)
        pairs = [compute_association(*pair) for pair in itertools.combinations(columns, 2)]
        return np.mean([compute_association(column, y) for column in columns]) - compute_pair_mean(
            pairs
        )

    batches = generate_batches(len(units), np.random.default_rng(0), steps=2, batch_size=3)
    assert_scores_match(bind_objective(fs.MRMR(), X, y, space), compute_expected, batches)


def test_forward_mrmr_with_half_weight_matches_stepwise_rule():
    X, y = make_regression_data(columns=20)
    association = np.abs(np.corrcoef(X.T, y))
    selected = [association[-1, :-1].argmax()]
    while len(selected) < 6:
        gains = association[-1, :-1] - association[selected, :-1].mean(axis=0)
        gains[selected] = -np.inf
        selected.append(gains.argmax())
    search = fs.Search(
        objective=fs.MRMR(redundancy=0.5), strategy="forward", min_size=6, max_size=6
    )
    assert search.run(X, y).subset == tuple(sorted(selected))


@pytest.mark.parametrize("measure", ["correlation", "information"])
def test_mrmr_does_not_select_constant_column(measure):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    X = np.c_[np.zeros(200), x[:, None] + 0.05 * rng.normal(size=(200, 3))]
    search = fs.Search(objective=fs.MRMR(measure), strategy="exhaustive", min_size=3)
    assert search.run(X, x + rng.normal(size=200)).subset == (1, 2, 3)


def test_composite_score_equals_sum_of_parts():
    X, y = make_regression_data()
    folds, cfs = list(KFold(5).split(X)), bind_objective(fs.CFS(), X, y)

    def compute_rmse(subset):
        return compute_cv_rmse(X[:, subset], y, folds)

    for objective, expected in (
        (fs.SizePenalty("cvrmse", 0.1), lambda subset: compute_rmse(subset) + 0.1 * len(subset)),
        (fs.SizePenalty("cfs", 0.1), lambda subset: cfs.score(subset) - 0.1 * len(subset)),
        (
            fs.Weighted([("cvrmse", 2), ("cfs", 0.5)]),
            lambda subset: 2 * compute_rmse(subset) - 0.5 * cfs.score(subset),
        ),
        (
            fs.Weighted({fs.CFS(): 1, fs.CVRMSE(): 0.1}),
            lambda subset: cfs.score(subset) - 0.1 * compute_rmse(subset),
        ),
    ):
        scorer = bind_objective(objective, X, y)
        assert GENERIC_ENGINE not in scorer.engine
        assert_scores_match(
            scorer, expected, generate_batches(8, np.random.default_rng(1), steps=2)
        )


BOUNDED_OBJECTIVES = [
    fs.SizePenalty("cvrmse", 0.05),
    fs.SizePenalty("rss", 2.0, per="column"),
    fs.SizePenalty("consistency", 0.02),
    fs.Weighted([("cvrmse", 3)]),
    fs.Weighted([("cvrmse", 1), ("consistency", 0.3)]),
    fs.Weighted([("consistency", 0.3), ("cvrmse", 1)]),
    fs.Weighted([("cvrmse", 1), ("rss", 0.001)]),
    fs.Weighted([("bic", 1), ("aic", 1)]),
    fs.SizePenalty(fs.Weighted([(fs.SizePenalty("rss", 1), 1), ("consistency", 20)]), 1),
]


@pytest.mark.parametrize("space", [fs.Columns(), BANDS], ids=["columns", "bands"])
@pytest.mark.parametrize("objective", BOUNDED_OBJECTIVES, ids=lambda objective: objective.label)
def test_branch_and_bound_matches_brute_force(objective, space):
    X, y = make_regression_data(seed=2, rows=70, columns=9)
    scorer, sign = (
        bind_objective(objective, X, y, space),
        1 if objective.direction == "minimize" else -1,
    )
    n_units = 6 if space is BANDS else 9
    costs = {subset: sign * scorer.score(np.array(subset)) for subset in list_subsets(n_units)}
    assert scorer.has_bound
    for each_size in (False, True):
        strategy = fs.Exhaustive(each_size=each_size)
        result = fs.Search(space=space, objective=objective, strategy=strategy).run(X, y)
        assert (result.optimal, result.subset) == (True, find_best_subset(costs))
        for size, entry in result.best_by_size.items():
            min_cost = min(cost for subset, cost in costs.items() if len(subset) == size)
            assert sign * entry.score == pytest.approx(min_cost)


def test_composite_bounds_prune_subsets():
    X, y = make_regression_data(rows=100, columns=24)
    for objective in (BOUNDED_OBJECTIVES[0], BOUNDED_OBJECTIVES[4]):
        result = fs.Search(objective=objective, strategy=fs.Exhaustive(each_size=False)).run(X, y)
        assert result.optimal
        assert result.n_evaluations < 2**24 / 20


def test_weighted_predicts_with_first_available_model():
    X, y = make_regression_data()
    objective = fs.Weighted([("cfs", 1), (fs.CVRMSE(fs.PLS(3)), 1)])
    assert not bind_objective(objective, X, y).has_bound
    result = fs.Search(objective=objective, strategy="forward").run(X, y)
    single_objective_result = fs.Search(objective=objective.parts[1][0], strategy="forward").adopt(
        X, y, result.subset
    )
    assert result.predict(X) == pytest.approx(single_objective_result.predict(X))
    assert result.details["part_scores"][1] == pytest.approx(single_objective_result.score)


def test_weighted_combines_capabilities_of_parts():
    X, y = make_regression_data()
    generic = fs.objective("minimize")(lambda X, y: X.var())
    compiled = bind_objective(fs.Weighted([("cvrmse", 1), ("rss", 1)]), X, y)
    assert compiled.has_compiled_proof
    for parts in ([("cvrmse", 1), (generic, 1)], [(generic, 1), ("cvrmse", 1)]):
        scorer = bind_objective(fs.Weighted(parts), X, y)
        assert scorer.is_vectorized
        assert not scorer.has_compiled_proof
    assert not bind_objective(fs.Weighted([(generic, 1)]), X, y).is_vectorized


@pytest.mark.parametrize("parts", [[], [fs.CFS()], [("cfs", -1)], [("cfs", np.nan)], fs.CFS()])
def test_invalid_parts_raise(parts):
    with pytest.raises(fs.InputError, match="pairs"):
        fs.Weighted(parts)

"""Every registered space, objective and strategy with every other."""

import attrs
import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

import fsearch as fs
from fsearch.core.registry import get_registry
from tests.oracles import list_subsets, make_regression_data, make_subset_objective

REQUIRED_PARAMETERS = {
    "PrincipalComponents": lambda: fs.PrincipalComponents(5),
    "Wavelengths": lambda: fs.Wavelengths(band_width=2),
    "IndependentComponents": lambda: fs.IndependentComponents(5),
    "LocallyLinear": lambda: fs.LocallyLinear(5),
    "DiffusionMap": lambda: fs.DiffusionMap(5),
    "Extracted": lambda: fs.Extracted(PCA(5)),
    "Weighted": lambda: fs.Weighted([(fs.CVRMSE(), 1), (fs.CFS(), 0.1)]),
    "SizePenalty": lambda: fs.SizePenalty(fs.CVRMSE(), 0.01),
    "Screened": lambda: fs.Screened("forward", "pearson", 4),
    "RecursiveElimination": lambda: fs.RecursiveElimination("pearson"),
    "CVScore": lambda: fs.CVScore(Ridge()),
    "GreedySwap": lambda: fs.GreedySwap(3, 40, prefixes=True),
}


def list_builtin_components(kind):
    entries = [
        e for e in get_registry().entries if e.kind == kind and "fsearch.builtin" in e.plugin
    ]
    return [REQUIRED_PARAMETERS.get(entry.name, entry.load())() for entry in entries]


@fs.objective(direction="maximize")
def mean_abs_correlation(X, y):
    return np.abs(np.corrcoef(X.T, y)[-1, :-1]).mean()


STRATEGIES = [
    *list_builtin_components("strategy"),
    fs.Forward(floating=True),
    fs.Backward(floating=True),
]
OBJECTIVES = [*list_builtin_components("objective"), fs.CVRMSE(fs.PLS(3)), mean_abs_correlation]
# These rank units by the data, which says nothing about a table of costs.
IMPORTANCE_STRATEGIES = ("RecursiveElimination", "Screened")


def get_class_name(component):
    return type(component).__name__


@pytest.mark.parametrize("space", list_builtin_components("space"), ids=get_class_name)
@pytest.mark.parametrize("objective", OBJECTIVES, ids=get_class_name)
@pytest.mark.slow
def test_every_combination_respects_limits_and_reports_exact_score(space, objective):
    X, y = make_regression_data(columns=10)
    if isinstance(objective, fs.Deviance):
        y = np.random.default_rng(0).random(len(y)) > 0.5
    before = X.copy(), y.copy()
    limits = {"include": [1], "exclude": [3], "min_size": 2, "max_size": 3}
    proven = fs.Search(space=space, objective=objective, strategy="exhaustive", **limits).run(X, y)
    sign = 1 if objective.direction == "minimize" else -1
    for strategy in STRATEGIES:
        search = fs.Search(space=space, objective=objective, strategy=strategy, **limits)
        result = search.run(X, y)
        assert (1 in result.subset, 3 in result.subset, len(result.subset) in (2, 3)) == (
            True,
            False,
            True,
        )
        assert result.score == pytest.approx(search.evaluate(X, y, result.subset), rel=1e-9)
        assert sign * result.score >= sign * proven.score - 1e-9 * abs(proven.score)
        assert len(result.transform(X[:7])) == 7
    np.testing.assert_equal((X, y), before)


def run_or_get_error(strategy, function, direction="minimize", **limits):
    objective, X, y = make_subset_objective(function, 7, direction)
    return fs.Search(objective=objective, strategy=strategy, **limits).run(X, y)


COST_ONLY_STRATEGIES = [
    strategy for strategy in STRATEGIES if get_class_name(strategy) not in IMPORTANCE_STRATEGIES
]
COSTS = dict(zip(list_subsets(7), np.random.default_rng(0).normal(size=127), strict=True))


@pytest.mark.parametrize("strategy", COST_ONLY_STRATEGIES, ids=get_class_name)
def test_negating_the_objective_and_its_direction_changes_nothing(strategy):
    lower, higher = (
        run_or_get_error(strategy, COSTS.get),
        run_or_get_error(strategy, lambda s: -COSTS[s], "maximize"),
    )
    assert (lower.subset, lower.score, lower.n_evaluations) == (
        higher.subset,
        -higher.score,
        higher.n_evaluations,
    )


@pytest.mark.parametrize("strategy", COST_ONLY_STRATEGIES, ids=get_class_name)
def test_the_budget_counts_distinct_subsets_and_is_never_exceeded(strategy):
    calls = []
    result = run_or_get_error(strategy, lambda s: calls.append(s) or -len(s), max_evaluations=5)
    assert len(calls) == len(set(calls)) == result.n_evaluations == 5
    assert result.stop_reason == "budget"


@pytest.mark.parametrize("strategy", ["forward", "backward", "best-first", "exhaustive", "ranked"])
def test_constant_objective_selects_first_unit(strategy):
    assert run_or_get_error(strategy, lambda subset: 1.0).subset == (0,)


@pytest.mark.parametrize("strategy", ["forward", "backward", "best-first", "exhaustive"])
@pytest.mark.parametrize("objective", ["cvrmse", "bic", "cfs"])
def test_duplicated_and_constant_columns_do_not_improve_score(strategy, objective):
    X, y = make_regression_data(columns=1)
    X = np.column_stack([np.zeros(40), X, X, np.full(40, 0.1)])
    search = fs.Search(objective=objective, strategy=strategy)
    result = search.run(X, y)
    assert (result.subset, result.n_failed) == ((1,), 0)
    assert attrs.evolve(search, exclude=[1]).run(X, y).subset == (2,)

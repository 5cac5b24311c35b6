"""Logistic objectives against scikit-learn run to convergence, and against brute force."""

import math
import warnings

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fsearch as fs
from tests.oracles import (
    assert_scores_match,
    bind_objective,
    find_best_subset,
    generate_batches,
    list_subsets,
    make_regression_data,
)


def make_classes(seed, class_count=2, rows=150, columns=8):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + 0.7 * rng.normal(size=(rows, 1))
    latent = X[:, 0] - X[:, 3] + rng.logistic(size=rows)
    y = np.digitize(latent, np.quantile(latent, np.linspace(0, 1, class_count + 1)[1:-1]))
    return X * rng.uniform(0.1, 10, columns) + rng.normal(size=columns), y


def compute_deviance(X, y, weights=None):
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    model = LogisticRegression(alpha=0, solver="newton-cg", tol=1e-10).fit(X, y, weights)
    return 2 * log_loss(y, model.predict_proba(X), sample_weight=weights, normalize=False)


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_deviance_equals_scikit_learn(class_count, is_weighted):
    X, y = make_classes(0, class_count)
    rng = np.random.default_rng(1)
    weights = rng.integers(4, size=len(y)) / 7 if is_weighted else None
    scorer = bind_objective(fs.Deviance(), X, y, sample_weight=weights)
    batches = generate_batches(8, rng, steps=2, batch_size=3)
    assert_scores_match(
        scorer, lambda subset: compute_deviance(X[:, subset], y, weights), batches, 1e-8
    )


def test_duplicated_constant_and_separating_columns():
    X, y = make_classes(0)
    X[:, 1], X[:, 2], X[:, 5] = 3 * X[:, 0], 0.3, y + 0.01 * X[:, 4] / X[:, 4].std()
    scorer = bind_objective(fs.Deviance(), X, y)
    assert scorer.score(np.array([0, 1, 2])) == pytest.approx(compute_deviance(X[:, :1], y))
    result = fs.Search(objective=fs.Deviance(), strategy="backward").run(X, y)
    assert (result.subset, result.score) == ((5,), 0)


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize("objective_type", [fs.AIC, fs.BIC, fs.EBIC])
def test_logistic_criterion_proof_equals_brute_force(objective_type, class_count):
    X, y = make_classes(2, class_count, columns=5)
    penalty = 2 if objective_type is fs.AIC else math.log(len(y))
    costs = {
        subset: compute_deviance(X[:, subset], y)
        + penalty * (class_count - 1) * (len(subset) + 1)
        + (objective_type is fs.EBIC) * 2 * math.log(math.comb(5, len(subset)))
        for subset in list_subsets(5)
    }
    search = fs.Search(objective=objective_type(model="logistic"), strategy=fs.Exhaustive(False))
    result = search.run(X, y)
    assert (result.subset, result.optimal) == (find_best_subset(costs), True)
    assert result.score == pytest.approx(costs[result.subset])


@pytest.mark.parametrize("class_count", [2, 3])
def test_screened_forward_steps_equal_exact_ones(class_count):
    X, y = make_classes(3, class_count, rows=300, columns=400)
    result = fs.Search(objective=fs.Deviance(), strategy="forward", max_size=4).run(X, y)
    scorer, subset = bind_objective(fs.Deviance(), X, y), np.empty(0, dtype=np.int64)
    for _ in range(4):
        outside = np.setdiff1d(np.arange(400), subset)
        moves = fs.Moves(subset, outside, np.full(len(outside), -1))
        subset = moves.subset(scorer.score_moves(moves).argmin())
    assert result.subset == tuple(subset)
    assert result.n_evaluations < 100


def test_numeric_target_is_rejected():
    with pytest.raises(fs.InputError, match="two or more classes"):
        bind_objective(fs.Deviance(), *make_regression_data())


@pytest.mark.parametrize("scale", [1 / 150, 7.3])
@pytest.mark.parametrize(
    "objective", [fs.BIC(), fs.AIC(target="numeric"), fs.BIC(model="logistic")], ids=str
)
def test_uniform_fractional_weights_select_unweighted_subset(objective, scale):
    X, y = make_classes(4)
    search = fs.Search(objective=objective, strategy="exhaustive")
    weighted, unweighted = search.run(X, y, sample_weight=np.full(150, scale)), search.run(X, y)
    assert (weighted.subset, weighted.score) == (unweighted.subset, pytest.approx(unweighted.score))


def test_ebic_recovers_sparse_model_among_many_columns():
    search, success_count = fs.Search(objective=fs.EBIC(), strategy="forward"), 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(100, 2000))
        subset = search.run(X, X[:, :5].sum(axis=1) + rng.normal(size=100)).subset
        success_count += subset[:5] == tuple(range(5)) and len(subset) <= 6
    assert success_count >= 18


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize(
    ("scoring", "parameters", "is_scaled"),
    [
        ("accuracy", {}, False),
        ("neg_log_loss", {"alpha": 30, "class_weight": "balanced"}, True),
        ("roc_auc_ovr", {"alpha": 0.01, "fit_intercept": False}, False),
        ("matthews_corrcoef", {"class_weight": {0: 3}}, True),
    ],
)
def test_fast_path_equals_converged_estimator(scoring, parameters, is_scaled, class_count):
    X, y = make_classes(5, class_count)
    model = LogisticRegression(solver="newton-cg", tol=1e-10, **parameters)
    model = make_pipeline(StandardScaler(), model) if is_scaled else model
    scorer = bind_objective(fs.CVScore(model, scoring, cv=2), X, y)
    assert scorer.engine == "logistic Newton steps"
    assert_scores_match(
        scorer.inner,
        lambda subset: cross_val_score(model, X[:, subset], y, scoring=scoring, cv=2).mean(),
        generate_batches(8, np.random.default_rng(0), steps=1, batch_size=2),
    )


@pytest.mark.parametrize("scale", [1e-4, 5e-7, 1e-9])
def test_deviance_depends_only_on_span_of_columns(scale):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = X[:, 1] + 0.5 * rng.normal(size=200) > 0
    search = fs.Search(objective=fs.Deviance(), strategy="exhaustive", max_size=2)
    expected = search.evaluate(X, y, [0, 1])
    X[:, 1] = X[:, 0] + scale * X[:, 1]
    result = search.run(X, y)
    assert (result.subset, result.score) == ((0, 1), pytest.approx(expected, rel=1e-5))


def test_fast_path_declines_nearly_collinear_columns():
    rng = np.random.default_rng(0)
    large, small = 1e7 * rng.normal(size=200), rng.normal(size=200)
    X, y = np.column_stack([large, large + small]), small + 0.5 * rng.normal(size=200) > 0
    model = LogisticRegression(solver="newton-cholesky")
    scorer = bind_objective(fs.CVScore(model, "neg_log_loss"), X, y)
    with warnings.catch_warnings(action="ignore"):
        expected = cross_val_score(model, X, y, scoring="neg_log_loss").mean()
        assert scorer.score(np.arange(2)) == pytest.approx(expected)

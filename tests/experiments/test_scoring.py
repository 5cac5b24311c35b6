"""One metric drives the verdict, the interval and the ranks."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification, make_regression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, RepeatedKFold, StratifiedKFold, cross_val_predict
from sklearn.svm import LinearSVC

import fsearch as fs

LDA = LinearDiscriminantAnalysis()
RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 4))
RARE = RNG.random(600) < 1 / (1 + np.exp(3.5 - X[:, 0]))
THREE = np.array(list("abc"))[np.digitize(X[:, 0] + RNG.normal(size=600), [-0.5, 0.8])]
AUC_SEARCH = fs.Search(objective=fs.CVScore(LDA, "roc_auc"), strategy="forward")


@pytest.mark.parametrize(
    ("scoring", "y", "compute_expected"),
    [
        ("roc_auc", RARE, lambda y, p: metrics.roc_auc_score(y, p[:, 1])),
        ("roc_auc_ovr", THREE, lambda y, p: metrics.roc_auc_score(y, p, multi_class="ovr")),
        ("neg_log_loss", THREE, lambda y, p: -metrics.log_loss(y, p)),
        (
            "matthews_corrcoef",
            THREE,
            lambda y, p: metrics.matthews_corrcoef(y, np.unique(y)[p.argmax(1)]),
        ),
    ],
)
def test_score_equals_metric_of_pooled_predictions(scoring, y, compute_expected):
    probabilities = cross_val_predict(LDA, X, y, cv=StratifiedKFold(5), method="predict_proba")
    assessment = fs.assess(LDA, X, y, cv=5, scoring=scoring)
    assert assessment.metric == scoring
    assert assessment.score == pytest.approx(compute_expected(y, probabilities))
    np.testing.assert_allclose(assessment.probabilities, probabilities)


def test_objective_scoring_drives_verdict_and_ranks():
    assessment = fs.assess(AUC_SEARCH, X, RARE)
    assert (assessment.metric, assessment.has_skill) == ("roc_auc", True)
    assert assessment.interval[0] <= assessment.difference <= assessment.interval[1]
    assert not fs.assess(AUC_SEARCH, X, RARE, scoring="accuracy").has_skill
    runs = fs.benchmark((X, RARE), {"dummy": DummyClassifier(), "lda": AUC_SEARCH}, seeds=1)
    assert runs.summary()["held_out_rank"].tolist() == [2, 1]
    assert runs.to_frame()["held_out"][1] == pytest.approx(assessment.score)


def test_sensitivity_and_specificity_by_class():
    assessment = fs.assess(LDA, X, THREE)
    for label, row in assessment.by_class().iterrows():
        actual, predicted = label == THREE, assessment.predictions == label
        assert row["sensitivity"] == pytest.approx(predicted[actual].mean())
        assert row["specificity"] == pytest.approx(1 - predicted[~actual].mean())


@pytest.mark.parametrize(
    ("model", "y", "scoring", "message"),
    [
        (LDA, RARE, "rocauc", "Did you mean 'roc_auc'"),
        (LDA, THREE, "roc_auc", "cannot be computed"),
        (LDA, RARE, "rmse", "does not apply to a classifier"),
        (LinearSVC(), RARE, "neg_log_loss", "predict_proba"),
    ],
)
def test_invalid_scoring_is_named(model, y, scoring, message):
    with pytest.raises(fs.InputError, match=message):
        repr(fs.assess(model, X, y, scoring=scoring))


def test_repeated_folds_do_not_narrow_interval():
    search, y = fs.Search(objective=fs.CVRMSE(), strategy="forward"), X[:50, 0] + X[50:100, 1]
    once, repeated = (
        np.ptp(fs.assess(search, X[:50], y, cv=RepeatedKFold(n_repeats=count)).interval)
        for count in (1, 5)
    )
    assert repeated > 0.8 * once


def test_compare_counts_duplicate_runs_once():
    objective = fs.CVRMSE(cv=KFold(3, shuffle=True))
    methods = {
        size: fs.Search(objective=objective, strategy="forward", max_size=size) for size in (1, 2)
    }
    data = X[:40], X[:40, 0] + X[:40, 1] + 0.2 * X[40:80, 2]
    for seeds in (1, 5):
        comparison = fs.benchmark(
            data, methods, seeds=seeds, fold_seeds=4, cv=KFold(3, shuffle=True)
        ).compare()
        assert comparison[["n", "p"]].to_numpy().tolist() == [[4, 0.125]]


def test_weights_apply_to_masked_test_rows():
    X, y = make_regression(100, 3, noise=1, random_state=0)
    weights = np.ones(100)
    y[-5:], weights[-5:] = 1000, 0
    assessment = fs.assess(Ridge(1e-3), X, y, sample_weight=weights, test=np.arange(100) >= 60)
    assert assessment.rmse == pytest.approx(1, abs=0.3)


def test_scorer_that_reads_features_is_not_inherited():
    def score_near_origin(model, X, y):
        return -np.mean((model.predict(X) - y) ** 2 / (1 + X[:, 0] ** 2))

    X, y = make_regression(40, 3, noise=1, random_state=0)
    search = fs.Search(objective=fs.CVScore(Ridge(), score_near_origin), strategy="forward")
    assert fs.assess(search, X, y).metric == "rmse"
    with pytest.raises(fs.InputError, match="without X"):
        fs.assess(search, X, y, scoring=score_near_origin)


def test_inherited_metric_must_suit_estimator():
    X, y = make_classification(60, 4, random_state=0)
    objective = fs.CVScore(LinearDiscriminantAnalysis(), "neg_log_loss")
    search = fs.Search(objective=objective, strategy="forward")
    assert fs.assess(search, X, y, estimator=LinearSVC()).metric == "accuracy"


def test_scorer_without_weight_support_is_rejected_before_searching():
    X, y = make_regression(40, 3, random_state=0)
    with pytest.raises(fs.InputError, match="neg_max_error"):
        fs.assess(Ridge(), X, y, sample_weight=np.arange(1.0, 41), scoring="neg_max_error")


def test_held_out_plot_names_and_orders_by_metric():
    X, y = make_regression(60, 3, n_targets=2, noise=1, random_state=0)
    runs = fs.benchmark({"data": (X, y)}, {"mean": DummyRegressor(), "ridge": Ridge()}, cv=3)
    ax = fs.plots.held_out_scores(runs)
    assert ax.get_xlabel() == "Held-out scaled RMSE"
    assert [label.get_text() for label in ax.get_yticklabels()] == ["ridge", "mean"]

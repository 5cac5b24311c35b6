import warnings

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import fsearch as fs
from fsearch.core.scorer import GENERIC_ENGINE
from fsearch.objectives.classifiers import linear
from fsearch.objectives.classifiers import scorer as classifier_scorer
from fsearch.runner.batch import Moves, Subsets
from tests.oracles import (
    assert_scores_match,
    bind_objective,
    generate_batches,
    make_regression_data,
)

LABEL_METRICS = ["accuracy", "balanced_accuracy", "f1_macro", "f1_weighted", "matthews_corrcoef"]
PROBABILITY_METRICS = ["roc_auc_ovr", "roc_auc_ovr_weighted", "neg_log_loss"]
WEIGHTED_ESTIMATORS = [GaussianNB(), RidgeClassifier(), fs.PLSDA(2)]
ESTIMATORS = [*WEIGHTED_ESTIMATORS, LinearDiscriminantAnalysis(), KNeighborsClassifier()]
BATCHES = [
    Moves(np.array([0, 3]), np.array([1, 2, 5, -1]), np.array([-1, -1, -1, 0])),
    Subsets.from_lists([[0, 1, 2, 4], [1, 3, 4, 5]]),
]


def make_classes(class_count, seed=0, row_count=75):
    """Return imbalanced classes, and six correlated columns of different scales."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(
        np.digitize(np.arange(row_count) / row_count, [0.65, 0.85][: class_count - 1])
    )
    X = rng.normal(size=(row_count, 6)) + rng.normal(size=(class_count, 6))[y] * 0.7
    return (X + rng.normal(size=(row_count, 1))) * [1, 3, 0.2, 2, 10, 1] + 4, y


def list_metrics(estimator, y):
    binary_metrics = ["f1", "roc_auc"] if set(y) == {0, 1} else []
    return (
        LABEL_METRICS + binary_metrics + PROBABILITY_METRICS * hasattr(estimator, "predict_proba")
    )


def compute_reference_scores(estimator, X, y, folds, metrics, weights):
    scores = []
    for train, test in folds:
        name = f"{estimator.steps[-1][0]}__" if isinstance(estimator, Pipeline) else ""
        fit_arguments = {} if weights is None else {f"{name}sample_weight": weights[train]}
        score_arguments = {} if weights is None else {"sample_weight": weights[test]}
        with warnings.catch_warnings(action="ignore"):
            model = clone(estimator).fit(X[train], y[train], **fit_arguments)
            scores.append(
                [get_scorer(name)(model, X[test], y[test], **score_arguments) for name in metrics]
            )
    return np.mean(scores, axis=0)


def compare_with_estimator(estimator, X, y, metrics=None, *, folds=None, weights=None):
    """Assert that each fast score is NaN or the estimator's; return the fraction that is NaN."""
    metrics = metrics or list_metrics(estimator, y)
    folds = folds or list(StratifiedKFold(2).split(X, y))
    actual = []
    for metric in metrics:
        scorer = bind_objective(fs.CVScore(estimator, metric, folds), X, y, sample_weight=weights)
        assert scorer.engine != GENERIC_ENGINE
        actual.append(np.concatenate([batch.put_to(scorer.inner) for batch in BATCHES]))
    subsets = [subset for batch in BATCHES for subset in batch]
    for subset, scores in zip(subsets, np.transpose(actual), strict=True):
        if (is_scored := ~np.isnan(scores)).any():
            expected = compute_reference_scores(estimator, X[:, subset], y, folds, metrics, weights)
            np.testing.assert_allclose(scores[is_scored], expected[is_scored], rtol=0, atol=1e-6)
    return np.isnan(actual).mean()


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize("class_count", [2, 3])
def test_every_metric_equals_estimator(estimator, class_count):
    assert compare_with_estimator(estimator, *make_classes(class_count)) == 0


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_standard_scaler_and_string_labels(estimator):
    X, y = make_classes(3, seed=1)
    pipeline = make_pipeline(StandardScaler(), estimator)
    assert compare_with_estimator(pipeline, X, np.array(["c", "a", "b"])[y]) == 0


@pytest.mark.parametrize("estimator", WEIGHTED_ESTIMATORS, ids=repr)
@pytest.mark.parametrize(("class_count", "scaled"), [(2, True), (3, False)])
def test_sample_weights(estimator, class_count, scaled):
    X, y = make_classes(class_count, seed=2)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    estimator = make_pipeline(StandardScaler(), estimator) if scaled else estimator
    assert compare_with_estimator(estimator, X, y, weights=weights) == 0


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_class_absent_from_training_fold(estimator):
    X, y = make_classes(3, seed=3)
    y, rows = 2 - y, np.arange(len(y))
    folds = [(rows[:50][y[:50] != 0], rows[50:]), (rows[25:], rows[:25])]
    assert compare_with_estimator(estimator, X, y, LABEL_METRICS, folds=folds) == 0
    assert (
        bind_objective(fs.CVScore(estimator, "neg_log_loss", folds), X, y).engine == GENERIC_ENGINE
    )


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize(
    "case", ["constant", "duplicated", "discrete", "separated", "offset", "skewed"]
)
def test_degenerate_columns_are_declined_or_equal(estimator, case):
    X, y = make_classes(2, seed=4)
    match case:
        case "constant":
            X[:, 1] = 0.1
        case "duplicated":
            X[:, 1] = X[:, 0]
        case "discrete":
            X = np.digitize(X / X.std(axis=0) - (X / X.std(axis=0)).mean(axis=0), [-0.5, 0.5]) * 1.0
        case "separated":
            X[:, 1], X[:, 2] = y, X[:, 2] + 30 * (y ^ (np.arange(len(y)) == 7))
        case "skewed":
            X = np.exp(3 * (X - 4) / X.std(axis=0))
        case "offset":
            X[:, 1] += 1e11
    metrics = [name for name in list_metrics(estimator, y) if "f1" not in name]
    declined_fraction = compare_with_estimator(estimator, X, y, metrics)
    has_tied_distances = case == "discrete" and isinstance(estimator, KNeighborsClassifier)
    assert declined_fraction == 1 if has_tied_distances else declined_fraction < 0.7


@pytest.mark.parametrize(
    "estimator",
    [
        GaussianNB(var_smoothing=0.1, priors=[0.2, 0.3, 0.5]),
        LinearDiscriminantAnalysis(priors=[0.2, 0.3, 0.5], store_covariance=True),
        RidgeClassifier(30.0, class_weight="balanced"),
        RidgeClassifier(0.0, fit_intercept=False, class_weight={0: 0.3}, solver="svd"),
        KNeighborsClassifier(4, weights="distance", p=1),
        fs.PLSDA(),
    ],
    ids=repr,
)
def test_supported_parameters(estimator):
    assert compare_with_estimator(estimator, *make_classes(3, seed=5)) == 0


@pytest.mark.parametrize(
    ("estimator", "metric"),
    [
        (LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5), "accuracy"),
        (LinearDiscriminantAnalysis(tol=0.5), "accuracy"),
        (LinearDiscriminantAnalysis(n_components=1), "accuracy"),
        (RidgeClassifier(positive=True), "accuracy"),
        (RidgeClassifier(solver="lsqr"), "accuracy"),
        (RidgeClassifier(), "neg_log_loss"),
        (GaussianNB(), "roc_auc"),
        (GaussianNB(), "neg_brier_score"),
    ],
    ids=str,
)
def test_unsupported_parameters_and_metrics_use_generic_engine(estimator, metric):
    assert bind_objective(fs.CVScore(estimator, metric), *make_classes(3)).engine == GENERIC_ENGINE


def test_lda_declines_collinear_class_means():
    X, y = make_classes(3)
    X += np.array([y - X[y == code].mean(axis=0)[:, None] for code in range(3)])[
        y, :, range(len(y))
    ]
    X[y == 1, 0] += 1e-5
    folds = [(np.arange(len(y)), np.arange(len(y)))]
    assert compare_with_estimator(LinearDiscriminantAnalysis(), X, y, folds=folds) == 5 / 6


@pytest.mark.parametrize("estimator", ESTIMATORS[:4], ids=repr)
def test_chunked_and_uncached_scoring(estimator, monkeypatch):
    monkeypatch.setattr(classifier_scorer, "_MAX_CACHED_ENTRIES", 0)
    monkeypatch.setattr(classifier_scorer, "_MAX_CHUNK_ENTRIES", 1000)
    monkeypatch.setattr(linear, "_MAX_BATCHED_SIZE", 2)
    assert compare_with_estimator(estimator, *make_classes(2), ["roc_auc"]) == 0


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_forward_search_of_bands_reports_estimator_score(estimator):
    X, y = make_classes(2, seed=6)
    objective = fs.CVScore(estimator, "roc_auc", 3)
    result = fs.Search(
        space=fs.Wavelengths(band_width=2), objective=objective, strategy="forward"
    ).run(X, y)
    expected = cross_val_score(estimator, result.transform(X), y, scoring="roc_auc", cv=3).mean()
    assert result.engine != GENERIC_ENGINE
    assert result.score == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "estimator", [LinearRegression(), Ridge(), fs.PLS(2), KNeighborsRegressor()], ids=repr
)
def test_regression_fast_paths_compute_mape(estimator):
    X, y = make_regression_data()
    metric = "neg_mean_absolute_percentage_error"
    scorer = bind_objective(fs.CVScore(estimator, metric, 3), X, y)
    assert scorer.engine != GENERIC_ENGINE
    assert_scores_match(
        scorer,
        lambda subset: cross_val_score(estimator, X[:, subset], y, scoring=metric, cv=3).mean(),
        generate_batches(X.shape[1], np.random.default_rng(0), steps=1, batch_size=2),
    )
    y[0] = 0.0
    assert bind_objective(fs.CVScore(estimator, metric, 3), X, y).engine == GENERIC_ENGINE


def test_only_the_fold_with_a_tied_prediction_is_refitted(monkeypatch):
    X, y = make_classes(2)
    train, rows = np.r_[np.flatnonzero(y == 0)[:5], np.flatnonzero(y == 1)[:5]], np.arange(len(y))
    X[train[5:], 0] = X[train[:5], 0]
    folds = [(rows[25:], rows[:25]), (train, rows)]
    expected = cross_val_score(GaussianNB(), X[:, :1], y, cv=folds).mean()
    scorer, row_counts, fit = (
        bind_objective(fs.CVScore(GaussianNB(), cv=folds), X, y),
        [],
        GaussianNB.fit,
    )
    monkeypatch.setattr(
        GaussianNB, "fit", lambda *args: row_counts.append(len(args[1])) or fit(*args)
    )
    assert scorer.score(np.array([0])) == pytest.approx(expected)
    assert row_counts == [len(train)]


@pytest.mark.parametrize("metric", ["roc_auc", "neg_log_loss"])
def test_metric_of_class_scores_has_no_values_method(metric):
    # A plugin's fast path passes predicted labels to any metric that has one.
    scorer = bind_objective(fs.CVScore(GaussianNB(), metric), *make_classes(2))
    assert not hasattr(scorer.validation.metric, "values")

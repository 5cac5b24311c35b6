import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fsearch as fs
from fsearch.objectives import neighbours
from tests.oracles import (
    assert_scores_match,
    bind_objective,
    generate_batches,
    make_regression_data,
)

KNN_PARAMETERS = [{}, {"n_neighbors": 4, "p": 1}, {"n_neighbors": 1}, {"weights": "distance"}]


def assert_matches_sklearn(estimator, X, y, scoring=None, start=2):
    X, y = np.asarray(X), np.asarray(y)
    scorer = bind_objective(fs.CVScore(estimator, scoring, 3), X, y)
    assert scorer.engine == "shared distances"
    assert_scores_match(
        scorer,
        lambda subset: cross_val_score(estimator, X[:, subset], y, scoring=scoring, cv=3).mean(),
        generate_batches(X.shape[1], np.random.default_rng(0), start, steps=2, batch_size=3),
    )


@pytest.mark.parametrize("parameters", KNN_PARAMETERS, ids=str)
@pytest.mark.parametrize(("name", "start"), [("sonar", 1), ("sonar", 20), ("monks1", 3)])
def test_classifier_equals_scikit_learn_with_tied_distances(real, name, start, parameters):
    assert_matches_sklearn(
        KNeighborsClassifier(**parameters), real(name).X, real(name).y, start=start
    )


@pytest.mark.parametrize("parameters", KNN_PARAMETERS, ids=str)
@pytest.mark.parametrize("name", ["tecator", "corn"])
def test_regressor_equals_scikit_learn(real, name, parameters):
    assert_matches_sklearn(
        KNeighborsRegressor(**parameters), real(name).X, real(name).y, "neg_root_mean_squared_error"
    )


@pytest.mark.parametrize(
    "scoring", ["accuracy", "balanced_accuracy", "f1", "f1_macro", "f1_micro", "f1_weighted"]
)
def test_classification_metrics_with_standard_scaler(scoring):
    X, y = make_regression_data(rows=60)
    classes = (y > 1).astype(int) if scoring == "f1" else np.digitize(y, np.quantile(y, [0.1, 0.6]))
    assert_matches_sklearn(
        make_pipeline(StandardScaler(), KNeighborsClassifier(3)), X.round(1), classes, scoring
    )


def test_subsets_that_are_faster_to_refit_are_declined():
    X, y = make_regression_data(rows=10_000)
    scorer = bind_objective(fs.CVScore(KNeighborsRegressor()), X, y)
    assert np.isnan(scorer.inner.score(np.arange(2)))
    expected = cross_val_score(KNeighborsRegressor(), X[:, :2], y).mean()
    assert scorer.score(np.arange(2)) == pytest.approx(expected)


def test_scores_are_independent_of_kernel_call_length(monkeypatch):
    monkeypatch.setattr(neighbours, "_MAX_KERNEL_SECONDS", 1e-6)
    monkeypatch.setattr(neighbours, "_MAX_CHUNK_ENTRIES", 100)
    X, y = make_regression_data()
    assert_matches_sklearn(KNeighborsClassifier(), X, y > 0, "roc_auc")

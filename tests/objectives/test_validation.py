import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, mean_absolute_error, mean_pinball_loss
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fsearch as fs
from tests.oracles import bind_objective, compute_cv_rmse, make_regression_data


def evaluate_subset(objective, X, y, subset=(0, 2, 3), **row_arguments):
    return fs.Search(objective=objective, strategy="forward").evaluate(
        X, y, subset, **row_arguments
    )


@pytest.mark.parametrize(
    ("estimator", "scoring"),
    [
        (SVR(), None),
        (SVR(), "explained_variance"),
        (DecisionTreeRegressor(random_state=1), "neg_mean_absolute_error"),
        (make_pipeline(StandardScaler(), SVR()), make_scorer(mean_pinball_loss)),
        (LogisticRegression(), None),
        (LogisticRegression(), "neg_log_loss"),
        (SVC(), "f1_macro"),
        (DecisionTreeClassifier(random_state=1), "balanced_accuracy"),
    ],
    ids=str,
)
def test_cv_score_equals_cross_val_score(estimator, scoring):
    X, y = make_regression_data()
    if is_classifier(estimator):
        y = np.where(y > np.quantile(y, 0.3), "high", "low")
    expected = cross_val_score(estimator, X[:, [0, 2, 3]], y, scoring=scoring)
    search = fs.Search(objective=fs.CVScore(estimator, scoring), strategy="forward")
    result = search.adopt(X, y, [0, 2, 3])
    assert result.score == pytest.approx(expected.mean())
    assert result.details["fold_scores"] == pytest.approx(expected)


def test_weights_apply_to_fit_and_score():
    X, y = make_regression_data()
    weights = np.linspace(0.1, 3, len(y))
    folds, X_selected = list(KFold(5).split(X)), X[:, [0, 2, 3]]
    assert evaluate_subset(fs.CVRMSE(SVR()), X, y, sample_weight=weights) == pytest.approx(
        compute_cv_rmse(X_selected, y, folds, SVR(), weights)
    )
    errors = [
        mean_absolute_error(
            y[test],
            Ridge().fit(X_selected[train], y[train], weights[train]).predict(X_selected[test]),
            sample_weight=weights[test],
        )
        for train, test in folds
    ]
    for scoring in (
        "neg_mean_absolute_error",
        make_scorer(mean_absolute_error, greater_is_better=False),
    ):
        objective = fs.CVScore(make_pipeline(Ridge()), scoring)
        assert evaluate_subset(objective, X, y, sample_weight=weights) == pytest.approx(
            -np.mean(errors)
        )


def test_estimator_without_weight_support_raises():
    with pytest.raises(fs.InputError, match="KNeighborsRegressor cannot be fitted with weights"):
        evaluate_subset(
            fs.CVRMSE(KNeighborsRegressor()), *make_regression_data(), sample_weight=np.ones(40)
        )


@pytest.mark.parametrize(
    "cv",
    [
        5,
        KFold(3, shuffle=True),
        RepeatedKFold(n_splits=2, n_repeats=2),
        ShuffleSplit(3),
        LeaveOneOut(),
    ],
    ids=str,
)
def test_train_and_test_groups_are_disjoint(cv):
    groups = np.tile([f"specimen {number}" for number in range(10)], 3)
    folds = bind_objective(
        fs.CVRMSE(cv=cv), *make_regression_data(rows=30), groups=groups
    ).validation.folds
    for train, test in folds:
        assert not set(groups[train]) & set(groups[test])
        assert len(train) + len(test) == 30


def test_integer_cv_with_groups_uses_group_kfold():
    (X, y), groups = make_regression_data(), np.arange(40) % 7
    expected = compute_cv_rmse(X[:, [0, 2, 3]], y, GroupKFold(5).split(X, y, groups))
    assert evaluate_subset(fs.CVRMSE(), X, y, groups=groups) == pytest.approx(expected)


def test_explicit_folds_that_split_a_group_raise():
    X, y = make_regression_data()
    with pytest.raises(fs.InputError, match="on both sides"):
        evaluate_subset(fs.CVRMSE(cv=KFold(4).split(X)), X, y, groups=np.arange(40) % 7)


def test_search_seeds_splitter_and_estimator_without_mutation():
    X, y = make_regression_data()
    cv, forest = KFold(3, shuffle=True), RandomForestRegressor(3)

    def compute_score(**seeds):
        return fs.Search(objective=fs.CVRMSE(forest, cv), strategy="ranked", **seeds).evaluate(
            X, y, [0, 1]
        )

    assert (
        compute_score(random_state=1)
        == compute_score(random_state=1)
        == compute_score(random_state=2, fold_seed=1)
    )
    assert compute_score(random_state=1) != compute_score(random_state=2)
    assert (cv.random_state, forest.random_state, hasattr(forest, "estimators_")) == (
        None,
        None,
        False,
    )


def test_pipeline_receives_frame_with_names_and_dtypes():
    X, y = make_regression_data(columns=2)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "site": np.tile(["north", "south"], 20)})
    encoder = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")), remainder="passthrough"
    )
    model, y = make_pipeline(encoder, Ridge(0.01)), y + 9 * (frame["site"] == "north")
    result = fs.Search(objective=fs.CVScore(model), strategy="forward", max_size=2).run(frame, y)
    assert (result.names, result.n_failed) == (("a", "site"), 0)
    assert result.score == pytest.approx(cross_val_score(model, frame[["a", "site"]], y).mean())
    np.testing.assert_allclose(
        result.predict(frame), model.fit(frame[["a", "site"]], y).predict(frame)
    )


def test_missing_values_require_estimator_support():
    X, y = make_regression_data()
    X[3, 2] = np.nan
    for model in (
        HistGradientBoostingRegressor(max_iter=2),
        make_pipeline(SimpleImputer(), Ridge()),
    ):
        assert np.isfinite(evaluate_subset(fs.CVRMSE(model), X, y))
    for model in (None, fs.PLS(), SVR(), make_pipeline(StandardScaler(), SVR())):
        with pytest.raises(
            fs.InputError, match=r"NaN or infinity in the columns 'x2' .*row position 3"
        ):
            evaluate_subset(fs.CVRMSE(model), X, y)


def test_excluded_columns_are_not_validated():
    X, y = make_regression_data(columns=3)
    frame = pd.DataFrame(X, columns=list("abc")).assign(
        id=[f"s{row}" for row in range(40)], missing=np.nan
    )
    for objective in (fs.CVRMSE(), fs.CVRMSE(fs.PLS()), fs.CVRMSE(SVR()), fs.CFS(), fs.BIC()):
        result = fs.Search(
            objective=objective, strategy="exhaustive", exclude=["id", "missing"]
        ).run(frame, y)
        expected = fs.Search(objective=objective, strategy="exhaustive").run(X, y)
        assert (result.subset, result.score) == (expected.subset, pytest.approx(expected.score))


def test_failure_in_one_fold_fails_the_subset():
    X, y = make_regression_data(columns=3)
    X[:, 0], X[0, 0] = y, 1e9

    class FailingRidge(Ridge):
        def predict(self, X):
            if X.max() > 1e8:
                raise FloatingPointError("too large")
            return super().predict(X)

    result = fs.Search(objective=fs.CVScore(FailingRidge()), strategy="exhaustive").run(X, y)
    assert (0 in result.subset, result.n_failed) == (False, 4)
    assert "FloatingPointError: too large" in repr(result)

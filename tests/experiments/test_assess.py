import json

import attrs
import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE, SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import fsearch as fs
from fsearch.runner import executor
from fsearch.utils import parallel

FORWARD = fs.Search(objective=fs.CVRMSE(), strategy="forward", max_size=3)


def make_linear_data(rows=40, columns=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, 2 * X[:, 0] - X[:, 2] + rng.normal(0, 0.5, rows)


def compute_rmse(y, predicted, weights=None):
    return metrics.root_mean_squared_error(y, predicted, sample_weight=weights)


def test_noise_has_optimistic_search_score_and_no_skill():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 200)), rng.normal(size=40)
    assessment = fs.assess(attrs.evolve(FORWARD, max_size=10), X, y)
    assert assessment.result.score < 0.5 * y.std()
    assert assessment.rmse > y.std()
    assert assessment.optimism > 0.5 * y.std()
    assert assessment.stability < 0.2
    assert "No skill" in repr(assessment)


@pytest.mark.slow
def test_peach_matches_sklearn_nested_loop(real):
    X, y = real("peach").X.to_numpy(), real("peach").y.to_numpy()
    expected, baseline = np.empty((2, len(y)))
    for train, test in KFold(4).split(X):
        pca = PCA(6, svd_solver="full").fit(X[train])
        scores, selected, best = pca.transform(X[train]), [], np.inf
        while len(selected) < 3:
            errors = {
                unit: compute_rmse(
                    y[train], cross_val_predict(LinearRegression(), X_subset, y[train])
                )
                for unit in range(6)
                if unit not in selected
                for X_subset in [scores[:, [*selected, unit]]]
            }
            if min(errors.values()) >= best:
                break
            selected.append(min(errors, key=errors.get))
            best = errors[selected[-1]]
        model = LinearRegression().fit(scores[:, selected], y[train])
        expected[test] = model.predict(pca.transform(X[test])[:, selected])
        count = min(
            range(1, 7),
            key=lambda count: compute_rmse(
                y[train], cross_val_predict(LinearRegression(), scores[:, :count], y[train])
            ),
        )
        model = LinearRegression().fit(scores[:, :count], y[train])
        baseline[test] = model.predict(pca.transform(X[test])[:, :count])
    assessment = fs.assess(attrs.evolve(FORWARD, space=fs.PrincipalComponents(6)), X, y, cv=4)
    np.testing.assert_allclose(assessment.predictions, expected, rtol=1e-8)
    assert assessment.rmse == pytest.approx(compute_rmse(y, expected))
    assert assessment.baseline_rmse == pytest.approx(compute_rmse(y, baseline), rel=1e-6)
    assert assessment.r2 == pytest.approx(metrics.r2_score(y, expected))
    assert assessment.bias == pytest.approx(np.mean(expected - y))
    assert assessment.sep == pytest.approx(np.std(expected - y, ddof=1))
    assert assessment.rpd == pytest.approx(np.std(y, ddof=1) / assessment.sep)


class CenteringTransformer(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.mean_ = X.mean(axis=0) + np.mean(y)
        return self

    def transform(self, X):
        return np.tanh(X - self.mean_)


@pytest.mark.parametrize("space", ["Columns", fs.PrincipalComponents(4)], ids=str)
def test_test_rows_do_not_leak_into_fit(space):
    X, y = make_linear_data()
    search = attrs.evolve(FORWARD, space=space, preprocess=CenteringTransformer())
    before = fs.assess(search, X, y, cv=5)
    # Rows 0 to 7 are the first test fold. If any fit used them, row 0's prediction would change.
    X[1:8], y[:8] = 9 * X[1:8] + 3, -y[:8] + 5
    after = fs.assess(search, X, y, cv=5)
    assert after.predictions[0] == before.predictions[0]
    assert after.baseline_predictions[0] == before.baseline_predictions[0]
    assert after.by_fold().search_score[0] == before.by_fold().search_score[0]
    assert not np.allclose(after.predictions[8:], before.predictions[8:])


@pytest.mark.parametrize(
    "cv", [3, KFold(3, shuffle=True), RepeatedKFold(n_splits=3, n_repeats=2), LeaveOneOut()]
)
def test_groups_are_disjoint_in_inner_and_outer_splits(cv):
    groups = np.tile(np.arange(10), 3)
    overlaps = []

    class Spy(Ridge):
        def fit(self, X, y):
            self.seen_ = set(X[:, 0])
            return super().fit(X, y)

        def predict(self, X):
            overlaps.append(self.seen_ & set(X[:, 0]))
            return super().predict(X)

    X, y = make_linear_data(30, 3)
    X[:, 0] = groups
    search = fs.Search(objective=fs.CVRMSE(Spy(), cv=3), strategy="forward", include=[0])
    assessment = fs.assess(search, X, y, cv=cv, groups=groups)
    assert len(overlaps) > 3 * len(assessment.outcomes)
    assert not any(overlaps)


def test_predictions_are_averaged_per_specimen():
    data = fs.datasets.make_spectra(12, 20, replicates=3)
    labels = np.array([f"s{11 - group}" for group in data.groups])
    assessment = fs.assess(FORWARD, data.X, data.y, groups=labels, cv=3)
    means = (
        pd.DataFrame({"y": data.y, "p": assessment.predictions}).groupby(labels, sort=False).mean()
    )
    np.testing.assert_allclose(assessment.per_specimen().predictions, means.p)
    assert assessment.per_specimen().rmse == pytest.approx(compute_rmse(means.y, means.p))
    with pytest.raises(fs.InputError, match="groups="):
        fs.assess(FORWARD, *make_linear_data()).per_specimen()


def test_replicates_do_not_narrow_interval():
    X, y = make_linear_data(30)
    test = make_linear_data(20, seed=1)
    copies = fs.Dataset(test[0].repeat(5, axis=0), test[1].repeat(5), np.arange(20).repeat(5))
    original, copied = fs.assess(FORWARD, X, y, test=test), fs.assess(FORWARD, X, y, test=copies)
    assert copied.interval == pytest.approx(original.interval)
    assert original.interval[0] < original.difference < original.interval[1]


def test_interval_is_corrected_t_interval_for_mean_loss():
    from scipy.stats import sem, t

    X, y = make_linear_data(80, 25)
    assessment = fs.assess(FORWARD, X, y, scoring="neg_mean_squared_error")
    gains = (assessment.baseline_predictions - y) ** 2 - (assessment.predictions - y) ** 2
    expected = t.interval(0.95, 79, gains.mean(), sem(gains) * np.sqrt(1 + 5 * 16 / 64))
    assert assessment.interval == pytest.approx(expected)


def test_test_set_is_aligned_by_label_and_checked_for_leaks():
    data = fs.datasets.make_spectra(40, 20)
    X, y, new = data.X[:30], data.y[:30], data.X[30:]
    assessment = fs.assess(FORWARD, X, y, test=(new.iloc[:, ::-1], data.y[30:]))
    np.testing.assert_allclose(assessment.predictions, FORWARD.run(X, y).predict(new))
    test = fs.Dataset(new, data.y[30:], range(29, 39))
    assessment = fs.assess(FORWARD, X, y, groups=range(30), test=test)
    assert assessment.to_frame()["row"].tolist() == list(range(1, 10))
    assert "1 of the 10 test rows" in repr(assessment)


def test_sample_weight_applies_to_fit_and_metrics():
    X, y = make_linear_data()
    weights = np.random.default_rng(1).uniform(0.1, 3, 40)
    assessment = fs.assess(FORWARD, X, y, cv=5, sample_weight=weights)
    params = {"sample_weight": weights}
    baseline = cross_val_predict(LinearRegression(), X, y, params=params)
    assert assessment.baseline_rmse == pytest.approx(compute_rmse(y, baseline, weights))
    assert assessment.r2 == pytest.approx(metrics.r2_score(y, assessment.predictions, **params))


def test_multi_target_metrics_are_pooled():
    X, y = make_linear_data()
    Y = pd.DataFrame({"fat": y, "water": 10 * X[:, 1] + y})
    assessment = fs.assess(FORWARD, X, Y)
    assert assessment.rmse == pytest.approx(
        metrics.mean_squared_error(Y, assessment.predictions) ** 0.5
    )
    assert assessment.r2 == pytest.approx(metrics.r2_score(Y, assessment.predictions))
    assert assessment.by_target().rmse["water"] == pytest.approx(
        compute_rmse(Y.water, assessment.predictions[:, 1])
    )
    assert len(assessment.to_frame()) == 80


@pytest.mark.parametrize("labels", [np.array(["a", "b", "c"]), np.arange(3)])
def test_classification_uses_stratified_folds_and_metrics(labels):
    X, y = make_linear_data(60, 4)
    y, knn = labels[np.digitize(y, [-1, 2])], KNeighborsClassifier(3)
    search = fs.Search(objective=fs.CVScore(knn, "balanced_accuracy", 3), strategy="forward")
    assessment = fs.assess(search, X, y, cv=5)
    expected, fold_scores = y.copy(), []
    for train, test in StratifiedKFold(5).split(X, y):
        expected[test] = search.run(X[train], y[train]).predict(X[test])
        fold_scores.append(metrics.balanced_accuracy_score(y[test], expected[test]))
    assert assessment.predictions.tolist() == expected.tolist()
    assert assessment.balanced_accuracy == pytest.approx(
        metrics.balanced_accuracy_score(y, expected)
    )
    assert assessment.f1 == pytest.approx(metrics.f1_score(y, expected, average="macro"))
    assert assessment.kappa == pytest.approx(metrics.cohen_kappa_score(y, expected))
    assert assessment.baseline_accuracy == pytest.approx(cross_val_score(knn, X, y).mean())
    assert assessment.optimism == pytest.approx(assessment.search_score - np.mean(fold_scores))
    np.testing.assert_array_equal(assessment.confusion, metrics.confusion_matrix(y, expected))
    assert not hasattr(assessment, "rmse")


def test_regression_objective_treats_integer_target_as_numeric():
    X, y = make_linear_data()
    y = np.digitize(y, [-1, 1])
    baseline = cross_val_predict(LinearRegression(), X, y, cv=KFold(5))
    assert fs.assess(FORWARD, X, y, cv=5).baseline_rmse == pytest.approx(compute_rmse(y, baseline))


def test_filter_requires_estimator_and_has_no_optimism():
    X, y = make_linear_data()
    search = fs.Search(objective=fs.CFS(), strategy="forward")
    with pytest.raises(fs.InputError, match="estimator="):
        fs.assess(search, X, y)
    assessment = fs.assess(search, X, y, estimator=Ridge(), cv=5)
    assert assessment.baseline_rmse == pytest.approx(
        compute_rmse(y, cross_val_predict(Ridge(), X, y))
    )
    assert json.loads(json.dumps(assessment.to_dict(), allow_nan=False))["optimism"] is None


def test_bic_has_a_baseline_on_wide_data():
    X, y = make_linear_data(20, 50)
    assessment = fs.assess(attrs.evolve(FORWARD, objective=fs.BIC()), X, y)
    assert assessment.baseline_rmse == pytest.approx(fs.assess(FORWARD, X, y).baseline_rmse)


def test_sklearn_methods_match_cross_val_predict():
    X, y = make_linear_data()
    selector = SelectKBest(f_regression, k=2)
    pipeline, rfe = make_pipeline(selector, Ridge()), RFE(Ridge(), n_features_to_select=2)
    baseline = cross_val_predict(Ridge(), X, y)
    for method, estimator, reference in [
        (selector, Ridge(), pipeline),
        (pipeline, None, pipeline),
        (rfe, None, rfe),
    ]:
        assessment = fs.assess(method, X, y, estimator=estimator, cv=5)
        np.testing.assert_allclose(assessment.predictions, cross_val_predict(reference, X, y))
        np.testing.assert_allclose(assessment.baseline_predictions, baseline)
        fitted_selector = rfe if method is rfe else selector
        supports = [
            fitted_selector.fit(X[rows], y[rows]).get_support() for rows, _ in KFold(5).split(X)
        ]
        np.testing.assert_allclose(assessment.frequency, np.mean(supports, axis=0))
    assert np.isnan(fs.assess(Ridge(), X, y).baseline_rmse)


def test_stability_equals_mean_kuncheva_index_at_fixed_size():
    X, y = make_linear_data(30, 12)
    assessment = fs.assess(attrs.evolve(FORWARD, min_size=4, max_size=4, exclude=[10, 11]), X, y)
    selected = [set(names) for names in assessment.by_fold().names]
    mean_overlap = np.mean([len(a & b) for i, a in enumerate(selected) for b in selected[:i]])
    assert assessment.stability == pytest.approx((mean_overlap - 1.6) / (4 - 1.6))


def test_rows_that_are_never_held_out_have_no_prediction():
    assessment = fs.assess(FORWARD, *make_linear_data(), cv=ShuffleSplit(2, test_size=5))
    assert np.flatnonzero(np.isfinite(assessment.predictions)).tolist() == sorted(
        set(assessment.to_frame().row)
    )


@pytest.mark.parametrize("backend", [pytest.param("loky", marks=pytest.mark.slow), "threading"])
def test_metrics_are_independent_of_n_jobs(backend, monkeypatch):
    monkeypatch.setattr(parallel, "_START_SECONDS", 0)
    monkeypatch.setattr(parallel, "_WARM_START_SECONDS", 0)
    monkeypatch.setattr(parallel, "_POLL_INTERVAL_SECONDS", 0)
    search = attrs.evolve(FORWARD, objective=fs.CVRMSE(Ridge(), KFold(3, shuffle=True)))
    options = {"cv": KFold(6, shuffle=True), "random_state": 3}
    with joblib.parallel_config(backend=backend):
        parallel_assessment = fs.assess(search, *make_linear_data(), n_jobs=2, **options)
    assert (
        parallel_assessment.to_dict() == fs.assess(search, *make_linear_data(), **options).to_dict()
    )


@pytest.mark.filterwarnings("ignore:The search was interrupted")
def test_keyboard_interrupt_stops_assessment():
    calls = []

    @fs.objective("maximize")
    def interrupted(X, y):
        calls.append(1)
        if len(calls) == 8:
            raise KeyboardInterrupt
        return X.shape[1]

    with pytest.raises(KeyboardInterrupt):
        fs.assess(
            fs.Search(objective=interrupted, strategy="forward"),
            *make_linear_data(),
            estimator=Ridge(),
        )
    assert len(calls) == 8


def test_sorted_rows_in_unshuffled_folds_emit_note():
    X, y = make_linear_data()
    X, y = X[y.argsort()], np.sort(y)
    assert "sorted by target" in repr(fs.assess(FORWARD, X, y, cv=5))
    assert "sorted by target" not in repr(fs.assess(FORWARD, X, y, cv=KFold(shuffle=True)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "cv must be"),
        ({"cv": [(range(30), range(25, 40))]}, "on both sides"),
        ({"test": 0.2}, "test must be"),
        ({"test": (np.ones((4, 2)), np.ones(4))}, "In the test set"),
        ({"estimator": Ridge}, "estimator must be"),
        ({"random_state": -1}, "random_state"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_invalid_arguments_raise(options, message):
    with pytest.raises(fs.InputError, match=message):
        fs.assess(FORWARD, *make_linear_data(), **options)


def test_folds_resume_from_a_checkpoint(tmp_path, monkeypatch):
    search = attrs.evolve(FORWARD, objective=fs.CVRMSE(KNeighborsRegressor(), cv=2))
    first = fs.assess(search, *make_linear_data(), cv=3, checkpoint=tmp_path / "journal")
    batch_sizes, score_batch = [], executor.score_batch

    def record_batch(function, batch, *arguments):
        batch_sizes.append(len(batch))
        return score_batch(function, batch, *arguments)

    monkeypatch.setattr(executor, "score_batch", record_batch)
    resumed = fs.assess(
        search, *make_linear_data(), cv=3, checkpoint=tmp_path / "journal", baseline=False
    )
    assert resumed.rmse == first.rmse
    assert batch_sizes == [1] * 3  # each fold verifies one stored score


def test_result_argument_must_match_samples():
    X, y = make_linear_data()
    result = FORWARD.run(X, y)
    assert fs.assess(FORWARD, X, y, result=result).result is result
    with pytest.raises(fs.InputError, match="this X and y"):
        fs.assess(FORWARD, X[:30], y[:30], test=(X[30:], y[30:]), result=result)


def test_optimism_is_nan_for_rmse_objective_with_classifier():
    X, y = make_linear_data()
    assessment = fs.assess(attrs.evolve(FORWARD, objective=fs.CVRMSE(fs.PLSDA(2))), X, (y > 0) * 1)
    assert assessment.accuracy > 0.7
    assert np.isnan(assessment.optimism)


def test_estimator_with_search_parameter_receives_column_labels():
    class LabelChecker(BaseEstimator):
        def __init__(self, search):
            self.search = search

        def fit(self, X, y):
            assert list(X.columns) == list("abcdef")
            return self

        def predict(self, X):
            return X["a"].to_numpy()

    X, y = make_linear_data()
    assessment = fs.assess(LabelChecker(FORWARD), pd.DataFrame(X, columns=list("abcdef")), y)
    np.testing.assert_array_equal(assessment.predictions, X[:, 0])

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SequentialFeatureSelector, VarianceThreshold
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score, cross_validate
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import fsearch as fs

DATA = fs.datasets.make_spectra(30, 16)
X, Y = DATA.X, DATA.y


def make_forward_search(objective=None, **settings):
    return fs.Search(objective=objective or fs.CVRMSE(), strategy=fs.Forward(), **settings)


def test_matches_sequential_feature_selector():
    scoring = "neg_mean_squared_error"
    expected = SequentialFeatureSelector(Ridge(1e-3), n_features_to_select=2, scoring=scoring)
    actual = fs.SubsetSelector(
        make_forward_search(fs.CVScore(Ridge(1e-3), scoring), min_size=2, max_size=2)
    )
    values = X.to_numpy()
    assert np.array_equal(actual.fit_transform(values, Y), expected.fit_transform(values, Y))
    assert np.array_equal(actual.get_support(True), expected.get_support(True))
    assert np.array_equal(actual.get_feature_names_out(), expected.get_feature_names_out())


@pytest.mark.parametrize(
    "search",
    [
        make_forward_search(max_size=3, preprocess=StandardScaler()),
        make_forward_search(max_size=2, space=fs.Wavelengths(band_width=3)),
        make_forward_search(space=fs.PrincipalComponents(4)),
        fs.Ensemble([make_forward_search(max_size=2), make_forward_search(max_size=4)]),
    ],
)
def test_selector_matches_its_result(search):
    result, fitted = search.run(X, Y), fs.SubsetRegressor(search).fit(X, Y)
    new = fs.datasets.make_spectra(5, 16, random_state=1).X
    pd.testing.assert_frame_equal(fitted.transform(new.iloc[:, ::-1]), result.transform(new))
    assert np.array_equal(fitted.transform(new.to_numpy()), result.transform(new.to_numpy()))
    assert np.array_equal(fitted.predict(new), result.predict(new))
    assert list(fitted.get_feature_names_out()) == [str(name) for name in result.feature_names]
    with pytest.raises(fs.InputError, match="lacks"):
        fitted.predict(new.rename(columns=lambda label: label + 1000))


def test_support_masks_input_columns():
    values = np.c_[np.ones(30), X.to_numpy()[:, :4]]
    fitted = fs.SubsetSelector(make_forward_search(preprocess=VarianceThreshold(), max_size=1))
    fitted.fit(values, values[:, 3])
    assert fitted.get_support(indices=True).tolist() == [3]
    assert fitted.get_feature_names_out(list("abcde")).tolist() == ["d"]
    for search in (
        make_forward_search(space=fs.PrincipalComponents(3)),
        make_forward_search(preprocess=PCA(5)),
    ):
        with pytest.raises(fs.InputError, match="extracted"):
            fs.SubsetSelector(search).fit(values, Y).get_support()


def test_each_value_of_a_grid_reaches_the_model():
    alphas = [1e-6, 1e-2, 10]
    grid = GridSearchCV(
        fs.SubsetRegressor(make_forward_search(fs.CVRMSE(Ridge()), min_size=16)),
        {"search__objective__estimator__alpha": alphas},
        cv=3,
    ).fit(X, Y)
    unweighted = [cross_val_score(Ridge(alpha), X, Y, cv=3).mean() for alpha in alphas]
    assert grid.cv_results_["mean_test_score"] == pytest.approx(unweighted, rel=1e-6)


@pytest.mark.parametrize("routing", [False, True])
def test_groups_and_weights_reach_the_search(routing):
    data = fs.datasets.make_spectra(10, 8, replicates=3)
    weights = np.arange(1.0, 31)
    with sklearn.config_context(enable_metadata_routing=routing):
        selector, model = fs.SubsetSelector(make_forward_search(max_size=2)), LinearRegression()
        received = {"params": {"select__groups": data.groups, "select__sample_weight": weights}}
        received["groups"] = data.groups
        if routing:
            selector.set_fit_request(sample_weight=True)
            model.set_fit_request(sample_weight=False).set_score_request(sample_weight=True)
            received = {"params": {"groups": data.groups, "sample_weight": weights}}
        actual = cross_validate(
            Pipeline([("select", selector), ("model", model)]),
            data.X,
            data.y,
            cv=GroupKFold(2),
            return_estimator=True,
            return_indices=True,
            error_score="raise",
            **received,
        )
    for pipeline, rows in zip(actual["estimator"], actual["indices"]["train"], strict=True):
        samples = pipeline[0].result_.samples
        assert np.array_equal(samples.groups, data.groups[rows])
        assert np.array_equal(samples.sample_weight, weights[rows])


def test_a_weight_acts_as_repeated_rows_of_the_same_fold():
    weights = np.random.default_rng(0).integers(1, 4, 30)
    rows = np.repeat(np.arange(30), weights)
    model = fs.SubsetRegressor(make_forward_search(fs.CVRMSE(cv=KFold(3)), max_size=3))
    weighted = model.fit(X, Y, sample_weight=weights).predict(X)
    assert model.fit(X.iloc[rows], Y.iloc[rows], groups=rows).predict(X) == pytest.approx(weighted)


def test_a_generator_of_splits_survives_cloning():
    model = fs.SubsetSelector(make_forward_search(fs.CVRMSE(cv=KFold(3).split(X)), max_size=2))
    expected = make_forward_search(fs.CVRMSE(cv=3), max_size=2).run(X, Y).score
    assert [sklearn.clone(model).fit(X, Y).result_.score for _ in "ab"] == [expected] * 2


def test_interrupt_stores_best_subset_and_stops_grid_search():
    started = []

    @attrs.frozen
    class Stopped(fs.Strategy):
        def search(self, evaluator, rng):
            started.append(evaluator.cost([2]))
            raise KeyboardInterrupt

    model = fs.SubsetRegressor(fs.Search(objective=fs.CVRMSE(), strategy=Stopped()))
    with pytest.raises(KeyboardInterrupt):
        GridSearchCV(model, {"search__max_size": [1, 2]}).fit(X, Y)
    assert len(started) == 1
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    assert (model.result_.subset, model.result_.stop_reason) == ((2,), "interrupted")


def test_text_columns_reach_dtype_column_selector():
    frame = pd.DataFrame({"noise": X.iloc[:, 0], "kind": ["a", "b", "c"] * 10})
    y = frame["kind"].map({"a": 1.0, "b": 5.0, "c": 2.0})
    encode = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")), remainder="passthrough"
    )
    search = make_forward_search(fs.CVRMSE(make_pipeline(encode, LinearRegression())), max_size=1)
    fitted = fs.SubsetRegressor(search).fit(frame, y)
    assert fitted.predict(frame) == pytest.approx(y)
    assert fitted.transform(frame).equals(frame[["kind"]])


def test_excluded_column_is_not_validated():
    frame = X.rename(columns=str).assign(blank=np.nan)
    fitted = fs.SubsetRegressor(make_forward_search(exclude="blank", max_size=2)).fit(frame, Y)
    assert np.isfinite(fitted.predict(frame)).all()


def test_input_container_does_not_change_result(tmp_path):
    values = X.to_numpy().astype(np.float32)
    np.save(tmp_path / "X.npy", values)
    forms = [
        np.asfortranarray(values),
        values.astype(np.longdouble),
        np.repeat(values, 2, axis=1)[:, ::2],
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        values.tolist(),
        pl.DataFrame(values),
    ]
    model = fs.SubsetRegressor(make_forward_search(max_size=3))
    expected = model.fit(values, Y).predict(values)
    for form in forms:
        assert np.array_equal(model.fit(form, list(Y)).predict(form), expected)
    with pytest.raises(fs.InputError, match="sparse"):
        model.fit(sparse.csr_array(values), Y)


def test_classifier_exposes_model_methods():
    data = fs.datasets.make_xor(2)
    y = np.where(data.y == data.y.iloc[0], "no", "yes")
    search = fs.Search(objective=fs.Consistency(), strategy=fs.Exhaustive())
    svm = fs.SubsetClassifier(search, SVC()).fit(data.X, y)
    selected = data.X[["x1", "x4"]]
    expected = SVC().fit(selected, y).decision_function(selected)
    assert svm.decision_function(data.X) == pytest.approx(expected)
    assert not hasattr(svm, "predict_proba")
    tree = fs.SubsetClassifier(search, DecisionTreeClassifier()).fit(data.X, y)
    assert np.array_equal(tree.classes_[tree.predict_proba(data.X).argmax(axis=1)], y)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (fs.SubsetRegressor(make_forward_search(fs.CFS())), "estimator="),
        (fs.SubsetClassifier(make_forward_search()), "needs a classifier"),
        (fs.SubsetRegressor(make_forward_search(), SVC()), "needs a regressor"),
        (fs.SubsetSelector(Ridge()), "takes an fs.Search"),
    ],
)
def test_mismatched_estimator_type_is_rejected(estimator, message):
    with pytest.raises(fs.InputError, match=message):
        estimator.fit(X, np.arange(30) % 2)

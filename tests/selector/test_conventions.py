import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import estimator_checks, get_tags

import fsearch as fs


def make_forward_search(objective=None, **settings):
    return fs.Search(objective=objective or fs.CVRMSE(cv=2), strategy=fs.Forward(), **settings)


LOGISTIC = fs.CVScore(LogisticRegression(solver="newton-cholesky"), cv=2)
PAIR = fs.Ensemble(
    [make_forward_search(max_size=1), make_forward_search(fs.CVRMSE(fs.PLS(2), cv=2), max_size=2)]
)
ESTIMATORS = {
    "selector": fs.SubsetSelector(make_forward_search()),
    "filter": fs.SubsetSelector(make_forward_search(fs.CFS())),
    "components": fs.SubsetSelector(make_forward_search(space=fs.PrincipalComponents(1))),
    "regressor": fs.SubsetRegressor(make_forward_search(max_size=3)),
    "ensemble": fs.SubsetRegressor(PAIR),
    "classifier": fs.SubsetClassifier(
        fs.Search(objective=LOGISTIC, strategy=fs.Ranked(), max_size=2)
    ),
}


@fs.objective(direction="maximize")
def spread(X, y):
    return X.std(axis=0).mean()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_check_estimator(name):
    estimator_checks.check_estimator(ESTIMATORS[name])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "check",
    [
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_sample_weights_pandas_series",
        "check_sample_weights_not_an_array",
        "check_sample_weights_list",
        "check_sample_weights_shape",
        "check_sample_weights_not_overwritten",
    ],
)
@pytest.mark.parametrize("name", ["selector", "components", "regressor"])
def test_checks_omitted_by_check_estimator(name, check):
    getattr(estimator_checks, check)(name, ESTIMATORS[name])


def test_set_params_does_not_modify_user_objects():
    model = make_pipeline(StandardScaler(), Ridge(alpha=1))
    search = make_forward_search(fs.CVRMSE(model), max_size=2)
    selector = fs.SubsetSelector(search).set_params(
        search__objective__estimator__ridge__alpha=7, search__min_size=4, search__max_size=5
    )
    changed = selector.get_params()
    assert changed["search__objective__estimator__ridge__alpha"] == 7
    assert (changed["search__min_size"], changed["search__max_size"]) == (4, 5)
    assert (model[-1].alpha, search.max_size) == (1, 2)

    step, final = Ridge(alpha=2), Ridge(alpha=3)
    regressor = fs.SubsetRegressor(search, final).set_params(
        search__objective__estimator__ridge=step,
        search__objective__estimator__ridge__alpha=9,
        search__strategy__floating=True,
        search__strategy="backward",
        estimator__alpha=8,
    )
    assert regressor.search.strategy == fs.Backward(floating=True)
    assert (regressor.search.objective.estimator[-1].alpha, regressor.estimator.alpha) == (9, 8)
    assert (step.alpha, final.alpha) == (2, 3)


def test_an_ensembles_members_are_numbered():
    selector = fs.SubsetSelector(PAIR)
    key = "search__searches__1__objective__estimator__max_components"
    assert selector.set_params(**{key: 4}).get_params()[key] == 4
    assert PAIR.searches[1].objective.estimator.max_components == 2


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_listed_parameter_can_be_set(name):
    estimator = clone(ESTIMATORS[name])
    before = repr(estimator.search)
    assert repr(estimator.set_params(**estimator.get_params()).search) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"search__strategy__toll": 1}, "Did you mean 'tol'"),
        ({"search__objective__estimator__alpha": 1}, "search__objective__estimator=None"),
        ({"search__min_size": 0}, "min_size must be"),
        ({"serch__min_size": 1}, "serch"),
    ],
)
def test_unknown_parameter_is_named_in_error(change, message):
    with pytest.raises(ValueError, match=message):
        fs.SubsetSelector(make_forward_search()).set_params(**change)


@pytest.mark.parametrize(
    "search", [make_forward_search(max_size=3), make_forward_search(spread), PAIR]
)
def test_pickle_and_clone(search):
    data = fs.datasets.make_spectra(20, 12)
    fitted = fs.SubsetSelector(search).fit(data.X, data.y)
    for copied in (pickle.loads(pickle.dumps(fitted)), clone(fitted).fit(data.X, data.y)):
        assert copied.transform(data.X).equals(fitted.transform(data.X))


@pytest.mark.parametrize(
    "estimator",
    [
        fs.SubsetSelector(make_forward_search()),
        fs.SubsetSelector(make_forward_search(preprocess=SimpleImputer())),
        fs.SubsetSelector(make_forward_search(preprocess=StandardScaler())),
        fs.SubsetSelector(
            make_forward_search(fs.CVRMSE(make_pipeline(SimpleImputer(), Ridge()), cv=2))
        ),
        fs.SubsetSelector(make_forward_search(fs.CVScore(DecisionTreeClassifier(), cv=2))),
        fs.SubsetSelector(make_forward_search(fs.Consistency())),
        fs.SubsetSelector(make_forward_search(fs.CFS(), space=fs.PrincipalComponents(2))),
        fs.SubsetClassifier(make_forward_search(fs.CFS(), min_size=3), SVC()),
        fs.SubsetClassifier(
            make_forward_search(fs.CFS(), min_size=3, preprocess=SimpleImputer()), SVC()
        ),
    ],
)
def test_allow_nan_tag_matches_fit(estimator):
    X = np.random.default_rng(0).normal(size=(30, 3))
    y = (X[:, 0] > 0).astype(int)
    X[4, 0] = np.nan
    if get_tags(estimator).input_tags.allow_nan:
        assert len(estimator.fit(X, y).transform(X)) == 30
    else:
        with pytest.raises(ValueError, match="NaN"):
            estimator.fit(X, y)

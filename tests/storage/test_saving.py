import datetime
import json
import pickle
import sys
import warnings
import zipfile
from decimal import Decimal
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy.signal import savgol_filter
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fsearch as fs
from fsearch.search.saving import build_ensemble_record
from fsearch.storage.allowlist import resolve_constructor
from fsearch.storage.component_specs import build_spec
from fsearch.storage.container import read_container, write_container
from fsearch.storage.json_codec import Reference
from fsearch.storage.schema import STORED_CLASS_NAMES

pytestmark = pytest.mark.filterwarnings("error:Refitted")

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures"
DATA, NEW_DATA = (fs.datasets.make_spectra(30, 12, random_state=seed) for seed in (0, 1))
BASE_SEARCH = fs.Search(objective=fs.CVRMSE(cv=3), strategy="Forward", max_size=2)
SMOOTHER = FunctionTransformer(savgol_filter, kw_args={"window_length": 5, "polyorder": 2})
SEARCH_OVERRIDES = {
    "default": {},
    "limits": {"include": [1100.0], "exclude": [3], "max_evaluations": 9, "random_state": None},
    "components": {"space": fs.PrincipalComponents(5), "strategy": "Exhaustive"},
    "bands": {"space": fs.Wavelengths(n_bands=4), "objective": fs.CVRMSE(fs.PLS(3))},
    "groups": {"space": fs.Columns({"a": [5, 1], "b": [0], "c": [2, 3]})},
    "smoothed": {"preprocess": make_pipeline(SMOOTHER, FunctionTransformer(np.tanh))},
    "screened": {"preprocess": SelectKBest(f_regression, k=4).set_output(transform="pandas")},
    "repeated": {"objective": fs.CVRMSE(cv=RepeatedKFold(n_splits=3, n_repeats=2))},
    "splits": {"objective": fs.CVRMSE(cv=KFold(3).split(DATA.X))},
    "generator": {"objective": fs.CVRMSE(Ridge(random_state=np.random.RandomState(1)))},
    "forest": {"objective": fs.CVRMSE(RandomForestRegressor(2), cv=2), "max_evaluations": 2},
    "kernel": {
        "objective": fs.CVRMSE(GaussianProcessRegressor(RBF() + WhiteKernel(), optimizer=None)),
        "max_evaluations": 2,
    },
    "scorer": {
        "objective": fs.CVScore(Ridge(), make_scorer(mean_absolute_error, greater_is_better=False))
    },
}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "result.fsearch"


def assert_same_record(loaded, result):
    for name in ["subset", "names", "score", "label", "direction", "n_evaluations", "stop_reason"]:
        assert getattr(loaded, name) == getattr(result, name)
    assert repr(loaded) == repr(result)
    assert len(repr(loaded.search)) == len(repr(result.search))  # addresses may differ
    pd.testing.assert_frame_equal(loaded.to_frame(), result.to_frame())
    if isinstance(result, fs.Result):
        assert loaded.path == result.path
        assert dict(loaded.explored) == dict(result.explored)


@pytest.mark.parametrize("name", SEARCH_OVERRIDES)
def test_loaded_result_predicts_and_reruns(file, name):
    result = attrs.evolve(BASE_SEARCH, **SEARCH_OVERRIDES[name]).run(DATA.X, DATA.y)
    loaded = fs.load(result.save(file))
    assert_same_record(loaded, result)
    np.testing.assert_array_equal(loaded.predict(NEW_DATA.X), result.predict(NEW_DATA.X))
    pd.testing.assert_frame_equal(loaded.transform(NEW_DATA.X), result.transform(NEW_DATA.X))
    assert loaded.search.run(DATA.X, DATA.y).score == result.score


def test_round_trip_with_weights_groups_and_two_targets(file):
    y, rows = np.column_stack([DATA.y, DATA.y**2]), np.arange(30)
    search = attrs.evolve(BASE_SEARCH, objective=fs.CVRMSE(cv=GroupKFold(3)))
    result = search.run(DATA.X.to_numpy(), y, groups=(rows // 3).astype(str), sample_weight=rows)
    loaded = fs.load(result.save(file))
    np.testing.assert_array_equal(loaded.predict(NEW_DATA.X), result.predict(NEW_DATA.X))
    np.testing.assert_array_equal(loaded.samples.groups, result.samples.groups)


@pytest.mark.parametrize(
    "parameters", [{}, {"single": True}, {"keep": 2, "resample": 0.8, "random_state": None}]
)
def test_ensemble_round_trip(file, parameters):
    searches = [
        attrs.evolve(BASE_SEARCH, **SEARCH_OVERRIDES[name])
        for name in ("components", "bands", "default")
    ]
    result = fs.Ensemble(searches, **parameters).run(DATA.X, DATA.y)
    loaded = fs.load(fs.load(pickle.loads(pickle.dumps(result)).save(file)).save(file))
    assert_same_record(loaded, result)
    np.testing.assert_array_equal(loaded.predict(NEW_DATA.X), result.predict(NEW_DATA.X))


def test_ensemble_stores_table_once(file):
    data = fs.datasets.make_spectra(200, 100)
    searches = [attrs.evolve(BASE_SEARCH, space=fs.Wavelengths(n_bands=n)) for n in range(4, 10)]
    fs.Ensemble(searches).run(data.X, data.y).save(file)
    assert file.stat().st_size < 1.5 * data.X.to_numpy().nbytes


@pytest.mark.parametrize(
    "labels",
    [
        list("abcdefg"),
        [1100.5, 7, "c", ("d", 1), None, "<script>", datetime.date(2020, 1, 2)],
        pd.MultiIndex.from_product([["nir"], range(7)]),
        pd.DatetimeIndex([f"202{n}-01-01" for n in range(7)], tz="Europe/Oslo"),
        pd.interval_range(0, 7),
        np.arange(7, dtype=np.float32) / 3,
    ],
)
def test_round_trip_with_mixed_dtypes_and_labels(file, labels):
    columns = [
        ["é", "b", None] * 4,
        pd.Categorical(["lo", "hi"] * 6, ["lo", "mid", "hi"], ordered=True),
        pd.array([1, None, 3, 4] * 3, dtype="Int64"),
        [True, False, False] * 4,
        np.arange(12, dtype=np.float32),
        pd.array(["u", None] * 6, dtype="string"),
        pd.cut(np.arange(12), 3),
    ]
    X = pd.DataFrame(dict(enumerate(columns))).set_axis(labels, axis=1)
    result = fs.Search(objective="Consistency", strategy="Forward").run(X, ["p", "q"] * 6)
    loaded = fs.load(result.save(file))
    assert_same_record(loaded, result)
    pd.testing.assert_frame_equal(loaded.samples.table.to_frame(), X)
    assert loaded.samples.y.tolist() == ["p", "q"] * 6
    pd.testing.assert_frame_equal(loaded.transform(X), result.transform(X))


def test_container_round_trips_scalar_types(file):
    values = [np.inf, b"\xff", Decimal("1.5"), np.float32(0.1), np.datetime64("2020-01-01"), 2**70]
    values += [pd.Period("2020Q1"), pd.Timedelta("1s"), {(1, 2): slice(3)}, range(2), np.int8(3)]
    write_container(values, file)
    loaded = read_container(file)[0]
    assert loaded == values
    assert list(map(type, loaded)) == list(map(type, values))


def test_round_trip_with_column_selector(file):
    X = pd.DataFrame({"t": ["a", "b", "c"] * 6, "n": np.arange(18), "f": np.arange(18.0) % 4})
    numeric_step = (StandardScaler(), make_column_selector(dtype_include=np.number))
    encoder = make_column_transformer(numeric_step, remainder=OneHotEncoder(sparse_output=False))
    objective = fs.CVScore(make_pipeline(encoder, DecisionTreeClassifier()), cv=2)
    result = attrs.evolve(BASE_SEARCH, objective=objective).run(X, pd.Categorical(X["t"]))
    assert fs.load(result.save(file)).predict(X).tolist() == X["t"].tolist()


def test_lambda_objective_loads_as_placeholder(file):
    objective = fs.objective("maximize")(lambda X, y: X.var())
    search = attrs.evolve(BASE_SEARCH, objective=objective, space=fs.PrincipalComponents(4))
    result = search.run(DATA.X, DATA.y).with_model(Ridge())
    loaded = fs.load(fs.load(result.save(file)).save(file))
    assert_same_record(loaded, result)
    np.testing.assert_array_equal(loaded.predict(NEW_DATA.X), result.predict(NEW_DATA.X))
    with pytest.raises(fs.InputError, match=r"<lambda>.*search=search"):
        loaded.search.run(DATA.X, DATA.y)
    assert fs.load(file, search=search).search.run(DATA.X, DATA.y).score == result.score


def test_unavailable_preprocessing_raises_until_supplied(file):
    def make_ensemble(power):
        preprocess = FunctionTransformer(lambda X: X**power)
        return fs.Ensemble([BASE_SEARCH, attrs.evolve(BASE_SEARCH, preprocess=preprocess)])

    result = make_ensemble(2).run(DATA.X, DATA.y)
    loaded = fs.load(result.save(file))
    assert_same_record(loaded, result)
    with pytest.raises(fs.InputError, match="search=search"):
        loaded.predict(NEW_DATA.X)
    restored = fs.load(file, search=make_ensemble(2))
    np.testing.assert_array_equal(restored.predict(NEW_DATA.X), result.predict(NEW_DATA.X))
    with pytest.warns(UserWarning, match="does not predict"):
        fs.load(file, search=make_ensemble(3))
    with pytest.raises(fs.InputError, match="2 searches"):
        fs.load(file, search=BASE_SEARCH)


def test_local_classes_load_as_placeholders(file):
    class Pairs(fs.Space):
        def fit(self, table, y, seed):
            return fs.Units.of_columns(table, [[0, 3], [1, 2]], ["outer", "inner"])

    class Last(fs.Strategy):
        def search(self, evaluator, rng):
            return [1]

    class Mean(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            self.mean_ = y.mean()
            return self

        def predict(self, X):
            return np.full(len(X), self.mean_)

    result = fs.Search(space=Pairs(), objective=fs.CVRMSE(Mean()), strategy=Last()).run(
        DATA.X, DATA.y
    )
    loaded = fs.load(result.save(file))
    assert_same_record(loaded, result)
    pd.testing.assert_frame_equal(loaded.transform(NEW_DATA.X), NEW_DATA.X.iloc[:, [1, 2]])
    with pytest.raises(fs.InputError, match="Mean"):
        loaded.predict(NEW_DATA.X)


def test_load_warns_when_refit_differs(file, monkeypatch):
    attrs.evolve(BASE_SEARCH, objective=fs.CVRMSE(Ridge())).run(DATA.X, DATA.y).save(file)
    fit = Ridge.fit
    monkeypatch.setattr(Ridge, "fit", lambda self, X, y: fit(self, X, y + 0.01))
    with pytest.warns(UserWarning, match="does not predict"):
        fs.load(file)


def test_load_runs_no_code_outside_allowlist(file, tmp_path, monkeypatch):
    marker = tmp_path / "marker"
    (tmp_path / "stray.py").write_text(f"open({str(marker)!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    BASE_SEARCH.run(DATA.X, DATA.y).save(file)
    record, _ = read_container(file)
    save_parameters = {"func": Reference("numpy:save"), "kw_args": {"file": str(marker)}}
    for parameters in [
        Reference("os:mkdir", {"path": str(marker)}),
        Reference("logging:FileHandler", {"filename": str(marker)}),
        Reference("stray:Estimator", {}),
        Reference("stray:function"),
        Reference("sklearn.preprocessing:FunctionTransformer", save_parameters),
    ]:
        record["search"]["parts"]["preprocess"] = {"settings": parameters, "text": "it"}
        write_container(record, file)
        with pytest.raises(fs.InputError, match="cannot be restored"):
            fs.load(file).predict(NEW_DATA.X)
    assert not marker.exists()
    assert "stray" not in sys.modules


def test_pipeline_memory_is_not_restored(file, tmp_path):
    preprocess = make_pipeline(StandardScaler(), StandardScaler(), memory=str(tmp_path / "cache"))
    attrs.evolve(BASE_SEARCH, preprocess=preprocess).run(DATA.X, DATA.y).save(file)
    assert fs.load(file).search.preprocess.memory is None


def test_load_rejects_invalid_files(file):
    original_content = BASE_SEARCH.run(DATA.X, DATA.y).save(file).read_bytes()
    offset = original_content.index(np.asarray(DATA.y).tobytes())
    flipped = (
        original_content[:offset]
        + bytes([original_content[offset] ^ 1])
        + original_content[offset + 1 :]
    )
    for content in [
        b"",
        original_content[: len(original_content) // 2],
        original_content[:-5],
        flipped,
        pickle.dumps([1]),
    ]:
        file.write_bytes(content)
        with pytest.raises(fs.InputError, match="truncated, corrupt"):
            fs.load(file)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("manifest.json", '{"format": "fsearch result", "version": 99}')
    with pytest.raises(fs.InputError, match="Upgrade"):
        fs.load(file)
    with pytest.raises(fs.InputError, match="no file"):
        fs.load(file.with_name("absent"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "path", sorted(FIXTURE_DIRECTORY.glob("*.fsearch")), ids=lambda path: path.stem
)
def test_fixtures_of_every_format_version_load(path):
    """Version 1 fixtures are from scikit-learn 1.9, with other LogisticRegression parameters."""
    version, name = path.stem.split("-")
    expected = json.loads((FIXTURE_DIRECTORY / f"{version}.json").read_text())[name]
    loaded = fs.load(path)
    assert list(loaded.names) == expected["names"]
    assert loaded.score == pytest.approx(expected["score"], rel=1e-12)
    assert loaded.predict(loaded.samples.table).tolist() == pytest.approx(expected["predictions"])
    assert loaded.search.run_samples(loaded.samples).subset == loaded.subset


@pytest.mark.parametrize(
    "spec",
    [
        Reference("fsearch:RemovedStrategy", {}),
        Reference("fsearch.core.removed:Strategy", {}),
        Reference("fsearch:Forward", {"removed_parameter": 1}),
    ],
)
def test_unresolved_fsearch_name_warns_unless_supplied(file, spec):
    result = BASE_SEARCH.run(DATA.X, DATA.y)
    record, _ = read_container(result.save(file))
    record["search"]["parts"]["strategy"]["settings"] = spec
    write_container(record, file)
    with pytest.warns(UserWarning, match=f"cannot restore.*{spec.name}"):
        assert fs.load(file).subset == result.subset
    with warnings.catch_warnings(action="error"):
        assert fs.load(file, search=BASE_SEARCH).search.strategy is BASE_SEARCH.strategy


@pytest.mark.parametrize(("stored_name", "location"), STORED_CLASS_NAMES.items())
def test_stored_class_name_refers_to_defining_module(stored_name, location):
    cls = resolve_constructor(location)
    assert f"{cls.__module__}:{cls.__qualname__}" == location
    assert build_spec(cls).name == stored_name


def test_records_cover_every_method_parameter():
    record = build_ensemble_record(fs.Ensemble([BASE_SEARCH]).run(DATA.X, DATA.y))
    assert {"searches", *record["limits"]} == attrs.fields_dict(fs.Ensemble).keys()
    (search,) = record["searches"]
    assert {*search["parts"], *search["limits"]} == attrs.fields_dict(fs.Search).keys()

"""A saved file omits excluded values, and predicts as the result did."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.preprocessing import StandardScaler

import fsearch as fs

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)), columns=list("abcd"))
Y = X.a + X.b**2
NAMES = [f"Smith{index // 2}" for index in range(30)]


def make_search(**parameters):
    return fs.Search(objective=fs.CVRMSE(cv=3), strategy="Forward", max_size=2, **parameters)


def save_and_verify(result, new_X, directory):
    path = result.save(directory / "result.fsearch")
    assert_array_equal(fs.load(path).predict(new_X), result.predict(new_X))
    return path.read_bytes()


@pytest.mark.parametrize("dtype", ["str", "category"])
@pytest.mark.parametrize(
    "method",
    [
        make_search(exclude=["patient", "d"]),
        make_search(exclude=[3, 4]),
        make_search(
            exclude=["remainder__patient", "remainder__d"],
            preprocess=make_column_transformer((StandardScaler(), ["a"]), remainder="passthrough"),
        ),
        fs.Ensemble([make_search(exclude=["patient", "d"])] * 2, resample=0.8),
    ],
)
def test_excluded_values_are_absent(method, dtype, tmp_path):
    data = X.assign(patient=pd.Series(NAMES, dtype=dtype))
    result = method.run(data, Y, groups=data.patient)
    content = save_and_verify(result, data, tmp_path)
    for secret in (b"Smith", "Smith".encode("utf-32-le"), X.d.to_numpy()[:1].tobytes()):
        assert secret not in content
    assert list(result.samples.table.data.patient) == NAMES


def test_consensus_model_omits_excluded_values(tmp_path):
    result = fs.Ensemble([make_search(exclude=["d"])] * 2, single=True).run(X, Y)
    assert X.d.to_numpy()[:1].tobytes() not in save_and_verify(result, X, tmp_path)


def test_values_that_preprocessing_needs_are_retained(tmp_path):
    result = make_search(exclude=["d"], preprocess=fs.SNV()).run(X, Y)
    assert X.d.to_numpy()[:1].tobytes() in save_and_verify(result, X, tmp_path)


def test_random_state_instance_predicts_identically(tmp_path):
    model = ExtraTreesRegressor(3, random_state=np.random.RandomState(0))
    search = fs.Search(objective=fs.CVRMSE(model, cv=2), strategy="Forward", max_size=1)
    result = search.run(X, Y)
    save_and_verify(result, X + 0.1, tmp_path)
    save_and_verify(result.with_model(model), X + 0.1, tmp_path)

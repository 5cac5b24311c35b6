"""Scripts whose annotations are forward references or names that only a type checker imports."""

import pickle

import numpy as np
import pytest

import fsearch as fs
from fsearch.utils.pickling import serialize_for_worker

SCRIPT = """
import attrs, dataclasses, numpy as np, fsearch as fs
from sklearn.base import BaseEstimator, RegressorMixin

@fs.objective(direction="maximize")
def function(X: NDArray, y: NDArray, sample_weight: NDArray) -> float:
    return X.sum()

@attrs.frozen
class CustomObjective(fs.Objective):
    direction = "maximize"
    forward_reference: Sum | None = None
    undefined: NDArray | None = None
    def bind(self, problem: Undefined) -> Sum:
        return Sum(self)

@dataclasses.dataclass
class Sum(fs.Scorer):
    owner: CustomObjective
    undefined: NDArray | None = None
    def score(self, subset):
        return subset.sum()

class Model(RegressorMixin, BaseEstimator):
    def fit(self, X: NDArray, y, sample_weight=None) -> Model:
        self.mean_ = np.average(y, weights=sample_weight)
        return self
    def predict(self, X):
        return self.mean_ + X[:, 0]

class EvenOddSplitter:
    def __init__(self, undefined: NDArray | None = None):
        self.undefined = undefined
    def get_n_splits(self, *args, **kwargs):
        return 1
    def split(self, X, y=None, groups=None):
        yield np.arange(0, len(X), 2), np.arange(1, len(X), 2)
"""


@pytest.mark.parametrize(
    "source", ["function", "CustomObjective()", "fs.CVRMSE(Model(), EvenOddSplitter())"]
)
def test_undefined_annotations_survive_run_save_and_pickle(source, tmp_path):
    script = {"__name__": "__main__"}
    exec(SCRIPT, script)
    search = fs.Search(objective=eval(source, script), strategy="forward", max_size=2)
    data = fs.testing.sample_data()
    arguments = {"X": data.X, "y": data.y, "sample_weight": np.ones(len(data.y))}
    result = search.run(**arguments)
    result.save(tmp_path / "result")
    assert fs.load(tmp_path / "result").subset == result.subset
    assert pickle.loads(serialize_for_worker(search)).run(**arguments).score == result.score

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, StratifiedKFold

import fsearch as fs
from fsearch.data.samples import Samples
from fsearch.experiments.defaults import has_model, make_default_model
from fsearch.experiments.outer_folds import draw_outer_folds

X = np.random.default_rng(0).normal(size=(24, 3))
LABELS = np.tile(["a", "b"], 12)
FILTER = fs.Search(objective=fs.CFS(), strategy="forward")
WRAPPER = fs.Search(objective=fs.BIC(), strategy="forward")


@pytest.mark.parametrize(
    ("groups", "classes", "expected_type", "expected_n_folds"),
    [
        (None, True, StratifiedKFold, 5),
        (None, False, KFold, 5),
        (np.arange(24) % 4, True, KFold, 4),
    ],
)
def test_default_splitter_fits_specimen_count(groups, classes, expected_type, expected_n_folds):
    samples = Samples.from_arrays(X, LABELS, groups)
    splitter = draw_outer_folds([], samples, None, 0, classes=classes).cv
    assert type(splitter) is expected_type
    assert (splitter.n_splits, splitter.shuffle) == (expected_n_folds, True)


def test_has_model_requires_model_in_every_member():
    samples = Samples.from_arrays(X, X[:, 0] + X[:, 1] ** 2)
    assert has_model(WRAPPER, samples)
    assert has_model(Ridge(), samples)
    for method in (FILTER, fs.Ensemble([WRAPPER, FILTER]), SelectKBest()):
        assert not has_model(method, samples)


def test_default_models_encode_text_columns():
    frame = pd.DataFrame({"text": LABELS, "number": X[:, 0]})
    samples = Samples.from_arrays(frame, LABELS)
    for data, expected in [
        (samples, "logistic regression"),
        (FILTER.build_problem(samples), "a random forest"),
    ]:
        estimator, description = make_default_model(data)
        assert description == expected
        assert estimator.fit(frame, LABELS).score(frame, LABELS) == 1

"""The PLS methods with class labels."""

import fsearch_chemometrics as chem
import numpy as np
import pytest

import fsearch as fs

CODES = np.arange(90) % 3
LABELS = np.array(["a", "b", "c"])[CODES]
X = np.random.default_rng(0).normal(size=(90, 12))
X[:, 2] += 5 * (CODES == 1)
X[:, 7] += 5 * (CODES == 2)


@pytest.mark.parametrize("y", [LABELS, CODES])
@pytest.mark.parametrize("ranker", [chem.VIP(2), chem.SelectivityRatio(2), chem.Reliability(2)])
def test_ranker_finds_class_columns(ranker, y):
    assert set(np.argsort(-fs.rank(X, y, ranker))[:2]) == {2, 7}


def test_cars_finds_class_columns():
    search = fs.Search(objective=fs.CVRMSE(fs.PLSDA(2)), strategy=chem.CARS())
    assert {2, 7} <= set(search.run(X, LABELS).subset)

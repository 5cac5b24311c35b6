"""The values in a row of zero weight have no effect on any score."""

import numpy as np
import pytest

import fsearch as fs


def compute_scores(objective, X, y, weights=None):
    search = fs.Search(objective=objective, strategy="exhaustive")
    return search.run(X, y, sample_weight=weights).to_frame()["score"].tolist()


@pytest.mark.parametrize("n_rows", [40, 400])
@pytest.mark.parametrize("row", [0, 7])
@pytest.mark.parametrize(
    "objective", [fs.CVRMSE(), fs.CVRMSE(fs.PLS(3)), fs.RSS(), fs.BIC(), fs.CFS()], ids=repr
)
def test_fill_value_does_not_change_scores(objective, row, n_rows):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(n_rows, 4)), np.ones(n_rows)
    y, weights[row] = X[:, 1] + X[:, 2] + 0.1 * rng.normal(size=n_rows), 0
    expected = compute_scores(objective, X, y, weights)
    X[row] = y[row] = 9.97e36
    assert compute_scores(objective, X, y, weights) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("objective", [fs.Consistency(), fs.BIC()], ids=repr)
def test_zero_weight_row_does_not_affect_category_detection(objective):
    X = np.random.default_rng(0).integers(2, size=(60, 3)).astype(float)
    y, weights = (X[:, 0] != X[:, 1]).astype(float), np.ones(60)
    X[0], y[0], weights[0] = 0.5, 0.5, 0
    assert compute_scores(objective, X, y, weights) == pytest.approx(
        compute_scores(objective, X[1:], y[1:])
    )

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

import fsearch as fs
from fsearch.objectives.pls.gram_solver import GramSolver
from fsearch.objectives.validation.fold_data import FoldData
from fsearch.runner.batch import Subsets


@pytest.mark.parametrize("is_scaled", [False, True])
@pytest.mark.parametrize(
    "splitter",
    [
        KFold(4),
        RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        ShuffleSplit(3, train_size=0.5, test_size=0.2, random_state=0),
        TimeSeriesSplit(3),
    ],
)
def test_gram_losses_equal_sklearn(splitter, is_scaled):
    spectra, rng = fs.datasets.make_spectra(160, 40), np.random.default_rng(0)
    X, y, columns = np.asarray(spectra.X), np.asarray(spectra.y), np.arange(3, 38, 2)
    # Repeated training rows act as weights, which differ between the folds.
    folds = [
        (np.r_[train, rng.choice(train, 5 * is_scaled)], test) for train, test in splitter.split(X)
    ]
    train_weights, test_weights = (
        np.array([np.bincount(rows, minlength=len(y)) for rows in side], dtype=float)
        for side in zip(*folds, strict=True)
    )
    data = FoldData(X.T.copy(), y[None].copy(), np.ones(len(y)), train_weights, test_weights)
    scales = 1 / data.variance if is_scaled else np.ones_like(data.variance)
    actual = np.full((1, 5, len(folds)), np.nan)
    GramSolver(data, scales, False, True).compute_losses(Subsets.from_subset(columns), actual)
    for index, (train, test) in enumerate(folds):
        model = PLSRegression(5, scale=is_scaled).fit(X[train][:, columns], y[train])
        expected = np.square(model.predict(X[test][:, columns]) - y[test]).sum()
        assert actual[0, -1, index] == pytest.approx(expected, rel=1e-8)

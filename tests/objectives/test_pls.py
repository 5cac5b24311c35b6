import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fsearch as fs
from tests.oracles import (
    assert_scores_match,
    bind_objective,
    compute_cv_rmse,
    generate_batches,
    make_regression_data,
)


def find_best_component_count(X, y, max_components, scale=False):
    """Return the minimum RMSE of PLSRegression and the component count that attains it."""
    counts = range(1, min(max_components, X.shape[1]) + 1)
    models = [PLSRegression(count, scale=scale, tol=1e-22, max_iter=5000) for count in counts]
    return min(
        (compute_cv_rmse(X, y, KFold(5).split(X), model), model.n_components) for model in models
    )


def load_dataset(real, name):
    if name in ("few rows", "many rows"):
        return make_regression_data(rows=25 if name == "few rows" else 1500, columns=50)
    return real(name).X.to_numpy(), real(name).y.to_numpy()


DATASET_NAMES = ["tecator", "corn", "few rows", "many rows"]


@pytest.mark.slow
@pytest.mark.parametrize("name", DATASET_NAMES)
@pytest.mark.parametrize("start", [2, 40])
def test_subset_is_scored_at_best_component_count(real, name, start):
    X, y = load_dataset(real, name)
    fast_path = bind_objective(fs.CVRMSE(fs.PLS(12)), X, y).inner
    batches = generate_batches(X.shape[1], np.random.default_rng(0), start, steps=1, batch_size=1)
    assert_scores_match(
        fast_path, lambda subset: find_best_component_count(X[:, subset], y, 12)[0], batches
    )


@pytest.mark.parametrize("name", DATASET_NAMES)
@pytest.mark.parametrize(
    "estimator",
    [
        PLSRegression(9),
        PLSRegression(15, scale=False),
        make_pipeline(StandardScaler(), PLSRegression(3)),
    ],
    ids=str,
)
def test_matches_pls_regression(real, name, estimator):
    X, y = load_dataset(real, name)
    scorer = bind_objective(fs.CVRMSE(estimator), X, y)
    assert scorer.engine == "compiled PLS"
    batches = generate_batches(X.shape[1], np.random.default_rng(0), 30, steps=1, batch_size=2)
    assert_scores_match(
        scorer, lambda s: compute_cv_rmse(X[:, s], y, KFold(5).split(X), estimator), batches
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "width"), [("tecator", 5), ("tecator", 20), ("corn", 10), ("corn", 100), ("wheat", 20)]
)
def test_bands_of_adjacent_channels(real, name, width):
    X, y = load_dataset(real, name)
    scorer = bind_objective(fs.CVRMSE(fs.PLS()), X, y, fs.Wavelengths(band_width=width))
    batches = generate_batches(
        X.shape[1] // width, np.random.default_rng(0), 2, steps=1, batch_size=1
    )

    def compute_expected(bands):
        return find_best_component_count(
            X[:, np.isin(np.arange(X.shape[1]) // width, bands)], y, 15
        )[0]

    assert_scores_match(scorer, compute_expected, batches)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("columns", [10, 70])
def test_multiple_targets(scale, columns):
    X, y = make_regression_data(columns=columns)
    Y = np.column_stack([y, X[:, 1] - X[:, 2] ** 2 / 9, X[:, 4]])
    estimator = make_pipeline(StandardScaler(), fs.PLS(4)) if scale else fs.PLS(4)
    scorer = bind_objective(fs.CVRMSE(estimator), X, Y)
    batches = generate_batches(
        columns, np.random.default_rng(0), columns - 4, steps=1, batch_size=2
    )
    assert_scores_match(scorer.inner, scorer.validation.score, batches)
    if not scale:
        assert scorer.score(np.arange(columns)) == pytest.approx(
            find_best_component_count(X, Y * np.sqrt(Y.var(0).mean() / Y.var(0)), 4)[0], rel=1e-6
        )


def test_weights_equal_repeated_rows():
    X, y = make_regression_data(columns=10)
    repeats = np.random.default_rng(0).integers(1, 4, len(y))
    rows = np.repeat(np.arange(len(y)), repeats)
    folds = [
        (np.flatnonzero(rows % 4 != fold), np.flatnonzero(rows % 4 == fold)) for fold in range(4)
    ]
    expected = min(
        compute_cv_rmse(X[rows], y[rows], folds, PLSRegression(n, scale=False)) for n in (1, 2, 3)
    )
    weighted_folds = [(np.unique(rows[train]), np.unique(rows[test])) for train, test in folds]
    scorer = bind_objective(fs.CVRMSE(fs.PLS(3), weighted_folds), X, y, sample_weight=repeats)
    assert scorer.inner.score(np.arange(10)) == pytest.approx(expected)
    assert scorer.validation.score(np.arange(10)) == pytest.approx(expected)


@pytest.mark.parametrize("rows", [8, 30])
def test_component_count_is_capped_by_rank(rows):
    X, y = make_regression_data(rows=rows, columns=12)
    X[:, 1], X[:, 2] = X[:, 0], 5.0
    scorer = bind_objective(fs.CVRMSE(fs.PLS(), 4), X, y)
    assert scorer.score(np.arange(3)) == pytest.approx(
        compute_cv_rmse(X[:, :1], y, KFold(4).split(X))
    )
    assert_scores_match(
        scorer, scorer.validation.score, generate_batches(12, np.random.default_rng(0), 9)
    )


def test_predict_uses_selected_component_count():
    X, y = make_regression_data(columns=20, noise=9)
    result = fs.Search(objective=fs.CVRMSE(fs.PLS()), strategy="ranked", min_size=15).run(X, y)
    X_selected = X[:, result.subset]
    count = find_best_component_count(X_selected, y, 15)[1]
    assert result.details["n_components"] == count < 15
    np.testing.assert_allclose(
        result.predict(X), PLSRegression(count, scale=False).fit(X_selected, y).predict(X_selected)
    )


def test_cv_score_fits_all_components():
    X, y = make_regression_data(columns=12)
    expected = cross_val_score(
        PLSRegression(6, scale=False), X, y, scoring="neg_mean_absolute_error"
    ).mean()
    scorer = bind_objective(fs.CVScore(fs.PLS(6), "neg_mean_absolute_error"), X, y)
    assert scorer.inner.score(np.arange(12)) == pytest.approx(expected)


def test_too_many_components_raises_with_hint_and_does_not_mutate_estimator():
    estimator = PLSRegression(4)
    with pytest.raises(ValueError, match=r"fs\.PLS\(max_components=4\)"):
        fs.Search(objective=fs.CVRMSE(estimator), strategy="forward").run(*make_regression_data())
    assert estimator.n_components == 4

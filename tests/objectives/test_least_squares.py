import pickle

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fsearch as fs
from fsearch.core.scorer import GENERIC_ENGINE
from tests.oracles import (
    TextbookLeastSquares,
    assert_scores_match,
    bind_objective,
    compute_cv_rmse,
    generate_batches,
    make_regression_data,
)

ESTIMATORS = [
    None,
    LinearRegression(),
    LinearRegression(fit_intercept=False),
    Ridge(0.01),
    Ridge(3.0, fit_intercept=False),
    make_pipeline(StandardScaler(), LinearRegression()),
    make_pipeline(StandardScaler(), Ridge(0.1)),
]


def assert_matches_estimator(X, y, estimator=None, cv=None, weights=None, **batch_options):
    X, y = np.asarray(X), np.asarray(y)
    folds = list((cv or KFold(5)).split(X))
    scorer = bind_objective(fs.CVRMSE(estimator, folds), X, y, sample_weight=weights)
    assert scorer.engine != GENERIC_ENGINE
    batches = generate_batches(
        X.shape[1], np.random.default_rng(0), **{"steps": 3, "batch_size": 3} | batch_options
    )
    assert_scores_match(
        scorer, lambda s: compute_cv_rmse(X[:, s], y, folds, estimator, weights), batches
    )
    return scorer


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
@pytest.mark.parametrize(
    ("name", "start"), [("tecator", 4), ("tecator", 70), ("corn", 6), ("corn", 90)]
)
def test_matches_estimator_on_real_spectra(real, name, start, estimator):
    assert_matches_estimator(real(name).X, real(name).y, estimator, start=start, steps=2)


@pytest.mark.parametrize("estimator", ESTIMATORS[:2], ids=str)
def test_matches_estimator_on_adjacent_channels(real, estimator):
    assert_matches_estimator(
        real("tecator").X.iloc[:, 20:62], real("tecator").y, estimator, start=38
    )


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
@pytest.mark.parametrize(
    "cv",
    [KFold(3), LeaveOneOut(), ShuffleSplit(3, random_state=0), TimeSeriesSplit(2)],
    ids=lambda cv: type(cv).__name__,
)
def test_matches_estimator_for_each_splitter(cv, estimator):
    assert_matches_estimator(*make_regression_data(rows=21), estimator, cv, steps=2)


@pytest.mark.parametrize("estimator", ESTIMATORS[:5], ids=str)
@pytest.mark.parametrize(
    "cv", [RepeatedKFold(n_splits=3, n_repeats=2, random_state=0), LeaveOneOut()], ids=str
)
def test_weights_and_two_targets(estimator, cv):
    X, y = make_regression_data(rows=20)
    weights = np.random.default_rng(1).integers(0, 4, len(y)).astype(float)
    Y = np.column_stack([y, X[:, 1] * X[:, 2]])
    Y /= np.sqrt(np.diag(np.cov(Y.T, aweights=weights)))  # equal variances are not rescaled
    assert_matches_estimator(X, Y, estimator, cv, weights, steps=2)


@pytest.mark.parametrize("estimator", ESTIMATORS[:4], ids=str)
@pytest.mark.parametrize("collinear", [False, True])
def test_row_compression_preserves_scores(estimator, collinear):
    X, y = make_regression_data(rows=900)
    if collinear:
        X[:, 1], X[:, 4] = X[:, 0] + 1e-4 * X[:, 1], 7.0
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    scorer = assert_matches_estimator(
        X, y, estimator, KFold(4, shuffle=True, random_state=0), weights
    )
    assert scorer.inner._data.X.shape[1] < 50


@pytest.mark.parametrize("seed", range(6))
def test_duplicated_and_constant_columns(seed):
    X, y = make_regression_data(seed, rows=30, columns=9)
    X[:, 2], X[:, 3], X[:, 5] = 2 * X[:, 0] + 1, 0.1, 0.0
    X[:2, 5] = 1.0  # constant in the first training fold
    X[6:, 7] = X[6:, 6]  # a duplicate in that fold only
    assert_matches_estimator(X, y, start=3 + seed, steps=8, batch_size=5)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [None, LinearRegression(), Ridge(0.5)], ids=str)
@pytest.mark.parametrize(("rows", "columns"), [(20, 90), (120, 80)])
@pytest.mark.parametrize("duplicate", [False, True])
def test_backward_path_matches_refit(rows, columns, duplicate, estimator):
    X, y = make_regression_data(rows=rows, columns=columns)
    if duplicate:
        X[:, 1], X[:, 2] = X[:, 0], 3.0
    search = fs.Search(objective=fs.CVRMSE(estimator, 4), strategy="backward", max_size=1)
    path, folds = search.run(X, y).explored, list(KFold(4).split(X))
    assert len(path) == columns
    for entry in list(path.values())[::3]:
        assert entry.score == pytest.approx(
            compute_cv_rmse(X[:, entry.subset], y, folds, estimator), rel=1e-6
        )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["peach", "tecator"])
def test_backward_path_matches_refit_on_real_spectra(real, name):
    X, y = real(name).X.to_numpy(), real(name).y
    path = fs.Search(objective="cvrmse", strategy="backward", max_size=1).run(X, y).explored
    for entry in list(path.values())[::7]:
        assert entry.score == pytest.approx(
            compute_cv_rmse(X[:, entry.subset], y, KFold(5).split(X)), rel=1e-6
        )


@pytest.mark.parametrize("estimator", [fs.LeastSquares(), Ridge(2.0)], ids=str)
@pytest.mark.parametrize(
    "scoring",
    [
        None,
        "r2",
        "neg_mean_squared_error",
        "neg_root_mean_squared_error",
        "neg_mean_absolute_error",
    ],
)
@pytest.mark.parametrize("cv", [KFold(4), LeaveOneOut()], ids=str)
def test_builtin_scorers_match_cross_val_score(estimator, scoring, cv):
    X, y = make_regression_data(rows=18)
    scorer = bind_objective(fs.CVScore(estimator, scoring, cv), X, y)
    if isinstance(cv, LeaveOneOut) and scoring in (None, "r2"):
        assert scorer.engine == GENERIC_ENGINE  # R² of one row is undefined
        return
    assert scorer.engine != GENERIC_ENGINE
    assert_scores_match(
        scorer,
        lambda s: cross_val_score(estimator, X[:, s], y, scoring=scoring, cv=cv).mean(),
        generate_batches(8, np.random.default_rng(0), steps=1, batch_size=2),
    )


def test_bands_are_scored_as_their_columns():
    X, y = make_regression_data(columns=12)
    scorer = bind_objective(fs.CVRMSE(), X, y, fs.Wavelengths(band_width=2))
    assert_scores_match(
        scorer,
        lambda s: compute_cv_rmse(X[:, np.concatenate([2 * s, 2 * s + 1])], y, KFold(5).split(X)),
        generate_batches(6, np.random.default_rng(0)),
    )


def test_well_conditioned_data_needs_no_fallback():
    X, y = make_regression_data(columns=12)
    for estimator in ESTIMATORS:
        fast_path = bind_objective(fs.CVRMSE(estimator), X, y).inner
        for batch in generate_batches(12, np.random.default_rng(0)):
            assert np.isfinite(batch.put_to(pickle.loads(pickle.dumps(fast_path)))).all()


class RidgeSubclass(Ridge):
    pass


@pytest.mark.parametrize(
    "estimator",
    [
        RidgeSubclass(),
        Ridge(positive=True),
        Ridge(solver="lsqr"),
        make_pipeline(StandardScaler(with_mean=False), Ridge()),
    ],
    ids=str,
)
def test_subclasses_and_unsupported_parameters_use_generic_engine(estimator):
    X, y = make_regression_data()
    result = fs.Search(objective=fs.CVRMSE(estimator), strategy="ranked").run(X, y)
    assert result.engine == GENERIC_ENGINE
    assert result.score == pytest.approx(
        compute_cv_rmse(X[:, result.subset], y, KFold(5).split(X), estimator)
    )


@pytest.mark.parametrize("columns", [8, 40])
def test_rss_aic_and_bic(columns):
    X, y = make_regression_data(rows=30, columns=columns)

    def compute_rss(subset):
        return np.sum((y - TextbookLeastSquares().fit(X[:, subset], y).predict(X[:, subset])) ** 2)

    def make_criterion(penalty):
        return lambda s: 30 * np.log(2 * np.pi * compute_rss(s) / 30) + 30 + penalty * (len(s) + 1)

    for objective, expected in [
        (fs.RSS(), compute_rss),
        (fs.AIC(), make_criterion(2)),
        (fs.BIC(), make_criterion(np.log(30))),
    ]:
        assert_scores_match(
            bind_objective(objective, X, y),
            expected,
            generate_batches(columns, np.random.default_rng(0)),
        )


def test_rounding_error_does_not_improve_exact_fit():
    X, _ = make_regression_data(columns=10)
    for objective in (fs.CVRMSE(), fs.RSS(), fs.BIC()):
        for strategy in ("backward", "exhaustive"):
            search = fs.Search(objective=objective, strategy=strategy)
            assert search.run(X, X[:, 1] - 2 * X[:, 6] + 50).subset == (1, 6)


def test_forward_on_peach_matches_sklearn(real, reference):
    search = fs.Search(objective=fs.CVRMSE(), strategy=fs.Forward(), min_size=10, max_size=10)
    result = search.run(real("peach").X, real("peach").y)
    assert list(result.subset) == reference["peach_forward"]["subset"]


def test_leave_one_out_does_not_materialise_folds():
    X, y = make_regression_data(rows=100_000, columns=3)
    design = np.column_stack([np.ones(len(y)), X])
    leverage = np.square(np.linalg.qr(design)[0]).sum(axis=1)
    errors = (y - design @ np.linalg.lstsq(design, y)[0]) / (1 - leverage)
    search = fs.Search(objective=fs.CVRMSE(cv=LeaveOneOut()), strategy="forward")
    assert search.evaluate(X, y, [0, 1, 2]) == pytest.approx(np.sqrt(np.mean(errors**2)))

import itertools
import os
import signal
import tracemalloc

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy.stats import wilcoxon
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import fsearch as fs
from tests.processes import get_call_count, record_call

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 8))
Y = X[:, :4].sum(axis=1) + RNG.normal(size=40)
DATA = {"d": (X, Y)}
METHODS = fs.grid(
    objectives=fs.CVRMSE(cv=KFold(4, shuffle=True)),
    strategies={"forward": "Forward", "random": fs.RandomSearch(60), "few": fs.RandomSearch(3)},
)


def compute_cv_rmse(model, columns, cv):
    return np.sqrt(np.mean((cross_val_predict(model, X[:, columns], Y, cv=cv) - Y) ** 2))


@pytest.fixture(scope="module")
def runs():
    return fs.benchmark(DATA, METHODS, seeds=12)


def test_each_row_matches_seeded_search():
    runs = fs.benchmark(DATA, METHODS, seeds=[7, 3], fold_seeds=[5, 6], max_evaluations=20)
    table = runs.to_frame()
    assert len(table) == 12
    assert table["sklearn_version"].eq(runs.versions["sklearn"]).all()
    assert table.groupby("fold_seed")["problem"].unique().map(list).tolist() == [[0], [1]]
    for index, row in enumerate(table.itertuples()):
        seeds = {"random_state": row.seed, "fold_seed": row.fold_seed}
        result = attrs.evolve(METHODS[row.method], **seeds, max_evaluations=20).run(X, Y)
        assert (row.subset, row.names, row.score) == (result.subset, result.names, result.score)
        assert row.n_evaluations == result.n_evaluations <= 20
        curve = runs.curves().query(f"run == {index}")
        assert curve["score"].tolist() == result.path.scores.tolist()


def test_gap_matches_brute_force_optimum(runs):
    folds = list(KFold(4, shuffle=True, random_state=0).split(X))
    design, scores = np.column_stack([X, np.ones(40)]), []
    for size in range(1, 9):
        for subset in itertools.combinations(range(8), size):
            A = design[:, [*subset, 8]]
            errors = [
                A[test] @ np.linalg.lstsq(A[train], Y[train])[0] - Y[test] for train, test in folds
            ]
            scores.append(np.sqrt(np.mean(np.concatenate(errors) ** 2)))
    table = runs.to_frame()
    np.testing.assert_allclose(table["optimum"], min(scores))
    np.testing.assert_allclose(table["gap"], table["score"] - min(scores), atol=1e-9)
    assert table["reached"].tolist() == (table["gap"] == 0).tolist()
    assert fs.benchmark(DATA, METHODS, seeds=1, prove=False).to_frame()["gap"].isna().all()


def test_summary_and_compare_match_reference(runs):
    table, summary = runs.to_frame(), runs.summary().set_index("method")
    scores = table.pivot(index="seed", columns="method", values="score")
    ranks = scores.round(9).rank(axis=1).mean()
    np.testing.assert_allclose(summary["rank"], ranks[summary.index])
    rows = table[table["method"] == "random"]
    assert 0 < rows["reached"].sum() < 12
    evaluations = [
        runs.paths[row.Index][-1, 0] if row.reached else row.n_evaluations
        for row in rows.itertuples()
    ]
    assert (
        summary.loc["random", "evaluations_to_target"] == sum(evaluations) / rows["reached"].sum()
    )
    assert summary.loc["random", "success_rate"] == rows["reached"].mean()
    assert summary.loc["few", "evaluations_to_target"] == np.inf
    tests = runs.compare().set_index(["method", "other"])
    difference = scores["random"] - scores["few"]
    assert tests.loc[("random", "few"), "p"] == pytest.approx(wilcoxon(difference).pvalue)
    assert tests.loc[("random", "few"), "wins"] == (difference < 0).sum()
    assert tests["p_holm"].min() == pytest.approx(3 * tests["p"].min())


def test_different_problems_are_ranked_separately_by_direction():
    correlation = fs.objective("maximize")(lambda X, y: np.corrcoef(X.sum(axis=1), y)[0, 1])
    strategies = {"all": "Exhaustive", "few": fs.RandomSearch(3)}
    methods = fs.grid(objectives={"up": correlation, "bic": "BIC"}, strategies=strategies)
    runs = fs.benchmark({"a": (X, Y), "b": (X[:30], Y[:30])}, methods, seeds=2)
    table = runs.to_frame()
    assert table["problem"].nunique() == 4
    np.testing.assert_allclose(table["gap"], (table["score"] - table["optimum"]).abs())
    assert runs.summary()["rank"].tolist() == [1, 2] * 4
    tests = runs.compare(over="datasets")
    assert tests[["method", "other", "wins"]].to_numpy().tolist() == [
        ["up / all", "up / few", 2],
        ["bic / all", "bic / few", 2],
    ]


def test_sklearn_methods_use_common_outer_folds():
    selector, folds = SelectKBest(f_regression, k=3), KFold(5, shuffle=True, random_state=0)
    methods = {"search": METHODS["forward"], "selector": selector, "model": Ridge(9.0)}
    table = fs.benchmark(DATA, methods, seeds=1).to_frame().set_index("method")
    expected = [
        fs.assess(METHODS["forward"], X, Y, cv=folds).rmse,
        compute_cv_rmse(make_pipeline(selector, LinearRegression()), slice(None), folds),
        compute_cv_rmse(Ridge(9.0), slice(None), folds),
    ]
    np.testing.assert_allclose(table["held_out"], expected)
    assert table["size"].tolist()[1:] == [3, 8]
    assert table["score"].isna().tolist() == [False, True, True]


def test_filters_and_ensembles_have_held_out_accuracy():
    frame = pd.DataFrame({"sign": np.where(Y > 0, "up", "down"), "noise": X[:, 7]})
    filtered = fs.Search(objective="CFS", strategy="Forward")
    methods = {"filter": filtered, "both": fs.Ensemble([filtered] * 2)}
    for data, extra_methods in [
        (frame, {}),
        (np.sign(Y)[:, None], {"knn": KNeighborsClassifier()}),
    ]:
        table = fs.benchmark(
            (data, frame["sign"]), methods | extra_methods, seeds=1, cv=4
        ).to_frame()
        assert table["held_out"].eq(1).all()
        assert table["metric"].eq("accuracy").all()


def test_failed_and_skipped_runs_record_causes():
    class SeedDependentFailure(fs.Strategy):
        def search(self, evaluator, rng):
            if rng.random() > 0.6:  # Only for seed 0.
                raise RuntimeError("seed failure")
            return [0]

    nan_objective = fs.objective("minimize")(lambda X, y: np.nan)
    methods = {
        "failing": fs.Search(
            objective="BIC", strategy=SeedDependentFailure(), max_size=1, include=[0]
        ),
        "large": fs.Search(objective="BIC", strategy="Forward", min_size=9),
        "nan": fs.Search(objective=nan_objective, strategy="Forward"),
    }
    runs = fs.benchmark(DATA, methods, seeds=2)
    table = runs.to_frame()
    assert table["status"].tolist() == ["failed", "ok", "skipped", "skipped", "failed", "failed"]
    assert table["cause"][0] == "RuntimeError: seed failure"
    assert "min_size=9" in table["cause"][2]
    assert runs.summary()["success_rate"][0] == 0.5
    assert "seed failure" in repr(runs)


@pytest.mark.parametrize("interrupt_at", [1, 20])
def test_keyboard_interrupt_returns_finished_runs(tmp_path, interrupt_at):
    calls = str(tmp_path / "calls")

    @fs.objective("maximize")
    def variance(X, y):
        record_call(calls)
        if get_call_count(calls) == interrupt_at:
            signal.raise_signal(signal.SIGINT)
        return X.var()

    search = fs.Search(objective=variance, strategy="Forward", max_size=1)
    with pytest.warns(UserWarning, match="interrupted"):
        runs = fs.benchmark(DATA, search, store=tmp_path / "store")
    assert (len(runs), runs.stop_reason, os.path.getsize(calls)) == (
        interrupt_at // 8,
        "interrupted",
        interrupt_at,
    )
    assert "interrupted" in repr(runs)
    assert len(runs.summary()) == (interrupt_at > 8)
    resumed = fs.benchmark(DATA, search, store=tmp_path / "store")
    assert (len(resumed), resumed.n_reused) == (5, interrupt_at // 8)


@pytest.mark.slow
def test_memory_per_run_is_bounded():
    wide = {"d": (RNG.normal(size=(200, 50)), RNG.normal(size=200))}
    search = fs.Search(objective="RSS", strategy="Forward", max_size=1)
    peaks = []
    for n_runs in (1, 20, 220):
        tracemalloc.start()
        fs.benchmark(wide, search, seeds=n_runs, prove=False)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[2] - peaks[1]) / 200 < 3000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"datasets": {}}, "empty"),
        ({"datasets": {"d": X}}, "must be a Dataset"),
        ({"datasets": {"d": (X, Y[1:])}}, "data set 'd'.*rows"),
        ({"methods": {"m": "Forward"}}, "method 'm'"),
        ({"methods": [METHODS["few"]] * 2}, "several items"),
        ({"seeds": [1, 1]}, "distinct"),
        ({"seeds": 0}, "count"),
        ({"seeds": 10**9}, "count"),
        ({"max_evaluations": 0}, "max_evaluations"),
        ({"cv": 41}, "folds"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"store": __file__}, "directory"),
    ],
)
def test_invalid_arguments_raise(change, message):
    with pytest.raises(fs.InputError, match=message):
        fs.benchmark(**{"datasets": DATA, "methods": METHODS} | change)

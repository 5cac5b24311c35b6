from collections import Counter
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score

import fsearch as fs
from fsearch.objectives import pairwise
from tests.oracles import (
    assert_scores_match,
    bind_objective,
    generate_batches,
    make_regression_data,
)


def compute_merit(measure, X, y, subset):
    pairs = sum(measure(X[:, a], X[:, b]) for a, b in combinations(subset, 2))
    return sum(measure(X[:, a], y) for a in subset) / np.sqrt(len(subset) + 2 * pairs)


def compute_abs_correlation(a, b):
    return abs(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else 0.0


def compute_symmetric_uncertainty(a, b):
    entropy_sum = sum(entropy(list(Counter(values).values())) for values in (a, b))
    return 2 * mutual_info_score(a, b) / entropy_sum if entropy_sum else 0.0


def compute_consistency(X, y, weights):
    class_weights = pd.Series(weights).groupby([[tuple(row).__repr__() for row in X], y]).sum()
    return class_weights.groupby(level=0).max().sum() / weights.sum()


def make_categorical_data(seed=0):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, rng.integers(1, 5, 10), (80, 10))
    return X, (X[:, 0] + X[:, 3] + rng.integers(0, 2, 80)) % 3


@pytest.fixture(params=["full_cache", "small_cache"])
def _cache_size(request, monkeypatch):
    if request.param == "small_cache":
        monkeypatch.setattr(pairwise, "_MAX_CACHED_CELLS", 30)


@pytest.mark.usefixtures("_cache_size")
@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize(
    ("data", "measure"),
    [
        (make_regression_data(columns=10), compute_abs_correlation),
        (make_categorical_data(), compute_symmetric_uncertainty),
    ],
)
def test_cfs_matches_formula(data, measure, width):
    X, y = data[0].copy(), data[1]
    X[:, 5] = 1
    scorer = bind_objective(fs.CFS(), X, y, fs.Wavelengths(band_width=width))
    assert_scores_match(
        scorer,
        lambda subset: compute_merit(
            measure, X, y, np.flatnonzero(np.isin(np.arange(10) // width, subset))
        ),
        generate_batches(10 // width, np.random.default_rng(0), steps=4, batch_size=3),
    )


def test_cfs_does_not_drift_in_backward_search(real):
    X, y = real("tecator").X.to_numpy(), real("tecator").y.to_numpy()
    path = fs.Search(objective="cfs", strategy="backward", max_size=1).run(X, y).explored
    for size in (1, 2, 30):
        assert path[size].score == pytest.approx(
            compute_merit(compute_abs_correlation, X, y, path[size].subset), rel=1e-9
        )


@pytest.mark.parametrize("seed", range(3))
def test_consistency_matches_definition(seed):
    X, y = make_categorical_data(seed)
    weights = np.random.default_rng(seed).integers(0, 3, len(y)).astype(float)
    scorer = bind_objective(fs.Consistency(), X, y, sample_weight=weights)
    assert_scores_match(
        scorer,
        lambda subset: compute_consistency(X[:, subset], y, weights),
        generate_batches(10, np.random.default_rng(0), steps=3),
    )


def test_consistency_grows_partition_stack():
    X = np.eye(100, 90, dtype=int)
    y = np.arange(100) % 2
    assert bind_objective(fs.Consistency(), X, y).score(np.arange(90)) == pytest.approx(0.95)


def test_bic_for_classes_matches_probability_table():
    X, y = make_categorical_data()

    def compute_bic(subset):
        patterns = [str(row) for row in X[:, subset]]
        deviance = 2 * len(y) * (entropy(np.bincount(y)) - mutual_info_score(patterns, y))
        return deviance + np.log(len(y)) * 2 * np.prod(
            [len(set(X[:, column])) for column in subset]
        )

    assert_scores_match(
        bind_objective(fs.BIC(), X, y),
        compute_bic,
        generate_batches(10, np.random.default_rng(0), steps=3),
    )


def test_forward_cfs_on_sonar(real, reference):
    result = fs.Search(objective=fs.CFS(), strategy=fs.Forward()).run(
        real("sonar").X, real("sonar").y
    )
    assert list(result.subset) == reference["sonar"]["cfs_forward"]


def test_best_first_cfs_on_splice_agrees_with_weka(real, reference):
    result = fs.Search(objective="cfs", strategy="best-first").run(
        real("splice").X, real("splice").y
    )
    assert list(result.subset) == reference["weka_cfs"]["splice"]["subset"]
    assert result.score == pytest.approx(reference["weka_cfs"]["splice"]["merit"], abs=1e-5)


def test_consistency_selects_smallest_consistent_subset(real):
    search, xor = fs.Search(objective="consistency", strategy="exhaustive"), fs.datasets.make_xor()
    for order in list(permutations(xor.X.columns))[::7]:
        assert set(search.run(xor.X[list(order)], xor.y).names) == {"x1", "x4"}
    assert search.run(real("monks1").X, real("monks1").y).names == ("a1", "a2", "a5")


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_cfs_is_invariant_to_sign_and_scale(scale):
    rng = np.random.default_rng(0)
    y, noise = rng.normal(size=200), rng.normal(size=(2, 200))
    X = np.column_stack([0.3 * y + noise[0], scale * (0.04 * noise[1] - y)])
    assert fs.Search(objective="cfs", strategy="exhaustive").run(X, y).subset == (1,)


@pytest.mark.parametrize(
    "y", [np.full(100, 2.5), np.repeat([0.5, 1.5], [99, 1])], ids=["constant", "tied"]
)
def test_binning_tied_target_does_not_leak_row_order(y):
    X = pd.DataFrame({"block": np.repeat(list("abcde"), 20), "row": np.arange(100.0)})
    result = fs.Search(objective=fs.Consistency(), strategy="exhaustive").run(X, y)
    assert result.subset == (0,)
    assert fs.Search(objective="cfs", strategy="forward").run(X, y).score < 0.03


def test_mixed_frames_and_missing_values():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 200)
    X = pd.DataFrame(
        {
            "noise": rng.normal(size=200),
            "text": np.where(y, "yes", None),
            "missing": np.where(y, np.nan, rng.normal(size=200)),
            "number": y + rng.uniform(0, 0.9, 200),
            "kind": pd.Categorical(y * 0.5),
        }
    )
    search = fs.Search(objective="cfs", strategy="forward")
    assert [search.evaluate(X, y, [name]) for name in X] == pytest.approx([0, 1, 1, 1, 1])
    assert "2 columns were treated as categorical, and 3 discretized" in search.run(X, y).notes[1]


def test_treatment_parameters_change_score():
    X, y = np.arange(24)[:, None] % 12, np.arange(24) % 2

    def compute_score(**parameters):
        return fs.Search(objective=fs.CFS(**parameters), strategy="forward").evaluate(X, y, [0])

    assert compute_score() == 0
    assert (
        compute_score(categorical=[0])
        == compute_score(max_categories=12)
        == pytest.approx(compute_symmetric_uncertainty(X[:, 0], y))
    )
    assert compute_score(target="numeric") == pytest.approx(compute_abs_correlation(X[:, 0], y))

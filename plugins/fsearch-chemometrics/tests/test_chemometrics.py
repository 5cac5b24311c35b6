"""Compare each method with a scikit-learn or NumPy reference implementation."""

import ast
import math
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import fsearch_chemometrics as chem
import numpy as np
import pytest
from fsearch_chemometrics.pls import CalibrationData
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import KFold, cross_val_predict

import fsearch as fs

DATA = fs.datasets.make_spectra(45, 60)
X, y = DATA.X.to_numpy(), DATA.y.to_numpy()
RANKERS = [chem.VIP(4), chem.SelectivityRatio(4), chem.Reliability(4, 20)]
STRATEGIES = [
    chem.BackwardIntervals(),
    chem.SynergyIntervals(),
    chem.CARS(),
    chem.CARS(sampling=False),
    chem.MCUVE(n_resamples=10, n_sizes=3),
    chem.SuccessiveProjections(),
    chem.SuccessiveProjections(3, n_starts=2, scale=True),
]


def fit_reference_pls(X, y, count=4):
    return PLSRegression(min(count, X.shape[1]), scale=False).fit(X, y)


def make_problem(X, y, **options):
    return fs.Search(objective="cvrmse", strategy="forward").prepare(X, y, **options)


def record_scored_subsets(strategy, **limits):
    """Return the subsets that `strategy` scores on the spectra, in order."""
    subsets = []

    @fs.objective("minimize")
    def record_subset(columns, y):
        subsets.append(tuple(np.flatnonzero(np.isin(X[0], columns[0]))))
        return 1.0

    fs.Search(objective=record_subset, strategy=strategy, **limits).run(X, y)
    return subsets


@pytest.mark.parametrize("ranker", RANKERS, ids=repr)
def test_ranker_conformance(ranker):
    fs.testing.check_ranker(ranker)


@pytest.mark.parametrize("strategy", STRATEGIES, ids=repr)
def test_strategy_conformance(strategy):
    fs.testing.check_strategy(strategy)


@pytest.mark.parametrize("seed", range(8))
def test_compiled_fit_matches_sklearn(seed):
    rng = np.random.default_rng(seed)
    columns = np.sort(rng.choice(60, rng.integers(1, 61), replace=False))
    rows, count = rng.random(45) < 0.8, int(rng.integers(1, 16))
    fit = CalibrationData.from_problem(make_problem(X + 100, y), columns, "test").fit(count, rows)
    expected = fit_reference_pls(X[rows][:, columns], y[rows], count).coef_.ravel()
    np.testing.assert_allclose(fit.coefficients, expected, atol=1e-7 * np.abs(expected).max())


def test_component_count_is_capped_by_rank():
    duplicated = np.tile(X[:, [5, 30]], 4)
    fit = CalibrationData.from_problem(make_problem(duplicated, y), np.arange(8), "test").fit(8)
    expected = np.linalg.pinv(duplicated - duplicated.mean(axis=0), rcond=1e-10) @ y
    np.testing.assert_allclose(fit.coefficients, expected, rtol=1e-6)


def test_vip_matches_definition():
    model = fit_reference_pls(X, y)
    explained = (model.x_scores_**2).sum(axis=0) * model.y_loadings_[0] ** 2
    expected = np.sqrt(60 * model.x_weights_**2 @ explained / explained.sum())
    np.testing.assert_allclose(fs.rank(X, y, chem.VIP(4)), expected, rtol=1e-7)
    bands = fs.rank(X, y, chem.VIP(4), space=fs.Wavelengths(band_width=6))
    np.testing.assert_allclose(bands, expected.reshape(10, 6).mean(axis=1), rtol=1e-7)


def test_ranker_variants_match_definitions():
    model, centred = fit_reference_pls(X, y), X - X.mean(axis=0)
    explained = (model.x_scores_**2).sum(axis=0) * model.y_loadings_[0] ** 2
    weights = model.x_rotations_ / np.linalg.norm(model.x_rotations_, axis=0)
    reconstructed = model.x_scores_ @ model.x_loadings_.T
    jackknife = np.array(
        [fit_reference_pls(X[rows], y[rows]).coef_.ravel() for rows, _ in KFold(9).split(X)]
    )
    expected = {
        chem.VIP(4, "simpls"): np.sqrt(60 * weights**2 @ explained / explained.sum()),
        chem.SelectivityRatio(4, "components"): reconstructed.var(0)
        / (centred - reconstructed).var(0),
        chem.Reliability(4, 9, None): np.abs(jackknife.mean(0)) / jackknife.std(0, ddof=1),
    }
    for ranker, scores in expected.items():
        np.testing.assert_allclose(fs.rank(X, y, ranker), scores, rtol=1e-6)


def test_selectivity_ratio_matches_target_projection():
    centred = X - X.mean(axis=0)
    score = centred @ fit_reference_pls(X, y).coef_.ravel()
    projected = np.outer(score, score @ centred / (score @ score))
    expected = (projected**2).sum(axis=0) / ((centred - projected) ** 2).sum(axis=0)
    np.testing.assert_allclose(fs.rank(X, y, chem.SelectivityRatio(4)), expected, rtol=1e-6)


@pytest.mark.parametrize("replicates", [1, 3])
def test_reliability_matches_group_resampling_reference(replicates):
    groups, rng = np.arange(45) // replicates, np.random.default_rng(0)
    count = 45 // replicates
    row_masks = [(rng.permutation(count) < int(0.75 * count))[groups] for _ in range(12)]
    coefficients = np.array(
        [fit_reference_pls(X[rows], y[rows]).coef_.ravel() for rows in row_masks]
    )
    expected = np.abs(coefficients.mean(axis=0)) / coefficients.std(axis=0, ddof=1)
    problem = make_problem(X, y, groups=groups if replicates > 1 else None)
    actual = chem.Reliability(4, 12).scores(problem, np.arange(60))
    np.testing.assert_allclose(actual, expected, rtol=1e-6)


@pytest.mark.parametrize("ranker", RANKERS[:2], ids=repr)
def test_sample_weight_equals_row_repetition(ranker):
    weights = np.arange(45) % 3
    repeated = fs.rank(X.repeat(weights, axis=0), y.repeat(weights), ranker)
    weighted = ranker.scores(make_problem(X, y, sample_weight=weights), np.arange(60))
    np.testing.assert_allclose(weighted, repeated, rtol=1e-6)


@pytest.mark.parametrize("ranker", RANKERS, ids=repr)
def test_constants_score_zero_and_multiple_targets_raise(ranker):
    assert fs.rank(np.column_stack([X, np.full(45, 0.1)]), y, ranker)[-1] == 0
    assert not ranker.scores(make_problem(X, np.full(45, 0.1)), np.arange(60)).any()
    with pytest.raises(fs.InputError, match="takes one target"):
        fs.rank(X, np.column_stack([y, y]), ranker)


def test_simplified_cars_matches_reference():
    remaining, expected = np.arange(60), set()
    for step in range(8):
        magnitudes = np.abs(fit_reference_pls(X[:, remaining], y).coef_.ravel())
        remaining = np.sort(
            remaining[np.argsort(-magnitudes)[: math.ceil(60 * (2 / 60) ** (step / 7))]]
        )
        expected.add(tuple(remaining))
    assert set(record_scored_subsets(chem.CARS(4, 8, sampling=False))) == expected


def test_cars_subsets_are_nested_and_depend_on_seed():
    subsets = sorted(record_scored_subsets(chem.CARS(4)), key=len)
    assert (len(subsets[0]), len(subsets[-1])) == (2, 60)
    assert len(subsets[-2]) < 50  # 60 draws with replacement miss a third of the units or more
    assert all(set(subsets[i]) < set(subsets[i + 1]) for i in range(len(subsets) - 1))
    assert set(subsets) != set(record_scored_subsets(chem.CARS(4), random_state=1))


def test_mcuve_scores_prefixes_of_reliability_ranking():
    order = np.argsort(-fs.rank(X, y, chem.Reliability(4, 20)))
    expected = [tuple(sorted(order[:size])) for size in range(1, 11)]
    assert record_scored_subsets(chem.MCUVE(4, 20), max_size=10) == expected


@pytest.mark.parametrize("scale", [False, True])
def test_successive_projections_match_reference(scale):
    Z, expected = (X - X.mean(axis=0)) / (X.std(axis=0) if scale else 1), set()
    for start in range(60):
        chain = [start]
        while len(chain) < 6:
            residuals = Z - Z[:, chain] @ np.linalg.lstsq(Z[:, chain], Z)[0]
            chain.append(np.linalg.norm(residuals, axis=0).argmax())
        expected |= {tuple(sorted(chain[:size])) for size in range(1, 7)}
    assert set(record_scored_subsets(chem.SuccessiveProjections(6, scale=scale))) == expected


def test_chain_length_is_capped_by_rank():
    assert max(map(len, record_scored_subsets(chem.SuccessiveProjections(60, n_starts=1)))) == 44


def compute_rmsecv(bands):
    columns = X.reshape(45, 5, 12)[:, sorted(bands)].reshape(45, -1)
    models = [PLSRegression(count, scale=False) for count in (1, 2)]
    return min(np.sqrt(np.mean((cross_val_predict(m, columns, y) - y) ** 2)) for m in models)


def test_interval_pls_matches_brute_force():
    errors = {s: compute_rmsecv(s) for size in range(1, 6) for s in combinations(range(5), size)}

    def find_best_subset(size, predicate=lambda subset: True):
        return min((s for s in errors if len(s) == size and predicate(set(s))), key=errors.get)

    forward_path, backward_path = [find_best_subset(1)], [find_best_subset(5)]
    for size in range(2, 6):
        forward_path.append(find_best_subset(size, set(forward_path[-1]).issubset))
        backward_path.append(find_best_subset(6 - size, set(backward_path[-1]).issuperset))
    expected = {
        "single": find_best_subset(1),
        "synergy": find_best_subset(2),
        "forward": next(
            (
                forward_path[i]
                for i in range(4)
                if errors[forward_path[i + 1]] >= errors[forward_path[i]]
            ),
            forward_path[-1],
        ),
        "backward": min(backward_path, key=errors.get),
    }
    for mode, subset in expected.items():
        result = chem.interval_pls(mode, 5, max_components=2, cv=5).run(X, y)
        assert (result.subset, result.score) == (subset, pytest.approx(errors[subset]))


def test_invalid_parameters_raise():
    with pytest.raises(fs.InputError, match="mode must be"):
        chem.interval_pls("unknown")
    with pytest.raises(fs.InputError, match="combinations of 10"):
        record_scored_subsets(chem.SynergyIntervals(10))
    with pytest.raises(fs.InputError, match="at least three"):
        fs.rank(X, y, chem.Reliability(), groups=np.arange(45) % 2)


def test_chemotools_transformers_as_preprocessing():
    scatter = pytest.importorskip("chemotools.scatter")
    from chemotools.derivative import SavitzkyGolay

    for step in (
        scatter.StandardNormalVariate(),
        scatter.MultiplicativeScatterCorrection(),
        SavitzkyGolay(7, 2, 1),
    ):
        result = chem.interval_pls("forward", 6, preprocess=step).run(DATA.X, y)
        expected = chem.interval_pls("forward", 6).run(step.fit_transform(X), y)
        assert (result.subset, result.score) == (expected.subset, pytest.approx(expected.score))
        np.testing.assert_allclose(
            result.predict(DATA.X[:3]), expected.predict(step.transform(X[:3]))
        )


def test_plugin_uses_only_public_api():
    for path in Path(chem.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert node.module.partition(".")[0] != "fsearch"
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "fs":
                assert node.attr in fs.__all__


@pytest.mark.slow
def test_hooks_do_not_import_numba_or_sklearn():
    code = (
        "import sys, fsearch_chemometrics.hooks; assert not {'numba', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

import json
import time

import attrs
import joblib
import numpy as np
import pytest
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold

import fsearch as fs
from fsearch.objectives.least_squares import proof, pruned_search, residuals, scan
from fsearch.runner import frontier, snapshots
from tests.objectives.test_proofs import assert_matches_brute_force, make_random_case
from tests.oracles import make_regression_data

SEARCH_TYPES = [pruned_search.PrunedSearch, scan.ScanSearch]


@pytest.fixture
def short_steps(monkeypatch):
    monkeypatch.setattr(pruned_search, "_MAX_NODES_PER_CALL", 7)
    monkeypatch.setattr(scan, "_MAX_WORK_PER_CALL", 1500)
    monkeypatch.setattr(frontier, "_SEQUENTIAL_SECONDS", 0)
    monkeypatch.setattr(frontier, "_THREAD_ROUND_SECONDS", 0.002)


def record_steps(monkeypatch, search_type, interrupt_at=None):
    steps, advance = [], search_type.advance

    def advance_and_record(*arguments):
        if len(steps) == interrupt_at:
            raise KeyboardInterrupt
        steps.append(advance(*arguments))
        return steps[-1]

    monkeypatch.setattr(search_type, "advance", advance_and_record)
    return steps


def make_proof_case(search_type, seed=0):
    """Return a search and data on which `search_type` runs."""
    is_scan = search_type is scan.ScanSearch
    X, y = make_regression_data(seed, rows=18 if is_scan else 70, columns=19, noise=6)
    space = fs.Columns(groups=[[0, 6], [1, 2]]) if seed % 2 else fs.Columns()
    objective = fs.RSS() if seed % 3 == 2 else fs.CVRMSE()
    options = {"space": space, "objective": objective, "max_size": 4 if is_scan else 8}
    return fs.Search(strategy="exhaustive", **options), X, y


def summarize_result(result):
    """The last digits of a score in `best_by_size` depend on the batch that it was part of."""
    by_size = {n: (item.subset, round(item.score, 8)) for n, item in result.best_by_size.items()}
    return result.optimal, result.subset, result.score, by_size


@pytest.mark.parametrize("seed", range(80))
def test_scan_equals_brute_force(seed, monkeypatch):
    rng, X, y, constraints, data = make_random_case(seed)
    n_rows = len(y) if seed % 2 else 7
    X, y, data = X[:n_rows], y[:n_rows], {name: value[:n_rows] for name, value in data.items()}
    if seed % 5 == 0:
        X = 1e3 + np.cumsum(X * 0.05 ** np.arange(X.shape[1]), axis=1)
    if seed % 7 == 0:
        monkeypatch.setattr(scan, "_MAX_SCAN_BYTES", 8 * 4 * (X.shape[1] + 2) ** 2)
    monkeypatch.setattr(proof.Prover, "_build_gram_matrices", lambda *_: None)
    monkeypatch.setattr(proof, "_MIN_UNITS_PER_LEVEL", 0)
    steps = record_steps(monkeypatch, scan.ScanSearch)
    splitters = [KFold(3), RepeatedKFold(n_splits=3, n_repeats=2)]
    splitters.append(LeaveOneOut() if n_rows < 40 else KFold(2))
    objectives = [fs.RSS(), fs.AIC(), fs.BIC(), *(fs.CVRMSE(cv=cv) for cv in splitters)]
    constraints["max_size"] = int(rng.integers(3, 5))
    search = fs.Search(objective=objectives[rng.integers(6)], strategy="exhaustive", **constraints)
    assert_matches_brute_force(search, X, y, **data)
    assert steps


def test_scan_rescores_few_subsets_with_duplicated_forced_columns(monkeypatch):
    X, y = make_regression_data(rows=25, columns=40, noise=0.3)
    X[:, 1], X[:, 9] = X[:, 0], 4.0
    steps = record_steps(monkeypatch, scan.ScanSearch)
    result = fs.Search(objective="cvrmse", strategy="exhaustive", include=[0, 1], max_size=6).run(
        X, y
    )
    assert result.optimal
    assert 0 < sum(len(step.candidates) for step in steps) < result.n_evaluations / 50


@pytest.mark.parametrize(
    ("name", "subset", "score"),
    [("peach", (18, 19, 27), 1.40357316), ("tecator", (31, 32, 35, 53, 54), 2.95703261)],
)
def test_scan_proves_best_wavelengths(real, name, subset, score):
    search = fs.Search(objective="cvrmse", strategy="exhaustive", max_size=len(subset))
    result = search.run(real(name).X, real(name).y)
    assert (result.subset, result.score, result.optimal) == (subset, pytest.approx(score), True)


def test_slow_branch_and_bound_switches_to_scan(monkeypatch, short_steps):
    monkeypatch.setattr(proof, "_MIN_NODES_BEFORE_SCAN", 10)
    steps = [record_steps(monkeypatch, search_type) for search_type in SEARCH_TYPES]
    search = fs.Search(objective="cvrmse", strategy="exhaustive", max_size=4)
    assert_matches_brute_force(search, *make_regression_data(columns=10, noise=5))
    assert all(steps)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("search_type", SEARCH_TYPES)
def test_split_and_restored_branches_visit_same_subsets(
    search_type, seed, short_steps, monkeypatch
):
    """With constant limits, the candidates do not depend on the partition of the tree."""
    visited = []

    def search_twice(tree, search, *_):
        limits = np.full(tree.max_size + 1, 2 * search.loss_scale / (1 + 5 * (seed > 2)))
        for should_split in (False, True):
            branches, subsets = search.create_branches(), []
            while branches:
                remainder, _, candidates = search.advance(branches.pop(), limits, 10**9)
                subsets += [sorted(subset.tolist()) for subset in candidates]
                if remainder and should_split:
                    positions = json.dumps([part.position for part in search.split(remainder)])
                    branches += map(frontier.Branch, json.loads(positions))
                elif remainder:
                    branches.append(remainder)
            visited.append(sorted(subsets))
        raise KeyboardInterrupt

    for module in (proof, scan):
        monkeypatch.setattr(module, "search_frontier", search_twice)
    search, X, y = make_proof_case(search_type, seed)
    with pytest.raises(KeyboardInterrupt):
        attrs.evolve(search, max_size=3).run(X, y)
    assert visited[0] == visited[1]
    assert visited[0] or seed > 2


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("search_type", SEARCH_TYPES)
def test_threads_return_sequential_result(search_type, seed, short_steps):
    search, X, y = make_proof_case(search_type, seed)
    assert summarize_result(search.run(X, y, n_jobs=3)) == summarize_result(search.run(X, y))


@pytest.mark.slow
@pytest.mark.parametrize("search_type", SEARCH_TYPES)
def test_cluster_returns_sequential_result(search_type, short_steps):
    distributed = pytest.importorskip("distributed")
    search, X, y = make_proof_case(search_type)
    expected = summarize_result(search.run(X, y))
    options = {"processes": False, "threads_per_worker": 2, "dashboard_address": None}
    with distributed.Client(n_workers=1, **options), joblib.parallel_config(backend="dask"):
        assert summarize_result(search.run(X, y, n_jobs=-1)) == expected


@pytest.mark.parametrize("search_type", SEARCH_TYPES)
def test_proof_resumes_from_truncated_checkpoint(search_type, short_steps, monkeypatch, tmp_path):
    monkeypatch.setattr(snapshots, "_MAX_INTERVAL_SECONDS", 0)
    search, X, y = make_proof_case(search_type)
    steps, file = record_steps(monkeypatch, search_type), tmp_path / "journal"
    expected = search.run(X, y, checkpoint=file)
    n_steps = len(steps)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    for max_steps in (n_steps // 2, 0):
        steps.clear()
        result = search.run(X, y, checkpoint=file)
        assert len(steps) <= max_steps
        assert summarize_result(result) == summarize_result(expected)
        assert [step.subset for step in result.path] == [step.subset for step in expected.path]
        assert result.n_evaluations == expected.n_evaluations
    assert attrs.evolve(search, max_evaluations=90).run(X, y, checkpoint=file).n_evaluations == 90


@pytest.mark.parametrize("search_type", SEARCH_TYPES)
def test_interrupted_proof_resumes_in_threads(search_type, short_steps, monkeypatch, tmp_path):
    search, X, y = make_proof_case(search_type)
    with monkeypatch.context() as patch:
        record_steps(patch, search_type, interrupt_at=9)
        with pytest.raises(KeyboardInterrupt):
            search.run(X, y, checkpoint=tmp_path / "journal")
    result = search.run(X, y, checkpoint=tmp_path / "journal", n_jobs=2)
    assert summarize_result(result) == summarize_result(search.run(X, y))
    assert result.n_replayed


def test_lapack_residual_bound_equals_brute_force(monkeypatch):
    monkeypatch.setattr(residuals, "_MIN_COLUMNS_FOR_LAPACK", 0)
    monkeypatch.setattr(proof, "_MAX_STACK_BYTES", 0)
    X, y = make_regression_data(columns=10, noise=0.3)
    X[:, 4] = X[:, 2]
    assert assert_matches_brute_force(fs.Search(objective="bic", strategy="exhaustive"), X, y) < 0.3


@pytest.mark.slow
def test_timeout_applies_above_stack_limit():
    search = fs.Search(objective="cvrmse", strategy="exhaustive", max_size=10, max_seconds=1)
    search.run(*make_regression_data(columns=12))
    X, y = make_regression_data(rows=2000, columns=720)
    start_time = time.process_time()
    assert search.run(X, y).stop_reason == "budget"
    assert time.process_time() - start_time < 5

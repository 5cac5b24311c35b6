import os
import time

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import fsearch as fs
from tests.processes import (
    get_call_count,
    kill_when,
    limit_file_size,
    needs_fork,
    record_call,
    start_forked_process,
)

DATA = fs.datasets.make_spectra(30, 8)
N_RUNS = 12


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def counter_path(tmp_path):
    return str(tmp_path / "starts")


def make_counting_search(counter_path, sleep_seconds=0.0, n_subsets=5):
    class CountingStrategy(fs.Strategy):
        def search(self, evaluator, rng):
            record_call(counter_path)
            time.sleep(sleep_seconds)
            evaluator.subsets([evaluator.random_subset(rng) for _ in range(n_subsets)])

    return fs.Search(objective=fs.CVRMSE(), strategy=CountingStrategy())


def run_benchmark(search, store=None, data=DATA, **options):
    options = {"seeds": N_RUNS} | options
    return fs.benchmark({"d": data}, {"m": search}, store=store, **options)


def assert_runs_equal(runs, expected):
    for view in (fs.Runs.to_frame, fs.Runs.curves):
        first, second = (view(source).drop(columns="seconds") for source in (runs, expected))
        pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_rerun_executes_only_missing_runs(store, counter_path):
    search = make_counting_search(counter_path)
    run_benchmark(search, store, seeds=4)
    extended = run_benchmark(search, store)
    assert (extended.n_reused, get_call_count(counter_path)) == (4, N_RUNS)
    files = set(store.iterdir())
    pd.testing.assert_frame_equal(
        run_benchmark(make_counting_search(counter_path), store).to_frame(), extended.to_frame()
    )
    assert (get_call_count(counter_path), set(store.iterdir())) == (N_RUNS, files)
    assert fs.benchmark({"other": DATA}, {"name": search}, store=store).n_reused == 5
    assert_runs_equal(extended, run_benchmark(search))


def test_changed_inputs_invalidate_stored_runs(store, counter_path):
    search = make_counting_search(counter_path)
    run_benchmark(search, store, seeds=2, cv=3)
    for change in [
        {"data": (DATA.X, DATA.y + 1e-9)},
        {"data": (DATA.X, DATA.y, np.arange(30) // 2)},
        {"search": make_counting_search(counter_path, n_subsets=6)},
        {"search": attrs.evolve(search, max_size=3)},
        {"max_evaluations": 4},
        {"fold_seeds": [1]},
        {"cv": 4},
        {"cv": None},
        {"estimator": Ridge()},
    ]:
        assert (
            run_benchmark(
                **{"search": search, "store": store, "seeds": 2, "cv": 3} | change
            ).n_reused
            == 0
        )
    assert run_benchmark(search, store, seeds=2, cv=3).n_reused == 2


def test_failed_run_is_retried(store, counter_path):
    search = fs.Search(
        objective=fs.objective("minimize")(lambda X, y: os.path.getsize(counter_path)),
        strategy="Forward",
    )
    assert set(run_benchmark(search, store).to_frame()["status"]) == {"failed"}
    record_call(counter_path)
    assert set(run_benchmark(search, store).to_frame()["status"]) == {"ok"}


@pytest.mark.slow
@needs_fork
def test_store_resumes_after_kill(tmp_path, counter_path):
    search, rng, n_killed = make_counting_search(counter_path, 0.001), np.random.default_rng(0), 0
    expected = run_benchmark(search)
    for trial in range(20):
        store, initial_count = tmp_path / str(trial), get_call_count(counter_path)
        kill_count, delay = initial_count + rng.integers(1, N_RUNS), rng.uniform(0, 0.003)

        def should_kill(kill_count=kill_count, delay=delay):
            return get_call_count(counter_path) >= kill_count and not time.sleep(delay)

        n_killed += kill_when(lambda store=store: run_benchmark(search, store), should_kill)
        n_started = get_call_count(counter_path) - initial_count
        resumed = run_benchmark(search, store)
        assert_runs_equal(resumed, expected)
        assert resumed.n_reused in (n_started - 1, n_started)
        assert get_call_count(counter_path) - initial_count == n_started + N_RUNS - resumed.n_reused
    assert n_killed >= 10


def test_store_resumes_after_truncation(tmp_path, store, counter_path):
    search = make_counting_search(counter_path)
    expected = run_benchmark(search, store, prove=False)
    (file,) = store.iterdir()
    content = file.read_bytes()
    for length in [0, 6, len(content) // 3, len(content) - 1]:
        copy = tmp_path / str(length)
        copy.mkdir()
        (copy / file.name).write_bytes(content[:length])
        resumed = run_benchmark(search, copy, prove=False)
        assert_runs_equal(resumed, expected)
        assert resumed.n_reused == max(0, content[:length].count(b"\n") - 2)


def test_full_disk_warns_and_returns_all_rows(store):
    search = make_counting_search(os.devnull)
    expected = run_benchmark(search)
    with pytest.warns(UserWarning, match="Cannot write"), limit_file_size(3000):
        assert_runs_equal(run_benchmark(search, store), expected)
    resumed = run_benchmark(search, store)
    assert_runs_equal(resumed, expected)
    assert 0 < resumed.n_reused < N_RUNS


@pytest.mark.slow
@needs_fork
def test_concurrent_processes_use_one_store(store, counter_path):
    search = make_counting_search(counter_path, 0.002)
    expected = run_benchmark(search, seeds=24)
    process = start_forked_process(lambda: run_benchmark(search, store, seeds=range(8, 24)))
    assert_runs_equal(run_benchmark(search, store, seeds=16), run_benchmark(search, seeds=16))
    process.join()
    merged = run_benchmark(search, store, seeds=24)
    assert_runs_equal(merged, expected)
    assert merged.n_reused == 24

import os
import subprocess
import sys
import threading
import time

import joblib
import numpy as np
import pytest
from sklearn.model_selection import KFold
from sklearn.tree import ExtraTreeRegressor

import fsearch as fs
from fsearch.runner import executor
from tests.oracles import make_regression_data


@pytest.fixture
def _force_workers(monkeypatch):
    """Send every batch to workers, after waiting for their startup."""
    monkeypatch.setattr(executor, "_ROUND_TRIP_SECONDS", 0.0)
    monkeypatch.setattr(executor, "_MIN_SECONDS_TO_START_WORKERS", 0.0)
    start_workers = executor.BatchExecutor._start_workers

    def start_and_wait(self, n_workers):
        start_workers(self, n_workers)
        self._startup.exception()

    monkeypatch.setattr(executor.BatchExecutor, "_start_workers", start_and_wait)


@pytest.mark.slow
@pytest.mark.usefixtures("_force_workers")
@pytest.mark.parametrize("backend", ["loky", "threading"])
@pytest.mark.parametrize("estimator", [None, ExtraTreeRegressor()], ids=str)
def test_n_jobs_preserves_result_with_split_generator(backend, estimator):
    X, y = make_regression_data(columns=7)
    splits = (split for split in KFold(3, shuffle=True).split(X[:39]))
    search = fs.Search(objective=fs.CVRMSE(estimator, splits), strategy="exhaustive")
    sequential = search.run(X, y, n_jobs=1)
    with joblib.parallel_config(backend=backend):
        parallel = search.run(X, y, n_jobs=2)
    assert parallel.best_by_size == sequential.best_by_size
    assert parallel.path.n_evaluations.tolist() == sequential.path.n_evaluations.tolist()


def test_fast_batches_run_in_process(monkeypatch):
    monkeypatch.setattr(executor.BatchExecutor, "_score_in_parallel", None)
    X, y = make_regression_data(columns=200)
    search = fs.Search(objective="cvrmse", strategy="forward", max_size=10)
    assert search.run(X, y, n_jobs=2).subset == search.run(X, y).subset


@pytest.mark.slow
@pytest.mark.usefixtures("_force_workers")
def test_worker_failures_are_counted_and_reported():
    parent_pid = os.getpid()

    @fs.objective("minimize")
    def fail_in_worker(X, y):
        if os.getpid() != parent_pid:
            raise KeyError(threading.Lock())
        return X.shape[1]

    result = fs.Search(objective=fail_in_worker, strategy="exhaustive").run(
        *make_regression_data(), n_jobs=2
    )
    assert result.n_failed > 100
    assert "KeyError" in result.notes[0]


@pytest.mark.slow
@pytest.mark.usefixtures("_force_workers")
def test_unpicklable_objective_raises():
    lock = threading.Lock()
    objective = fs.objective("minimize")(lambda X, y: lock.locked() + time.time())
    with pytest.raises(fs.InputError, match="n_jobs=1"):
        fs.Search(objective=objective, strategy="exhaustive").run(*make_regression_data(), n_jobs=2)


SCRIPT = """
import os, time, numpy as np, fsearch as fs
PARENT_PID = os.getpid()

@fs.register
@fs.objective(direction="maximize")
def detect_worker(X, y):
    time.sleep(0.02)
    if os.getpid() != PARENT_PID:
        return 1.0
    return 0.0

class SampleUntilWorkerScores(fs.Strategy):
    def search(self, evaluator, rng):
        while evaluator.best.cost != -1:
            evaluator.subsets([evaluator.random_subset(rng) for _ in range(20)])

search = fs.Search(objective="detect_worker", strategy=SampleUntilWorkerScores(), max_seconds=90)
print(search.run(np.eye(30), np.arange(30), n_jobs=2).score)
"""


@pytest.mark.slow
def test_script_component_runs_in_workers_without_progress_output():
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True
    )
    assert (process.stdout, process.stderr) == ("1.0\n", "")


def test_progress_is_shown_in_notebook(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", object())
    slow_objective = fs.objective("minimize")(lambda X, y: time.sleep(0.1) or 1)
    fs.Search(objective=slow_objective, strategy="exhaustive").run(np.eye(4), np.arange(4))
    assert "/15" in capsys.readouterr().err

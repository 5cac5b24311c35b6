import itertools
import os
import threading
import time

import joblib
import numpy as np
import pytest

import fsearch as fs
from fsearch.utils import parallel
from fsearch.utils.parallel import map_in_parallel

MEMORY_MANAGER_INTERVAL = "distributed.scheduler.active-memory-manager.interval"


@pytest.fixture
def _force_workers(monkeypatch):
    monkeypatch.setattr(parallel, "_START_SECONDS", 0)
    monkeypatch.setattr(parallel, "_WARM_START_SECONDS", 0)


def make_slow_square():
    def work(shared, task):
        time.sleep(0.3 * (task == 0))
        return shared[task] ** 2, os.getpid()

    return work


def test_short_tasks_run_in_process():
    results = map_in_parallel(lambda _, task: (task, os.getpid()), range(9), n_jobs=2)
    assert list(results) == [(task, os.getpid()) for task in range(9)]


@pytest.mark.slow
@pytest.mark.usefixtures("_force_workers")
def test_long_tasks_run_in_workers_in_order():
    squares, pids = zip(
        *map_in_parallel(make_slow_square(), range(9), np.arange(9), n_jobs=2), strict=True
    )
    assert squares == tuple(np.arange(9) ** 2)
    assert pids[0] == os.getpid() != pids[-1]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_tasks_are_consumed_lazily(n_jobs):
    with joblib.parallel_config(backend="threading"):
        results = map_in_parallel(
            lambda step, task: step * task, itertools.count(), 2, n_jobs=n_jobs
        )
        assert list(itertools.islice(results, 3)) == [0, 2, 4]
        results.close()


@pytest.mark.usefixtures("_force_workers")
def test_unpicklable_shared_data_raises():
    with pytest.raises(fs.InputError, match="n_jobs=1"):
        list(map_in_parallel(make_slow_square(), range(3), [1, 2, 3, threading.Lock()], n_jobs=2))


@pytest.mark.slow
def test_cluster_runs_short_tasks_and_unpickles_data_once():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    results = []
    with (
        pytest.importorskip("dask").config.set({MEMORY_MANAGER_INTERVAL: "10ms"}),
        distributed.Client(host="127.0.0.1", **options) as client,
        joblib.parallel_config(backend="dask"),
    ):
        for result in map_in_parallel(
            lambda history, task: (task, os.getpid(), history.append(task) or len(history)),
            range(40),
            [],
        ):
            results.append(result)
            time.sleep(0.03)  # Dask's memory manager would evict the replicas of idle workers
        assert client.amm.running()
    assert [task for task, _, _ in results] == list(range(40))
    pids = {pid for _, pid, _ in results}
    assert os.getpid() not in pids
    assert sum(use_count == 1 for _, _, use_count in results) == len(pids)


def test_unordered_results_do_not_wait_for_slow_task():
    released = threading.Event()
    with joblib.parallel_config(backend="threading"):
        results = map_in_parallel(
            lambda _, task: task or released.wait(30), [0, 7], n_jobs=2, ordered=False
        )
        assert next(results) == 7
        released.set()
        assert list(results) == [True]


@pytest.mark.slow
def test_only_workers_runs_no_task_in_process():
    results = map_in_parallel(lambda *_: os.getpid(), range(3), n_jobs=2, only_workers=True)
    assert os.getpid() not in list(results)

import os
import signal
import sys
import time

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import Ridge

import fsearch as fs
from fsearch.runner.batch import Subsets
from fsearch.runner.executor import BatchExecutor
from fsearch.utils import parallel
from tests.processes import get_call_count, wait_until

pytestmark = pytest.mark.slow

DATA = {"a": fs.datasets.make_spectra(40, 30), "b": fs.datasets.make_spectra(30, 20)}
METHODS = fs.grid(
    spaces=fs.PrincipalComponents(8),
    objectives=fs.CVRMSE(),
    strategies=["Forward", fs.RandomSearch(20)],
) | {"ridge": Ridge(), "impossible": fs.Search(objective="BIC", strategy="Forward", min_size=99)}


def run_benchmark(methods=METHODS, **options):
    runs = fs.benchmark(DATA, methods, **{"seeds": 3} | options)
    return runs.to_frame().drop(columns="seconds")


def make_callback_methods(callback):
    """Return a search, pickled by value, that calls `callback` with a seeded random number."""

    class CallbackStrategy(fs.Strategy):
        def search(self, evaluator, rng):
            callback(rng.random())
            return evaluator.random_subset(rng)

    objective = fs.objective("maximize")(lambda X, y: X.var())
    return {"callback": fs.Search(objective=objective, strategy=CallbackStrategy())}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("dask")),
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def force_workers(monkeypatch):
    """Submit tasks to worker processes immediately, regardless of their duration."""
    for name in ("_START_SECONDS", "_WARM_START_SECONDS", "_POLL_INTERVAL_SECONDS"):
        monkeypatch.setattr(parallel, name, 0.0)


def test_backends_produce_identical_tables(client, force_workers, tmp_path):
    pid_directory = str(tmp_path)
    methods = METHODS | make_callback_methods(
        lambda _: open(f"{pid_directory}/{os.getpid()}", "w").close()
    )
    expected = run_benchmark(methods, n_jobs=1)
    pd.testing.assert_frame_equal(run_benchmark(methods, n_jobs=2), expected, check_exact=True)
    local_pids = set(os.listdir(pid_directory))
    assert len(local_pids) > 1
    with joblib.parallel_config(backend="dask"):
        pd.testing.assert_frame_equal(run_benchmark(methods), expected, check_exact=True)
    assert set(os.listdir(pid_directory)) - local_pids <= set(
        map(str, client.run(os.getpid).values())
    )
    assert set(os.listdir(pid_directory)) > local_pids


def test_assess_on_dask_equals_local_assess(client):
    data, search = DATA["a"], METHODS["Forward"]
    with joblib.parallel_config(backend="dask"):
        assessment = fs.assess(search, data.X, data.y)
    np.testing.assert_array_equal(
        assessment.predictions, fs.assess(search, data.X, data.y).predictions
    )


def test_data_is_unpickled_once_per_dask_worker(client, tmp_path):
    unpickle_log = str(tmp_path / "unpickle_log")

    class LoggingRidge(Ridge):
        def __setstate__(self, state):
            with open(unpickle_log, "a") as file:
                file.write(".")
            super().__setstate__(state)

        def __copy__(self):  # a copy made on the worker must not be logged
            return type(self)(**self.get_params())

    with joblib.parallel_config(backend="dask"):
        table = run_benchmark({"logging": LoggingRidge()}, seeds=20)
    assert table["status"].eq("ok").all()
    assert 1 <= get_call_count(unpickle_log) <= 2


@pytest.mark.skipif(sys.platform == "win32", reason="uses SIGKILL")
def test_killing_a_dask_worker_loses_no_row(client, tmp_path):
    trigger_path, parent_pid = str(tmp_path / "trigger"), os.getpid()

    def kill_worker_once(random_value):
        if random_value < 0.2 and os.getpid() != parent_pid:
            try:
                os.remove(trigger_path)
            except FileNotFoundError:
                return
            os.kill(os.getpid(), signal.SIGKILL)

    methods = make_callback_methods(kill_worker_once)
    open(trigger_path, "w").close()
    with joblib.parallel_config(backend="dask"):
        table = run_benchmark(methods, seeds=20, store=tmp_path / "store")
    assert not os.path.exists(trigger_path)
    pd.testing.assert_frame_equal(table, run_benchmark(methods, seeds=20))
    assert fs.benchmark(DATA, methods, seeds=20, store=tmp_path / "store").n_reused == 40


def test_single_worker_cluster_runs_tasks_remotely(client):
    parent_pid = os.getpid()
    client.cluster.scale(1)
    wait_until(lambda: len(client.nthreads()) == 1)
    with joblib.parallel_config(backend="dask"):
        table = run_benchmark(make_callback_methods(lambda _: 1 / (os.getpid() - parent_pid)))
    assert table["status"].eq("ok").all()


def test_runs_are_stored_in_completion_order(tmp_path):
    store, first_value = str(tmp_path), np.random.default_rng(0).random()

    def wait_for_stored_run(random_value):
        deadline = time.monotonic() + 10
        while random_value == first_value and not any(
            get_call_count(file) for file in os.scandir(store)
        ):
            assert time.monotonic() < deadline
            time.sleep(0.01)

    with joblib.parallel_config(backend="threading"):
        runs = fs.benchmark(
            DATA["a"], make_callback_methods(wait_for_stored_run), store=store, n_jobs=2
        )
    assert runs.to_frame()["status"].eq("ok").all()


def test_worker_crash_produces_failed_row(force_workers):
    parent_pid, last_value = os.getpid(), np.random.default_rng(3).random()

    def crash_worker(random_value):
        if os.getpid() == parent_pid:
            time.sleep(0.3)
        elif random_value == last_value:
            os._exit(1)

    table = fs.benchmark(
        DATA["a"], make_callback_methods(crash_worker), seeds=[0, 1, 3], n_jobs=2
    ).to_frame()
    assert table["status"].tolist() == ["ok", "ok", "failed"]
    assert "worker died" in table["cause"][2]


@pytest.mark.parametrize("backend", ["loky", "threading", "dask"])
def test_sklearn_config_reaches_workers(client, backend):
    def get_output_format(*_):
        return sklearn.get_config()["transform_output"]

    executor = BatchExecutor(
        lambda batch: np.full(len(batch), get_output_format() == "pandas"), False, 2
    )
    batch = Subsets.from_sizes(np.arange(2), np.ones(2, dtype=np.int64))
    with joblib.parallel_config(backend), sklearn.config_context(transform_output="pandas"):
        formats = parallel.map_in_parallel(get_output_format, range(2), n_jobs=2, only_workers=True)
        assert list(formats) == ["pandas"] * 2
        executor._start_workers(2)
        executor._startup.result()
        assert executor._score_in_parallel(batch, 2, 60).scores.all()


def test_memory_manager_keeps_running_during_call(client):
    with joblib.parallel_config(backend="dask"):
        states = [client.amm.running() for _ in parallel.map_in_parallel(max, range(2), 0)]
    assert states == [True, True]

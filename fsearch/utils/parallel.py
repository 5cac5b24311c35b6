"""A lazy, ordered map over joblib's active backend."""

import multiprocessing
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from .dask_backend import map_on_cluster
from .job_count import get_worker_count
from .pickling import WorkerPayload
from .sklearn_config import bind_sklearn_config

# New workers import NumPy, scikit-learn and numba; running ones cost only a round trip.
_START_SECONDS, _WARM_START_SECONDS = 1.5, 0.1
_POLL_INTERVAL_SECONDS = 0.05

TaskFunction = Callable[[Any], Any]


def map_in_parallel(
    work: Callable[[Any, Any], Any],
    tasks: Iterable[Any],
    shared: Any = None,
    *,
    n_jobs: int | None = None,
    total: int | None = None,
    ordered: bool = True,
    only_workers: bool = False,
) -> Generator[Any]:
    """Yield ``work(shared, task)`` for each task, in order. Closing the generator cancels the rest.

    Tasks run in this process until workers would save more time than their startup costs. Threads
    and a Dask cluster are used from the first task on.

    Parameters
    ----------
    work : callable
        Searches inside it should run with ``n_jobs=1``.
    tasks : iterable
        Small values. They are consumed lazily, possibly by another thread.
    shared : object
        The data. Each worker unpickles it once, so `work` must not mutate it.
    n_jobs : int, optional
        As in joblib.
    total : int, optional
        The number of tasks, where `tasks` has no length.
    ordered : bool
        If False, results are yielded in completion order, so that a slow task blocks no other.
    only_workers : bool
        With several jobs, run nothing in this process, as for a task that may crash it.
    """
    from joblib.parallel import get_active_backend

    backend, function = get_active_backend()[0], bind_sklearn_config(partial(work, shared))
    if hasattr(backend, "client"):
        yield from map_on_cluster(backend.client, WorkerPayload(function, "method"), tasks, ordered)
    elif (n_workers := get_worker_count(n_jobs)) == 1:
        yield from (function(task) for task in tasks)
    elif getattr(backend, "uses_threads", False):
        yield from _iterate_results(_submit_tasks(_create_pool(n_jobs, ordered), function, tasks))
    elif only_workers:
        pool = _create_pool(n_workers, ordered)
        yield from _iterate_results(_submit_to_processes(pool, function, tasks))
    else:
        total = len(tasks) if isinstance(tasks, Sized) else total
        adaptive_map = _AdaptiveMap(function, iter(tasks), n_workers, total)
        # joblib's configuration is thread-local, so the pool is created in this thread.
        yield from adaptive_map.run_tasks(_create_pool(n_workers, ordered))


class _AdaptiveMap:
    """Runs tasks in this process until a monitor thread submits the remaining ones to workers."""

    def __init__(
        self, function: TaskFunction, tasks: Iterator[Any], n_workers: int, total: int | None
    ) -> None:
        self._function, self._tasks = function, tasks
        self._n_workers, self._total = n_workers, total
        self._n_started = 0
        self._lock, self._stop_event = threading.Lock(), threading.Event()

    def run_tasks(self, pool: Any) -> Iterator[Any]:
        with ThreadPoolExecutor(1) as background:
            monitor = background.submit(self._monitor_throughput, pool)
            try:
                while next_tasks := self._take_next_task():
                    yield self._function(next_tasks[0])
            except BaseException:
                self._stop_event.set()
                if monitor.exception() is None:
                    _cancel_tasks(monitor.result())
                raise
        yield from _iterate_results(monitor.result())

    def _take_next_task(self) -> list[Any]:
        with self._lock:
            if not self._stop_event.is_set():
                for task in self._tasks:
                    self._n_started += 1
                    return [task]
                self._stop_event.set()
            return []

    def _monitor_throughput(self, pool: Any) -> Iterable[Any]:
        start_time = time.perf_counter()
        has_workers = bool(multiprocessing.active_children())
        startup_seconds = _WARM_START_SECONDS if has_workers else _START_SECONDS
        while not self._stop_event.wait(_POLL_INTERVAL_SECONDS):
            seconds = time.perf_counter() - start_time
            with self._lock:
                n_started = self._n_started
                n_remaining = n_started if self._total is None else self._total - n_started
                saving = seconds / max(n_started, 1) * n_remaining * (1 - 1 / self._n_workers)
                # Imports inflate the time of the first task, so a minimum time must elapse.
                is_faster = saving >= startup_seconds and seconds >= startup_seconds / 2
                if self._stop_event.is_set() or not is_faster:
                    continue
                self._stop_event.set()
            return _submit_to_processes(pool, self._function, self._tasks)
        return ()


def _submit_to_processes(pool: Any, function: TaskFunction, tasks: Iterable[Any]) -> Iterable[Any]:
    payload = WorkerPayload(function, "method")
    return _submit_tasks(pool, partial(_run_task_in_worker, payload), tasks)


def _create_pool(n_jobs: int | None, ordered: bool) -> Any:
    from joblib.parallel import Parallel, get_active_backend

    if not get_active_backend()[0].supports_return_generator:
        return Parallel(n_jobs=n_jobs)
    return Parallel(n_jobs=n_jobs, return_as="generator" if ordered else "generator_unordered")


def _submit_tasks(pool: Any, function: TaskFunction, tasks: Iterable[Any]) -> Iterable[Any]:
    return pool((function, (task,), {}) for task in tasks)


def _iterate_results(results: Iterable[Any]) -> Iterator[Any]:
    try:
        for result in results:  # noqa: UP028 - `yield from` would close it with a warning
            yield result
    finally:
        _cancel_tasks(results)


def _cancel_tasks(results: Iterable[Any]) -> None:
    if isinstance(results, Generator):
        # joblib warns on close(), but aborts immediately and silently on an exception.
        with suppress(CancelledError):
            results.throw(CancelledError())


def _run_task_in_worker(payload: WorkerPayload, task: Any) -> Any:
    return payload.get_thread_local_value()(task)

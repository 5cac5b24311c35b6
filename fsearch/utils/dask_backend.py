"""A map over the Dask client of joblib's backend, for clusters whose worker count changes."""

import copy
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from functools import partial
from itertools import islice
from typing import Any

from .pickling import WorkerPayload

_MAX_QUEUED_TASKS_PER_THREAD = 8


def map_on_cluster(
    client: Any, payload: WorkerPayload, tasks: Iterable[Any], ordered: bool
) -> Iterator[Any]:
    """Yield the result of the function in `payload` for each task.

    joblib's loop counts the workers only at its start, and runs in the caller if there is one.
    """
    from distributed import KilledWorker, wait

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # Scattered data is lost with its worker, whereas the scheduler recomputes a task result.
        remote_payload = client.submit(copy.copy, payload, pure=False)
    pending_tasks = iter(tasks)
    futures: list[Any] = []
    try:
        while True:
            max_queued = _MAX_QUEUED_TASKS_PER_THREAD * max(1, sum(client.nthreads().values()))
            next_tasks = islice(pending_tasks, max(0, max_queued - len(futures)))
            # Inside a partial, Dask does not interpret a task as a graph.
            calls = [partial(_run_task, task=task) for task in next_tasks]
            futures += [client.submit(call, remote_payload, pure=False) for call in calls]
            if not futures:
                return
            done = wait(futures[:1] if ordered else futures, return_when="FIRST_COMPLETED").done
            futures = [future for future in futures if future not in done]
            yield from client.gather(list(done))
    except KilledWorker as error:
        raise BrokenExecutor(str(error)) from error
    finally:
        client.cancel([*futures, remote_payload])


def _run_task(payload: WorkerPayload, task: Any) -> Any:
    from joblib import parallel_config

    # Otherwise a model's nested joblib calls would overload the scheduler with short tasks.
    with parallel_config(backend="sequential"):
        # Dask may evict an idle worker's replica of the payload; this cache outlives it.
        return payload.get_thread_local_value()(task)

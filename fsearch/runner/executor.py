"""Scores a batch in chunks, in this process or in joblib workers."""

import multiprocessing
import pickle
import time
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np

from ..utils.job_count import get_worker_count
from ..utils.pickling import WorkerPayload, make_pickling_error
from ..utils.sklearn_config import bind_sklearn_config
from ..utils.threads import raise_pending_interrupt
from .batch import Batch, Moves, Subsets
from .outcome import BatchOutcome, ScoreFunction, score_batch

# The time limit, SIGINT, the progress bar and the checkpoint are handled between chunks.
_CHUNK_SECONDS = 0.1
_PARALLEL_CHUNK_SECONDS = 1.0
_INITIAL_CHUNK_SIZE, _CHUNK_GROWTH_FACTOR = 1, 32
_MAX_MATERIALIZED_UNITS = 1 << 22
_ROUND_TRIP_SECONDS = 0.012
_MIN_SECONDS_TO_START_WORKERS = 0.4


class BatchExecutor:
    """Measures the time per subset, and uses workers only where they reduce the run time.

    Workers start in the background while this process continues to score.
    """

    def __init__(self, function: ScoreFunction, is_incremental: bool, n_jobs: int | None) -> None:
        self._function, self._is_incremental, self._n_jobs = function, is_incremental, n_jobs
        self._seconds_per_subset: dict[type, float] = {}
        self._max_chunk_size: dict[type, int] = {}
        self._round_trip_seconds = _ROUND_TRIP_SECONDS
        self._parallelizable_seconds = 0.0
        self._startup: Future[Any] | None = None
        self._payload: WorkerPayload | None = None

    def score_locally(self, batch: Batch) -> BatchOutcome:
        raise_pending_interrupt()
        return score_batch(self._function, batch)

    def score_chunk(
        self, batch: Batch, start: int, stop: int, timeout: float
    ) -> tuple[Batch, BatchOutcome]:
        """Score a non-empty prefix of ``batch[start:stop]``, and return it with its outcome."""
        raise_pending_interrupt()
        batch_type, n_pending = type(batch), stop - start
        seconds_per_subset = self._seconds_per_subset.get(batch_type, 0.0)
        max_size = self._max_chunk_size.get(batch_type, _INITIAL_CHUNK_SIZE)
        size, n_workers = min(n_pending, max_size), 1
        if isinstance(batch, Moves) and not self._is_incremental:
            size = min(size, 1 + _MAX_MATERIALIZED_UNITS // (len(batch.base) + 1))
        if n_pending > 1:
            n_workers = self._choose_worker_count(batch, seconds_per_subset * n_pending)
        if seconds_per_subset:
            seconds = min(timeout, _CHUNK_SECONDS if n_workers == 1 else _PARALLEL_CHUNK_SECONDS)
            size = min(size, n_workers * max(1, int(seconds / seconds_per_subset)))
        chunk = batch if size == len(batch) else batch.take(slice(start, start + size))
        if n_workers > 1 and size > 1:
            outcome = self._score_in_parallel(chunk, n_workers, timeout)
        else:
            outcome = score_batch(self._function, chunk, timeout)
        self._seconds_per_subset[batch_type] = outcome.seconds / size
        self._max_chunk_size[batch_type] = max(max_size, _CHUNK_GROWTH_FACTOR * size)
        return chunk, outcome

    def _choose_worker_count(self, batch: Batch, estimated_seconds: float) -> int:
        if self._n_jobs == 1 or estimated_seconds < 3 * self._round_trip_seconds:
            return 1
        if self._is_incremental and type(batch) is not Subsets:
            return 1
        n_workers = get_worker_count(self._n_jobs)
        if n_workers > 1 and self._startup is None:
            self._parallelizable_seconds += min(estimated_seconds, _CHUNK_SECONDS)
            total_seconds = self._parallelizable_seconds + estimated_seconds
            if total_seconds > _MIN_SECONDS_TO_START_WORKERS or multiprocessing.active_children():
                self._start_workers(n_workers)
        if self._startup is None or not self._startup.done():
            return 1
        if error := self._startup.exception():
            raise make_pickling_error("objective", error) from error
        return n_workers

    def _start_workers(self, n_workers: int) -> None:
        from joblib import Parallel, delayed

        self._payload = WorkerPayload(bind_sklearn_config(self._function), "objective")
        tasks = [delayed(_preload_payload)(self._payload) for _ in range(n_workers)]
        background = ThreadPoolExecutor(1)
        self._startup = background.submit(Parallel(n_jobs=self._n_jobs, batch_size=1), tasks)
        background.shutdown(wait=False)

    def _score_in_parallel(self, batch: Batch, n_workers: int, timeout: float) -> BatchOutcome:
        from joblib import Parallel, delayed

        start_time = time.perf_counter()
        offsets = np.linspace(0, len(batch), min(n_workers, len(batch)) + 1).astype(int)
        outcomes = Parallel(n_jobs=self._n_jobs, batch_size=1)(
            delayed(_score_in_worker)(self._payload, batch.take(slice(start, stop)), timeout)
            for start, stop in pairwise(offsets)
        )
        durations = [outcome.seconds for outcome in outcomes]
        overhead = time.perf_counter() - start_time - max(durations)
        # One slow round trip may include a worker's imports, so the estimate at most doubles.
        overhead = min(overhead, 2 * self._round_trip_seconds)
        self._round_trip_seconds = max(_ROUND_TRIP_SECONDS, overhead)
        return BatchOutcome(
            scores=np.concatenate([outcome.scores for outcome in outcomes]),
            error=next((outcome.error for outcome in outcomes if outcome.error), None),
            seconds=sum(durations),
        )


def _preload_payload(payload: WorkerPayload) -> None:
    payload.get_thread_local_value()  # not returned, because joblib would pickle it


def _score_in_worker(payload: WorkerPayload, batch: Batch, timeout: float) -> BatchOutcome:
    # Kernels require writable arrays, and joblib memory-maps large ones read-only.
    batch = type(batch)(*(np.array(array) for array in batch.arrays[1:]))
    outcome = score_batch(payload.get_thread_local_value(), batch, timeout)
    try:
        pickle.loads(pickle.dumps(outcome.error))
    except Exception:  # an unpicklable error must not discard the scores
        outcome.error = RuntimeError(f"{type(outcome.error).__name__}: {outcome.error}")
    return outcome

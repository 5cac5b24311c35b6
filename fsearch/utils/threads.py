"""A thread pool whose tasks receive the caller's Ctrl-C."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context

from .sklearn_config import bind_sklearn_config

# On Windows, Ctrl-C does not interrupt a wait that has no timeout.
_POLL_INTERVAL_SECONDS = 0.1
_interrupt_event: ContextVar[threading.Event | None] = ContextVar("interrupt_event", default=None)


def raise_pending_interrupt() -> None:
    """Raise `KeyboardInterrupt` in a task of `run_in_threads` if its caller was interrupted."""
    if (event := _interrupt_event.get()) is not None and event.is_set():
        _interrupt_event.set(None)  # delivered once, like a signal, so that clean-up can run
        raise KeyboardInterrupt


def run_in_threads[T](function: Callable[[T], None], tasks: Iterable[T], n_threads: int) -> None:
    """Call `function` for each task. Ctrl-C or an exception interrupts all, and is then raised."""
    event, errors = threading.Event(), list[BaseException]()
    # Ctrl-C during `submit` can leave a thread unjoined, so no task starts before the last.
    submitted = threading.Event()

    def run_task(task: T) -> None:
        submitted.wait()
        _interrupt_event.set(event)
        try:
            raise_pending_interrupt()
            function(task)
        except BaseException as error:
            errors.append(error)
            event.set()

    configured_task = bind_sklearn_config(run_task)
    with ThreadPoolExecutor(n_threads) as pool:
        try:
            futures = [pool.submit(copy_context().run, configured_task, task) for task in tasks]
            submitted.set()
            while wait(futures, _POLL_INTERVAL_SECONDS).not_done:
                raise_pending_interrupt()
        finally:
            event.set()
            submitted.set()
    if errors:
        raise errors[0]

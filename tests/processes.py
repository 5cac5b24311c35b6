"""Process termination and file size limits, for storage tests."""

import multiprocessing
import os
import signal
import time
from contextlib import contextmanager

import pytest

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="forks a warm process")


def start_forked_process(target):
    process = multiprocessing.get_context("fork").Process(target=target)
    process.start()
    return process


def wait_until(is_ready, seconds=60):
    deadline = time.monotonic() + seconds
    while not is_ready():
        assert time.monotonic() < deadline
        time.sleep(0.0005)


def kill_when(target, is_ready):
    """Call `target` in a new process and SIGKILL it. True if it had not finished by then."""
    process = start_forked_process(target)
    try:
        wait_until(lambda: is_ready() or not process.is_alive())
    finally:
        process.kill()
        process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


@contextmanager
def limit_file_size(size):
    """Make writes beyond `size` bytes fail, as on a full disk."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def record_call(path):
    """Count a call in a file, which other processes see and which survives SIGKILL."""
    with open(path, "ab") as file:
        file.write(b".")


def get_call_count(path):
    return os.path.getsize(path) if os.path.exists(path) else 0

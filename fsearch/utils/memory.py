"""Checks that an operation fits in memory before it allocates."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from .errors import InputError

_CGROUP_ROOT, _CGROUP_MEMBERSHIP_PATH = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_MAX_UNCHECKED_BYTES = 1 << 26


def get_available_memory() -> int:
    """Return the number of bytes that this process can still allocate."""
    available, resident = psutil.virtual_memory().available, psutil.Process().memory_info().rss
    for path in _iterate_cgroup_limit_paths():
        with suppress(OSError, ValueError):  # the file is absent, or contains "max"
            available = min(available, int(path.read_text()) - resident)
    return max(available, 0)


def _iterate_cgroup_limit_paths() -> Iterator[Path]:
    """Yield the limit files of this process's cgroups and their ancestors, for v2 and v1."""
    try:
        memberships = _CGROUP_MEMBERSHIP_PATH.read_text().splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, name = membership.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            file_name = "memory.limit_in_bytes" if controllers else "memory.max"
            # A container may mount its own cgroup as the root, which is the last ancestor.
            cgroup = Path(name.lstrip("/"))
            for directory in (cgroup, *cgroup.parents):
                yield _CGROUP_ROOT / controllers / directory / file_name


def check_available_memory(required_bytes: float, operation: str, hint: str) -> None:
    """Raise `InputError` if `required_bytes` exceeds the available memory."""
    if required_bytes > _MAX_UNCHECKED_BYTES and required_bytes > (
        available := get_available_memory()
    ):
        raise InputError(
            f"{operation} needs about {required_bytes / 1e6:,.0f} MB of memory, and "
            f"{available / 1e6:,.0f} MB is available. {hint}, or use a larger machine."
        )

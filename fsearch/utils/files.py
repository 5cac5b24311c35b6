"""Atomic writes: a killed process or a full disk leaves the previous file intact."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from .errors import InputError

FilePath = str | os.PathLike[str]


@contextmanager
def replace_atomically(path: FilePath) -> Iterator[BinaryIO]:
    """Yield a temporary binary file that replaces `path` once it is complete and synced."""
    target = Path(path).resolve()
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise InputError(f"Cannot write {path}: expected a file in a directory that exists.")
    temporary_path = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    previous = target.stat() if target.exists() else None
    # The file is private until it has the group to which the previous mode refers.
    opener = partial(os.open, mode=0o666 if previous is None else previous.st_mode & 0o600)
    try:
        with open(temporary_path, "xb", opener=opener) as file:
            if previous is not None and os.name == "posix":
                _copy_permissions(previous, file.fileno())
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


def _copy_permissions(previous: os.stat_result, descriptor: int) -> None:
    mode = previous.st_mode & 0o777
    with suppress(OSError):  # only root can change the owner
        os.fchown(descriptor, previous.st_uid, -1)
    try:
        os.fchown(descriptor, -1, previous.st_gid)
    except OSError:  # another group gets no more access than other users
        mode &= 0o707 | (mode & 0o007) << 3
    with suppress(OSError):  # some file systems have no modes
        os.fchmod(descriptor, mode)

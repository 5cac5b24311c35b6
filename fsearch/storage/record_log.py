"""An append-only file of checksummed JSON records, which tolerates truncation at any byte."""

import json
import os
import time
import warnings
import zlib
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from ..utils.errors import InputError

_LOG_VERSION = 1
_SYNC_INTERVAL_SECONDS = 1.0


def _build_header(kind: str) -> bytes:
    return f"fsearch {kind} {_LOG_VERSION}\n".encode()


def _get_unwritten_header(path: Path, kind: str) -> bytes:
    """Return the header bytes that an empty or truncated log lacks; reject any other file."""
    header = _build_header(kind)
    with path.open("rb") as file:
        prefix = file.read(len(header))
    if header.startswith(prefix):
        return header[len(prefix) :]
    if prefix.startswith(f"fsearch {kind} ".encode()):
        raise InputError(f"{path} was written by a newer fsearch. Upgrade, or use another path.")
    raise InputError(f"{path} is not an fsearch {kind} file; it is unchanged. Use another path.")


def read_records(path: Path, kind: str) -> Generator[Any]:
    """Yield the valid records in order, skipping truncated and corrupt ones."""
    _get_unwritten_header(path, kind)
    with path.open("rb") as file:
        for line in file:
            checksum, _, text = line.rstrip(b"\r\n").partition(b" ")
            if checksum == b"%08x" % zlib.crc32(text) and text:
                yield json.loads(text)


class RecordLog:
    """Appends each record in one write. A write error warns once and does not raise."""

    def __init__(self, path: Path, kind: str) -> None:
        self._path, self._has_warned = path, False
        self._last_sync_time = time.monotonic()
        try:
            self._unwritten_header = (
                _get_unwritten_header(path, kind) if path.exists() else _build_header(kind)
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("ab", buffering=0)
        except OSError as error:
            raise InputError(
                f"Cannot write {path}: {error.strerror}. Use a writable path."
            ) from error

    def append(self, record: Any) -> None:
        text = json.dumps(record, separators=(",", ":")).encode()
        # The leading newline separates this record from a truncated one.
        line = b"\n%08x %s" % (zlib.crc32(text), text)
        try:
            while self._unwritten_header:
                self._unwritten_header = self._unwritten_header[
                    self._file.write(self._unwritten_header) :
                ]
            while line:
                line = line[self._file.write(line) :]
            if time.monotonic() > self._last_sync_time + _SYNC_INTERVAL_SECONDS:
                os.fsync(self._file.fileno())
                self._last_sync_time = time.monotonic()
        except OSError as error:
            if not self._has_warned:
                self._has_warned = True
                warnings.warn(
                    f"Cannot write {self._path}: {error.strerror}. Existing records are intact and "
                    "the run continues, but new results are not stored until writing succeeds.",
                    stacklevel=2,
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        # A failed sync must not discard the result that is in memory.
        with suppress(OSError), self._file:
            os.fsync(self._file.fileno())

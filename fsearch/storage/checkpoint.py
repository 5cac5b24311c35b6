"""A journal of scores, which a search replays to resume after it was terminated."""

from base64 import b64decode, b64encode
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..runner.batch import Batch
from ..utils.files import FilePath
from .record_log import RecordLog, read_records

_ENTRY_DTYPE = np.dtype([("subset_hash", "<u4"), ("score", "<f8")])


@contextmanager
def open_checkpoint(path: FilePath, key: str, n_units: int) -> Iterator[Checkpoint]:
    """Open the journal with the fingerprint `key`. Records with other keys are preserved."""
    file = Path(path).expanduser()
    with (
        RecordLog(file, "checkpoint") as log,
        closing(Checkpoint(key, file, log, n_units)) as journal,
    ):
        yield journal


class Checkpoint:
    """A flat stream of scores, each with a hash of its subset.

    Batch boundaries depend on timing, so a record stores only its offset in the stream. The
    snapshots of proofs, and the streams that replace a stale one, have keys with a suffix, which
    a reader of the stream skips.
    """

    def __init__(self, key: str, file: Path, log: RecordLog, n_units: int) -> None:
        self._key, self._file, self._log = key, file, log
        self._records = self._read_records(key)
        self._unit_hashes = np.random.RandomState(0).randint(2**32, size=n_units, dtype=np.int64)
        self._offset = 0
        self._buffer = np.empty(0, _ENTRY_DTYPE)
        self._failure_recurred = False

    def replay(self, batch: Batch, start: int, stop: int) -> np.ndarray:
        """Return the stored scores of a prefix, possibly empty, of ``batch[start:stop]``."""
        while len(self._buffer) or self._fill_buffer():
            entries = self._buffer[: stop - start]
            hashes = self._hash_subsets(batch.take(slice(start, start + len(entries))))
            is_usable = hashes == entries["subset_hash"]
            if not is_usable[0]:
                self._buffer = self._buffer[:0]
                continue
            if not self._failure_recurred:
                # Retry a failure: it may be transient, and otherwise the result reports its cause.
                is_usable &= np.isfinite(entries["score"])
            count = len(is_usable) if is_usable.all() else int(is_usable.argmin())
            self._advance_offset(count)
            return np.array(entries["score"][:count], dtype=np.float64)
        return np.empty(0)

    def append(self, batch: Batch, scores: np.ndarray) -> None:
        """Write the scores of `batch` at the current offset."""
        entries = np.empty(len(scores), _ENTRY_DTYPE)
        entries["subset_hash"], entries["score"] = self._hash_subsets(batch), scores
        self._log.append([self._key, self._offset, b64encode(entries.tobytes()).decode()])
        self._failure_recurred = self._failure_recurred or not np.isfinite(scores).all()
        self._advance_offset(len(scores))

    def discard(self) -> None:
        """Continue with the stream that replaces this one, from its start."""
        self.close()
        self._key += "+"
        self._records = self._read_records(self._key)
        self._offset, self._buffer = 0, self._buffer[:0]

    def read_snapshots(self, name: str) -> Iterator[Any]:
        """Yield the snapshots of the proof `name`, oldest first."""
        return (record[1] for record in self._read_records(f"{self._key}:{name}"))

    def append_snapshot(self, name: str, snapshot: Any) -> None:
        """Write a snapshot of the proof `name`."""
        self._log.append([f"{self._key}:{name}", snapshot])

    def close(self) -> None:
        self._records.close()

    def _read_records(self, key: str) -> Generator[Any]:
        with closing(read_records(self._file, "checkpoint")) as records:
            yield from (record for record in records if record[0] == key)

    def _hash_subsets(self, batch: Batch) -> np.ndarray:
        return batch.sum_unit_values(self._unit_hashes).astype(np.uint32)

    def _advance_offset(self, count: int) -> None:
        self._offset += count
        self._buffer = self._buffer[count:]

    def _fill_buffer(self) -> bool:
        """Load the next record that covers the current offset; return False if there is none."""
        for _, start, text in self._records:
            if start <= self._offset:
                self._buffer = np.frombuffer(b64decode(text), _ENTRY_DTYPE)[self._offset - start :]
                if len(self._buffer):
                    return True
        return False

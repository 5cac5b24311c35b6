"""The memory check that precedes reading a file."""

from pathlib import Path

from ..utils.memory import check_available_memory

# Eight bytes per number, with up to three copies during parsing and column selection.
BYTES_PER_CELL = 24


def check_memory_for_file(path: Path, required_bytes: float) -> None:
    """Raise `InputError` if `required_bytes` exceeds the available memory."""
    check_available_memory(required_bytes, f"Reading {path.name}", "Save fewer rows or columns")

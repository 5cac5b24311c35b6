"""Validation of output paths, before any computation."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..utils.errors import InputError

STDOUT = Path("-")


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None]) -> None:
    """Raise if an output is not writable, or is the same file as an input or another output.

    Parameters
    ----------
    outputs : mapping
        The path, if any, for each option.
    """
    used_paths = {f"the input {path}": path for path in inputs if path is not None}
    for option, path in outputs.items():
        if path is None or (path == STDOUT and option == "--json"):
            continue
        if path == STDOUT:
            raise InputError(f"{option} needs the name of a file. Only --json takes '-'.")
        for role, other in used_paths.items():
            if _is_same_file(path, other):
                raise InputError(f"{option} {path} would overwrite {role}. Use another name.")
        if reason := _get_unwritable_reason(path.resolve()):
            raise InputError(f"{option} {path} cannot be written: {reason}. Use another path.")
        used_paths[f"the file of {option}"] = path


def _is_same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    # Files that do not exist yet may be on a case-insensitive file system.
    return str(first.resolve()).casefold() == str(second.resolve()).casefold()


def _get_unwritable_reason(path: Path) -> str | None:
    if not path.parent.is_dir():
        return f"there is no directory {path.parent}"
    if path.exists() and not path.is_file():
        return "it is a directory or a device"
    if path.exists() and not os.access(path, os.W_OK):
        return "it is read-only"
    if not os.access(path.parent, os.W_OK | os.X_OK):
        return "its directory is read-only"
    return None

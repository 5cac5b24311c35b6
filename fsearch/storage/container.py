"""The file of a saved result: a ZIP archive of one JSON manifest and NumPy arrays."""

import hashlib
import json
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..utils.errors import InputError
from ..utils.files import FilePath, replace_atomically
from .json_codec import decode_value, encode_value
from .schema import FORMAT_NAME, FORMAT_VERSION
from .versions import get_versions

_MANIFEST_NAME = "manifest.json"


def write_container(record: Any, path: FilePath) -> None:
    """Write `record` to `path` atomically, with identical arrays deduplicated."""
    arrays: dict[str, np.ndarray] = {}

    def store_array(array: np.ndarray) -> str:
        header = repr((array.dtype.str, array.shape)).encode()
        name = f"arrays/{hashlib.sha256(header + array.tobytes()).hexdigest()[:32]}.npy"
        arrays.setdefault(name, array)
        return name

    manifest = {"format": FORMAT_NAME, "version": FORMAT_VERSION, "libraries": get_versions()}
    text = json.dumps({**manifest, "record": encode_value(record, store_array)}, allow_nan=False)
    with replace_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST_NAME), text)
        for name, array in arrays.items():
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_container(path: FilePath) -> tuple[Any, dict[str, str]]:
    """Return the record in `path`, and the versions of the libraries that wrote it."""
    if not Path(path).is_file():
        raise InputError(f"There is no file {path}. Pass the path that result.save wrote.")
    with Path(path).open("rb") as file:
        try:
            return _read_archive(zipfile.ZipFile(file), path)
        except InputError:
            raise
        except Exception as error:
            raise make_corrupt_file_error(path, error) from error


def make_corrupt_file_error(path: FilePath, error: Exception) -> InputError:
    return InputError(
        f"{path} is truncated, corrupt or not a saved result ({type(error).__name__}: {error}). "
        "Copy the file that result.save wrote again."
    )


def _read_archive(archive: zipfile.ZipFile, path: FilePath) -> tuple[Any, dict[str, str]]:
    # Rejecting compression bounds the memory use by the file size.
    if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
        raise ValueError("it has compressed members")
    manifest = json.loads(archive.read(_MANIFEST_NAME))
    if manifest["format"] != FORMAT_NAME:
        raise ValueError(f"its format is {manifest['format']!r}")
    if manifest["version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {manifest['version']}, and this fsearch reads up to "
            f"{FORMAT_VERSION}. Upgrade fsearch."
        )

    @cache
    def load_array(name: str) -> np.ndarray:
        with archive.open(name) as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    return decode_value(manifest["record"], load_array), manifest["libraries"]

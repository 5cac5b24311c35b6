"""numba's disk cache, keyed by a kernel's dependencies and tolerant of I/O errors."""

import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.serialize import dumps
from numba.extending import is_jitted


class KernelCache(FunctionCache):
    """A cache in which any failure is a miss. numba's locators still choose the directory."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _VerifiedCacheFile(
            self.cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp()
        )

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(Exception):  # unpickling a corrupt file can raise any exception
            return super().load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        description = "\n".join(_describe_value(self._py_func, set()))
        return *super()._index_key(sig, codegen), hashlib.sha256(description.encode()).digest()


class _VerifiedCacheFile(IndexDataCacheFile):
    """Stores each entry with its key and a checksum.

    numba writes the index before the data and reuses file names, so after a failed or concurrent
    write the index can refer to the machine code of another signature or source version.
    """

    def save(self, key: Any, data: Any) -> None:
        content = dumps((self._source_stamp, key, data))
        super().save(key, (hashlib.sha256(content).digest(), content))

    def load(self, key: Any) -> Any:
        if (entry := super().load(key)) is None or hashlib.sha256(entry[1]).digest() != entry[0]:
            return None
        source_stamp, stored_key, data = pickle.loads(entry[1])
        return data if (source_stamp, stored_key) == (self._source_stamp, key) else None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return dict(super()._load_index())
        return {}


def _describe_value(value: Any, visited: set[Any], names: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield text that changes with anything that numba compiles into code that uses `value`.

    `names` are the global and attribute names in that code.
    """
    children: list[Any] = []
    if is_jitted(value):
        children = [value.py_func, value.targetoptions]
    elif inspect.isfunction(value):
        yield value.__qualname__
        if value not in visited:
            visited.add(value)
            names = tuple(_iterate_names(value.__code__))
            children = [value.__code__, value.__defaults__]
            children += [cell.cell_contents for cell in value.__closure__ or ()]
            children += [value.__globals__[name] for name in names if name in value.__globals__]
    elif isinstance(value, ModuleType):
        yield value.__name__
        if (value, names) not in visited and value.__name__.split(".")[0] not in ("numpy", "numba"):
            visited.add((value, names))
            children = [vars(value)[name] for name in names if name in vars(value)]
    elif isinstance(value, CodeType):
        children = [value.co_code, value.co_names, value.co_consts]
    elif isinstance(value, np.ndarray):
        children = [value.dtype, value.shape, value.tobytes()]
    elif isinstance(value, type):  # named tuples and enumerations
        children = [value.__name__, getattr(value, "_fields", ())]
        children += [repr(member) for member in getattr(value, "__members__", {}).values()]
    elif isinstance(value, dict | set | frozenset):
        children = sorted(value.items() if isinstance(value, dict) else value, key=str)
    elif isinstance(value, tuple | list):
        yield f"{len(value)} items {getattr(value, '_fields', '')}"
        children = list(value)
    elif hasattr(value, "__wrapped__"):  # an intrinsic
        children = [value.__wrapped__]
    else:
        yield repr(value).partition(" at 0x")[0]
    for child in children:
        yield from _describe_value(child, visited, names)


def _iterate_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_names(constant)

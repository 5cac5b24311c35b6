"""Fingerprints of stored runs: equal in every process for equal data, parameters and code."""

import collections
import copyreg
import functools
import hashlib
import importlib
import io
import os
import secrets
import threading
import types
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import attrs
import numpy as np
import pandas as pd

from . import bytecode
from .versions import compute_source_digest, get_release_id, get_versions

_PRIMITIVE_TYPES = (type(None), bool, int, float, complex, str, bytes, range, types.EllipsisType)
_ACCUMULATOR_TYPES = (int, list, dict, collections.Counter, collections.deque, np.ndarray)
_STATELESS_TYPES = (
    io.IOBase,
    type(threading.Lock()),
    type(threading.RLock()),
    types.MemberDescriptorType,
    types.GetSetDescriptorType,
)
# Metadata that Python and libraries set on a class, some of it only on first use.
_IGNORED_CLASS_ATTRIBUTES = {
    *("__doc__", "__module__", "__firstlineno__", "__slotnames__"),
    *("__annotations__", "__annotate_func__", "__annotations_cache__", "__classdictcell__"),
    *("_abc_impl", "__attrs_attrs__", "__attrs_props__", "__hash__"),
    *("__dataclass_fields__", "__dataclass_params__", "__orig_bases__", "__parameters__"),
}
_LAZY_IMPORT_TYPE: Any = getattr(types, "LazyImportType", ())  # from Python 3.15
_PROCESS_TOKEN = secrets.token_hex(16)


def compute_fingerprint(*values: Any, warn: bool = True) -> str:
    """Return a digest of `values`, the code that they reference and the library versions.

    A value whose state cannot be inspected makes the digest unique to this process, with a warning
    if `warn` is true.
    """
    hasher = _ObjectHasher()
    key = hasher.hash_value((get_versions(), compute_source_digest(), values))
    if hasher.opaque_type_names and warn:
        warnings.warn(
            f"The search uses a {hasher.opaque_type_names[0]}, whose state cannot be hashed, so "
            "stored scores will not be reused. Remove that object from the components and from "
            "the globals that they read.",
            stacklevel=2,
        )
    return key.hex()[:32]


class _ObjectHasher:
    def __init__(self) -> None:
        self.opaque_type_names: list[str] = []
        self._depth_by_id: dict[int, int] = {}
        # Holding a reference to each value prevents the reuse of its id.
        self._digest_by_id: dict[int, tuple[Any, bytes]] = {}

    def hash_value(self, value: Any) -> bytes:
        if type(value) in _PRIMITIVE_TYPES:
            return hashlib.sha256(repr(value).encode()).digest()
        if isinstance(value, _LAZY_IMPORT_TYPE):
            with suppress(ImportError):
                return self.hash_value(value.resolve())
        if id(value) in self._digest_by_id:
            return self._digest_by_id[id(value)][1]
        if id(value) in self._depth_by_id:
            return self.hash_value(("cycle", len(self._depth_by_id) - self._depth_by_id[id(value)]))
        self._depth_by_id[id(value)] = len(self._depth_by_id)
        digest = hashlib.sha256(type(value).__name__.encode())
        for part in self._get_parts(value):
            digest.update(self.hash_value(part))
        del self._depth_by_id[id(value)]
        if type(value) is not tuple:
            self._digest_by_id[id(value)] = value, digest.digest()
        return digest.digest()

    def _get_parts(self, value: Any) -> Iterable[Any]:
        cls = type(value)
        if cls in (tuple, list):
            return value
        if cls in (dict, types.MappingProxyType):
            return value.items()
        if cls in (set, frozenset):
            return sorted(map(self.hash_value, value))
        if isinstance(value, np.ndarray | pd.Index | pd.Series | pd.DataFrame):
            return _get_data_parts(value)
        if value is os.environ:
            return ()
        if isinstance(value, _STATELESS_TYPES):
            return [str(getattr(value, "name", ""))]
        if (parts := _get_code_parts(value)) is not None:
            return parts
        if attrs.has(cls):
            return _get_attrs_parts(value)
        return [cls, *self._get_pickle_state(value)]

    def _get_pickle_state(self, value: Any) -> list[Any]:
        # A ufunc from np.frompyfunc pickles by name and does not expose its function.
        if isinstance(value, np.ufunc) and value.__name__.endswith("(vectorized)"):
            return self._mark_opaque(value)
        try:
            reduce = copyreg.dispatch_table.get(type(value))
            reduced = reduce(value) if reduce else value.__reduce_ex__(4)
        except Exception:
            return self._mark_opaque(value)
        if isinstance(reduced, str):
            return [getattr(value, "__module__", None), reduced]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _mark_opaque(self, value: Any) -> list[Any]:
        self.opaque_type_names.append(type(value).__name__)
        return [_PROCESS_TOKEN, id(value)]


def _get_attrs_parts(value: Any) -> list[Any]:
    cls = type(value)
    state = {field.name: getattr(value, field.name, None) for field in attrs.fields(cls)}
    for name, attribute in getattr(value, "__dict__", {}).items():
        if not isinstance(getattr(cls, name, None), functools.cached_property):
            state[name] = attribute
    return [cls, _get_sorted_items(state, set())]


def _get_data_parts(data: Any) -> list[Any]:
    if isinstance(data, pd.DataFrame):
        return [data.columns, *(column for _, column in data.items())]
    if isinstance(data, np.ma.MaskedArray):
        return [data.data, np.ma.getmaskarray(data)]
    if isinstance(data, np.ndarray):
        if data.dtype.hasobject:
            return [data.shape, data.ravel().tolist()]
        return [data.shape, str(data.dtype), hashlib.sha256(data.tobytes()).digest()]
    parts = [str(data.dtype), data.to_numpy()]
    if isinstance(data.dtype, pd.CategoricalDtype):
        parts += [data.dtype.categories, data.dtype.ordered]
    return [*parts, data.index] if isinstance(data, pd.Series) else parts


def _get_code_parts(value: Any) -> list[Any] | None:
    if isinstance(value, types.FunctionType):
        return _get_function_parts(value)
    if isinstance(value, types.CodeType):
        shape = value.co_argcount, value.co_kwonlyargcount, value.co_varnames, value.co_freevars
        return [value.co_code, value.co_exceptiontable, value.co_consts, value.co_names, shape]
    if isinstance(value, type):
        if release := get_release_id(value.__module__):
            return [value.__module__, value.__qualname__, release]
        return _get_class_parts(value)
    if isinstance(value, types.ModuleType):
        if release := get_release_id(value.__name__):
            return [value.__name__, release]
        dunder_names = {name for name in vars(value) if name.startswith("__")}
        return [value.__name__, _get_sorted_items(vars(value), dunder_names)]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, functools.cached_property):
        return [value.func]
    if isinstance(value, types.MethodType):
        return [value.__func__, value.__self__]
    # Static and class methods, and functions wrapped by a cache or numba.
    if (callable(value) or isinstance(value, classmethod)) and hasattr(value, "__wrapped__"):
        state = None if get_release_id(type(value).__module__) else vars(value)
        return [type(value), value.__wrapped__, state]
    return None


def _get_class_parts(cls: type) -> list[Any]:
    # A Protocol copies the inherited __init__ into its subclass at the first call.
    initializer = vars(cls).get("__init__")
    is_inherited = any(vars(base).get("__init__") is initializer for base in cls.__mro__[1:])
    members = _get_sorted_items(
        vars(cls), _IGNORED_CLASS_ATTRIBUTES | ({"__init__"} if is_inherited else set())
    )
    fields = attrs.fields(cls) if attrs.has(cls) else ()
    field_definitions = [(field.default, field.converter, field.validator) for field in fields]
    return [cls.__qualname__, type(cls), cls.__bases__, members, field_definitions]


def _get_sorted_items(namespace: Mapping[str, Any], excluded_names: set[str]) -> list[Any]:
    return [(name, namespace[name]) for name in sorted(namespace) if name not in excluded_names]


def _get_function_parts(function: types.FunctionType) -> list[Any]:
    code, namespace = function.__code__, function.__globals__
    closure = {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # a cell that is still empty
            closure[name] = cell.cell_contents
    parts: list[Any] = [function.__name__, function.__defaults__, function.__kwdefaults__]
    if release := get_release_id(namespace.get("__name__")):
        return [*parts, namespace["__name__"], code.co_qualname, release, code, closure]
    read_names, written_names = bytecode.find_external_names(code)
    # Updating any other type runs user code, which may affect the score.
    read_names |= {
        name
        for name in written_names
        if type(closure.get(name, namespace.get(name))) not in _ACCUMULATOR_TYPES
    }
    parts += [code, vars(function), _get_sorted_items(closure, closure.keys() - read_names)]
    if code.co_filename.startswith("<attrs generated"):
        read_names = set()  # its globals are field metadata, hashed with the class
    parts.append([(name, namespace[name]) for name in sorted(read_names) if name in namespace])
    for module in bytecode.find_imports(code):
        with suppress(Exception):  # the function raises the same error if it runs the import
            parts.append(importlib.import_module(module, namespace.get("__package__")))
    return parts

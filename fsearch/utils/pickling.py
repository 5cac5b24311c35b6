"""Pickling of user code for workers, including code whose annotations are undefined at run time."""

import io
import operator
import pickle
import sys
import threading
import types
import uuid
from annotationlib import Format, ForwardRef, get_annotations
from contextvars import ContextVar
from typing import Any

import cloudpickle
import numpy as np

from .errors import InputError

_thread_cache = threading.local()
_LAZY_IMPORT_TYPE: Any = getattr(types, "LazyImportType", None)  # new in Python 3.15


class WorkerPayload:
    """A value that is pickled once, sent with many tasks and unpickled once by each worker.

    `description` names the value in the `InputError` that is raised if it cannot be pickled.
    """

    def __init__(self, value: Any, description: str) -> None:
        try:
            # joblib transfers a large array through shared memory.
            self._buffer = np.frombuffer(serialize_for_worker(value), dtype=np.uint8)
        except (pickle.PicklingError, TypeError, ImportError) as error:
            raise make_pickling_error(description, error) from error
        self._key = uuid.uuid4().hex

    def get_thread_local_value(self) -> Any:
        """Return this thread's copy, which is unpickled once however often the payload is sent."""
        if getattr(_thread_cache, "key", None) != self._key:
            _thread_cache.value, _thread_cache.key = pickle.loads(self._buffer.data), self._key
        return _thread_cache.value


def make_pickling_error(description: str, cause: BaseException) -> InputError:
    return InputError(
        f"The {description} cannot be sent to workers ({cause}). Use n_jobs=1, or remove its "
        "unpicklable state, such as open files, locks and connections."
    )


def serialize_for_worker(value: Any) -> bytes:
    """Pickle `value`, serializing the classes and functions of a script by value."""
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


def _find_module_global(value: Any) -> tuple[types.ModuleType, str] | None:
    """Return an importable module and the name under which it contains `value`."""
    for module in list(sys.modules.values()):
        if isinstance(module, types.ModuleType) and module is not sys.modules["__main__"]:
            for name, candidate in list(vars(module).items()):
                if candidate is value:
                    return module, name
    return None


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if type(value) is _LAZY_IMPORT_TYPE:
            return operator.getitem, ((value.resolve(),), 0)
        if isinstance(value, ContextVar) and (location := _find_module_global(value)):
            # The wrapper that np.errstate puts around a function refers to one.
            return getattr, location
        if isinstance(value, ForwardRef):  # it references the whole namespace of its class
            return ForwardRef, (value.__forward_arg__,)
        if isinstance(value, types.FunctionType) and value.__annotate__ is not None:
            try:
                get_annotations(value)
            except NameError:  # cloudpickle would raise the same error
                value.__annotations__ = get_annotations(value, format=Format.STRING)
        return super().reducer_override(value)

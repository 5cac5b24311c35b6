"""JIT compilation of the inner loops."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from .jit_cache import KernelCache

# Sums may be reordered so that they vectorise; NaN and infinity keep their IEEE semantics.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function with numba on first use, and cache the machine code on disk.

    The code is recompiled when its source file changes, or a kernel or constant that it uses. An
    unwritable or corrupt cache costs only compilation time.

    Parameters
    ----------
    function : callable
        A function that numba supports in nopython mode.

    Returns
    -------
    callable
        The compiled function, which releases the GIL.
    """
    return _compile_function(function, _nrt=True, forceinline=True)


def compile_without_refcounts(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a kernel that allocates no arrays, without reference counting for array views.

    A reference count update costs about 20 ns, several times a dot product of 50 numbers.
    """
    return _compile_function(function, _nrt=False, no_cfunc_wrapper=True)


def compile_inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that allocates no arrays into the kernels that call it.

    Python must not call it: it has no wrappers, each of which would compile its body again.
    """
    options: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(**_OPTIONS, **options, forceinline=True)(function)


def _compile_function(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # no cache directory is writable
        dispatcher._cache = KernelCache(function)  # as in Dispatcher.enable_caching
    return dispatcher

"""Propagation of scikit-learn's thread-local configuration to other threads and processes."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any


def bind_sklearn_config[T](function: Callable[..., T]) -> Callable[..., T]:
    """Return a picklable callable that runs `function` under this thread's configuration."""
    if (sklearn := sys.modules.get("sklearn")) is None:
        return function
    return partial(_call_with_config, sklearn.get_config(), function)


def _call_with_config[T](config: dict[str, Any], function: Callable[..., T], *args: Any) -> T:
    from sklearn import config_context

    with config_context(**config):
        return function(*args)

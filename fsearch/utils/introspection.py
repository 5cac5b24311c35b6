"""Signatures of user code whose annotations may be undefined at run time."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from typing import Any


def get_signature(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


def has_fit_parameter(estimator: Any, parameter: str) -> bool:
    return hasattr(estimator, "fit") and parameter in get_signature(estimator.fit).parameters

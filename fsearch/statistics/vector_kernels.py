"""Vector operations for other kernels, on the first `length` entries."""

import numpy as np

from ..utils.jit import compile_inline


@compile_inline
def compute_dot(left: np.ndarray, right: np.ndarray, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += left[i] * right[i]
    return total


@compile_inline
def add_scaled(out: np.ndarray, factor: float, vector: np.ndarray, length: int) -> None:
    """Set ``out += factor * vector``."""
    for i in range(length):
        out[i] += factor * vector[i]

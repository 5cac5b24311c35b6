"""Savitzky-Golay filtering on an axis with uneven steps or gaps."""

from functools import lru_cache
from math import factorial
from typing import Any

import numpy as np

from ..data.spectral_axis import find_segment_bounds

POLYNOMIAL_DEGREE = 2


@lru_cache(maxsize=16)
def build_filter_matrix(positions: tuple[float, ...], window: int, order: int) -> Any:
    """Return the sparse matrix that maps a spectrum to its derivative per median step.

    `positions` is ascending. Each row is a quadratic fit to the true positions in one window.
    """
    from scipy.sparse import csr_array

    axis, channel_count, half_window = np.array(positions), len(positions), window // 2
    starts, stops = find_segment_bounds(axis)
    # A segment that cannot determine a quadratic uses channels beyond its gaps.
    is_short = stops - starts <= POLYNOMIAL_DEGREE
    starts, stops = np.where(is_short, 0, starts), np.where(is_short, channel_count, stops)
    # The window stops at a gap, but extends over repeated end channels as on an even axis.
    starts = np.where(starts == 0, -half_window, starts)
    stops = np.where(stops == channel_count, channel_count + half_window, stops)
    channels = np.arange(channel_count)
    window_starts = np.maximum(np.minimum(channels - half_window, stops - window), starts)
    indices = window_starts[:, None] + np.arange(window)
    columns = indices.clip(0, channel_count - 1)

    steps = np.diff(axis)
    padding = (indices - columns) * np.where(indices < 0, steps[0], steps[-1])
    offsets = (axis[columns] + padding - axis[:, None]) / np.median(steps)
    design = offsets[..., None] ** np.arange(POLYNOMIAL_DEGREE + 1)
    in_segment_mask = indices < stops[:, None]
    weights = factorial(order) * np.linalg.pinv(design * in_segment_mask[..., None])[:, order]
    return csr_array(
        ((weights * in_segment_mask).ravel(), (channels.repeat(window), columns.ravel())),
        shape=(channel_count, channel_count),
    )

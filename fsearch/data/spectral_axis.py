"""Parses spectral positions from column labels."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

# As fractions of a step: a negligible difference, and the largest that is attributed to rounding.
STEP_TOLERANCE, MAX_ROUNDING_STEPS = 1e-3, 0.15
_LABEL_PATTERN = re.compile(
    r"(\D*?)\s*(\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?)\s*(\D*|[(\[]?(?:cm\^?-1|1/cm)[)\]]?)"
)

_UNIT_PATTERN = re.compile(
    r"(?<![a-z])(nm|[uμ]m|cm(\^?-1|⁻¹|_1|\.1)|1?/cm|å|ppm|k?ev|[kmgt]?hz)(?![a-z])"
)
_PREFIX_PATTERN = re.compile(
    r"(x|w|wl|wn|wave.*|lambda|λ|nir|mir|ir|vis|uv|raman|abs|spec.*|spc)[\W_]*x?"
)
_MIN_UNITLESS_CHANNELS = 10


def parse_axis_label(label: object) -> tuple[str, float, str] | None:
    """Return the prefix, position and unit of a label such as ``X900`` or ``NIR.900 nm``."""
    match = _LABEL_PATTERN.fullmatch(str(label).strip())
    if match is None:
        return None
    prefix, number, unit = match.groups()
    position = float(number.replace(",", "."))
    return ("", -position, unit) if prefix == "-" else (prefix, position, unit)


def parse_axis(labels: Sequence[object]) -> np.ndarray | None:
    """Return the positions in `labels`, or None unless all have the same prefix and unit."""
    if len(labels) and all(type(label) is float or type(label) is int for label in labels):
        positions = np.array(labels, dtype=np.float64)
        return positions if np.isfinite(positions).all() else None
    axis = _parse_string_labels(tuple(map(str, labels)))
    return None if axis is None else axis.copy()


@lru_cache(maxsize=8)
def _parse_string_labels(labels: tuple[str, ...]) -> np.ndarray | None:
    parts = [part for label in labels if (part := parse_axis_label(label))]
    if len(parts) != len(labels) or len({(prefix, unit) for prefix, _, unit in parts}) != 1:
        return None
    return np.array([position for _, position, _ in parts])


def find_axis_gaps(steps: np.ndarray) -> np.ndarray:
    """Return a mask of the steps over 1.5 times the local typical step, which allows for drift."""
    if len(steps) < 2 or steps.max() <= 1.5 * steps.min():
        return np.zeros(len(steps), dtype=bool)
    if len(steps) < 11:
        return steps > 1.5 * np.sort(steps)[(len(steps) - 1) // 2]
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(steps, 5, mode="reflect"), 11)
    return steps > 1.5 * np.sort(windows)[:, 7]


def find_segment_bounds(axis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and stop index of the gap-free segment of each ascending position."""
    edges = np.concatenate([[0], 1 + np.flatnonzero(find_axis_gaps(np.diff(axis))), [len(axis)]])
    lengths = np.diff(edges)
    return edges[:-1].repeat(lengths), edges[1:].repeat(lengths)


def get_resolution(axis: np.ndarray) -> float:
    """Return the power of ten to which the positions are rounded, or 0 if they are not."""
    for decimals in range(7):
        if np.abs(axis - axis.round(decimals)).max() < 1e-9:
            return 10.0**-decimals
    return 0.0


def is_even_axis(axis: np.ndarray) -> bool:
    """Return whether consecutive positions have equal steps, up to the rounding of their labels."""
    if len(axis) < 3:
        return True
    indices = np.arange(len(axis)) - (len(axis) - 1) / 2
    step = indices @ axis / (indices @ indices)
    deviation = np.abs(axis - axis.mean() - step * indices).max()
    if deviation <= STEP_TOLERANCE * abs(step):
        return True
    return deviation <= min(0.6 * get_resolution(axis), MAX_ROUNDING_STEPS * abs(step))


def get_label_unit(prefix: str, suffix: str) -> str | None:
    """Return the spectral unit in a label's prefix or suffix, such as "nm" or "cm-1"."""
    match = _UNIT_PATTERN.search(f"{prefix} {suffix}".casefold())
    if match is None:
        return None
    return "cm-1" if "cm" in match[0] else re.sub("[uμ]m", "µm", match[0])


def has_physical_labels(prefix: str, axis: np.ndarray, unit: str) -> bool:
    """Return whether the labels alone permit a physical scale, unlike ``V1, V2`` or ``0, 1``."""
    if get_label_unit(prefix, unit):
        return True
    is_counter = axis.min() in (0, 1) and (axis % 1 == 0).all()
    if unit or is_counter:
        return False
    return not prefix or bool(_PREFIX_PATTERN.fullmatch(prefix.casefold()) and axis.min() >= 100)


def is_spectral_axis(prefix: str, axis: np.ndarray, unit: str, rows: np.ndarray) -> bool:
    """Return whether ascending `axis` is a physical scale, as opposed to counters or identifiers.

    `rows` holds some samples, in the order of `axis`.
    """
    if get_label_unit(prefix, unit):
        return True
    if len(axis) < _MIN_UNITLESS_CHANNELS or not has_physical_labels(prefix, axis, unit):
        return False
    # Identifiers are consecutive or irregular integers, and their columns are unrelated.
    steps = np.diff(axis)
    if (axis % 1).any() or (np.median(steps) > 1 and np.mean(steps == np.median(steps)) > 0.8):
        return True
    with np.errstate(invalid="ignore"):
        roughness = np.nansum(np.diff(rows) ** 2)
        variation = np.nansum((rows - np.roll(rows, len(axis) // 3, axis=1)) ** 2)
    return bool(roughness < 0.3 * variation)

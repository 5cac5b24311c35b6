"""Maps spectra from one spectral axis to another. All positions are ascending."""

import numpy as np

from .spectral_axis import MAX_ROUNDING_STEPS, STEP_TOLERANCE, find_segment_bounds, get_resolution

# A source axis with larger steps, relative to the target's, has lost the features of the spectra.
MAX_STEP_RATIO = 5


def match_rounded_positions(
    source: np.ndarray, target: np.ndarray, max_steps: float = MAX_ROUNDING_STEPS
) -> np.ndarray | None:
    """Return the index in `source` of each `target`, or None unless equal up to rounding."""
    nearest = np.searchsorted((source[1:] + source[:-1]) / 2, target)
    errors = source[nearest] - target
    max_error, step = np.abs(errors).max(), np.median(np.diff(target))
    if max_error <= min(STEP_TOLERANCE, max_steps) * step:
        return nearest
    resolution = max(get_resolution(source), get_resolution(target))
    is_rounded = (
        max_error <= min(0.501 * resolution, max_steps * step)
        and (np.diff(nearest) == 1).all()
        # The errors of rounding cancel; those of a shifted axis do not.
        and abs(errors.mean()) < np.ptp(errors) / 2
    )
    return nearest if is_rounded else None


def find_intervals(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the index of the `source` step that determines each `target`, or -1 if none does.

    No step spans a gap. A segment covers less than one step beyond each of its ends.
    """
    starts, stops = find_segment_bounds(source)
    nearest = np.searchsorted((source[1:] + source[:-1]) / 2, target)
    start, stop = starts[nearest], stops[nearest]
    left = np.clip(np.searchsorted(source, target) - 1, start, stop - 2).clip(0)
    source_steps = source[left + 1] - source[left]
    steps = np.diff(target)
    target_steps = np.minimum(np.append(steps[0], steps), np.append(steps, steps[-1]))
    overshoot = np.maximum(source[start] - target, target - source[stop - 1])
    covered_mask = (
        (stop - start > 1)
        & (overshoot < (1 - STEP_TOLERANCE) * np.minimum(source_steps, target_steps))
        & (source_steps <= MAX_STEP_RATIO * np.maximum(target_steps, np.median(steps)))
    )
    return np.where(covered_mask, left, -1)


def interpolate_rows(
    values: np.ndarray, source: np.ndarray, target: np.ndarray, left: np.ndarray
) -> np.ndarray:
    """Interpolate each row linearly, within the steps `left` from `find_intervals`."""
    weights = (target - source[left]) / (source[left + 1] - source[left])
    # A channel with weight zero must not contribute its NaN.
    lower, upper = values[:, left + (weights == 1)], values[:, left + (weights != 0)]
    with np.errstate(invalid="ignore"):
        return lower + weights * (upper - lower)

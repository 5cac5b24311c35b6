"""The relative tolerance within which two costs are tied."""

from typing import Any

TIE_TOLERANCE = 1e-9


def compute_tie_limit(cost: Any) -> Any:
    """Return the maximum cost that ties with `cost`."""
    return cost + TIE_TOLERANCE * abs(cost)


def is_improvement(new: float, old: float, tol: float = 0.0) -> bool:
    """Return whether cost `new` is below `old` by more than `tol` plus the tie tolerance."""
    return new + tol + TIE_TOLERANCE * abs(new) < old

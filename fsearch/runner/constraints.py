"""The constraints that a feasible subset satisfies."""

import attrs
import numpy as np

EXCLUDED, FREE, INCLUDED = -1, 0, 1


@attrs.frozen(eq=False)
class SubsetLimits:
    """Size limits, and the status of each unit: `EXCLUDED`, `FREE` or `INCLUDED`."""

    unit_status: np.ndarray
    included: np.ndarray
    free: np.ndarray
    min_size: int
    max_size: int

    @classmethod
    def from_indices(
        cls,
        n_units: int,
        included: np.ndarray,
        excluded: np.ndarray,
        min_size: int,
        max_size: int | None,
    ) -> SubsetLimits:
        """Build the limits from disjoint sorted indices, clipping sizes to the feasible range."""
        status = np.full(n_units, FREE, dtype=np.int8)
        status[excluded], status[included] = EXCLUDED, INCLUDED
        min_size = max(min_size, len(included))
        max_size = min(max_size or n_units, n_units - len(excluded))
        return cls(status, included, np.flatnonzero(status == FREE), int(min_size), int(max_size))

    @property
    def n_units(self) -> int:
        return len(self.unit_status)

"""Entropy and mutual information of discrete columns, in nats."""

from functools import cached_property

import numpy as np

from ..utils.jit import kernel
from .discrete import DiscreteData

_MAX_TABLE_CELLS = 1 << 16
_ROUNDING_TOLERANCE = 1e-12


class MutualInformation:
    """Mutual information of discrete columns with the class and with each other."""

    def __init__(self, data: DiscreteData) -> None:
        self.data = data
        self._probabilities = data.weights / data.weights.sum()

    @property
    def entropies(self) -> np.ndarray:
        """H(column) for each column."""
        return self._entropies_with_class[0]

    @cached_property
    def class_entropy(self) -> float:
        return self._compute_entropy(self.data.classes)

    def compute_with_class(self, *, symmetric: bool) -> np.ndarray:
        """Return I(column; class) per column, or the symmetric uncertainty if `symmetric`."""
        return self._compute_information(
            self._entropies_with_class[1], self.class_entropy, symmetric
        )

    def compute_with_column(self, column: int, *, symmetric: bool) -> np.ndarray:
        """Return the same measure as `compute_with_class`, with `column` as the class."""
        entropy = self.entropies[column]
        if entropy == 0:
            return np.zeros(len(self.entropies))
        return self._compute_information(
            self._compute_entropies(self.data.codes[column], entropy)[1], entropy, symmetric
        )

    def _compute_information(
        self, joint: np.ndarray, entropy: float, symmetric: bool
    ) -> np.ndarray:
        if entropy == 0:
            return np.zeros(len(joint))
        entropy_sums = self.entropies + entropy
        information = entropy_sums - joint
        information[information < _ROUNDING_TOLERANCE] = 0.0
        return 2 * information / entropy_sums if symmetric else information

    @cached_property
    def _entropies_with_class(self) -> tuple[np.ndarray, np.ndarray]:
        return self._compute_entropies(self.data.classes, self.class_entropy)

    def _compute_entropies(
        self, other_codes: np.ndarray, entropy: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return marginal entropies and joint ones with `other_codes`, of entropy `entropy`."""
        codes, levels = self.data.codes, self.data.levels
        marginal, joint = np.zeros(len(codes)), np.full(len(codes), entropy)
        n_other_levels = int(other_codes.max()) + 1
        dense_mask = (levels > 1) & (levels * n_other_levels <= _MAX_TABLE_CELLS)
        _fill_entropies(
            codes,
            levels,
            np.flatnonzero(dense_mask),
            other_codes,
            n_other_levels,
            self._probabilities,
            marginal,
            joint,
        )
        for column in np.flatnonzero((levels > 1) & ~dense_mask):
            cells = codes[column].astype(np.int64) * n_other_levels + other_codes
            marginal[column] = self._compute_entropy(codes[column])
            joint[column] = self._compute_entropy(np.unique(cells, return_inverse=True)[1])
        marginal[marginal < _ROUNDING_TOLERANCE] = 0.0
        return marginal, joint

    def _compute_entropy(self, codes: np.ndarray) -> float:
        probabilities = np.bincount(codes, self._probabilities)
        entropy = float(
            -probabilities[probabilities > 0] @ np.log(probabilities[probabilities > 0])
        )
        return 0.0 if entropy < _ROUNDING_TOLERANCE else entropy


@kernel
def _fill_entropies(
    codes: np.ndarray,
    levels: np.ndarray,
    columns: np.ndarray,
    other_codes: np.ndarray,
    n_other_levels: int,
    probabilities: np.ndarray,
    marginal: np.ndarray,
    joint: np.ndarray,
) -> None:
    # Four accumulators per cell break the dependency chain between consecutive rows.
    sums = np.empty(4 * min(_MAX_TABLE_CELLS, levels.max() * n_other_levels))
    offsets = (4 * other_codes + np.arange(len(other_codes)) % 4).astype(np.uint32)
    for column in columns:
        column_codes = codes[column]
        sums[: 4 * levels[column] * n_other_levels] = 0.0
        for row in range(len(other_codes)):
            cell = np.uint64(column_codes[row] * 4 * n_other_levels + offsets[row])
            sums[cell] += probabilities[row]
        marginal_entropy, joint_entropy = 0.0, 0.0
        for code in range(levels[column]):
            marginal_probability = 0.0
            for offset in range(4 * code * n_other_levels, 4 * (code + 1) * n_other_levels, 4):
                probability = sums[offset] + sums[offset + 1] + sums[offset + 2] + sums[offset + 3]
                if probability > 0:
                    joint_entropy -= probability * np.log(probability)
                    marginal_probability += probability
            if marginal_probability > 0:
                marginal_entropy -= marginal_probability * np.log(marginal_probability)
        marginal[column], joint[column] = marginal_entropy, joint_entropy

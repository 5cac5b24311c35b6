"""Cramér's V between each discrete column and the class."""

import numpy as np

from ..utils.jit import kernel
from .discrete import DiscreteData


def compute_cramers_v(data: DiscreteData) -> np.ndarray:
    """Return V in [0, 1] per column, without continuity correction or empty categories."""
    rows = np.flatnonzero(data.weights)
    rows = rows[np.argsort(data.classes[rows], kind="stable")]
    class_offsets = np.flatnonzero(np.diff(data.classes[rows], prepend=-1, append=-1))
    probabilities = data.weights[rows] / data.weights.sum()
    return _compute_cramers_v(
        data.codes, data.levels, rows.astype(np.uint32), probabilities, class_offsets
    )


@kernel
def _compute_cramers_v(
    codes: np.ndarray,
    levels: np.ndarray,
    rows: np.ndarray,
    probabilities: np.ndarray,
    class_offsets: np.ndarray,
) -> np.ndarray:
    """Accumulate one class at a time, to avoid allocating the full contingency table."""
    scores, n_classes = np.zeros(len(codes)), len(class_offsets) - 1
    class_priors = np.array(
        [probabilities[class_offsets[k] : class_offsets[k + 1]].sum() for k in range(n_classes)]
    )
    cells, marginals, terms = np.zeros(levels.max()), np.zeros(levels.max()), np.zeros(levels.max())
    for column in np.flatnonzero(levels > 1):
        column_codes, n_levels = codes[column], levels[column]
        for class_index in range(n_classes):
            start, stop = class_offsets[class_index], class_offsets[class_index + 1]
            for position in range(start, stop):
                cells[np.uint32(column_codes[rows[position]])] += probabilities[position]
            iterate_levels = n_levels <= stop - start
            for index in range(min(n_levels, stop - start)):
                code = index if iterate_levels else column_codes[rows[start + index]]
                marginals[code] += cells[code]
                terms[code] += cells[code] ** 2 / class_priors[class_index]
                cells[code] = 0.0
        phi_squared, n_present = -1.0, 0
        for code in range(n_levels):
            if marginals[code] > 0:
                phi_squared += terms[code] / marginals[code]
                n_present += 1
            marginals[code], terms[code] = 0.0, 0.0
        min_dimension = min(n_present, n_classes) - 1
        if min_dimension and phi_squared > 1e-12:  # smaller values are rounding error
            scores[column] = min(np.sqrt(phi_squared / min_dimension), 1.0)
    return scores

"""Partition refinement of the rows by their values on a subset."""

import numpy as np

from ..core.space import Units
from ..runner.batch import Subsets
from ..statistics.discrete import DiscreteData
from ..utils.jit import compile_inline, kernel


class PatternPartition:
    """Computes the class impurity of patterns: sets of rows with equal values on a subset.

    The impurity is the weight of the rows outside their pattern's majority class or, with
    `entropy`, the weighted negative log-likelihood of the classes conditional on the patterns.

    A stack stores the partition after each column of the previous subset, so a common prefix is not
    recomputed. Single-class patterns stay pure under refinement and are dropped.
    """

    def __init__(self, data: DiscreteData, units: Units, *, entropy: bool = False) -> None:
        self.data, self._units, self._entropy = data, units, entropy
        self._allocate_stack(32)

    def _allocate_stack(self, depth: int) -> None:
        data = self.data
        self._rows = np.empty((depth + 1, len(data.classes)), dtype=np.uint32)
        self._ends = np.empty_like(self._rows)
        self._n_patterns = np.zeros(depth + 1, dtype=np.int64)
        self._impurity = np.zeros(depth + 1)
        # Element 0 is the stack depth (-1 until the root is computed); the rest are its columns.
        self._columns = np.full(depth + 1, -1, dtype=np.int64)
        sorted_rows = np.argsort(data.classes, kind="stable")
        sorted_rows = sorted_rows[data.weights[sorted_rows] > 0]
        self._rows[0, : len(sorted_rows)] = sorted_rows
        self._ends[0, 0], self._n_patterns[0] = len(sorted_rows), 1

    def compute_impurity(self, batch: Subsets) -> np.ndarray:
        data, out = self.data, np.empty(len(batch))
        batch = self._units.expand(batch)
        while not _fill_impurities(
            *batch.arrays[1:],
            data.codes,
            data.levels,
            data.classes,
            data.weights,
            self._rows,
            self._ends,
            self._n_patterns,
            self._impurity,
            self._columns,
            self._entropy,
            out,
        ):
            self._allocate_stack(4 * len(self._columns))
        return out


@compile_inline
def _refine_partition(
    codes: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    ends: np.ndarray,
    new_rows: np.ndarray,
    new_ends: np.ndarray,
    scratch: np.ndarray,
    entropy: bool,
) -> tuple[int, float]:
    """Split each pattern by `codes`, and return the count and impurity of the impure parts.

    The counting sort is stable, so the rows of each pattern stay sorted by class.
    """
    counts, present, sorted_rows = scratch[0], scratch[1], scratch[2]
    start, n_impure_rows, n_patterns, total_impurity = 0, 0, 0, 0.0
    for end in ends:
        n_present = 0
        for position in range(start, end):
            code = np.uint32(codes[rows[position]])
            present[n_present] = code
            n_present += counts[code] == 0
            counts[code] += 1
        offset = 0
        for index in range(n_present):
            count = counts[present[index]]
            counts[present[index]] = offset
            offset += count
        for position in range(start, end):
            code = np.uint32(codes[rows[position]])
            sorted_rows[counts[code]] = rows[position]
            counts[code] += 1
        first = 0
        for index in range(n_present):
            last = int(counts[present[index]])
            counts[present[index]] = 0
            if classes[sorted_rows[first]] != classes[sorted_rows[last - 1]]:
                pattern_weight, class_weight, majority_weight, terms = 0.0, 0.0, 0.0, 0.0
                for position in range(first, last):
                    row = sorted_rows[position]
                    new_rows[n_impure_rows] = row
                    n_impure_rows += 1
                    class_weight += weights[row]
                    if position + 1 == last or classes[sorted_rows[position + 1]] != classes[row]:
                        pattern_weight += class_weight
                        majority_weight = max(majority_weight, class_weight)
                        if entropy:
                            terms += class_weight * np.log(class_weight)
                        class_weight = 0.0
                total_impurity += (
                    pattern_weight * np.log(pattern_weight) - terms
                    if entropy
                    else pattern_weight - majority_weight
                )
                new_ends[n_patterns] = n_impure_rows
                n_patterns += 1
            first = last
        start = int(end)
    return n_patterns, total_impurity


@kernel
def _fill_impurities(
    columns: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    codes: np.ndarray,
    levels: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    ends: np.ndarray,
    n_patterns: np.ndarray,
    impurity: np.ndarray,
    stack: np.ndarray,
    entropy: bool,
    out: np.ndarray,
) -> bool:
    """Fill `out` and return True, or return False if the stack overflows."""
    scratch = np.zeros((3, len(classes) + 1), dtype=np.uint32)
    if stack[0] < 0:
        constant_codes = np.zeros_like(classes)
        n_patterns[0], impurity[0] = _refine_partition(
            constant_codes,
            classes,
            weights,
            rows[0],
            ends[0, :1],
            rows[0],
            ends[0],
            scratch,
            entropy,
        )
        stack[0] = 0
    for index in range(len(starts)):
        depth = 0
        for position in range(starts[index], stops[index]):
            column = columns[position]
            if n_patterns[depth] == 0:
                break
            if levels[column] == 1:
                continue
            depth += 1
            if depth == len(stack):
                return False
            if depth > stack[0] or stack[depth] != column:
                n_patterns[depth], impurity[depth] = _refine_partition(
                    codes[column],
                    classes,
                    weights,
                    rows[depth - 1],
                    ends[depth - 1, : n_patterns[depth - 1]],
                    rows[depth],
                    ends[depth],
                    scratch,
                    entropy,
                )
                stack[0], stack[depth] = depth, column
        out[index] = impurity[depth]
    return True

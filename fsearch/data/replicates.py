"""The one detector of replicates: rows of one specimen, which no split may divide."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from .similarity import RowSimilarity, pair_equal_labels

_MIN_SPECIMENS = 5
_MIN_SPECIMENS_PER_CLASS = 3
# Two scans of each specimen make half of the rows repeats; rounded targets alone make fewer.
_MIN_REPEAT_FRACTION = 0.45
_MAX_TARGET_DIFFERENCE = 0.3  # between near-duplicates, in standard deviations of the target
# What follows the specimen's name in a scan's ID: "_a", "-2", ".0", " (2)", " rep2", or "b".
_SCAN_SUFFIX = r"[\s._#/-]+\(?[^\s._#/-]+$|(?<=\d)[^\W\d]+\d*$|\(\w+\)$"
_SCAN_PREFIX = r"^[^\s._#/-]+[\s._#/-]+"
_DATE_PATTERN = r"(\d{4}([./-]\d\d?){2}|(\d\d?[./-]){2}\d{4})([T ][\d:.+Z-]+)?"


@attrs.frozen(eq=False)
class Replicates:
    """Each row's specimen, the evidence in words, and the label column that gave it, if any."""

    groups: np.ndarray
    evidence: str
    column: Any = None


def detect_replicates(
    values: np.ndarray,
    y: np.ndarray | None,
    *,
    has_classes: bool,
    ids: pd.Index | None = None,
    labels: Mapping[Any, Any] | None = None,
    use_target: bool = True,
    negligible_fraction: float = 0.002,
) -> Replicates | None:
    """Return the specimens that the data shows, or None if its rows look independent.

    `values` is the feature matrix, with NaN for text. `ids` are the sample IDs, and `labels` are
    other columns, of text or integer codes, that may name specimens. With `use_target`, equal
    targets may name them too. Up to `negligible_fraction` of the rows may be duplicates without
    making groups, since so few cannot move an estimate.
    """
    detector = _Detector(values, y, has_classes)
    named = next(detector.iterate_labelings(ids, labels or {}, use_target), None)
    pairs = detector.find_matching_pairs()
    if len(pairs) <= negligible_fraction * len(values):
        return named
    matched = Replicates(connect_rows(pairs, len(values)), "(nearly) equal features")
    if named is None:
        return matched
    codes = pd.factorize(named.groups)[0]
    if (codes[pairs[:, 0]] == codes[pairs[:, 1]]).all():
        return named
    groups = connect_rows(np.vstack([pairs, pair_equal_labels(codes)]), len(values))
    if (
        groups.max() + 1 < _MIN_SPECIMENS
    ):  # the two are crossed, like the stores and days of a panel
        return matched
    return Replicates(groups, f"{named.evidence}, or (nearly) equal features", named.column)


class _Detector:
    def __init__(self, values: np.ndarray, y: np.ndarray | None, has_classes: bool) -> None:
        self._similarity, self._has_classes = RowSimilarity(values), has_classes
        self._targets = None if y is None else pd.DataFrame(y)

    @cached_property
    def _target_codes(self) -> np.ndarray:
        """The rank of each row's target."""
        assert self._targets is not None
        if self._targets.shape[1] == 1 and self._targets[0].dtype.kind == "f":
            return np.unique(self._targets[0], return_inverse=True)[1]  # faster than hashing
        return self._targets.groupby(list(self._targets), sort=True).ngroup().to_numpy()

    def iterate_labelings(
        self, ids: pd.Index | None, labels: Mapping[Any, Any], use_target: bool
    ) -> Iterator[Replicates]:
        """Yield the groupings that a label or the target supports, the most explicit first."""
        if ids is not None and ids.dropna().has_duplicates:
            groups = self._split_reused_ids(_fill_missing_ids(ids))
            if len(pd.unique(groups)) >= _MIN_SPECIMENS:
                yield Replicates(groups, "the same ID")
        if self._targets is None:
            return
        for name, column in labels.items():
            # Merged cells, and names written on a specimen's first scan only, leave blanks below.
            column = pd.Series(column).ffill()
            # An integer column that determines the target may be a feature; similarity decides.
            is_code = column.dtype.kind in "fiu"
            groups = column.to_numpy()
            if self._share_target(groups) and (not is_code or self._are_similar(groups)):
                yield Replicates(groups, f"the same {name!r} and target", name)
        # A day is not a scan of its month.
        if ids is not None and ids.dtype.kind not in "fiu" and not _are_dates(ids):
            for pattern, affix in ((_SCAN_SUFFIX, "suffix"), (_SCAN_PREFIX, "prefix")):
                stems = _find_stems(ids, pattern)
                if stems is not None and (self._share_target(stems) or self._are_similar(stems)):
                    yield Replicates(stems, f"the same ID up to a scan {affix}")
        repeat_fraction = 1 - (self._target_codes.max() + 1) / len(self._target_codes)
        may_identify = not self._has_classes and repeat_fraction >= _MIN_REPEAT_FRACTION
        if use_target and may_identify and self._are_similar(self._target_codes, in_detail=True):
            yield Replicates(self._target_codes, "the same target and similar features")

    def find_matching_pairs(self) -> np.ndarray:
        """Return pairs of duplicates, and of near-duplicates whose targets agree."""
        pairs = self._similarity.find_near_duplicate_pairs()
        if self._targets is not None and len(pairs):
            first, second = pairs.T
            if self._has_classes:
                agree = self._target_codes[first] == self._target_codes[second]
            else:
                y = self._targets.to_numpy(float)
                agree = (abs(y[first] - y[second]) <= _MAX_TARGET_DIFFERENCE * y.std(0)).all(1)
            pairs = pairs[agree]
            # Clusters that are whole classes are signal.
            if not self._has_enough_specimens(connect_rows(pairs, len(self._target_codes))):
                pairs = pairs[:0]
        return np.vstack([pairs, self._similarity.find_duplicate_pairs()])

    def _split_reused_ids(self, ids: np.ndarray) -> np.ndarray:
        """Tell specimens apart by class where each class numbers its own from the start."""
        if not self._has_classes or self._targets is None:
            return ids
        pairs = pair_equal_labels(ids)
        differs = self._target_codes[pairs[:, 0]] != self._target_codes[pairs[:, 1]]
        if not differs.any():
            return ids
        # Paired designs, such as two tissues of each patient, have similar rows across classes.
        shuffled = np.column_stack([pairs[differs, 0], np.roll(pairs[differs, 1], 1)])
        groups = (
            self._targets.astype(str).agg(" ".join, axis=1) + " " + ids.astype(str)
        ).to_numpy()
        is_paired = self._similarity.are_similar(pairs[differs], shuffled)
        return groups if self._are_similar(groups) and not is_paired else ids

    def _share_target(self, groups: np.ndarray) -> bool:
        pairs = pair_equal_labels(groups)
        same_target = self._target_codes[pairs[:, 0]] == self._target_codes[pairs[:, 1]]
        is_complete = len(pairs) > 0 and not pd.isna(groups).any()
        return is_complete and bool(same_target.all()) and self._has_enough_specimens(groups)

    def _has_enough_specimens(self, groups: np.ndarray) -> bool:
        if not self._has_classes:
            return len(pd.unique(groups)) >= 3
        counts = pd.Series(groups).groupby(self._target_codes).nunique()
        return bool(counts.median() >= _MIN_SPECIMENS_PER_CLASS and counts.min() > 1)

    def _are_similar(self, groups: np.ndarray, *, in_detail: bool = False) -> bool:
        """Return whether rows of a group are closer than other rows with the nearest target."""
        codes = pd.factorize(groups)[0]
        order = np.lexsort((codes, self._target_codes))
        neighbors = np.column_stack([order[:-1], order[1:]])
        reference_pairs = neighbors[codes[order[:-1]] != codes[order[1:]]]
        return self._similarity.are_similar(
            pair_equal_labels(codes), reference_pairs, in_detail=in_detail
        )


def _find_stems(ids: pd.Index, pattern: str) -> np.ndarray | None:
    """Remove `pattern` from the IDs until some are equal, or return None if that leaves too few."""
    stems = pd.Series(_fill_missing_ids(ids)).astype(str)
    for _ in range(3):  # a file extension, a scan number and a side may all follow
        stems = stems.str.replace(pattern, "", regex=True)
        if stems.duplicated().any():
            return stems.to_numpy() if stems.nunique() >= _MIN_SPECIMENS else None
    return None


def _are_dates(ids: pd.Index) -> bool:
    return bool(ids.dropna().astype(str).str.fullmatch(_DATE_PATTERN).all())


def _fill_missing_ids(ids: pd.Index) -> np.ndarray:
    if not ids.hasnans:
        return ids.to_numpy()
    return np.where(ids.isna(), [f"row {row}" for row in range(len(ids))], ids.astype(str))


def connect_rows(pairs: np.ndarray, row_count: int) -> np.ndarray:
    """Return the connected component of each row."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(row_count, row_count))
    return connected_components(graph, directed=False)[1].astype(np.int64)

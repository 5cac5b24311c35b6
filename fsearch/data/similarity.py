"""Which rows of a table are duplicates or near-duplicates of each other."""

from functools import cached_property

import numpy as np
import pandas as pd

_MAX_COLUMNS = 48
_MAX_DISCRETE_VALUES = 10
_MAX_NEIGHBORS = 40
_MIN_CLUSTERS = 5
_PROBE_ROWS, _REGION_ROWS = 300, 3000
_MAX_SQUARED_DEVIATION = 9.0  # also that of a missing value
_MAX_DENSE_PAIRS = 1 << 24
# The expected number of chance duplicates if the columns were independent, which they are not.
_MAX_CHANCE_MATCHES = 1e-6
# A cluster's separation is its distance to the next row over its own radius. A small one is
# evidence only where most rows have one: public spectra have isolated pairs with up to 15.
_MIN_SEPARATION, _MIN_TYPICAL_SEPARATION, _MIN_ISOLATED_SEPARATION = 1.25, 1.8, 25.0
_MIN_CLUSTERED_FRACTION, _MAX_STEP_CHANCE = 0.5, 0.02
_MIN_REGULAR_SEPARATION, _MIN_REGULAR_ROWS = 3.0, 20
_MIN_WIDE_COLUMNS = 10
_MAX_SIMILAR_DISTANCE_RATIO = 0.6


class RowSimilarity:
    """Distances between rows, over a sample of the continuous columns.

    Equal rows of a discrete table are expected by chance, so discrete columns are no evidence.
    """

    def __init__(self, values: np.ndarray) -> None:
        self._values = values
        columns = np.unique(np.linspace(0, values.shape[1] - 1, _MAX_COLUMNS).astype(int))
        sampled = values[:, columns] if values.shape[1] else values.copy()
        sampled[~np.isfinite(sampled)] = np.inf
        distinct_rows = pd.DataFrame(sampled[:2000]).drop_duplicates().to_numpy()
        summaries = np.array([_summarize_column(column) for column in distinct_rows.T])
        self._defaults, self._log_collisions, is_varied = summaries.reshape(-1, 3).T
        default_fractions = (distinct_rows == self._defaults).mean(axis=0)
        self._log_default_fractions = np.log(np.maximum(default_fractions, 0.5))
        self._sampled, self._is_varied = sampled, is_varied.astype(bool)
        self._is_continuous = self._is_varied & np.isnan(self._defaults)

    def find_duplicate_pairs(self, *, use_discrete: bool = False) -> np.ndarray:
        """Return index pairs of equal rows, unless chance explains them."""
        candidates = _find_repeated_rows(self._sampled)
        cells = self._sampled[candidates]
        # Values are often missing together, so equal gaps are no evidence.
        is_counted = np.isfinite(cells) & (self._is_varied | use_discrete)
        is_default = cells == self._defaults
        log_chances = np.where(is_default, self._log_default_fractions, self._log_collisions)
        expected_matches = (
            np.exp(log_chances.sum(axis=1, where=is_counted)) * len(self._values) ** 2
        )
        is_rare = (is_counted & ~is_default).any(axis=1)
        candidates = candidates[is_rare & (expected_matches / 2 <= _MAX_CHANCE_MATCHES)]
        if not len(candidates):
            return np.empty((0, 2), dtype=np.int64)
        hashes = pd.util.hash_pandas_object(pd.DataFrame(self._values[candidates]), index=False)
        return candidates[pair_equal_labels(hashes.to_numpy())]

    def find_near_duplicate_pairs(self) -> np.ndarray:
        """Return index pairs of rows in clusters that are much tighter than chance allows."""
        no_pairs = np.empty((0, 2), dtype=np.int64)
        if self._is_continuous.sum() < 2 or len(self._values) < 2 * _MIN_CLUSTERS:
            return no_pairs
        # Replicates are close together, so one region of a long table shows whether it has any.
        if len(self._values) > 2 * _REGION_ROWS:
            region = RowSimilarity(self._sampled[self._select_region()])
            if not len(region.find_near_duplicate_pairs()):
                return no_pairs
        return np.concatenate([no_pairs, *map(_find_cluster_pairs, self._views)])

    def are_similar(
        self, pairs: np.ndarray, reference_pairs: np.ndarray, *, in_detail: bool = False
    ) -> bool:
        """Return whether the rows of `pairs` are typically much closer than those of the others.

        With `in_detail` the main directions do not count, since a strong signal lies along them.
        """
        if (
            self._points.shape[1] < (3 if in_detail else 1)
            or not len(pairs)
            or len(reference_pairs) < 2
        ):
            return False
        return any(
            _compute_median_distance(points, pairs)
            < _MAX_SIMILAR_DISTANCE_RATIO * _compute_median_distance(points, reference_pairs)
            for points in ([self._residuals] if in_detail else self._views)
        )

    def _select_region(self) -> np.ndarray:
        """Return the indices of the rows that are nearest to the median of a sample."""
        distances = np.zeros(len(self._sampled))
        for index in np.flatnonzero(self._is_continuous):
            column = self._sampled[:, index]
            sample = column[:: len(column) // 1000]
            if len(sample := sample[np.isfinite(sample)]) and sample.std():
                deviations = np.square((column - np.median(sample)) / sample.std())
                distances += np.minimum(deviations, _MAX_SQUARED_DEVIATION)
        return np.sort(np.argpartition(distances, _REGION_ROWS)[:_REGION_ROWS])

    @cached_property
    def _points(self) -> np.ndarray:
        return _standardize(self._sampled[:, self._is_continuous])

    @cached_property
    def _residuals(self) -> np.ndarray:
        """The points without their main directions, which in spectra are baseline and scatter."""
        count = 2 if self._points.shape[1] >= _MIN_WIDE_COLUMNS else 1
        sample = self._points[:: len(self._points) // 500 + 1]
        directions = np.linalg.svd(sample, full_matrices=False)[2][:count]
        return self._points - self._points @ directions.T @ directions

    @property
    def _views(self) -> list[np.ndarray]:
        is_wide = self._points.shape[1] >= _MIN_WIDE_COLUMNS
        return [self._points, self._residuals] if is_wide else [self._points]


def pair_equal_labels(labels: np.ndarray) -> np.ndarray:
    """Return index pairs that chain the rows of each label."""
    codes = pd.factorize(labels)[0]
    order = np.argsort(codes, kind="stable")
    pairs = np.column_stack([order[:-1], order[1:]])
    return pairs[(codes[pairs[:, 0]] == codes[pairs[:, 1]]) & (codes[pairs[:, 0]] >= 0)]


def _find_repeated_rows(values: np.ndarray) -> np.ndarray:
    """Return the indices of the rows that are equal to another, and rarely of a few more."""
    hashes = np.zeros(len(values), dtype=np.uint64)
    for column in values.T:
        hashes += (column + 0.0).view(np.uint64)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> 32
    ordered = np.sort(hashes)
    return np.flatnonzero(pd.Index(hashes).isin(ordered[1:][ordered[1:] == ordered[:-1]]))


def _summarize_column(column: np.ndarray) -> tuple[float, float, bool]:
    """Return the dominant value or NaN, the log chance that others match, and "not discrete"."""
    values, counts = np.unique(column, return_counts=True)
    default = values[counts.argmax()] if counts.max() > len(column) / 2 else np.nan
    is_other = np.isfinite(values) & (values != default)
    values, counts = values[is_other], counts[is_other]
    if not len(values):
        return default, 0.0, False
    is_distinct = len(values) > max(2, 0.9 * counts.sum()) and (values != np.round(values)).any()
    collision_probability = (counts @ (counts - 1) + 1) / counts.sum() ** 2
    return default, np.log(collision_probability), len(values) > _MAX_DISCRETE_VALUES or is_distinct


def _standardize(values: np.ndarray) -> np.ndarray:
    is_finite = np.isfinite(values)
    centred = np.where(is_finite, values - values.mean(axis=0, where=is_finite), 0.0)
    return centred / np.maximum(centred.std(axis=0), np.finfo(np.float64).tiny)


def _compute_median_distance(points: np.ndarray, pairs: np.ndarray) -> float:
    return float(np.median(np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1)))


def _find_cluster_pairs(points: np.ndarray) -> np.ndarray:
    """Return (row, neighbour) pairs of the rows whose neighbour distances have a clear step."""
    # Equal points would make any step infinite; find_duplicate_pairs judges those.
    repeated = _find_repeated_rows(points)
    rows = np.delete(np.arange(len(points)), repeated[pd.DataFrame(points[repeated]).duplicated()])
    points, no_pairs = points[rows], np.empty((0, 2), dtype=np.int64)
    if len(rows) < 2 * _MIN_CLUSTERS:
        return no_pairs
    # A sample of rows settles whether there are clusters, so that most tables cost linear time.
    probe_rows = np.random.default_rng(0).permutation(len(rows))[:_PROBE_ROWS]
    distances, neighbors = _find_neighbors(points, probe_rows)
    min_separation = _choose_min_separation(distances, points.shape)
    if not (_find_largest_steps(distances, len(rows))[1] > min_separation).any():
        return no_pairs
    distances, neighbors = _find_neighbors(points, np.arange(len(rows)))
    sizes, separations = _find_largest_steps(distances, len(rows))
    is_clustered = separations > min_separation
    if min_separation == _MIN_ISOLATED_SEPARATION:
        # A small, distant class is isolated too, but no denser than the other rows.
        radii = distances[np.arange(len(rows)), sizes - 1]
        is_clustered &= radii < np.median(distances[:, 0]) / 2
    is_member = is_clustered[:, None] & (np.arange(neighbors.shape[1]) < sizes[:, None])
    sources, targets = np.nonzero(is_member)[0], neighbors[is_member]
    is_mutual = (neighbors[targets] == sources[:, None]).argmax(axis=1) <= sizes[sources]
    is_mutual &= (neighbors[targets] == sources[:, None]).any(axis=1)
    return rows[np.column_stack([sources, targets])[is_mutual]]


def _find_largest_steps(distances: np.ndarray, row_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each row, the neighbour count before its largest step, and the step's ratio."""
    ratios = (distances[:, 1:] / distances[:, :-1])[:, : row_count // _MIN_CLUSTERS]
    return ratios.argmax(axis=1) + 1, ratios.max(axis=1)


def _choose_min_separation(distances: np.ndarray, shape: tuple[int, ...]) -> float:
    """Return the separation above which a cluster consists of replicates.

    Among independent points of intrinsic dimension m, the step after the k-th neighbour exceeds
    the ratio r with probability r ** (-k * m).
    """
    row_count, column_count = shape
    growth = np.median(np.log(distances[:, -1] / distances[:, distances.shape[1] // 2 - 1]))
    dimension = np.log(2) / max(growth, 1e-9)
    sizes, separations = _find_largest_steps(distances, row_count)
    chance = np.exp(-sizes * dimension * np.log(separations))
    is_significant = (chance < _MAX_STEP_CHANCE) & (separations > _MIN_TYPICAL_SEPARATION)
    # Few rows underestimate the dimension, but chance never gives nearly all the same clear step.
    is_regular = (sizes == np.median(sizes)) & (separations > _MIN_REGULAR_SEPARATION)
    has_regular_steps = row_count >= _MIN_REGULAR_ROWS and is_regular.mean() >= 0.9
    if has_regular_steps or is_significant.mean() >= _MIN_CLUSTERED_FRACTION:
        return _MIN_SEPARATION
    if column_count < _MIN_WIDE_COLUMNS:
        return np.inf
    return _MIN_ISOLATED_SEPARATION


def _find_neighbors(points: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the ascending distances from these rows to their nearest others, and their indices."""
    count = min(_MAX_NEIGHBORS, len(points) - 1)
    if len(rows) > _PROBE_ROWS and len(rows) * len(points) > _MAX_DENSE_PAIRS:
        from scipy.spatial import KDTree

        # An approximate search is enough for neighbours that are several times closer than others.
        distances, neighbors = KDTree(points).query(points[rows], count + 1, eps=3)
        return distances[:, 1:], neighbors[:, 1:]
    norms, blocks = np.einsum("ij,ij->i", points, points), []
    for block in np.array_split(rows, len(rows) * len(points) // (1 << 21) + 1):
        squares = norms - 2 * points[block] @ points.T
        squares[np.arange(len(block)), block] = np.inf
        blocks.append(np.argpartition(squares, count - 1, axis=1)[:, :count])
    neighbors = np.concatenate(blocks)
    distances = np.column_stack(
        [np.linalg.norm(points[rows] - points[column], axis=1) for column in neighbors.T]
    )
    order = distances.argsort(axis=1)
    return np.take_along_axis(distances, order, 1), np.take_along_axis(neighbors, order, 1)

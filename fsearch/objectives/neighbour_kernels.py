"""The compiled neighbour search of the k-nearest neighbours fast path."""

import numpy as np

from ..utils.jit import compile_inline, kernel


@compile_inline
def _accumulate_distances(
    distances: np.ndarray, column: np.ndarray, value: float, sign: float, squared: bool
) -> None:
    for row in range(len(distances)):
        difference = abs(column[row] - value)
        distances[row] += sign * difference * (difference if squared else 1.0)


@compile_inline
def _find_nearest(
    distances: np.ndarray,
    max_distance: float,
    rows: np.ndarray,
    nearest: np.ndarray,
    candidates: np.ndarray,
) -> None:
    """Fill `rows` and `nearest` in order. At least len(rows) rows must be within `max_distance`."""
    n_candidates = 0
    for row in range(len(distances)):
        candidates[n_candidates] = row
        n_candidates += distances[row] <= max_distance
    last = len(rows) - 1
    for rank in range(last + 1):
        nearest[rank] = np.inf
    for index in range(n_candidates):
        distance = distances[candidates[index]]
        if distance < nearest[last]:
            rank = last
            while rank and nearest[rank - 1] > distance:
                nearest[rank], rows[rank] = nearest[rank - 1], rows[rank - 1]
                rank -= 1
            nearest[rank], rows[rank] = distance, candidates[index]


@compile_inline
def _is_tie_invariant(
    distances: np.ndarray,
    y: np.ndarray,
    kth_distance: float,
    tolerance: float,
    k: int,
    top_class: int,
    counts: np.ndarray,
) -> bool:
    """Return whether every choice among the rows at `kth_distance` gives the same prediction."""
    closer, tied = counts[0], counts[1]
    for label in range(len(closer)):
        closer[label], tied[label] = 0.0, 0.0
    n_closer, n_tied, min_target, max_target = 0, 0, np.inf, -np.inf
    for row in range(len(distances)):
        if distances[row] <= kth_distance + tolerance:
            is_tied = distances[row] >= kth_distance - tolerance
            n_closer, n_tied = n_closer + (not is_tied), n_tied + is_tied
            if is_tied:
                min_target, max_target = min(min_target, y[row]), max(max_target, y[row])
            if len(closer):
                counts[int(is_tied), int(y[row])] += 1
    if min_target == max_target or not len(closer):
        return min_target == max_target
    n_remaining = k - n_closer
    min_votes = closer[top_class] + max(0.0, n_remaining - (n_tied - tied[top_class]))
    for label in range(len(closer)):
        max_votes = closer[label] + min(n_remaining, tied[label])
        if label != top_class and (
            max_votes > min_votes or (max_votes == min_votes and label < top_class)
        ):
            return False
    return True


@compile_inline
def _aggregate_neighbours(
    y: np.ndarray, rows: np.ndarray, weights: np.ndarray, n_classes: int, out: np.ndarray
) -> int:
    """Fill the zeroed `out` with the class probabilities or the mean; return its argmax."""
    total_weight, top_class = 0.0, 0
    for rank in range(len(weights)):
        if n_classes:
            out[int(y[rows[rank]])] += weights[rank]
        else:
            out[0] += weights[rank] * y[rows[rank]]
            total_weight += weights[rank]
    for label in range(n_classes):  # this sum gives a unanimous vote a probability of exactly 1
        total_weight += out[label]
    for label in range(len(out)):
        out[label] /= total_weight
        if out[label] > out[top_class]:
            top_class = label
    return top_class


@kernel
def predict_batch(
    train: np.ndarray,
    test: np.ndarray,
    magnitudes: np.ndarray,
    y: np.ndarray,
    n_classes: int,
    k: int,
    squared: bool,
    distance_weighted: bool,
    top_class_only: bool,
    base: np.ndarray,
    added: tuple[np.ndarray, np.ndarray, np.ndarray],
    dropped: tuple[np.ndarray, np.ndarray, np.ndarray],
    test_range: tuple[int, int],
    predictions: np.ndarray,
    ambiguous_mask: np.ndarray,
) -> None:
    """Fill `predictions`, of shape (n_subsets, max(n_classes, 1), n_test_rows), in `test_range`.

    `ambiguous_mask` marks the subsets for which a distance tie could change a prediction, or if
    `top_class_only`, the most probable class.
    """
    n_train = train.shape[1]
    base_distances, distances = np.empty(n_train), np.empty(n_train)
    candidates = np.empty(n_train + 1, dtype=np.uint32)
    rows, nearest = np.arange(k + 1), np.empty(k + 1)
    weights, counts = np.ones(k), np.empty((2, n_classes if top_class_only else 0))
    # scikit-learn may expand the squares, so its rounding error scales with the magnitudes.
    rounding_errors = magnitudes * 1e-14 if squared else np.sqrt(magnitudes) * 1e-14
    for test_row in range(test_range[0], test_range[1]):
        base_tolerance = 0.0
        for row in range(n_train):
            base_distances[row] = 0.0
        for column in base:
            _accumulate_distances(
                base_distances, train[column], test[column, test_row], 1.0, squared
            )
            base_tolerance += float(rounding_errors[column])
        for index in range(len(ambiguous_mask)):
            if ambiguous_mask[index]:
                continue
            tolerance = base_tolerance
            for row in range(n_train):
                distances[row] = base_distances[row]
            for (columns, starts, stops), sign in ((added, 1.0), (dropped, -1.0)):
                for position in range(starts[index], stops[index]):
                    column = columns[position]
                    _accumulate_distances(
                        distances, train[column], test[column, test_row], sign, squared
                    )
                    tolerance += float(rounding_errors[column])
            # The previous subset's neighbours give an upper bound that excludes most rows.
            max_distance = -np.inf
            for rank in range(k + 1):
                max_distance = max(max_distance, distances[rows[rank]])
            _find_nearest(distances, max_distance, rows, nearest, candidates)
            for rank in range(k if distance_weighted else 0):
                weights[rank] = 1 / (np.sqrt(nearest[rank]) if squared else nearest[rank])
            if distance_weighted and nearest[0] <= 1e6 * tolerance:
                ambiguous_mask[index] = True
                continue
            top_class = _aggregate_neighbours(
                y, rows, weights, n_classes, predictions[index, :, test_row]
            )
            if nearest[k] - nearest[k - 1] <= tolerance:
                ambiguous_mask[index] = not _is_tie_invariant(
                    distances, y, nearest[k - 1], tolerance, k, top_class, counts
                )

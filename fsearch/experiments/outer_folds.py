"""The one policy for outer folds, which knows about sorted targets, groups and time."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, TimeSeriesSplit

from ..core.parameters import iterate_nested_parameters
from ..data.folds import Fold, draw_folds, is_forward_splitter, normalize_cv
from ..data.samples import Samples
from ..utils.errors import InputError, format_items
from ..utils.messages import Note
from .defaults import DEFAULT_N_FOLDS, count_specimens, make_shuffled_splitter

# Lag-1 autocorrelation that counts as serial correlation, and its size in null standard errors.
_MIN_AUTOCORRELATION, _MIN_AUTOCORRELATION_Z = 0.3, 2.5
_TREND_MARGIN, _MAX_COLUMNS = 0.25, 48
_MAX_SORTED_RUNS_PER_CLASS = 3
_MIN_REPEATED_DIRECTION_FRACTION, _MIN_NET_DIRECTION = 0.75, 0.5


@attrs.frozen
class DefaultFolds:
    """The default policy with a chosen number of folds."""

    n_folds: int = attrs.field(converter=normalize_cv)


@attrs.frozen(eq=False)
class OuterFolds:
    """The folds, and each row's position in time if neighbouring rows are dependent."""

    folds: Sequence[Fold]
    cv: Any
    sequence: np.ndarray | None = None
    is_forward: bool = False
    notes: tuple[str, ...] = ()

    def predict_naively(self, y: np.ndarray) -> np.ndarray | None:
        """Return the target of the nearest training row in `sequence`, for each test row."""
        if self.sequence is None:
            return None
        nearest_rows = []
        for train, test in self.folds:
            train = train[np.argsort(self.sequence[train], kind="stable")]
            midpoints = (self.sequence[train[:-1]] + self.sequence[train[1:]]) / 2
            nearest_rows.append(train[np.searchsorted(midpoints, self.sequence[test])])
        return y[np.concatenate(nearest_rows)]


def draw_outer_folds(
    methods: Sequence[Any],
    samples: Samples,
    cv: Any,
    seed: int,
    *,
    classes: bool,
) -> OuterFolds:
    """Return folds with no row on both sides."""
    times = samples.times
    notes: tuple[str, ...] = ()
    is_serial = False
    if cv is None or isinstance(cv, DefaultFolds):
        n_folds = None if cv is None else cv.n_folds
        cv, notes = _choose_splitter(methods, samples, n_folds, classes)
        is_serial = bool(notes)
    cv = normalize_cv(cv)
    folds = draw_folds(
        cv, samples.y, samples.groups, seed, classes=classes, table=samples.table, times=times
    )
    for index, (train, test) in enumerate(folds):
        if len(shared_rows := np.intersect1d(train, test)):
            raise InputError(
                f"Fold {index} of cv has the rows {format_items(shared_rows.tolist())} "
                "on both sides of the split. Remove them from the train or the test indices."
            )
    is_forward = is_forward_splitter(cv)
    sequence = None
    if is_forward or is_serial:
        sequence = np.arange(len(samples.y)) if times is None or not is_forward else times
    elif not classes and _are_sorted_blocks(samples, folds):
        text = (
            "The rows are sorted by target and cv does not shuffle them, so each fold "
            "extrapolates. Leave out cv for shuffled folds."
        )
        notes = (Note(text, "rows_sorted_by_target"),)
    return OuterFolds(folds, cv, sequence, is_forward, notes)


def _choose_splitter(
    methods: Sequence[Any],
    samples: Samples,
    n_folds: int | None,
    classes: bool,
) -> tuple[Any, tuple[str, ...]]:
    """Return the default splitter, with a note unless it shuffles."""
    n_splits, times = n_folds or DEFAULT_N_FOLDS, samples.times
    for method in methods:
        for _, value in iterate_nested_parameters(method):
            if is_forward_splitter(value):
                text = "The outer folds go forward in time, as the method's own folds do."
                return TimeSeriesSplit(n_splits, gap=value.gap), (Note(text, "forward_folds"),)
    if times is not None and _can_split_forward(samples, times, n_splits, classes):
        text = "The rows have dates, so the outer folds go forward in time."
        return TimeSeriesSplit(n_splits), (Note(text, "forward_folds"),)
    n_splits = n_folds or max(2, min(n_splits, count_specimens([samples])))
    if is_serially_correlated(samples, classes):
        text = (
            "The target is correlated between neighbouring rows, so the outer folds are "
            "contiguous blocks."
        )
        return KFold(n_splits), (Note(text, "block_folds"),)
    return make_shuffled_splitter(n_splits, [samples], classes=classes), ()


def _can_split_forward(samples: Samples, times: np.ndarray, n_splits: int, classes: bool) -> bool:
    """Return whether the earliest training set has enough rows, and classes, to fit a model."""
    distinct_times = np.unique(times)
    if len(distinct_times) <= n_splits:
        return False
    first_train, _ = next(TimeSeriesSplit(n_splits).split(distinct_times))
    early = samples.take(np.flatnonzero(times <= distinct_times[first_train[-1]]))
    has_two_values = len(pd.unique(early.y.ravel())) > 1
    has_specimens = count_specimens([early]) >= min(DEFAULT_N_FOLDS, count_specimens([samples]))
    has_rows = len(early.y) >= (2 if classes else 1) * DEFAULT_N_FOLDS
    return has_two_values and has_specimens and has_rows


def is_serially_correlated(samples: Samples, classes: bool) -> bool:
    """Return whether neighbouring specimens have similar targets, other than by sorting."""
    rows = np.arange(len(samples.y))
    if samples.groups is not None:
        rows = rows[~pd.Index(samples.groups).duplicated()]
    y = samples.y[rows]
    threshold = max(_MIN_AUTOCORRELATION, _MIN_AUTOCORRELATION_Z / np.sqrt(len(y)))
    for target in y.reshape(len(y), -1).T:
        if classes or target.dtype.kind not in "fiub":
            codes = pd.factorize(target)[0]
            changes, chance = np.diff(codes) != 0, np.sum((np.bincount(codes) / len(y)) ** 2)
            if changes.sum() < _MAX_SORTED_RUNS_PER_CLASS * (codes.max() + 1):
                continue
            autocorrelation = 1 - changes.mean() / (1 - chance)
        elif _is_sorted(target):
            # A trend looks sorted too, but then the features wander independently of the target.
            features = samples.table.values[rows, :: samples.table.shape[1] // _MAX_COLUMNS + 1]
            autocorrelation = _compute_residual_autocorrelation(features, target) - _TREND_MARGIN
        else:
            autocorrelation = _compute_autocorrelation(target.astype(float) - target.mean())
        if autocorrelation > threshold:
            return True
    return False


def _compute_autocorrelation(centred: np.ndarray) -> Any:
    return (centred[1:] * centred[:-1]).sum(axis=0) / (centred**2).sum(axis=0)


def _compute_residual_autocorrelation(features: np.ndarray, target: np.ndarray) -> float:
    """Return the upper quartile of the columns' autocorrelation, given a cubic in the target."""
    features = features[:, np.isfinite(features).all(axis=0)]
    basis = np.vander((target - target.mean()) / (target.std() or 1), 4)
    residuals = features - basis @ np.linalg.lstsq(basis, features)[0]
    residuals = residuals[:, residuals.std(axis=0) > 1e-8 * abs(features).max(axis=0)]
    return float(np.quantile(_compute_autocorrelation(residuals), 0.75)) if residuals.size else 0.0


def _is_sorted(target: np.ndarray) -> bool:
    """Return whether the target is sorted, possibly in a few parts or with an unsorted rest."""
    steps = np.sign(np.diff(target.astype(float)))
    steps = steps[steps != 0]
    if len(steps) < 2:
        return True
    # Among sorted rows a step repeats the direction of the last; in a random walk half do.
    return bool(
        np.mean(steps[1:] == steps[:-1]) >= _MIN_REPEATED_DIRECTION_FRACTION
        and abs(steps.mean()) > _MIN_NET_DIRECTION
    )


def _are_sorted_blocks(samples: Samples, folds: Sequence[Fold]) -> bool:
    y = samples.y
    if y.ndim > 1 or len(y) < 20 or y.dtype.kind not in "fiu" or not _is_sorted(y):
        return False
    return all(len(test) > 2 and (np.diff(test) == 1).all() for _, test in folds)

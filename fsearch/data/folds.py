"""Cross-validation folds, drawn once and stored as row indices."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from numbers import Integral
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..utils.errors import InputError
from ..utils.memory import check_available_memory
from .estimators import seed_splitter
from .table import Table

Fold = tuple[np.ndarray, np.ndarray]

_MAX_CACHED_INDEX_COUNT = 10_000


@attrs.frozen
class LeaveOneOutFolds(Sequence[Fold]):
    """Leave-one-out folds, computed on demand because storing them takes O(n²) memory."""

    n_rows: int

    def __len__(self) -> int:
        return self.n_rows

    def __getitem__(self, index: Any) -> Any:
        rows = np.arange(self.n_rows)
        return np.delete(rows, index), rows[[index]]


def get_test_indices(folds: Sequence[Fold]) -> list[np.ndarray]:
    """Return the test row indices of each fold."""
    if isinstance(folds, LeaveOneOutFolds):
        return list(np.arange(len(folds))[:, None])
    return [test for _, test in folds]


def normalize_cv(cv: Any) -> Any:
    """Return a fold count or a splitter unchanged, and an iterable of splits as tuples."""
    if cv is None:
        return 5
    if isinstance(cv, Integral) and int(cv) >= 2:
        return int(cv)
    if not isinstance(cv, str | type):
        if hasattr(cv, "split"):
            return cv
        if isinstance(cv, Iterable) and (splits := tuple(cv)):
            return tuple((_to_row_indices(train), _to_row_indices(test)) for train, test in splits)
    raise InputError(
        "cv must be a number of folds (2 or more), a scikit-learn splitter or (train, test) index "
        f"pairs (a generator that is not exhausted), not {cv!r}."
    )


def _to_row_indices(rows: Any) -> tuple[int, ...]:
    array = np.asarray(rows)
    return tuple((np.flatnonzero(array) if array.dtype == bool else array).tolist())


def draw_folds(
    cv: Any,
    y: np.ndarray,
    groups: np.ndarray | None,
    seed: int,
    *,
    classes: bool,
    table: Table | None = None,
    times: np.ndarray | None = None,
) -> Sequence[Fold]:
    """Return the (train, test) row indices of each fold. No group is in both sets of a fold.

    A splitter that ignores groups is applied to the groups instead of the rows, unless it goes
    forward in time: see `_split_forward`.
    """
    from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, StratifiedKFold

    if is_forward_splitter(cv):
        return _split_forward(cv, groups, np.arange(len(y)) if times is None else times)
    if type(cv) is LeaveOneOut and groups is None:
        return LeaveOneOutFolds(len(y))
    if isinstance(cv, int):
        splitter_type = StratifiedKFold if classes and y.ndim == 1 else KFold
        cv = splitter_type(cv) if groups is None else GroupKFold(cv)
    if type(cv) is KFold and groups is None and cv.n_splits * len(y) <= _MAX_CACHED_INDEX_COUNT:
        shuffle_seed = seed if cv.shuffle and cv.random_state is None else cv.random_state
        if shuffle_seed is None or isinstance(shuffle_seed, int):
            return _draw_k_folds(cv.n_splits, shuffle_seed, len(y))
    if not hasattr(cv, "split"):
        folds = [(np.array(train, np.int64), np.array(test, np.int64)) for train, test in cv]
    elif groups is None or uses_groups(cv):
        # Splitters such as Kennard-Stone read X; scikit-learn's use only its row count.
        needs_features = not type(cv).__module__.startswith("sklearn")
        folds = _apply_splitter(
            cv, seed, table.to_array() if table and needs_features else None, y, groups
        )
    else:
        folds = _split_by_group(cv, seed, y, groups)
    _validate_folds(folds, len(y), groups)
    return folds


@lru_cache(maxsize=256)
def _draw_k_folds(n_splits: int, seed: int | None, n_rows: int) -> tuple[Fold, ...]:
    """Return KFold splits, cached because drawing them takes longer than a small search."""
    from sklearn.model_selection import KFold

    splitter = KFold(n_splits, shuffle=seed is not None, random_state=seed)
    folds = _apply_splitter(splitter, 0, None, np.empty(n_rows), None)
    for train, test in folds:
        train.flags.writeable = test.flags.writeable = False
    return tuple(folds)


def uses_groups(splitter: Any) -> bool:
    """Return False for the scikit-learn splitters that ignore their `groups` argument."""
    from sklearn.model_selection import PredefinedSplit

    splitter_type = type(splitter)
    return (
        not splitter_type.__module__.startswith("sklearn")
        or "Group" in splitter_type.__name__
        or splitter_type is PredefinedSplit
    )


def _apply_splitter(
    splitter: Any, seed: int, X: Any, y: np.ndarray, groups: np.ndarray | None
) -> list[Fold]:
    from sklearn.model_selection import PredefinedSplit

    X = np.empty((len(y), 0)) if X is None else X
    split_groups = None if isinstance(splitter, PredefinedSplit) else groups
    try:
        if hasattr(splitter, "get_n_splits"):
            n_folds = splitter.get_n_splits(X, y, split_groups)
            check_available_memory(
                8 * n_folds * len(y), f"Storing {n_folds:,} folds", "Use fewer folds"
            )
        splits = seed_splitter(splitter, seed).split(X, y, split_groups)
        return [(np.asarray(train), np.asarray(test)) for train, test in splits]
    except ValueError as error:
        raise InputError(
            f"cv={splitter!r} cannot make its folds: {error} Use fewer folds, another splitter, "
            "or pass the groups that it needs."
        ) from error


def is_forward_splitter(cv: Any) -> bool:
    """Return whether `cv` trains only on rows that precede its test rows."""
    from sklearn.model_selection import TimeSeriesSplit

    return isinstance(cv, TimeSeriesSplit)


def _split_forward(splitter: Any, groups: np.ndarray | None, times: np.ndarray) -> list[Fold]:
    """Split the distinct times, and return each fold's rows in time order.

    A specimen that is in the test set is removed from the training set. Groups that span most of
    the training rows are time series of their own, as in panel data, and stay on both sides.
    """
    order = np.argsort(times, kind="stable")
    distinct_times, time_codes = np.unique(times[order], return_inverse=True)
    group_codes = None if groups is None else pd.factorize(groups)[0]
    folds = []
    for split in _apply_splitter(splitter, 0, None, distinct_times, None):
        train, test = (order[np.isin(time_codes, indices)] for indices in split)
        if group_codes is not None:
            is_shared = np.isin(group_codes[train], group_codes[test])
            train = train if is_shared.mean() > 0.5 else train[~is_shared]
        folds.append((train, test))
    return folds


def _split_by_group(splitter: Any, seed: int, y: np.ndarray, groups: np.ndarray) -> list[Fold]:
    codes, _ = pd.factorize(groups)
    first_rows = np.unique(codes, return_index=True)[1]
    return [
        (np.flatnonzero(np.isin(codes, train)), np.flatnonzero(np.isin(codes, test)))
        for train, test in _apply_splitter(splitter, seed, None, y[first_rows], None)
    ]


def _validate_folds(folds: list[Fold], n_rows: int, groups: np.ndarray | None) -> None:
    if not folds:
        raise InputError("cv gave no folds. Pass a number of folds or a splitter.")
    codes = None if groups is None else pd.factorize(groups)[0]
    for index, (train, test) in enumerate(folds):
        for rows in (train, test):
            if not len(rows) or rows.min() < 0 or rows.max() >= n_rows:
                raise InputError(
                    f"Fold {index} of cv has an empty train or test set, or a row index outside "
                    f"0 to {n_rows - 1}. Fixed splits apply to one set of rows: inside assess, use "
                    "a splitter."
                )
        if codes is not None and groups is not None:
            is_leaked = np.isin(codes[test], codes[train])
            if is_leaked.any():
                raise InputError(
                    f"Fold {index} of cv has group {groups[test][is_leaked][0]} on both sides, "
                    "which leaks. Use a number of folds or a group splitter, or omit groups."
                )

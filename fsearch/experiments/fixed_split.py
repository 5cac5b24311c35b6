"""A fixed test set, without the rows that come from training specimens."""

from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.replicates import connect_rows, detect_replicates
from ..data.samples import Samples, check_row_labels
from ..data.similarity import RowSimilarity, pair_equal_labels
from ..statistics.discrete import has_classes
from ..utils.errors import InputError
from ..utils.messages import Note, Parameter
from .specimens import add_detected_groups, get_row_ids

_MIN_AGREEMENT = 0.9


class FixedTestSet(NamedTuple):
    """The test samples, and the indices of those that count."""

    samples: Samples
    rows: np.ndarray
    notes: tuple[str, ...]


class IdentifiedSamples(NamedTuple):
    """Validated samples with their IDs."""

    samples: Samples
    ids: pd.Index | None


def split_samples(
    samples: Samples, ids: pd.Index | None, is_test: np.ndarray
) -> tuple[Samples, pd.Index | None, IdentifiedSamples]:
    """Return the training samples, their IDs, and the test set that a mask selects."""
    if is_test.shape != (len(samples.y),) or not 2 <= is_test.sum() <= len(is_test) - 2:
        raise InputError(
            f"A test mask needs a value for each of the {len(samples.y)} rows, and two rows on "
            f"each side. Got {is_test.sum()} test rows in shape {is_test.shape}."
        )
    train, test = (
        IdentifiedSamples(samples.take(np.flatnonzero(mask)), None if ids is None else ids[mask])
        for mask in (~is_test, is_test)
    )
    return *train, test


def _convert_test_set(test: Any, train: Samples) -> IdentifiedSamples:
    if isinstance(test, IdentifiedSamples):
        return test
    if isinstance(test, tuple | list) and len(test) == 2:
        test = Dataset(*test)
    if not isinstance(test, Dataset):
        raise InputError(
            f"test must be (X, y), a Dataset or a boolean mask, got {type(test).__name__}."
        )
    try:
        check_row_labels(test.X, y=test.y, groups=test.groups)
        samples = Samples.from_arrays(train.table.align_columns(test.X), test.y, test.groups)
    except InputError as error:
        raise InputError(t"In the test set: {error}") from error
    return IdentifiedSamples(samples, get_row_ids(test.X))


def prepare_test_set(
    test: Any, train: Samples, train_ids: pd.Index | None, *, classes: bool, allow_shared: bool
) -> FixedTestSet:
    """Validate the `test` argument of `assess`."""
    samples, ids = _convert_test_set(test, train)
    is_numeric = {part.y.dtype.kind in "fiub" for part in (train, samples)}
    if samples.y.shape[1:] != train.y.shape[1:] or len(is_numeric) > 1:
        raise InputError(
            "The test set's y must match y in type (numeric or text) and target count, got "
            f"{samples.y.dtype} of shape {samples.y.shape} for {train.y.dtype} of "
            f"shape {train.y.shape}."
        )
    is_shared = np.zeros(len(samples.y), dtype=bool)
    if not (allow_shared or train.has_independent_rows):
        is_shared = _find_shared_rows(train, samples, train_ids, ids, classes)
    count = f"{is_shared.sum()} of the {len(is_shared)} test rows"
    if is_shared.mean() > 0.5:
        raise InputError(
            t"{count} come from training specimens, which leaks. Use other specimens, or for "
            t"instrument transfer set {Parameter('allow_shared_specimens', True)}."
        )
    samples = attrs.evolve(samples, has_independent_rows=train.has_independent_rows)
    samples, _ = add_detected_groups(samples, ids, classes=classes)
    note = Note(f"{count} come from training specimens, and are left out.", "shared_specimens")
    return FixedTestSet(samples, np.flatnonzero(~is_shared), (note,) if is_shared.any() else ())


def _find_shared_rows(
    train: Samples,
    test: Samples,
    train_ids: pd.Index | None,
    test_ids: pd.Index | None,
    classes: bool,
) -> np.ndarray:
    """Return a mask of the test rows whose label or features match a training specimen."""
    n_train, classes = len(train.y), classes or has_classes(train)
    values, y = (
        np.vstack([train.table.values, test.table.values]),
        np.concatenate([train.y, test.y]),
    )
    similarity, is_shared = RowSimilarity(values), np.zeros(len(test.y), dtype=bool)
    ids = None
    if train_ids is not None and test_ids is not None:
        is_shared |= _match_labels(train_ids, test_ids, similarity, y, classes, are_groups=False)
        # Two files may number their samples alike, and then only the features are evidence.
        if is_shared.any() or not test_ids.isin(train_ids).any():
            ids = train_ids.append(test_ids)
    has_groups = train.groups is not None and test.groups is not None
    if has_groups:
        labels = pd.Index(train.groups), pd.Index(test.groups)
        is_shared |= _match_labels(*labels, similarity, y, classes, are_groups=True)
    replicates = detect_replicates(
        values, y, has_classes=classes, ids=ids, use_target=not has_groups, negligible_fraction=0
    )
    if replicates is not None:
        is_shared |= pd.Index(replicates.groups[n_train:]).isin(replicates.groups[:n_train])
    # A few equal rows of a discrete table are no evidence, but a copy of most rows is.
    copies = connect_rows(similarity.find_duplicate_pairs(use_discrete=True), len(y))
    is_copy = np.isin(copies[n_train:], copies[:n_train]) | (
        np.array_equal(train.table.values, test.table.values, equal_nan=True)
        and np.array_equal(train.y, test.y)
    )
    return is_shared | (is_copy & (is_copy.mean() > 0.5))


def _match_labels(
    train_labels: pd.Index,
    test_labels: pd.Index,
    similarity: RowSimilarity,
    y: np.ndarray,
    classes: bool,
    *,
    are_groups: bool,
) -> np.ndarray:
    """Return a mask of the test rows with a training label, unless that label is a coincidence."""
    n_train, first_rows = len(train_labels), np.flatnonzero(~train_labels.duplicated())
    matches = train_labels[first_rows].get_indexer(test_labels)
    is_matched = (matches >= 0) & ~test_labels.isna()
    if not is_matched.any():
        return is_matched
    pairs = np.column_stack([first_rows[matches[is_matched]], n_train + np.flatnonzero(is_matched)])
    by_target = first_rows[np.argsort(y.reshape(len(y), -1)[first_rows, 0], kind="stable")]
    reference_pairs = np.column_stack([by_target[:-1], by_target[1:]])

    def agree_in_target(pairs: np.ndarray) -> bool:
        return bool(len(pairs) and np.mean(y[pairs[:, 0]] == y[pairs[:, 1]]) >= _MIN_AGREEMENT)

    if similarity.are_similar(pairs, reference_pairs) or (not classes and agree_in_target(pairs)):
        return is_matched
    # Equal groups stand, unless these pairs lack what the training replicates have in common.
    replicate_pairs = pair_equal_labels(train_labels.to_numpy())
    is_contradicted = similarity.are_similar(replicate_pairs, reference_pairs) or (
        agree_in_target(replicate_pairs) and not agree_in_target(pairs)
    )
    return is_matched & (are_groups and not is_contradicted)

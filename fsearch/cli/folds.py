"""Inner folds for the command line: shuffled, because files are often sorted by target."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import is_classifier

from ..core.objective import Objective
from ..core.parameters import iterate_nested_parameters, replace_parameters
from ..data.samples import Samples
from ..experiments.defaults import DEFAULT_N_FOLDS, count_specimens, make_shuffled_splitter


def get_min_training_size(cv: Any, datasets: Sequence[Samples]) -> int:
    """Return the specimen count of the smallest outer training set in `datasets`."""
    n_folds = cv if isinstance(cv, int) and cv > 1 else DEFAULT_N_FOLDS
    return count_specimens(datasets) * (n_folds - 1) // n_folds


def configure_inner_folds(
    method: Any, datasets: Sequence[Samples], max_folds: int, *, uses_default_folds: bool
) -> Any:
    """Return `method` with each objective's fold count replaced by a shuffled splitter.

    The default count is capped at `max_folds`. With `uses_default_folds`, splitters are too.
    """
    changes = {}
    for path, component in iterate_nested_parameters(method):
        if not isinstance(component, Objective) or (cv := getattr(component, "cv", None)) is None:
            continue
        if isinstance(cv, int):
            n_folds = min(cv, max_folds) if cv == DEFAULT_N_FOLDS else cv
        elif uses_default_folds and cv.get_n_splits() // getattr(cv, "n_repeats", 1) > max_folds:
            n_folds = max_folds
        else:
            continue
        estimator = getattr(component, "estimator", None)
        classes = estimator is not None and is_classifier(estimator)
        changes[f"{path}__cv"] = make_shuffled_splitter(max(2, n_folds), datasets, classes=classes)
    return replace_parameters(method, changes, "method") if changes else method

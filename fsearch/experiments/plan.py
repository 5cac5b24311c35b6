"""The validated data sets, methods, seeds and outer folds of a benchmark."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from numbers import Integral
from typing import Any, NamedTuple, cast

import attrs
import numpy as np
from sklearn.base import is_regressor

from ..core.component import format_component
from ..data.dataset import Dataset
from ..data.folds import Fold, normalize_cv
from ..data.samples import Samples
from ..search.base import Method
from ..search.search import Search
from ..statistics.discrete import has_classes
from ..utils.errors import InputError, format_items
from ..utils.messages import deduplicate_notes
from .holdout import check_method, is_classification_task
from .outer_folds import DefaultFolds, draw_outer_folds
from .scoring import resolve_metric
from .specimens import add_detected_groups, get_row_ids

MAX_RUNS = 10_000_000


class Job(NamedTuple):
    """One run. With `is_proof`, it is an exhaustive search of the method's problem instead."""

    dataset: Any
    method: Any
    seed: int
    fold_seed: int
    is_proof: bool = False


@attrs.frozen(eq=False)
class Plan:
    """The inputs common to all runs. Each worker receives them once."""

    samples: dict[Any, Samples]
    methods: dict[Any, Any]
    seeds: tuple[int, ...]
    fold_seeds: tuple[int, ...]
    folds: dict[tuple[Any, int], Sequence[Fold]]
    estimator: Any
    scoring: Any
    notes: tuple[str, ...]

    @classmethod
    def from_arguments(
        cls,
        datasets: Any,
        methods: Any,
        seeds: Any,
        fold_seeds: Any,
        budget: dict[str, Any],
        cv: Any,
        estimator: Any,
        scoring: Any,
    ) -> Plan:
        datasets, methods = _name_datasets(datasets), _validate_methods(methods, budget, estimator)
        seeds, fold_seeds = (
            _validate_seeds(seeds, "seeds"),
            _validate_seeds(fold_seeds, "fold_seeds"),
        )
        if (count := len(datasets) * len(methods) * len(seeds) * len(fold_seeds)) > MAX_RUNS:
            raise InputError(
                f"The benchmark has {count:,} runs; the maximum is {MAX_RUNS:,}. Split it."
            )
        are_searches = all(isinstance(method, Method) for method in methods.values())
        needs_folds = cv is not None or scoring is not None or not are_searches
        cv = cv if cv is None or isinstance(cv, DefaultFolds) else normalize_cv(cv)
        samples, folds, notes = {}, {}, []
        for name, (data, weights) in datasets.items():
            try:
                rows = Samples.from_dataset(data, weights)
                classes = any(_predicts_classes(x, rows, estimator) for x in methods.values())
                rows, dataset_notes = add_detected_groups(
                    rows, get_row_ids(data.X), classes=classes
                )
                resolve_metric(scoring, rows, classes=classes)
                splits = cv
                if cv is None and data.is_test is not None:
                    splits = [(~np.asarray(data.is_test), np.asarray(data.is_test))]
                for seed in fold_seeds if needs_folds else ():
                    outer = draw_outer_folds(
                        list(methods.values()), rows, splits, seed, classes=classes
                    )
                    folds[name, seed], dataset_notes = outer.folds, dataset_notes + outer.notes
            except InputError as error:
                raise InputError(t"In the data set {name!r}: {error}") from error
            samples[name] = rows
            notes += [f"{name}: {note}" for note in deduplicate_notes(dataset_notes)]
        return cls(samples, methods, seeds, fold_seeds, folds, estimator, scoring, tuple(notes))

    def list_jobs(self) -> list[Job]:
        """Return the jobs in the row order of the run table."""
        axes = product(self.samples, self.methods, self.fold_seeds, self.seeds)
        return [Job(data, method, seed, fold_seed) for data, method, fold_seed, seed in axes]

    def make_seeded_method(self, job: Job) -> Any:
        """Return the job's method with its seeds. A method's explicit `fold_seed` has priority."""
        method = self.methods[job.method]
        if not isinstance(method, Method):
            return method
        fold_seed = job.fold_seed if method.fold_seed is None else method.fold_seed
        return attrs.evolve(cast(Any, method), random_state=job.seed, fold_seed=fold_seed)


def name_items(items: Any, parameter_name: str) -> dict[Any, Any]:
    """Return `items` as a dict. Items of a list are named by their class and parameters."""
    if not isinstance(items, Mapping):
        items = items if isinstance(items, list | tuple) else [items]
        names = [item if isinstance(item, str) else _get_default_name(item) for item in items]
        if duplicates := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(
                f"{parameter_name} has several items named {format_items(duplicates)}. Pass a dict "
                "with a distinct name for each."
            )
        items = dict(zip(names, items, strict=True))
    if not items:
        raise InputError(f"{parameter_name} is empty. Pass at least one item.")
    return dict(items)


def _get_default_name(item: Any) -> str:
    if isinstance(item, Search):
        return _get_default_name(item.strategy)
    if isinstance(item, Method):
        return "Ensemble"
    if isinstance(item, type):
        return item.__name__
    text = item.label if hasattr(item, "function") else format_component(item)
    return " ".join(text.split()).removesuffix("()")


def _name_datasets(datasets: Any) -> dict[Any, tuple[Dataset, Any]]:
    """Return each data set with its row weights."""
    if isinstance(datasets, Dataset | tuple):
        datasets = {"data": datasets}
    if not isinstance(datasets, Mapping):
        raise InputError('datasets must name each data set, as in {"peach": data}.')
    named = {}
    for name, data in name_items(datasets, "datasets").items():
        if isinstance(data, Dataset):
            named[name] = data, None
        elif isinstance(data, tuple | list) and 2 <= len(data) <= 4:
            named[name] = Dataset(*data[:3]), data[3] if len(data) == 4 else None
        else:
            raise InputError(
                f"The data set {name!r} must be a Dataset, or (X, y) followed by any groups and "
                f"weights, got {type(data).__name__}."
            )
    return named


def _predicts_classes(method: Any, samples: Samples, estimator: Any) -> bool:
    """Return whether the method's model, or the default one that it gets, is a classifier."""
    if is_classification_task(method, samples, estimator):
        return True
    models = (
        [x for search in method.members for x in search.objective.estimators]
        if isinstance(method, Method)
        else [method]
    )
    return estimator is None and has_classes(samples) and not any(map(is_regressor, models))


def _validate_methods(methods: Any, budget: dict[str, Any], estimator: Any) -> dict[Any, Any]:
    limits = {name: limit for name, limit in budget.items() if limit is not None}
    validated = {}
    for name, method in name_items(methods, "methods").items():
        try:
            check_method(method, estimator)
            if isinstance(method, Method):
                method = attrs.evolve(cast(Any, method), random_state=0, **limits)
        except InputError as error:
            raise InputError(t"In the method {name!r}: {error}") from error
        validated[name] = method
    return validated


def _validate_seeds(seeds: Any, parameter_name: str) -> tuple[int, ...]:
    requested = range(int(seeds)) if isinstance(seeds, Integral) else seeds
    if isinstance(requested, range) and len(requested) > MAX_RUNS:
        raise InputError(f"{parameter_name}={seeds} is a count. For a single seed, pass [{seeds}].")
    values = tuple(requested) if isinstance(requested, Iterable) else ()
    are_seeds = all(isinstance(seed, Integral) and 0 <= int(seed) < 2**32 for seed in values)
    if not values or not are_seeds or len(set(values)) < len(values):
        raise InputError(
            f"{parameter_name} must be a count, or distinct integers in [0, 2**32), got {seeds!r}."
        )
    return tuple(map(int, values))

"""Default shuffled splitters and default models, for assessments and benchmarks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold

from ..core.objective import Objective
from ..core.problem import Problem
from ..data.samples import Samples
from ..models import LeastSquares
from ..search.base import Method
from ..statistics.discrete import Treatment, has_classes

DEFAULT_N_FOLDS = 5


class DefaultModel(NamedTuple):
    """An unfitted estimator, and its name for messages."""

    estimator: Any
    description: str


def make_shuffled_splitter(n_folds: int, datasets: Sequence[Samples], *, classes: bool) -> Any:
    """Return an unseeded splitter, stratified if each data set has a large enough class."""
    stratify = classes and all(
        # The factor of 2 allows for an inner split, which gets only the training rows.
        targets.ndim == 1 and pd.Series(targets).value_counts().max() >= 2 * n_folds
        for targets in map(_get_specimen_targets, datasets)
    )
    return (StratifiedKFold if stratify else KFold)(n_folds, shuffle=True)


def count_specimens(datasets: Sequence[Samples]) -> int:
    """Return the minimum over `datasets` of the group count, or the row count without groups."""
    return min(len(_get_specimen_targets(samples)) for samples in datasets)


def has_model(method: Any, samples: Samples) -> bool:
    """Return whether `method` can predict without an `estimator` argument. Runs no search."""
    return find_missing_model(method, samples) is None


def find_missing_model(method: Any, samples: Samples) -> str | None:
    """Return the name of the first objective or selector in `method` that has no model, if any."""
    if not isinstance(method, Method):
        return None if hasattr(method, "predict") else type(method).__name__
    for search in method.members:
        if not hasattr(search.objective, "estimator"):
            problem = search.build_problem(samples)
            first_unit = np.setdiff1d(np.arange(problem.n_units), problem.excluded)[:1]
            if search.objective.bind(problem).model(first_unit) is None:
                return search.objective.label
    return None


def make_default_model(data: Samples | Problem, objective: Objective | None = None) -> DefaultModel:
    """Return the model for a method that has none.

    Parameters
    ----------
    data : Samples or Problem
        `Samples` selects the default of `benchmark`: least squares, or logistic regression for
        classes. A `Problem` selects that of the command line: ridge regression, or a random
        forest for classes, text columns or missing values.
    objective : Objective, optional
        With a `Problem`, a filter objective determines whether the target holds classes.
    """
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    is_numeric = data.table.is_numeric
    if isinstance(data, Samples):
        if not has_classes(data):
            return DefaultModel(LeastSquares(), "least squares")
        encoder = StandardScaler() if is_numeric else _make_text_encoder(StandardScaler())
        pipeline = make_pipeline(encoder, LogisticRegression(max_iter=1000))
        return DefaultModel(pipeline, "logistic regression")
    classes = (objective if isinstance(objective, Treatment) else Treatment()).has_classes(data)
    if data.is_finite and not classes:
        return DefaultModel(make_tuned_ridge(), "ridge regression")
    model = RandomForestClassifier() if classes else RandomForestRegressor()
    if not is_numeric:
        model = make_pipeline(_make_text_encoder("passthrough"), model)
    return DefaultModel(model, "a random forest")


def make_tuned_ridge(groups: np.ndarray | None = None) -> Any:
    """Return ridge regression on standardised columns, tuned by leaving out rows or `groups`."""
    from sklearn.linear_model import RidgeCV
    from sklearn.model_selection import GroupKFold
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    folds = scoring = None
    if groups is not None:
        splitter = GroupKFold(min(DEFAULT_N_FOLDS, len(pd.unique(groups))))
        folds, scoring = list(splitter.split(groups, groups=groups)), "neg_mean_squared_error"
    penalties = [10.0**exponent for exponent in range(-6, 5)]
    return make_pipeline(StandardScaler(), RidgeCV(penalties, cv=folds, scoring=scoring))


def _make_text_encoder(numeric_transformer: Any) -> Any:
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.preprocessing import OneHotEncoder

    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=50)
    text_columns = make_column_selector(dtype_exclude=["number", "bool"])
    return make_column_transformer((encoder, text_columns), remainder=numeric_transformer)


def _get_specimen_targets(samples: Samples) -> np.ndarray:
    if samples.groups is None:
        return samples.y
    return samples.y[~pd.Index(samples.groups).duplicated()]

"""Ranking of units without a search."""

from typing import Any

import numpy as np

from ..core.problem import Problem
from ..core.ranker import validate_importance
from ..core.registry import as_ranker, to_space
from ..data.labels import to_tuple
from ..data.samples import Samples, check_row_labels
from ..data.table import Table
from ..utils.errors import InputError
from ..utils.messages import Parameter


def rank(
    X: Any,
    y: Any,
    ranker: Any,
    *,
    space: Any = "Columns",
    preprocess: Any = None,
    exclude: Any = (),
    groups: Any = None,
    sample_weight: Any = None,
    random_state: int = 0,
) -> np.ndarray:
    """Score each unit with a ranker.

    Parameters
    ----------
    X : array or frame of shape (n_samples, n_features)
        The features.
    y : array of shape (n_samples,) or (n_samples, n_targets)
        The target.
    ranker : Ranker or registered name
        Computes the scores.
    space : Space or registered name, default="Columns"
        Defines the units.
    preprocess : scikit-learn transformer, optional
        Applied to all columns before the space.
    exclude : sequence of indices or names, default=()
        Units that are not passed to the ranker. They score ``-inf``.
    groups : array of shape (n_samples,), optional
        Group labels, for rankers that resample rows.
    sample_weight : array of shape (n_samples,), optional
        Sample weights.
    random_state : int, default=0
        The seed for randomized rankers and spaces.

    Returns
    -------
    ndarray of shape (n_units,)
        The scores in unit order. Higher is better.

    Examples
    --------
    >>> import fsearch as fs
    >>> fs.rank([[1, 5], [2, 5], [3, 5]], [6.0, 4.0, 2.0], fs.Pearson()).round(6)
    array([1., 0.])
    """
    ranker, space = as_ranker(ranker), to_space(space)
    if not isinstance(random_state, int | np.integer) or random_state < 0:
        raise InputError(f"random_state must be an integer >= 0, got {random_state!r}.")
    check_row_labels(X, y=y, groups=groups, sample_weight=sample_weight)
    samples = Samples.from_arrays(Table.from_data(X, copy=False), y, groups, sample_weight)
    problem = Problem.from_samples(samples, space, preprocess, to_tuple(exclude), int(random_state))
    subset = np.delete(np.arange(problem.n_units), problem.excluded)
    if not len(subset):
        raise InputError(
            t"{Parameter('exclude')} contains all {problem.n_units} units. "
            t"Leave at least one to rank."
        )
    scores = np.full(problem.n_units, -np.inf)
    scores[subset] = validate_importance(ranker.scores(problem, subset.copy()), subset, ranker)
    return scores

"""Rankers based on correlation with the target."""

import attrs
import numpy as np
import pandas as pd

from ..core.problem import Problem
from ..core.ranker import Ranker
from ..statistics.correlation import compute_correlations, compute_midranks
from ..utils.errors import InputError


@attrs.frozen
class Pearson(Ranker):
    """The absolute Pearson correlation with the target, or 0 for a constant column.

    Scores are averaged over the columns of a band and over targets. Two classes are encoded as 0
    and 1. Sample weights are frequency weights.

    Attributes
    ----------
    univariate : bool
        True: the score of a unit does not depend on the other units.
    """

    univariate = True

    def scores(self, problem: Problem, subset: np.ndarray) -> np.ndarray:
        """Return the score of each unit in `subset`.

        Parameters
        ----------
        problem : Problem
            The data and its units.
        subset : ndarray of int
            Ascending indices of the units to rank.

        Returns
        -------
        ndarray of shape (len(subset),)
            Higher is more important.
        """
        targets, weights = _get_targets_and_weights(problem, "Pearson")
        columns = problem.units.columns(subset)
        scores = _average_abs_correlations(problem.table.values, targets, weights)[columns]
        # Non-finite values propagate to the scores, which saves a validation pass over X.
        if np.isnan(scores).any():
            problem.numbers("Pearson")
        return problem.units.averages(subset, scores)


@attrs.frozen
class Spearman(Ranker):
    """The absolute Spearman rank correlation with the target. Ties get their mean rank.

    Bands, targets, classes and sample weights are handled as in `Pearson`.

    Attributes
    ----------
    univariate : bool
        True: the score of a unit does not depend on the other units.
    """

    univariate = True

    def scores(self, problem: Problem, subset: np.ndarray) -> np.ndarray:
        """Return the score of each unit in `subset`.

        Parameters
        ----------
        problem : Problem
            The data and its units.
        subset : ndarray of int
            Ascending indices of the units to rank.

        Returns
        -------
        ndarray of shape (len(subset),)
            Higher is more important.
        """
        targets, weights = _get_targets_and_weights(problem, "Spearman")
        ranks = compute_midranks(problem.numbers("Spearman"), weights)
        scores = _average_abs_correlations(ranks, compute_midranks(targets, weights), weights)
        return problem.units.averages(subset, scores[problem.units.columns(subset)])


def _average_abs_correlations(
    X: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    return np.abs([compute_correlations(X, target, weights) for target in targets.T]).mean(axis=0)


def _get_targets_and_weights(problem: Problem, caller_name: str) -> tuple[np.ndarray, np.ndarray]:
    weights = np.ones(problem.n_rows) if problem.sample_weight is None else problem.sample_weight
    if problem.y.dtype.kind in "fiub" and not problem.samples.y_is_categorical:
        return problem.targets(caller_name), weights
    problem.require_one_target(caller_name)
    codes, classes = pd.factorize(problem.y)
    if len(classes) > 2:
        raise InputError(
            f"{caller_name} needs a numeric target or two classes, but y has {len(classes)} "
            "classes, which are unordered. Use InformationGain, ChiSquared or ForestImportance."
        )
    return codes.astype(np.float64)[:, None], weights

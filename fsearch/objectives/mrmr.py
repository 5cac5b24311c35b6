"""Minimum redundancy, maximum relevance."""

from functools import partial
from typing import Literal

import attrs
import numpy as np

from ..core.objective import Objective
from ..core.problem import Problem
from ..core.scorer import Scorer
from ..core.validators import number, one_of
from ..statistics.discrete import Treatment
from .measures import CorrelationMeasure, InformationMeasure
from .pairwise import PairwiseScorer


@attrs.frozen
class MRMR(Treatment, Objective):
    """The mean relevance of the columns to the target minus their mean pairwise redundancy.

    No subset scores higher than the best single column, so set a size such as ``min_size=10``. A
    column that is constant, or has no MDL cut point, is assigned the maximum redundancy. Otherwise
    it would be selected only to lower the mean.

    Parameters
    ----------
    measure : {"auto", "correlation", "information"}, default="auto"
        Absolute Pearson correlation, or mutual information in nats. "auto" uses correlation for a
        numeric target and numeric columns.
    redundancy : float, default=1.0
        The weight of the redundancy term. With 0.5, `Forward` follows the standard stepwise rule:
        it adds the column that maximizes relevance minus mean redundancy with the selected columns.
    target, categorical, max_categories, bins
        Keyword-only discretization parameters. See `Treatment`.

    Attributes
    ----------
    direction : str
        "maximize".
    """

    direction = "maximize"

    measure: Literal["auto", "correlation", "information"] = attrs.field(
        default="auto", validator=one_of("auto", "correlation", "information")
    )
    redundancy: float = attrs.field(default=1.0, validator=number(0, 1e6))

    def bind(self, problem: Problem) -> Scorer:
        """Return the scorer of this objective for `problem`.

        Parameters
        ----------
        problem : Problem
            The data and its units.

        Returns
        -------
        Scorer
            Computes the scores of subsets.
        """
        merit = partial(_compute_merit, self.redundancy)
        if self.measure == "correlation" or (
            self.measure == "auto" and self.is_all_numeric(problem)
        ):
            return PairwiseScorer(problem, _MRMRCorrelation(problem), merit)
        return PairwiseScorer(problem, _MRMRInformation(problem, self), merit)


def _compute_merit(
    weight: float, relevance: np.ndarray, redundancy: np.ndarray, n_columns: np.ndarray
) -> np.ndarray:
    n_pairs = n_columns * (n_columns - 1) / 2
    return relevance / n_columns - weight * redundancy / np.where(n_pairs > 0, n_pairs, np.inf)


class _MRMRCorrelation(CorrelationMeasure):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem, "MRMR")
        self._constant_mask = self.relevance == 0
        self._constant_mask[self._constant_mask] = ~self._columns[self._constant_mask].any(axis=1)

    def compute_redundancy(
        self, columns: np.ndarray, others: np.ndarray | None = None
    ) -> np.ndarray:
        rows = super().compute_redundancy(columns, others)
        return _penalize_constants(rows, self._constant_mask, columns, others, 1.0)


class _MRMRInformation(InformationMeasure):
    def __init__(self, problem: Problem, treatment: Treatment) -> None:
        super().__init__(problem, treatment, symmetric=False)
        entropies = self._information.entropies
        self._constant_mask = entropies == 0
        self._max_entropy = entropies[problem.active_column_mask].max()

    def compute_redundancy(
        self, columns: np.ndarray, others: np.ndarray | None = None
    ) -> np.ndarray:
        rows = super().compute_redundancy(columns, others)
        return _penalize_constants(rows, self._constant_mask, columns, others, self._max_entropy)


def _penalize_constants(
    rows: np.ndarray,
    constant_mask: np.ndarray,
    columns: np.ndarray,
    others: np.ndarray | None,
    max_redundancy: float,
) -> np.ndarray:
    """Set `rows` to `max_redundancy` for each pair with a constant column, and return it."""
    rows[constant_mask[columns]] = max_redundancy
    rows[:, constant_mask if others is None else constant_mask[others]] = max_redundancy
    return rows

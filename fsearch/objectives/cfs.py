"""Correlation-based feature selection."""

import attrs
import numpy as np

from ..core.objective import Objective
from ..core.problem import Problem
from ..core.scorer import Scorer
from ..statistics.discrete import Treatment
from .measures import CorrelationMeasure, InformationMeasure
from .pairwise import PairwiseScorer


@attrs.frozen
class CFS(Treatment, Objective):
    """Hall's merit: ``sum(r_xy) / sqrt(k + 2 * sum of r_xx over pairs)`` for k columns.

    For a numeric target and numeric columns, r is the absolute Pearson correlation. Otherwise it is
    the symmetric uncertainty, with numeric columns discretized by the MDL rule.

    Parameters
    ----------
    target, categorical, max_categories, bins
        Keyword-only discretization parameters. See `Treatment`.

    Attributes
    ----------
    direction : str
        "maximize".
    """

    direction = "maximize"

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
        if self.is_all_numeric(problem):
            return PairwiseScorer(problem, CorrelationMeasure(problem, "CFS"), _compute_merit)
        return PairwiseScorer(
            problem, InformationMeasure(problem, self, symmetric=True), _compute_merit
        )


def _compute_merit(
    relevance: np.ndarray, redundancy: np.ndarray, n_columns: np.ndarray
) -> np.ndarray:
    return relevance / np.sqrt(n_columns + 2 * redundancy)

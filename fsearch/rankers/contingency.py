"""Rankers based on the contingency table of each column and the class."""

from abc import abstractmethod

import attrs
import numpy as np

from ..core.problem import Problem
from ..core.ranker import Ranker
from ..statistics.association import compute_cramers_v
from ..statistics.discrete import DiscreteData, Treatment
from ..statistics.entropy import MutualInformation


@attrs.frozen
class ContingencyRanker(Treatment, Ranker):
    """Base class that discretizes the data and averages the column scores of each unit."""

    univariate = True

    @abstractmethod
    def _score_columns(self, data: DiscreteData) -> np.ndarray:
        """Return the score of every column."""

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
        scores = self._score_columns(self.discretize(problem))
        return problem.units.averages(subset, scores[problem.units.columns(subset)])


@attrs.frozen
class InformationGain(ContingencyRanker):
    """The mutual information of a column and the class, in nats.

    Parameters
    ----------
    target, categorical, max_categories, bins
        Keyword-only discretization parameters. See `Treatment`.

    Attributes
    ----------
    univariate : bool
        True: the score of a unit does not depend on the other units.
    """

    def _score_columns(self, data: DiscreteData) -> np.ndarray:
        return MutualInformation(data).compute_with_class(symmetric=False)


@attrs.frozen
class GainRatio(ContingencyRanker):
    """The information gain divided by the entropy of the column.

    Parameters
    ----------
    target, categorical, max_categories, bins
        Keyword-only discretization parameters. See `Treatment`.

    Attributes
    ----------
    univariate : bool
        True: the score of a unit does not depend on the other units.
    """

    def _score_columns(self, data: DiscreteData) -> np.ndarray:
        information = MutualInformation(data)
        gain = information.compute_with_class(symmetric=False)
        return gain / np.where(information.entropies > 0, information.entropies, np.inf)


@attrs.frozen
class SymmetricUncertainty(ContingencyRanker):
    """Normalized mutual information, ``2 I / (H(column) + H(class))``, in [0, 1].

    Parameters
    ----------
    target, categorical, max_categories, bins
        Keyword-only discretization parameters. See `Treatment`.

    Attributes
    ----------
    univariate : bool
        True: the score of a unit does not depend on the other units.
    """

    def _score_columns(self, data: DiscreteData) -> np.ndarray:
        return MutualInformation(data).compute_with_class(symmetric=True)


@attrs.frozen
class ChiSquared(ContingencyRanker):
    """Cramér's V: the chi-squared statistic normalized to [0, 1].

    It differs from scikit-learn's ``chi2``, which interprets the feature values as counts.

    Parameters
    ----------
    target, categorical, max_categories, bins
        Keyword-only discretization parameters. See `Treatment`.

    Attributes
    ----------
    univariate : bool
        True: the score of a unit does not depend on the other units.
    """

    def _score_columns(self, data: DiscreteData) -> np.ndarray:
        return compute_cramers_v(data)

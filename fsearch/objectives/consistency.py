"""The consistency measure."""

import attrs
import numpy as np

from ..core.objective import Objective
from ..core.problem import Problem
from ..core.scorer import BatchScorer, Scorer
from ..runner.batch import Subsets
from ..runner.branch_and_bound import search_subtree
from ..runner.subtree import Subtree
from ..statistics.discrete import Treatment
from .patterns import PatternPartition


@attrs.frozen
class Consistency(Treatment, Objective):
    """One minus the inconsistency rate: the fraction of rows in their pattern's majority class.

    Rows with equal values on the subset form a pattern. Adding a unit never lowers the score, so
    tie-breaking selects the smallest subset with the maximum score.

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
        return _ConsistencyScorer(PatternPartition(self.discretize(problem), problem.units))


class _ConsistencyScorer(BatchScorer):
    engine = "partition refinement"
    monotone = True

    def __init__(self, partition: PatternPartition) -> None:
        self._partition, self._total_weight = partition, partition.data.weights.sum()

    def score_subsets(self, batch: Subsets) -> np.ndarray:
        return 1 - self._partition.compute_impurity(batch) / self._total_weight

    def explore(self, tree: Subtree) -> None:
        # Ties are frequent, and only a traversal in ascending order can prune them.
        search_subtree(tree, self.bounds, ascending=True)

    @property
    def notes(self) -> tuple[str, ...]:
        return self._partition.data.notes

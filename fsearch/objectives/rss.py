"""The residual sum of squares."""

from functools import partial
from typing import Any

import attrs
import numpy as np

from ..core.objective import Objective
from ..core.problem import Problem
from ..core.scorer import Scorer
from ..core.wrappers import Wrapper
from ..models import LeastSquares
from ..runner.batch import Batch
from ..runner.outcome import score_individually
from ..runner.subtree import Subtree
from ..statistics.importance import compute_column_importance
from .least_squares.scorer import FitOptions, LeastSquaresScorer
from .targets import scale_targets
from .validation.fold_data import FoldData
from .validation.metrics import compute_rounding_loss, get_row_weights


@attrs.frozen
class RSS(Objective):
    """The weighted in-sample residual sum of squares of least squares, summed over targets.

    It never increases when a unit is added, so use it with a size limit or read `best_by_size`.
    Several targets are scaled to their mean variance, as in `CVRMSE`.

    Attributes
    ----------
    direction : str
        "minimize".
    """

    direction = "minimize"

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
        return RSSScorer(scale_targets(problem), "RSS")


class RSSScorer(Wrapper):
    monotone = True

    def __init__(self, problem: Problem, caller_name: str) -> None:
        self._problem, self._targets = problem, problem.targets(caller_name)
        weights = get_row_weights(problem)[None]
        fold_data = FoldData.from_arrays(
            problem.numbers(caller_name), self._targets, weights, weights
        )
        self.zero_tolerance = max(
            compute_rounding_loss(self._targets, weights[0]) * weights.sum(), 1e-300
        )
        # A bound method would create a reference cycle and delay freeing the scorer's arrays.
        self._convert_to_scores = partial(_convert_to_scores, self.zero_tolerance)
        super().__init__(
            LeastSquaresScorer(
                lambda: fold_data,
                FitOptions(),
                problem.units,
                self._convert_to_scores,
                _convert_to_losses,
            )
        )

    def answer(self, batch: Batch) -> np.ndarray:
        scores = batch.put_to(self.inner)
        if len(fallback_indices := np.flatnonzero(np.isnan(scores))):
            scores[fallback_indices] = score_individually(
                self._score_by_refitting, batch.take(fallback_indices)
            )
        return scores

    def _fit_model(self, subset: np.ndarray) -> tuple[LeastSquares, np.ndarray]:
        X = self._problem.X(subset)
        return LeastSquares().fit_arrays(X, self._targets, self._problem.sample_weight), X

    def _score_by_refitting(self, subset: np.ndarray) -> float:
        model, X = self._fit_model(subset)
        squared_errors = np.square(self._targets - model.predict_arrays(X)).sum(axis=1)
        return float(
            self._convert_to_scores(np.array([[squared_errors @ get_row_weights(self._problem)]]))[
                0
            ]
        )

    @property
    def has_bound(self) -> bool:
        return self.inner.has_bound

    def explore(self, tree: Subtree) -> None:
        self.inner.explore(tree)

    def importance(self, subset: np.ndarray) -> np.ndarray:
        return self._problem.units.averages(
            subset, compute_column_importance(*self._fit_model(subset), self._problem.sample_weight)
        )

    def model(self, subset: np.ndarray) -> Any:
        return LeastSquares()


def _convert_to_scores(zero_tolerance: float, losses: np.ndarray) -> np.ndarray:
    return losses[:, 0] * (losses[:, 0] > zero_tolerance)


def _convert_to_losses(scores: np.ndarray) -> np.ndarray:
    return np.where(scores < 0, -np.inf, scores)

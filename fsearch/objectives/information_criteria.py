"""AIC, BIC and the extended BIC."""

import math
from abc import abstractmethod
from typing import Literal

import attrs
import numpy as np
from scipy.special import gammaln

from ..core.objective import Objective
from ..core.problem import Problem
from ..core.scorer import BatchScorer, Scorer
from ..core.validators import number, one_of
from ..core.wrappers import Adjusted
from ..runner.batch import Batch, Subsets
from ..statistics.discrete import Treatment
from ..utils.messages import Note
from .logistic.deviance import DevianceScorer
from .patterns import PatternPartition
from .rss import RSSScorer
from .validation.metrics import get_row_weights


@attrs.frozen
class InformationCriterion(Treatment, Objective):
    """Base class for ``-2 log L`` plus a penalty for each model parameter."""

    direction = "minimize"
    model: Literal["auto", "logistic"] = attrs.field(
        default="auto", kw_only=True, validator=one_of("auto", "logistic")
    )

    @abstractmethod
    def _compute_parameter_penalty(self, n_rows: float) -> float:
        """Return the penalty per model parameter."""

    def _compute_search_penalties(self, n_columns: int) -> np.ndarray:
        """Return a further penalty for each number of columns selected from `n_columns`."""
        return np.zeros(n_columns + 1)

    def bind(self, problem: Problem) -> Scorer:
        problem.require_one_target(self.label)
        problem = _convert_to_frequency_weights(problem)
        weights = get_row_weights(problem)
        penalty = self._compute_parameter_penalty(weights.sum())
        search_penalties = self._compute_search_penalties(int(problem.active_column_mask.sum()))
        n_coefficients = 1 + np.arange(len(search_penalties))
        if self.model == "logistic":
            deviance = DevianceScorer(problem, self.label)
            penalties = penalty * deviance.n_outputs * n_coefficients + search_penalties
            return _PenalizedScorer(deviance, problem, penalties)
        if self.is_all_numeric(problem):
            penalties = penalty * n_coefficients + search_penalties
            # Without residual degrees of freedom every subset fits exactly, so it scores NaN.
            penalties[max(np.count_nonzero(weights) - 1, 0) :] = np.nan
            gaussian = _GaussianDevianceScorer(RSSScorer(problem, self.label), weights.sum())
            return _PenalizedScorer(gaussian, problem, penalties)
        partition = PatternPartition(self.discretize(problem), problem.units, entropy=True)
        table = _ProbabilityTableScorer(problem, partition, penalty)
        return (
            _PenalizedScorer(table, problem, search_penalties) if search_penalties.any() else table
        )


@attrs.frozen
class AIC(InformationCriterion):
    """The Akaike information criterion: ``-2 log L + 2 k`` for k parameters.

    Integer sample weights count as repeated rows; others are scaled to a mean of one.

    Parameters
    ----------
    model : {"auto", "logistic"}
        "auto" is least squares with normal errors for a numeric target, and for classes the table
        of class probabilities for each combination of the subset's categories. "logistic" is
        logistic regression, as in `Deviance`.
    target, categorical, max_categories, bins
        Keyword-only discretization parameters. See `Treatment`.
    """

    def _compute_parameter_penalty(self, n_rows: float) -> float:
        return 2.0


@attrs.frozen
class BIC(InformationCriterion):
    """The Bayesian information criterion: ``-2 log L + k log n`` for k parameters.

    Integer sample weights count as repeated rows; others are scaled to a mean of one.

    Parameters
    ----------
    model : {"auto", "logistic"}
        "auto" is least squares with normal errors for a numeric target, and for classes the table
        of class probabilities for each combination of the subset's categories. "logistic" is
        logistic regression, as in `Deviance`.
    target, categorical, max_categories, bins
        Keyword-only discretization parameters. See `Treatment`.
    """

    def _compute_parameter_penalty(self, n_rows: float) -> float:
        return math.log(max(n_rows, 1.0))


@attrs.frozen
class EBIC(BIC):
    """The extended BIC, for many more columns than rows: ``BIC + 2 gamma log C(p, k)``.

    The added term allows for the number of subsets of k of the p columns.

    Parameters
    ----------
    gamma : float
        The weight of the added term. 0 gives `BIC`.
    model : {"auto", "logistic"}
        "auto" is least squares with normal errors for a numeric target, and for classes the table
        of class probabilities for each combination of the subset's categories. "logistic" is
        logistic regression, as in `Deviance`.
    target, categorical, max_categories, bins
        Keyword-only discretization parameters. See `Treatment`.
    """

    gamma: float = attrs.field(default=1, validator=number(0))

    def _compute_search_penalties(self, n_columns: int) -> np.ndarray:
        log_factorials = gammaln(np.arange(n_columns + 1) + 1)
        return 2 * self.gamma * (log_factorials[-1] - log_factorials - log_factorials[::-1])


def _convert_to_frequency_weights(problem: Problem) -> Problem:
    """Scale fractional weights to a mean of one, since their sum is no number of rows."""
    weights = problem.sample_weight
    if weights is None or (weights == np.round(weights)).all():
        return problem
    samples = attrs.evolve(problem.samples, sample_weight=weights / weights[weights > 0].mean())
    return attrs.evolve(problem, samples=samples)


class _PenalizedScorer(Adjusted):
    """The inner score plus a penalty by number of columns. A NaN penalty makes a subset fail."""

    def __init__(self, inner: Scorer, problem: Problem, penalties: np.ndarray) -> None:
        super().__init__(inner)
        self._widths = problem.units.widths
        self._min_columns_by_size = np.concatenate([[0], np.cumsum(np.sort(self._widths))])
        self._penalties = np.full(self._widths.sum() + 1, np.nan)
        self._penalties[: len(penalties)] = penalties
        # The lowest penalty with at least this many columns; EBIC's can fall beyond half of them.
        lowest = np.fmin.accumulate(self._penalties[::-1])[::-1]
        self._min_penalties = np.fmax.accumulate(np.nan_to_num(lowest))

    def answer(self, batch: Batch) -> np.ndarray:
        scores = self._penalties[batch.sum_unit_values(self._widths)]
        if (is_valid := ~np.isnan(scores)).any():
            scores[is_valid] += (batch if is_valid.all() else batch.take(is_valid)).put_to(
                self.inner
            )
        return scores

    def bounds(self, forced: Subsets, possible: Subsets) -> np.ndarray:
        penalties = self._min_penalties[forced.sum_unit_values(self._widths)]
        return self.inner.bounds(forced, possible) + penalties

    def adjust(self, scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return scores + self._min_penalties[self._min_columns_by_size[sizes]]

    def restore(self, scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return scores - self._min_penalties[self._min_columns_by_size[sizes]]


class _GaussianDevianceScorer(Adjusted):
    """``-2 log L`` of least squares with normal errors."""

    def __init__(self, rss_scorer: RSSScorer, total_weight: float) -> None:
        super().__init__(rss_scorer)
        self._total_weight, self._zero_tolerance = total_weight, rss_scorer.zero_tolerance

    def bounds(self, forced: Subsets, possible: Subsets) -> np.ndarray:
        return self.adjust(self.inner.bounds(forced, possible), forced.sizes)

    def adjust(self, scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        variance = np.maximum(scores, self._zero_tolerance) / self._total_weight
        return self._total_weight * (np.log(2 * np.pi * variance) + 1)

    def restore(self, scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        rss = np.exp(scores / self._total_weight - 1) * self._total_weight / (2 * np.pi)
        return np.where(rss < self._zero_tolerance, -np.inf, rss)

    @property
    def notes(self) -> tuple[str, ...]:
        text = "The target was treated as numeric: the model is least squares."
        return (Note(text, code="numeric_target_least_squares"),)


class _ProbabilityTableScorer(BatchScorer):
    engine = "partition refinement"

    def __init__(self, problem: Problem, partition: PatternPartition, penalty: float) -> None:
        data = partition.data
        self._partition, self._parameter_penalty = partition, penalty * (data.n_classes - 1)
        self._log_cell_counts = np.add.reduceat(np.log(data.levels), problem.units.offsets[:-1])

    def _compute_table_penalty(self, batch: Subsets) -> np.ndarray:
        # Clipping prevents overflow, so a very large table gets a poor score, not a failure.
        log_cell_counts = np.minimum(batch.sum_unit_values(self._log_cell_counts), 600)
        return self._parameter_penalty * np.round(np.exp(log_cell_counts))

    def score_subsets(self, batch: Subsets) -> np.ndarray:
        return self.bounds(batch, batch)

    def bounds(self, forced: Subsets, possible: Subsets) -> np.ndarray:
        return 2 * self._partition.compute_impurity(possible) + self._compute_table_penalty(forced)

    @property
    def notes(self) -> tuple[str, ...]:
        return self._partition.data.notes

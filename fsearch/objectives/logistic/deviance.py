"""The in-sample deviance of logistic regression."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp, softmax

from ...core.objective import Objective
from ...core.problem import Problem
from ...core.scorer import BatchScorer, Scorer
from ...runner.batch import Batch, Moves, Subsets
from ...statistics.discrete import has_classes
from ...utils.errors import InputError
from ..validation.metrics import get_row_weights
from .solver import LogisticSolver, build_design

# A deviance below this, for each unit of mean weight, is what remains of a perfect separation.
_SEPARATION_TOLERANCE = 1e-7
_MAX_BATCH_CELLS = 1 << 22
# With more candidates than this, only the best by the marginal and then the full score test are
# fitted.
_MAX_UNSCREENED, _MARGINAL_COUNT, _FITTED_COUNT = 200, 48, 4


@attrs.frozen
class Deviance(Objective):
    """The deviance, ``-2 log L``, of unpenalised logistic regression on all rows.

    Adding a column never raises it, so set `max_size`, or use ``BIC(model="logistic")``. More than
    two classes get the multinomial model. Among more than 200 candidates, a forward step fits only
    those that the score test ranks first.

    Examples
    --------
    >>> import fsearch as fs
    >>> data = fs.datasets.make_spectra()
    >>> search = fs.Search(objective=fs.Deviance(), strategy="forward", max_size=2)
    >>> search.run(data.X, data.y > 10).predict_proba(data.X).shape
    (80, 2)
    """

    direction = "minimize"

    def bind(self, problem: Problem) -> Scorer:
        return DevianceScorer(problem, self.label)


class DevianceScorer(BatchScorer):
    """Scores subsets by Newton fits. A separable subset scores 0."""

    engine = "logistic Newton steps"
    incremental = monotone = True

    def __init__(self, problem: Problem, caller_name: str) -> None:
        problem.require_one_target(caller_name)
        is_weighted = get_row_weights(problem) > 0
        rows: Any = slice(None) if is_weighted.all() else is_weighted
        self._codes, classes = pd.factorize(problem.y[rows], sort=True)
        if len(classes) < 2 or not has_classes(problem.samples, max(len(self._codes) // 2, 2)):
            raise InputError(
                f"{caller_name} needs a target of two or more classes, but y has {len(classes)} "
                f"distinct values of type {problem.y.dtype}. For a numeric target use RSS or BIC."
            )
        X, self._weights = problem.numbers(caller_name)[rows], get_row_weights(problem)[rows]
        self._X, self._units = build_design(X, X.mean(axis=0)), problem.units
        self._solver = LogisticSolver(
            self._X, self._codes, self._weights, np.zeros(len(self._X)), self._X
        )
        self.n_outputs = len(classes) - 1

    def score_subsets(self, batch: Subsets) -> np.ndarray:
        return self._score_batch(batch)

    def score_moves(self, batch: Moves) -> np.ndarray:
        return self._score_batch(batch)

    def _score_batch(self, batch: Batch) -> np.ndarray:
        base = self._units.columns(batch.base) if isinstance(batch, Moves) else None
        deviances, step = np.empty(len(batch)), 1 + _MAX_BATCH_CELLS // self._solver.targets.size
        for start in range(0, len(batch), step):
            subsets = self._units.expand(batch.take(slice(start, start + step)).to_subsets())
            predictors = self._solver.predict_subsets(subsets, base)
            if self.n_outputs == 1:
                margins = predictors[:, 0] * (1 - 2 * self._codes)  # logaddexp does not vectorise
                losses = np.maximum(margins, 0) + np.log(1 + np.exp(-np.abs(margins)))
            else:
                losses = logsumexp(predictors, axis=1) - (predictors * self._solver.targets).sum(1)
            deviances[start : start + step] = 2 * losses @ self._weights
        return np.where(deviances < _SEPARATION_TOLERANCE * self._weights.mean(), 0.0, deviances)

    def screen_additions(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        if len(candidates) <= _MAX_UNSCREENED or not self._units.has_single_columns:
            return candidates
        predictors = self._solver.predict_base(base)
        probabilities = expit(predictors) if self.n_outputs == 1 else softmax(predictors, axis=0)
        residuals = self._weights * (self._solver.targets - probabilities)
        candidates = _select_largest(
            candidates, self._compute_marginal_statistics(residuals)[candidates], _MARGINAL_COUNT
        )
        statistics, columns = np.zeros(len(candidates)), self._X[candidates]
        for residual, probability in zip(residuals, probabilities, strict=True):
            roots = np.sqrt(self._weights * probability * (1 - probability))
            fitted, added = self._X[np.append(base, -1)] * roots, columns * roots
            cross, squares = fitted @ added.T, np.einsum("ij,ij->i", added, added)
            gram = fitted @ fitted.T
            gram += np.diag(1e-12 * gram.diagonal() + np.finfo(np.float64).tiny)
            explained = (cross * np.linalg.solve(gram, cross)).sum(axis=0)
            variances = np.where(squares - explained > 1e-10 * squares, squares - explained, np.inf)
            statistics += (columns @ residual) ** 2 / variances
        return _select_largest(candidates, statistics, _FITTED_COUNT * self.n_outputs)

    def _compute_marginal_statistics(self, residuals: np.ndarray) -> np.ndarray:
        """Return each column's squared product with the residuals, for unit columns."""
        scaled = (residuals.T / self._weights.mean()).astype(np.float32)
        return ((self._unit_columns @ scaled) ** 2).sum(axis=1)

    @cached_property
    def _unit_columns(self) -> np.ndarray:
        """The normalized columns. Screening is bound by memory speed, so it uses float32."""
        norms = np.sqrt(np.einsum("ij,ij->i", self._X, self._X))[:, None]
        output = np.empty(self._X.shape, np.float32)
        return np.multiply(self._X, 1 / np.where(norms > 0, norms, np.inf), out=output)

    def model(self, subset: np.ndarray) -> Any:
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        return make_pipeline(StandardScaler(), LogisticRegression(alpha=0, tol=1e-8, max_iter=1000))


def _select_largest(candidates: np.ndarray, statistics: np.ndarray, count: int) -> np.ndarray:
    count = min(count, len(candidates))
    return np.sort(candidates[np.argpartition(-statistics, count - 1)[:count]])

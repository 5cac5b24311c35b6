"""The scorer of a cross-validated objective: a fast path if there is one, else refitting."""

import copy
import math
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from ...core.registry import get_registry
from ...core.scorer import GENERIC_ENGINE, BatchScorer, Scorer
from ...core.wrappers import Wrapper
from ...data.estimators import get_final_step, prepare_input
from ...data.fitting import fit_model
from ...runner.batch import Batch, Moves, Subsets
from ...runner.outcome import score_individually
from ...runner.subtree import Subtree
from ...statistics.importance import compute_column_importance
from .refit import Validation


class _RefitScorer(Scorer):
    def __init__(self, validation: Validation) -> None:
        self._validation = validation

    def score(self, subset: np.ndarray) -> float:
        return self._validation.score(subset)


class FoldwiseScorer(BatchScorer):
    """A fast path that can decline single folds, so that only those are refitted."""

    validation: Validation
    # Whether scores may differ from those of the estimator, whose solver stops early.
    is_approximate: ClassVar[bool] = False

    @abstractmethod
    def compute_values(self, batch: Batch) -> np.ndarray:
        """Return the metric's values, of shape (n_subsets, n_folds), with NaN where declined."""

    def score_subsets(self, batch: Subsets) -> np.ndarray:
        return self.validation.metric.scores(self.compute_values(batch))

    def score_moves(self, batch: Moves) -> np.ndarray:
        return self.validation.metric.scores(self.compute_values(batch))


class ValidatedScorer(Wrapper):
    """Scores with the estimator's fast path, and refits the estimator where that returns NaN."""

    def __init__(self, validation: Validation) -> None:
        self.validation = validation
        builder = get_registry().get_fast_path(validation.estimator)
        fast_path = builder(validation.estimator, validation) if builder else None
        super().__init__(fast_path or _RefitScorer(validation))
        self.tunes_model = fast_path is not None and validation.selects_component_count
        if fast_path and self.engine == GENERIC_ENGINE:
            self.engine = type(fast_path).__name__

    def answer(self, batch: Batch) -> np.ndarray:
        if isinstance(self.inner, FoldwiseScorer):
            return self._refit_declined_folds(batch, self.inner.compute_values(batch))
        scores = np.asarray(batch.put_to(self.inner), dtype=np.float64)
        if math.isnan(scores[scores.argmin()]) and not isinstance(self.inner, _RefitScorer):
            unreliable = np.flatnonzero(np.isnan(scores))
            scores[unreliable] = score_individually(self.validation.score, batch.take(unreliable))
        return scores

    def _refit_declined_folds(self, batch: Batch, values: np.ndarray) -> np.ndarray:
        scores = self.validation.metric.scores(values)
        declined = np.flatnonzero(np.isnan(values).any(axis=1))
        declined_values = iter(values[declined])

        def complete_score(subset: np.ndarray) -> float:
            fold_values = next(declined_values)
            folds = np.flatnonzero(np.isnan(fold_values))
            fold_values[folds] = self.validation.compute_fold_values(subset, folds.tolist())[0]
            return float(self.validation.metric.scores(fold_values))

        if len(declined):
            scores[declined] = score_individually(complete_score, batch.take(declined))
        return scores

    @property
    def is_approximate(self) -> bool:
        return isinstance(self.inner, FoldwiseScorer) and self.inner.is_approximate

    def rescore(self, subset: np.ndarray) -> float:
        return self.validation.score(subset) if self.is_approximate else super().rescore(subset)

    @property
    def has_bound(self) -> bool:
        return self.inner.has_bound

    def explore(self, tree: Subtree) -> None:
        self.inner.explore(tree)

    def details(self, subset: np.ndarray) -> dict[str, Any]:
        return self.inner.details(subset) or self.validation.compute_details(
            self.validation.compute_fold_values(subset)
        )

    def model(self, subset: np.ndarray) -> Any:
        model = copy.deepcopy(self.validation.estimator)
        if self.validation.selects_component_count:
            get_final_step(model).max_components = self.details(subset)["n_components"]
        return model

    def importance(self, subset: np.ndarray) -> np.ndarray:
        problem, model = self.validation.problem, self.model(subset)
        X = prepare_input(model, problem.table.take(problem.units.columns(subset)))
        fit_model(model, X.copy(), problem.y.copy(), problem.sample_weight)
        return problem.units.averages(
            subset, compute_column_importance(model, X, problem.sample_weight)
        )

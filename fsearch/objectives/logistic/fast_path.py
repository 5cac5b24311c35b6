"""The fast path of scikit-learn's LogisticRegression, as it would be if run to convergence."""

from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from ...core.scorer import Scorer
from ...runner.batch import Subsets
from ..classifiers.scorer import ClassifierScorer, FoldSplit
from ..validation.refit import Validation
from .solver import LogisticSolver, build_design

_PREDICTOR_ERROR = 1e-7
# A Newton step is quadratic in the coefficient count, so beyond this lbfgs is as fast.
_MAX_COEFFICIENTS = 120


def build_logistic_scorer(
    estimator: Any, validation: Validation, *, scaled: bool = False
) -> Scorer | None:
    """Return the fast scorer for an L2 penalty on the coefficients only, or else None."""
    # Without a penalty, separable classes have no minimum to converge to.
    if estimator.l1_ratio or estimator.solver == "liblinear" or not _get_penalty(estimator) > 0:
        return None
    return _LogisticScorer.from_validation(estimator, validation, scaled)


def _get_penalty(estimator: Any) -> float:
    """Return `alpha`, or its equivalent for the deprecated `C`; NaN if both are set."""
    inverse: Any = getattr(estimator, "C", "deprecated")
    if inverse == "deprecated":
        return estimator.alpha
    return 1 / inverse if estimator.alpha == 1 else np.nan


class _LogisticScorer(ClassifierScorer[LogisticSolver]):
    engine = "logistic Newton steps"
    score_kind = "logit"
    is_approximate = True

    def prepare_fold(self, split: FoldSplit) -> LogisticSolver:
        estimator, weights = self.estimator, split.weights
        if estimator.class_weight is not None:
            class_weights = compute_class_weight(
                estimator.class_weight,
                classes=split.labels,
                y=split.labels[split.codes],
                sample_weight=weights,
            )
            weights = weights * class_weights[split.codes]
        means = split.X_train.mean(axis=0) * estimator.fit_intercept
        X, X_test = (
            build_design(rows, means, intercept=estimator.fit_intercept)
            for rows in (split.X_train, split.X_test)
        )
        penalties = np.append(np.full(len(means), _get_penalty(estimator)), 0.0)
        return LogisticSolver(X, split.codes, weights, penalties, X_test)

    def compute_class_scores(
        self, state: LogisticSolver, columns: np.ndarray
    ) -> tuple[np.ndarray, float]:
        shape = len(columns), max(len(state.targets), 2), state.n_new_rows
        if len(state.targets) * columns.shape[1] > _MAX_COEFFICIENTS:
            return np.zeros(shape), np.nan
        scores = np.zeros(shape)
        # The subsets of a batch are neighbours, so the first is a good start for all.
        scores[:, -len(state.targets) :] = state.predict_subsets(
            Subsets.from_lists(columns), columns[0]
        )
        return scores, _PREDICTOR_ERROR

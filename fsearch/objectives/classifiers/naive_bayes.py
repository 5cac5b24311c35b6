"""The fast path of `GaussianNB`: a sum of per-column log densities."""

from typing import Any

import attrs
import numpy as np

from ...core.scorer import Scorer
from ..validation.refit import Validation
from .scorer import ClassifierScorer, FoldSplit, split_shared_columns


def build_naive_bayes_scorer(
    estimator: Any, validation: Validation, scaled: bool = False
) -> Scorer | None:
    """Build the fast path of `GaussianNB`, or return None if it does not apply."""
    return _NaiveBayesScorer.from_validation(estimator, validation, scaled)


@attrs.frozen(eq=False)
class _Densities:
    X_test: np.ndarray  # (n_columns, n_test_rows)
    means: np.ndarray  # (n_classes, n_columns)
    variances: np.ndarray  # (n_classes, n_columns)
    smoothing: np.ndarray  # (n_columns,); a subset adds its maximum to every variance
    log_priors: np.ndarray  # (n_classes,)


class _NaiveBayesScorer(ClassifierScorer[_Densities]):
    engine = "summed log densities"
    score_kind = "log_likelihood"

    def prepare_fold(self, split: FoldSplit) -> _Densities:
        class_weights = split.indicators * split.weights
        totals = class_weights.sum(axis=1, keepdims=True)
        means = class_weights @ split.X_train / totals
        variances = class_weights @ (split.X_train - means[split.codes]) ** 2 / totals
        return _Densities(
            np.ascontiguousarray(split.X_test.T),
            means,
            variances,
            self.estimator.var_smoothing * split.X_train.var(axis=0),
            split.compute_log_priors(self.estimator.priors),
        )

    def compute_class_scores(
        self, state: _Densities, columns: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        shared, rest = split_shared_columns(columns)
        variances = state.variances[:, columns] + state.smoothing[columns].max(axis=1)[:, None]
        factors, log_variances = -0.5 / variances, np.log(2 * np.pi * variances)
        squares = np.square(state.X_test[shared] - state.means[:, shared, None])
        scores = factors[:, :, : len(shared)] @ squares
        squares = np.square(state.X_test[rest] - state.means[:, rest, None])
        scores += np.einsum("csk,cskr->csr", factors[:, :, len(shared) :], squares)
        scores += (state.log_priors[:, None] - 0.5 * log_variances.sum(axis=2))[:, :, None]
        # Only scores near a row's highest affect a metric. The second term is a mean's rounding.
        magnitudes = 50 + np.abs(scores.max(axis=0)).max(axis=1)
        magnitudes += np.abs(log_variances).sum(axis=(0, 2))
        offsets = (np.square(state.means[:, columns]) / variances).sum(axis=(0, 2))
        errors = 1e-14 * magnitudes + 2e-15 * np.sqrt(magnitudes * offsets)
        return scores.transpose(1, 0, 2), errors

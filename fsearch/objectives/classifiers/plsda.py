"""The fast path of `PLSDA` under `CVScore`: each PLS component of all subsets in one step."""

from typing import Any

import attrs
import numpy as np

from ...core.scorer import Scorer
from ...models import PLS
from ...models.pls import COVARIANCE_TOLERANCE
from ...statistics.centring import centred
from ..validation.refit import Validation
from .scorer import ClassifierScorer, FoldSplit

# Above this many entries in a subset's table, the arithmetic dominates and refitting is as fast.
_MAX_SUBSET_ENTRIES = 1 << 15


def build_plsda_scorer(
    estimator: Any, validation: Validation, scaled: bool = False
) -> Scorer | None:
    """Build the fast path of `PLSDA`, or return None if it does not apply."""
    PLS(estimator.max_components).validate_component_count()
    return _PLSDAScorer.from_validation(estimator, validation, scaled)


@attrs.frozen(eq=False)
class _CentredFold:
    X: np.ndarray  # (n_columns, n_train_rows + n_test_rows)
    Y: np.ndarray  # (n_train_rows, n_classes)
    intercepts: np.ndarray  # (n_classes,)


class _PLSDAScorer(ClassifierScorer[_CentredFold]):
    engine = "batched PLS"
    score_kind = "decision"

    def prepare_fold(self, split: FoldSplit) -> _CentredFold:
        train, means = centred(split.X_train, split.weights)
        X = np.ascontiguousarray(np.vstack([train, split.X_test - means]).T)
        return _CentredFold(X, *centred(split.indicators.T, split.weights))

    def compute_class_scores(
        self, state: _CentredFold, columns: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        (subset_count, size), (train_count, class_count) = columns.shape, state.Y.shape
        scores = np.zeros((subset_count, class_count, state.X.shape[1] - train_count))
        if size * state.X.shape[1] > _MAX_SUBSET_ENTRIES:
            return scores, np.full(subset_count, np.nan)
        X = state.X[columns]
        train = X[:, :, :train_count]
        x_norms = np.sqrt(np.einsum("skr,skr->s", train, train))
        tolerances = COVARIANCE_TOLERANCE * x_norms * np.linalg.norm(state.Y)
        component_count = min(self.estimator.max_components, size, train_count - 1)
        # Orthonormal over the training rows, and continued over the test rows.
        components = np.zeros((subset_count, component_count, X.shape[2]))
        residuals = np.repeat(state.Y[None], subset_count, axis=0)
        amplifications, is_active = np.ones(subset_count), np.ones(subset_count, dtype=bool)
        for index in range(component_count):
            covariances = train @ residuals
            is_active &= np.linalg.norm(covariances, axis=(1, 2)) > tolerances
            if not is_active.any():
                break
            weights, relative_gaps = _compute_dominant_directions(covariances)
            component = weights[:, None] @ X
            previous = components[:, :index]
            for _ in range(2):  # the second pass removes the rounding error of the first
                component -= (
                    component[:, :, :train_count] @ previous[:, :, :train_count].mT @ previous
                )
            norms = np.linalg.norm(component[:, 0, :train_count], axis=1)
            components[is_active, index] = (component[:, 0] / norms[:, None])[is_active]
            amplifications += np.where(is_active, x_norms / norms / relative_gaps, 0.0)
            component = components[:, index, None]
            loadings = component[:, :, :train_count] @ residuals
            residuals -= component[:, :, :train_count].mT * loadings
            scores += loadings.mT * component[:, :, train_count:]
        errors = 1e-12 * amplifications * (1 + np.abs(scores).max(axis=(1, 2)))
        return scores + state.intercepts[:, None], errors


def _compute_dominant_directions(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray | float]:
    """Return each first left singular vector, and the relative gap to the second eigenvalue."""
    if matrices.shape[2] == 2:  # two centred indicators differ only in sign
        directions, relative_gaps = matrices[:, :, 0], 1.0
    else:
        eigenvalues, eigenvectors = np.linalg.eigh(matrices.mT @ matrices)
        directions = (matrices @ eigenvectors[:, :, -1:])[:, :, 0]
        relative_gaps = 1 - eigenvalues[:, -2] / eigenvalues[:, -1]
    return directions / np.linalg.norm(directions, axis=1, keepdims=True), relative_gaps

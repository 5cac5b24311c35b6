"""The fast paths of `LinearDiscriminantAnalysis` and `RidgeClassifier`.

Both score a test row x for a class as ``direction @ inv(gram) @ x`` plus an intercept. The columns
that the subsets of a batch share are factorised once, and the rest form small Schur complements.
"""

from numbers import Real
from typing import Any

import attrs
import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from sklearn.utils.class_weight import compute_sample_weight

from ...core.scorer import Scorer
from ..validation.refit import Validation
from .scorer import ClassifierScorer, FoldSplit, split_shared_columns

# Limits trace(inv(gram)), so rounding errors stay near 1e-9 and LDA truncates no direction.
_MAX_INVERSE_TRACE = 1e7
_MAX_LDA_TOLERANCE = 2e-4
# Above this many unshared columns, a Cholesky factor per subset is faster than batched inversion.
_MAX_BATCHED_SIZE = 64


def build_lda_scorer(estimator: Any, validation: Validation, scaled: bool = False) -> Scorer | None:
    """Build the fast path of `LinearDiscriminantAnalysis`, or return None if it does not apply."""
    is_supported = (
        estimator.solver == "svd"
        and estimator.shrinkage is None
        and estimator.covariance_estimator is None
        and estimator.n_components is None
        and isinstance(estimator.tol, Real)
        and float(estimator.tol) <= _MAX_LDA_TOLERANCE
    )
    return _LDAScorer.from_validation(estimator, validation, scaled) if is_supported else None


def build_ridge_scorer(
    estimator: Any, validation: Validation, scaled: bool = False
) -> Scorer | None:
    """Build the fast path of `RidgeClassifier`, or return None if it does not apply."""
    is_supported = (
        estimator.solver in ("auto", "cholesky", "svd")
        and not estimator.positive
        and isinstance(estimator.alpha, Real)
    )
    return _RidgeScorer.from_validation(estimator, validation, scaled) if is_supported else None


@attrs.frozen(eq=False)
class _LinearSystem:
    """A fold's ``gram``: ``train @ train.T`` plus the penalty, scaled to a unit diagonal."""

    train: np.ndarray  # (n_columns, n_train_rows)
    vectors: np.ndarray  # (n_columns, n_classes + n_test_rows): the directions, then the test rows
    offsets: np.ndarray  # (n_columns,): the scaled means, which amplify the rounding of centring
    intercepts: np.ndarray  # (n_classes,)

    @classmethod
    def from_rows(
        cls,
        train: np.ndarray,
        vectors: np.ndarray,
        means: np.ndarray,
        intercepts: np.ndarray,
        penalty: float = 0.0,
    ) -> _LinearSystem:
        scales = 1 / np.sqrt(np.square(train).sum(axis=0) + penalty)
        train, vectors = (np.ascontiguousarray((rows * scales).T) for rows in (train, vectors))
        return cls(train, vectors, np.abs(means) * scales, intercepts)

    def compute_products(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return ``directions @ inv(gram) @ vectors`` and its error bound for each subset."""
        shared, rest = split_shared_columns(columns)
        shape = len(columns), len(self.intercepts), self.vectors.shape[1]
        if rest.shape[1] > _MAX_BATCHED_SIZE:
            products, errors = zip(*map(self.compute_products, columns[:, None]), strict=True)
            return np.concatenate(products), np.concatenate(errors)
        try:
            # With more columns than rows, the estimator's solver in the row space is faster.
            if columns.shape[1] <= self.train.shape[1]:
                products, traces = self._solve_blocks(shared, rest)
                conditions = traces + self.offsets[columns].sum(axis=1) * np.sqrt(traces)
                errors = 4e-15 * conditions * (1 + np.abs(products).max(axis=(1, 2)))
                return products, np.where(traces < _MAX_INVERSE_TRACE, errors, np.nan)
        except np.linalg.LinAlgError:
            pass
        return np.full(shape, np.nan), np.full(len(columns), np.nan)

    def _solve_blocks(self, shared: np.ndarray, rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the products and trace(inv(gram)) for each subset of `shared` and a `rest` row."""
        class_count, shared_train = len(self.intercepts), self.train[shared]
        whitener = _invert_cholesky_factor(shared_train @ shared_train.T)
        whitened = whitener @ self.vectors[shared]
        if rest.shape[1] == 1:
            couplings = self.train[rest[:, 0]] @ shared_train.T @ whitener.T
            inverses = 1 / (1 - np.square(couplings).sum(axis=1))
            residuals = self.vectors[rest[:, 0]] - couplings @ whitened
            products = (residuals[:, :class_count] * inverses[:, None])[:, :, None] * residuals[
                :, None
            ]
            traces = np.abs(inverses) * (1 + np.square(couplings @ whitener).sum(axis=1))
        else:
            couplings, grams = self._compute_gram_blocks(rest, whitener @ shared_train)
            # The jitter keeps one subset with duplicated columns from failing the whole batch.
            grams[:, *np.diag_indices(rest.shape[1])] = 1 + 1e-15
            inverses = np.linalg.inv(grams - couplings @ couplings.mT)
            residuals = self.vectors[rest] - couplings @ whitened
            products = residuals[:, :, :class_count].mT @ inverses @ residuals
            coefficients = couplings @ whitener
            traces = np.abs(np.diagonal(inverses, axis1=1, axis2=2)).sum(axis=1)
            traces += np.abs((inverses @ coefficients * coefficients).sum(axis=(1, 2)))
        products += whitened[:, :class_count].T @ whitened
        return products, traces + np.square(whitener).sum()

    def _compute_gram_blocks(
        self, rest: np.ndarray, basis: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the products of each subset's `rest` columns with `basis`, and with each other."""
        used_columns, indices = np.unique(rest, return_inverse=True)
        train = self.train[used_columns]
        if len(used_columns) ** 2 <= 4 * rest.size * rest.shape[1]:
            grams = (train @ train.T)[indices[:, :, None], indices[:, None]]
        else:
            blocks = train[indices]
            grams = blocks @ blocks.mT
        return (train @ basis.T)[indices], grams


def _invert_cholesky_factor(gram: np.ndarray) -> np.ndarray:
    """Return the inverse Cholesky factor of `gram` with its diagonal set to 1."""
    if not len(gram):
        return gram
    np.fill_diagonal(gram, 1.0)
    factor, status = dpotrf(gram, lower=True)
    if status:
        raise np.linalg.LinAlgError("gram is not positive definite")
    return dtrtri(factor, lower=True)[0]


class _LDAScorer(ClassifierScorer[_LinearSystem]):
    engine = "Gram updates"
    score_kind = "logit"

    def prepare_fold(self, split: FoldSplit) -> _LinearSystem:
        indicators = split.indicators
        means = indicators @ split.X_train / indicators.sum(axis=1, keepdims=True)
        log_priors = split.compute_log_priors(self.estimator.priors)
        centre = np.exp(log_priors) @ means
        return _LinearSystem.from_rows(
            (split.X_train - means[split.codes]) / np.sqrt(len(split.codes)),
            np.vstack([means, split.X_test]) - centre,
            np.abs(means).max(axis=0),
            log_priors,
        )

    def compute_class_scores(
        self, state: _LinearSystem, columns: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        products, errors = state.compute_products(columns)
        class_count = len(state.intercepts)
        between = products[:, :, :class_count]
        if (rank := min(class_count - 1, columns.shape[1])) > 1:
            # The estimator discards directions in which the class means barely differ.
            root_priors = np.exp(state.intercepts / 2)
            scatter = between * np.outer(root_priors, root_priors)
            scatter[~np.isfinite(errors + root_priors.sum())] = 0.0
            eigenvalues = np.linalg.eigvalsh(scatter)
            errors[eigenvalues[:, -rank] <= 2 * _MAX_LDA_TOLERANCE**2 * eigenvalues[:, -1]] = np.nan
        intercepts = state.intercepts - 0.5 * np.diagonal(between, axis1=1, axis2=2)
        return products[:, :, class_count:] + intercepts[:, :, None], errors


class _RidgeScorer(ClassifierScorer[_LinearSystem]):
    engine = "Gram updates"
    score_kind = "decision"

    def prepare_fold(self, split: FoldSplit) -> _LinearSystem:
        weights, indicators = split.weights, split.indicators
        if class_weight := self.estimator.class_weight:
            weights = weights * compute_sample_weight(class_weight, split.labels[split.codes])
        # Indicators differ from the estimator's -1 and 1 by terms that all classes share.
        mean_weights = weights / weights.sum() * self.estimator.fit_intercept
        means, intercepts = mean_weights @ split.X_train, indicators @ mean_weights
        train = split.X_train - means
        directions = (indicators - intercepts[:, None]) * weights @ train
        return _LinearSystem.from_rows(
            train * np.sqrt(weights)[:, None],
            np.vstack([directions, split.X_test - means]),
            means * np.sqrt(weights.sum()),
            intercepts,
            float(self.estimator.alpha),
        )

    def compute_class_scores(
        self, state: _LinearSystem, columns: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        products, errors = state.compute_products(columns)
        return products[:, :, len(state.intercepts) :] + state.intercepts[:, None], errors

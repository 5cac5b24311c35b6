"""Logistic fits of many subsets to one set of training rows."""

import numpy as np
from scipy.linalg import orth

from ...runner.batch import Subsets
from .newton import fit_subsets

# Beyond this linear predictor a fit is nearly separated, and a poor start for its neighbours.
_MAX_WARM_PREDICTOR = 30.0
_RANK_TOLERANCE = 1e-11


class LogisticSolver:
    """Fits the subsets of columns, starting from the coefficients of a base subset.

    `X` and `X_new` are centred, with a row for each column of the data and a last row for the
    intercept. `codes` numbers the classes, and `penalties` is the L2 penalty of each row of X.
    """

    def __init__(
        self,
        X: np.ndarray,
        codes: np.ndarray,
        weights: np.ndarray,
        penalties: np.ndarray,
        X_new: np.ndarray,
    ) -> None:
        indicators = (codes == np.arange(codes.max() + 1)[:, None]).astype(np.float64)
        self.targets = indicators[1:] if len(indicators) == 2 else indicators
        # The convergence tolerance is absolute, so the weights get a mean of one.
        self._data = X, self.targets, weights / weights.mean(), penalties / weights.mean()
        self._X_new, self.n_new_rows = X_new, X_new.shape[1]
        self._is_unpenalised_fit = X_new is X and not penalties.any()
        self._base, self._base_predictors = np.array([-1]), np.empty(0)
        self._coefficients = np.zeros((len(self.targets), len(X)))

    def predict_subsets(self, subsets: Subsets, base: np.ndarray | None = None) -> np.ndarray:
        """Return the linear predictors of `X_new`, by subset of columns, output and row."""
        if base is None:
            return self._fit(subsets, np.zeros_like(self._coefficients))[0]
        self.predict_base(base)
        return self._fit(subsets, self._coefficients)[0]

    def predict_base(self, base: np.ndarray) -> np.ndarray:
        """Return the linear predictors of the base subset, and keep its coefficients."""
        if not np.array_equal(base, self._base):
            [predictors], coefficients = self._fit(Subsets.from_subset(base), self._coefficients)
            is_moderate = np.abs(predictors).max() < _MAX_WARM_PREDICTOR
            is_moderate &= np.isfinite(coefficients).all()
            self._base, self._base_predictors = base.copy(), predictors
            self._coefficients = coefficients if is_moderate else np.zeros_like(coefficients)
        return self._base_predictors

    def _fit(self, batch: Subsets, initial: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        predictors = np.empty((len(batch), len(self.targets), self.n_new_rows))
        fitted = np.zeros_like(initial)
        fit_subsets(*self._data, *batch.arrays[1:], initial, self._X_new, predictors, fitted)
        if self._is_unpenalised_fit:
            for index in np.flatnonzero(np.isnan(predictors[:, 0, 0])).tolist():
                predictors[index] = self._fit_orthonormal_basis(batch.subset(index))
        return predictors, fitted

    def _fit_orthonormal_basis(self, columns: np.ndarray) -> np.ndarray:
        """Fit nearly collinear columns through a basis of their span: the same model."""
        X, targets, weights, _ = self._data
        norms = np.linalg.norm(X[columns], axis=1, keepdims=True)
        basis = orth((X[columns] / np.where(norms > 0, norms, 1)).T, _RANK_TOLERANCE).T
        design, rows = np.vstack([basis, X[-1]]), Subsets.from_subset(np.arange(len(basis)))
        design = np.ascontiguousarray(design)
        initial, predictors = np.zeros((len(targets), len(design))), np.empty((1, *targets.shape))
        data = design, targets, weights, np.zeros(len(design))
        fit_subsets(*data, *rows.arrays[1:], initial, design, predictors, initial.copy())
        return predictors[0]


def build_design(X: np.ndarray, means: np.ndarray, *, intercept: bool = True) -> np.ndarray:
    """Return the centred columns of X as rows, followed by the intercept's row."""
    design = np.empty((X.shape[1] + 1, len(X)))
    np.subtract(X.T, means[:, None], out=design[:-1])
    design[-1] = intercept
    return design

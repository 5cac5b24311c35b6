"""The default model."""

import numpy as np
from scipy.linalg import lapack

from .linear import LinearModel

# Relative to the largest: rounding leaves about 1e-15, and real spectra reach down to 1e-8.
SINGULAR_VALUE_TOLERANCE = 1e-11
_MIN_RECIPROCAL_CONDITION = 1e-12


class LeastSquares(LinearModel):
    """Least squares with an intercept, unaffected by a column's units.

    Where the columns are dependent it is the minimum-norm fit on standardised columns. Unlike
    scikit-learn's ``LinearRegression`` it keeps the small singular values of collinear spectra.
    """

    def _solve(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        column_norms = np.sqrt(np.einsum("ij,ij->j", X, X))
        column_norms[column_norms == 0] = np.inf
        X = X / column_norms
        solution = _solve_normal_equations(X, Y)
        if solution is None:
            solution = np.linalg.lstsq(X, Y, rcond=SINGULAR_VALUE_TOLERANCE)[0]
        return solution / column_norms[:, None]


def _solve_normal_equations(X: np.ndarray, Y: np.ndarray) -> np.ndarray | None:
    """Return the solution by Cholesky factorisation, or None unless X is well conditioned."""
    is_wide = X.shape[1] >= len(X)
    if is_wide:  # centred rows are dependent, so one is redundant; drop the largest
        keep_mask = np.arange(len(X)) != np.einsum("ij,ij->i", X, X).argmax()
        X, Y = X[keep_mask], Y[keep_mask]
    if not X.size:
        return None
    gram = X @ X.T if is_wide else X.T @ X
    factor, status = lapack.dpotrf(gram)
    if (
        status
        or lapack.dpocon(factor, np.abs(gram).sum(axis=0).max())[0] < _MIN_RECIPROCAL_CONDITION
    ):
        return None
    solution = np.zeros((X.shape[1], Y.shape[1]))
    for _ in range(3):  # each pass on the residual removes all but 1e-4 of the error
        residual = Y - X @ solution
        step = lapack.dpotrs(factor, residual if is_wide else X.T @ residual)[0]
        solution += X.T @ step if is_wide else step
    return solution

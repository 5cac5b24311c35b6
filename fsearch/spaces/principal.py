"""Principal components."""

from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..core.space import Space, Units
from ..core.validators import whole
from ..data.table import Table
from ..statistics.centring import centred
from ..utils.errors import InputError
from .eigenpairs import compute_gram_eigenpairs

# Variances below this fraction of the largest are inaccurate if computed from the Gram matrix.
_MIN_VARIANCE_RATIO = 1e-7


@attrs.frozen(eq=False)
class Projection:
    """Fitted components, under the attribute names of scikit-learn's PCA."""

    mean_: np.ndarray
    components_: np.ndarray
    explained_variance_: np.ndarray

    def transform(self, X: Any) -> np.ndarray:
        return (Table.from_data(X).numbers("PrincipalComponents") - self.mean_) @ self.components_.T


@attrs.frozen
class PrincipalComponents(Space):
    """The first `n` components of centred, unscaled, exact PCA, named PC1, PC2, ...

    Parameters
    ----------
    n : int
        Number of components.
    """

    n: int = attrs.field(validator=whole(1))

    def fit(self, table: Table, y: np.ndarray, seed: int) -> Units:
        n_rows, n_columns = table.shape
        if self.n > min(n_rows - 1, n_columns):
            raise InputError(
                f"PrincipalComponents({self.n}) is impossible: {n_rows} rows and {n_columns} "
                f"columns have at most {min(n_rows - 1, n_columns)} components. Decrease n."
            )
        X, mean = centred(table.numbers("PrincipalComponents"))
        singular_values, components = _compute_truncated_svd(X, self.n)
        largest = components[np.arange(self.n), np.abs(components).argmax(axis=1)]
        components *= np.sign(largest)[:, None]
        # Beyond the rank of X a component is rounding noise, which a model would fit.
        components[singular_values <= 1e-13 * singular_values[0]] = 0.0
        names = pd.Index([f"PC{number + 1}" for number in range(self.n)], dtype=object)
        scores = Table((components @ X.T).T, names)
        return Units.of_features(
            scores, Projection(mean, components, singular_values**2 / (n_rows - 1))
        )


def _compute_truncated_svd(X: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `n` singular values and right vectors, from the smaller Gram matrix if accurate."""
    is_wide = X.shape[0] < X.shape[1]
    variances, vectors = compute_gram_eigenpairs(X.T if is_wide else X, n)
    if variances[-1] > _MIN_VARIANCE_RATIO * variances[0]:
        singular_values = np.sqrt(variances)
        return singular_values, (vectors @ X / singular_values[:, None] if is_wide else vectors)
    if is_wide:
        left, singular_values, _ = np.linalg.svd(X.T, full_matrices=False)
        return singular_values[:n], left.T[:n].copy()
    _, singular_values, right = np.linalg.svd(np.linalg.qr(X, mode="r"))
    return singular_values[:n], right[:n]

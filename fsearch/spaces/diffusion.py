"""Diffusion maps."""

from typing import Any

import attrs
import numpy as np

from ..core.space import Space, Units
from ..core.validators import number, whole
from ..data.table import Table
from ..utils.errors import InputError
from .extracted import check_component_count, compute_sign_flips, make_numbered_units

_MAX_ROWS = 10_000
_MAX_CHUNK_ELEMENTS = 1 << 22
# The default bandwidth is this fraction of the distance to the neighbour of this rank.
_BANDWIDTH_FRACTION, _NEIGHBOUR_RANK = 1 / 3, 7


@attrs.frozen(eq=False)
class Diffusion:
    """A fitted diffusion map.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n,)
        Eigenvalues of the transition matrix in descending order, excluding the trivial 1.
    bandwidths_ : ndarray of shape (n_rows,)
        Kernel bandwidth of each training row.
    """

    mean_: np.ndarray
    eigenvalues_: np.ndarray
    bandwidths_: np.ndarray
    rows: np.ndarray
    bandwidth: float | None
    density_weights: np.ndarray
    eigenvectors: np.ndarray

    def transform(self, X: Any) -> np.ndarray:
        """Return the diffusion coordinates of `X`, computed by the Nyström extension."""
        X = Table.from_data(X).numbers("DiffusionMap") - self.mean_
        chunk_size = max(1, _MAX_CHUNK_ELEMENTS // len(self.rows))
        return np.vstack(
            [
                self._transform_chunk(X[start : start + chunk_size])
                for start in range(0, len(X), chunk_size)
            ]
        )

    def _transform_chunk(self, X: np.ndarray) -> np.ndarray:
        squared_distances = _compute_squared_distances(X, self.rows)
        transitions = _compute_kernel(
            squared_distances,
            _compute_bandwidths(squared_distances, self.bandwidth),
            self.bandwidths_,
        )
        transitions *= self.density_weights
        return transitions @ self.eigenvectors / transitions.sum(axis=1, keepdims=True)


@attrs.frozen
class DiffusionMap(Space):
    """The first `n` diffusion map coordinates, named DM1, DM2, ...

    Each coordinate is a unit-variance eigenvector of the transition matrix, scaled by its
    eigenvalue. New samples are embedded by the Nyström extension. At most 10,000 rows can be
    fitted.

    Parameters
    ----------
    n : int
        Number of coordinates.
    bandwidth : float, optional
        The s of the Gaussian kernel ``exp(-d² / (2 s²))``, in the units of X. By default it is
        adaptive: one third of each row's distance to its 7th neighbour, combined per pair as the
        root mean square. This resolves dense regions and keeps outliers connected.
    alpha : float
        Density normalization exponent, from 0 (none) to 1 (full).
    """

    n: int = attrs.field(validator=whole(1))
    bandwidth: float | None = attrs.field(
        default=None, validator=number(1e-100, 1e100, optional=True)
    )
    alpha: float = attrs.field(default=1.0, validator=number(0, 1))

    def fit(self, table: Table, y: np.ndarray, seed: int) -> Units:
        from scipy.linalg import eigh

        n_rows = table.shape[0]
        if n_rows > _MAX_ROWS:
            raise InputError(
                f"DiffusionMap computes all pairwise distances and supports at most {_MAX_ROWS:,} "
                f"rows, got {n_rows:,}. Subsample the rows, or use PrincipalComponents."
            )
        X = table.numbers("DiffusionMap")
        mean = X.mean(axis=0)
        X = X - mean
        squared_distances = _compute_squared_distances(X, X)
        n_distinct = n_rows - int(np.tril(squared_distances == 0, -1).any(axis=1).sum())
        check_component_count("DiffusionMap", self.n, n_distinct - 1, table)
        bandwidths = _compute_bandwidths(squared_distances, self.bandwidth)
        kernel = _compute_kernel(squared_distances, bandwidths, bandwidths)
        density_weights = kernel.sum(axis=1) ** -self.alpha
        degrees = density_weights * (kernel @ density_weights)
        # This symmetric matrix has the transition matrix's eigenvalues. The constant mode is
        # shifted from 1 to -1, because disconnected clusters make the eigenvalue 1 degenerate.
        scale, constant = density_weights / np.sqrt(degrees), np.sqrt(degrees / degrees.sum())
        kernel *= np.outer(scale, scale)
        kernel -= np.outer(2 * constant, constant)
        values, vectors = eigh(
            kernel.T, subset_by_index=(n_rows - self.n, n_rows - 1), overwrite_a=True
        )
        values, vectors = values[::-1], vectors[:, ::-1] / constant[:, None]
        vectors *= compute_sign_flips(vectors.T).T
        fitted = Diffusion(mean, values, bandwidths, X, self.bandwidth, density_weights, vectors)
        return make_numbered_units(vectors * values, "DM", fitted)


def _compute_squared_distances(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return squared distances between centred rows, exactly zero for identical rows."""
    norm_sums = np.add.outer(np.einsum("ij,ij->i", X, X), np.einsum("ij,ij->i", rows, rows))
    squared_distances = norm_sums - 2 * (X @ rows.T)
    squared_distances[squared_distances < 1e-13 * norm_sums] = 0.0
    return squared_distances


def _compute_bandwidths(squared_distances: np.ndarray, bandwidth: float | None) -> np.ndarray:
    if bandwidth is not None:
        return np.full(len(squared_distances), float(bandwidth))
    # Duplicates do not count as neighbours; with too few distinct rows, use the maximum distance.
    positive_distances = np.where(
        squared_distances > 0, squared_distances, squared_distances.max(axis=1, keepdims=True)
    )
    rank = min(_NEIGHBOUR_RANK, squared_distances.shape[1]) - 1
    positive_distances.partition(rank, axis=1)
    return _BANDWIDTH_FRACTION * np.sqrt(positive_distances[:, rank])


def _compute_kernel(
    squared_distances: np.ndarray, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """Overwrite `squared_distances` with Gaussian affinities, scaled to a row maximum of 1."""
    squared_distances /= -np.add.outer(left**2, right**2)
    squared_distances -= squared_distances.max(axis=1, keepdims=True)
    return np.exp(squared_distances, out=squared_distances)

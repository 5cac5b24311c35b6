"""Centring and normalization that map constant columns to exactly zero."""

import numpy as np

# A column is constant if its centred / uncentred sum of squares is at most this ratio.
CONSTANT_TOLERANCE = 1e-28


def centred(X: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Centre the columns of `X` and scale its rows by the square roots of `weights`.

    One row is subtracted before the means are computed, so a constant column becomes exactly zero.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        Floating-point data. It is not modified.
    weights : ndarray of shape (n_samples,), optional
        Sample weights. Uniform by default.

    Returns
    -------
    X_centred : ndarray of shape (n_samples, n_features)
        The centred and scaled copy.
    means : ndarray of shape (n_features,)
        The weighted column means.
    """
    origin = X[0 if weights is None else weights.argmax()]
    X = X - origin
    shift = X.mean(axis=0) if weights is None else weights @ X / weights.sum()
    X -= shift
    if weights is not None:
        X *= np.sqrt(weights).reshape(-1, *[1] * (X.ndim - 1))
    return X, origin + shift


def normalize_columns(X: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return centred unit-norm columns, whose dot products are Pearson correlations."""
    X, means = centred(X, weights)
    sum_squares = np.einsum("ij,ij->j", X, X)
    total_weight = len(X) if weights is None else weights.sum()
    X *= 1 / np.sqrt(
        np.where(sum_squares > CONSTANT_TOLERANCE * total_weight * means**2, sum_squares, np.inf)
    )
    return X


def compute_target_scales(Y: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return factors that equalize the variances of the columns of `Y` and preserve their sum.

    The factor of a constant column is 1.
    """
    deviations, means = centred(Y, weights)
    variances = np.square(deviations).sum(axis=0) / (len(Y) if weights is None else weights.sum())
    scales, is_varying = np.ones(len(means)), variances > CONSTANT_TOLERANCE * means**2
    if is_varying.any():
        scales[is_varying] = np.sqrt(variances[is_varying].mean() / variances[is_varying])
    return scales

"""The leading eigenpairs of a Gram matrix, by block Lanczos iteration where that is faster."""

import numpy as np

_OVERSAMPLING = 4
_MIN_BLOCKS = 24
# A residual divided by the distance to the nearest other eigenvalue bounds the vector's error.
_VECTOR_TOLERANCE = 2e-9
# A flat spectrum needs many more iterations, which cost less with an explicit Gram matrix.
_MAX_IMPLICIT_ITERATIONS = 16


def compute_gram_eigenpairs(X: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the `count` largest eigenvalues of ``X.T @ X``, and their eigenvectors as rows."""
    dimension, block_size = X.shape[1], count + _OVERSAMPLING
    gram = None
    if dimension >= max(500, _MIN_BLOCKS * block_size):
        max_iterations = dimension // (2 * block_size)
        basis = np.empty((max_iterations * block_size, dimension))
        projected = np.zeros((len(basis), len(basis)))
        block = np.random.default_rng(0).standard_normal((block_size, dimension))
        for iteration in range(1, max_iterations + 1):
            stop = iteration * block_size
            start = stop - block_size
            # Twice, because normalizing a rank-deficient block amplifies its rounding errors.
            for _ in range(2):
                block = np.linalg.qr((block - block @ basis[:start].T @ basis[:start]).T)[0].T
            basis[start:stop] = block
            if iteration == _MAX_IMPLICIT_ITERATIONS + 1:
                gram = X.T @ X
            block = block @ X.T @ X if gram is None else block @ gram
            projected[start:stop, :stop] = block @ basis[:stop].T
            block -= projected[start:stop, :stop] @ basis[:stop]
            if gram is None or iteration % 8 == 0 or iteration == max_iterations:
                values, vectors = _decompose_descending(projected[:stop, :stop], count + 1)
                residuals = np.hypot.reduce(vectors[:count, start:] @ block, axis=1)  # no underflow
                if _has_converged(values, residuals):
                    return values[:count], vectors[:count] @ basis[:stop]
    return _decompose_descending(X.T @ X if gram is None else gram, count)


def _decompose_descending(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count].T.copy()


def _has_converged(values: np.ndarray, residuals: np.ndarray) -> bool:
    """Return whether each residual is within the tolerance, or below the rounding error."""
    gaps = -np.diff(values)
    gaps[1:] = np.minimum(gaps[1:], gaps[:-1])
    rounding_error = np.finfo(np.float64).eps * values[0]
    return bool((residuals <= np.maximum(_VECTOR_TOLERANCE * gaps, rounding_error)).all())

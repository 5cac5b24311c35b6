"""The worker count that `n_jobs` requests."""

import numpy as np

from .errors import InputError


def get_worker_count(n_jobs: int | None) -> int:
    """Return the worker count for `n_jobs` under the active joblib configuration."""
    if n_jobs == 1:
        return 1
    if n_jobs == 0 or not (n_jobs is None or isinstance(n_jobs, int | np.integer)):
        raise InputError(
            f"n_jobs must be a non-zero integer (-1 for all cores) or None, got {n_jobs!r}."
        )
    from joblib import effective_n_jobs

    return effective_n_jobs(n_jobs)

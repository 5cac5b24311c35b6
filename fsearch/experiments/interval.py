"""The sampling error of a statistic of held-out predictions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

_MAX_BLOCKS = 100
_MAX_SERIAL_BLOCKS = 10


class SamplingError(NamedTuple):
    """A standard error, with the degrees of freedom of its estimate."""

    standard_error: float
    degrees_of_freedom: int

    def compute_margin(self, probability: float) -> float:
        """Return the error that is not exceeded, in one direction, with this probability."""
        return float(stdtrit(self.degrees_of_freedom, probability) * self.standard_error)


def assign_blocks(specimens: np.ndarray, sequence: np.ndarray | None) -> np.ndarray:
    """Return an approximately independent block for each prediction.

    Blocks hold whole specimens, or consecutive stretches of `sequence` where there is one.
    """
    if sequence is None:
        return pd.factorize(specimens)[0] % _MAX_BLOCKS
    positions, codes = np.unique(sequence, return_inverse=True)
    return codes * min(_MAX_SERIAL_BLOCKS, len(positions)) // len(positions)


def estimate_sampling_error(
    compute_statistic: Callable[[np.ndarray], float], blocks: np.ndarray, test_train_ratio: float
) -> SamplingError:
    """Return the jackknife error of a statistic of the predictions that a mask selects.

    The jackknife treats the fitted models as fixed. Nadeau and Bengio's factor adds the variation
    between training sets; `test_train_ratio` is the held-out rows over the rows of one of those.
    """
    values = np.array([compute_statistic(blocks != block) for block in np.unique(blocks)])
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return SamplingError(np.nan, 1)
    variance = (len(values) - 1) * values.var() * (1 + test_train_ratio)
    return SamplingError(float(np.sqrt(variance)), len(values) - 1)

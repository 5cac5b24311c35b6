"""Generated near-infrared spectra whose informative bands are known."""

import attrs
import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..utils.errors import InputError

_FIRST_NM, _SPAN_NM = 1100.0, 1400.0

# A peak is its centre in nm, its standard deviation in nm and its height in absorbance.
_ANALYTE = ((1210, 18, 0.06), (1725, 20, 0.10))
_WATER = ((1190, 50, 0.08), (1450, 55, 0.45), (1790, 60, 0.10), (1940, 55, 0.80))
_STARCH = ((1560, 90, 0.20), (2100, 70, 0.40), (2290, 50, 0.30), (2490, 70, 0.45))
# Minor constituents vary independently in these regions, which misleads a full-spectrum model.
_INTERFERENT_NM = np.concatenate([np.arange(1340, 1610, 20), np.arange(1860, 2500, 20)])


@attrs.frozen(eq=False, repr=False)
class Spectra(Dataset):
    """A Dataset of generated spectra.

    Attributes
    ----------
    informative : tuple of (float, float)
        The lowest and highest wavelength of each band in which the target absorbs.
    """

    informative: tuple[tuple[float, float], ...] = attrs.field(kw_only=True)


def make_spectra(
    n_samples: int = 80,
    n_channels: int = 200,
    *,
    noise: float = 0.002,
    replicates: int = 1,
    random_state: int | np.random.Generator | None = 0,
) -> Spectra:
    """Generate spectra of mixtures, 1100 to 2500 nm, with one constituent as the target.

    The target's two peaks overlap those of water and starch. Minor constituents absorb elsewhere,
    and each measurement has its own scatter, sloping baseline and noise.

    Parameters
    ----------
    n_samples : int
        The number of specimens. X has ``n_samples * replicates`` rows.
    n_channels : int
        The number of evenly spaced wavelengths, which label X's columns.
    noise : float
        The standard deviation of the detector's noise, in absorbance.
    replicates : int
        Measurements of each specimen. With more than one, ``groups`` numbers the specimens.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    Dataset
        It also has `informative`, the wavelength ranges in which the target absorbs.

    Examples
    --------
    >>> data = make_spectra(30, 100)
    >>> data.X.shape, data.informative
    ((30, 100), ((1174.0, 1246.0), (1685.0, 1765.0)))
    """
    counts = {"n_samples": n_samples, "n_channels": n_channels, "replicates": replicates}
    for name, count in counts.items():
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"{name} must be an integer >= 1, not {count!r}.")
    if not noise >= 0:
        raise InputError(f"noise must be >= 0, not {noise!r}.")

    rng = np.random.default_rng(random_state)
    axis = np.linspace(_FIRST_NM, _FIRST_NM + _SPAN_NM, n_channels, endpoint=False).round(4)
    content = rng.uniform(6, 14, n_samples)
    mixtures = np.outer(content / 10, _compute_absorbance(axis, _ANALYTE))
    for peaks in (_WATER, _STARCH):
        mixtures += np.outer(rng.normal(1, 0.1, n_samples), _compute_absorbance(axis, peaks))
    for centre in _INTERFERENT_NM:
        mixtures += np.outer(
            rng.gamma(2, 1, n_samples), _compute_absorbance(axis, ((centre, 14, 0.04),))
        )

    specimens = np.repeat(np.arange(n_samples), replicates)
    X = pd.DataFrame(_simulate_measurement(mixtures[specimens], axis, noise, rng), columns=axis)
    bands = tuple((centre - 2.0 * width, centre + 2.0 * width) for centre, width, _ in _ANALYTE)
    band_ranges = " and ".join(f"{low:g} to {high:g} nm" for low, high in bands)
    return Spectra(
        X,
        pd.Series(content[specimens], name="content"),
        specimens if replicates > 1 else None,
        informative=bands,
        notes=[f"Generated spectra; the target absorbs at {band_ranges}."],
    )


def _compute_absorbance(
    axis: np.ndarray, peaks: tuple[tuple[float, float, float], ...]
) -> np.ndarray:
    centres, widths, heights = np.transpose(peaks)
    return np.exp(-0.5 * ((axis[:, None] - centres) / widths) ** 2) @ heights


def _simulate_measurement(
    mixtures: np.ndarray, axis: np.ndarray, noise: float, rng: np.random.Generator
) -> np.ndarray:
    """Add scatter, a baseline and noise to each mixture."""
    column_shape = (len(mixtures), 1)
    scatter = rng.normal(1, 0.015, column_shape)
    offset = rng.normal(0.25, 0.03, column_shape)
    slope = rng.normal(0.2, 0.02, column_shape)
    baseline = offset + slope * (axis - _FIRST_NM) / _SPAN_NM
    return scatter * mixtures + baseline + rng.normal(0, noise, mixtures.shape)

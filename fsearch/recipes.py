"""Recommended methods. Print one to get Python that you can edit."""

from typing import Any

import numpy as np
from sklearn.model_selection import KFold, RepeatedKFold
from sklearn.pipeline import make_pipeline

from .data.samples import Samples
from .io import is_spectral
from .models import PLS, PLSDA
from .objectives.cross_validated import CVRMSE
from .preprocessing import SNV, Derivative, FillGaps
from .search.codegen import as_python
from .search.ensemble import Ensemble
from .search.search import Search
from .spaces.wavelengths import Wavelengths
from .statistics.discrete import check_no_infinity, has_classes
from .strategies.sequential import Forward

__all__ = ["as_python", "for_data", "spectral", "treatments"]

_BAND_COUNTS = np.geomspace(8, 36, 20).round().astype(int).tolist()


def treatments() -> list[Any]:
    """Return the usual preprocessing of spectra.

    Returns
    -------
    list
        None, scatter correction, first derivative, both, and second derivative.
    """
    return [None, SNV(), Derivative(), make_pipeline(SNV(), Derivative()), Derivative(order=2)]


def spectral(*, single: bool = False, classes: bool = False, gaps: bool = False) -> Ensemble:
    """Return the recommended calibration on spectra: an ensemble of forward searches.

    Each member selects bands for PLS with its own band edges, shuffled folds and preprocessing. It
    is weighted by its cross-validated error, so the training rows alone decide what matters.

    Parameters
    ----------
    single : bool
        Fit one PLS model to the channels that the members agree on.
    classes : bool
        The target is classes: use `PLSDA`.
    gaps : bool
        Some cells are missing: apply `FillGaps` before all other preprocessing.

    Returns
    -------
    Ensemble
        The method. Printing it gives Python source to edit.

    Examples
    --------
    >>> import fsearch as fs
    >>> data = fs.datasets.make_spectra()
    >>> spectral().run(data.X[:60], data.y[:60]).predict(data.X[60:]).shape
    (20,)
    """
    objective, preprocessors = (
        CVRMSE(PLSDA() if classes else PLS(), KFold(5, shuffle=True)),
        treatments(),
    )
    if gaps:
        preprocessors = [
            make_pipeline(FillGaps(), step) if step else FillGaps() for step in preprocessors
        ]
    searches = [
        Search(
            preprocess=preprocessors[seed % len(preprocessors)],
            space=Wavelengths(n_bands=n_bands, strict=False),
            objective=objective,
            strategy=Forward(),
            random_state=seed,
        )
        for seed, n_bands in enumerate(_BAND_COUNTS)
    ]
    return Ensemble(searches, single=single)


def for_data(X: Any, y: Any, *, single: bool = False) -> Search | Ensemble:
    """Return the default method for this data, based on the types of its columns and target.

    Spectra get `spectral`. Other numbers with a numeric target get forward least squares on
    repeated folds. Classes and text columns get best-first CFS, which has no model of its own.

    Parameters
    ----------
    X : array or frame of shape (n_samples, n_features)
        The features.
    y : array of shape (n_samples,) or (n_samples, n_targets)
        The target.
    single : bool
        As in `spectral`.

    Returns
    -------
    Search or Ensemble
        The method.
    """
    samples = Samples.from_arrays(X, y)
    table, classes = samples.table, has_classes(samples)
    gaps = not table.finite_column_mask.all()
    check_no_infinity(table, "fsearch")
    if is_spectral(X):
        # A few integers may well be concentrations; three or fewer are taken for classes.
        return spectral(single=single, classes=has_classes(samples, max_categories=3), gaps=gaps)
    if classes or not table.is_numeric:
        return Search(objective="CFS", strategy="BestFirst")
    preprocess = None
    if gaps:
        from sklearn.impute import SimpleImputer

        preprocess = SimpleImputer(strategy="median", keep_empty_features=True)
    return Search(
        preprocess=preprocess,
        objective=CVRMSE(cv=RepeatedKFold(n_splits=5, n_repeats=3)),
        strategy=Forward(),
        # With under five rows for each column, more columns overfit the folds.
        max_size=max(2, table.shape[0] // 5),
    )

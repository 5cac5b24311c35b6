"""Row-wise preprocessing of spectra."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import validate_data

from ..data.array_checks import validate_prediction_input
from ..data.axis_binding import AxisMixin
from ..data.spectral_axis import is_even_axis, parse_axis
from ..statistics.centring import normalize_columns
from ..utils.errors import InputError
from .savitzky_golay import POLYNOMIAL_DEGREE, build_filter_matrix

_POSITIONS_KEY = "fsearch_positions"


class _SpectraArray(np.ndarray):
    """An array that carries an irregular axis to the next step of a plain scikit-learn pipeline."""

    spectral_axis: np.ndarray | None = None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)


class _RowTransformer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    def fit(self, X: Any, y: Any = None) -> Self:
        """Record the channels and their axis. Nothing is learnt from the rows.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            The spectra.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted transformer.
        """
        allow_nan = get_tags(self).input_tags.allow_nan
        validate_data(self, X, ensure_all_finite="allow-nan" if allow_nan else True)
        axis = self._resolve_axis(X)
        self._irregular_axis = None if axis is None or is_even_axis(axis) else axis
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit to the spectra, and transform them.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            The spectra.
        y : None
            Ignored.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The transformed spectra.
        """
        output = self.fit(X, y).transform(X)
        if self._irregular_axis is None:
            return output
        if isinstance(output, np.ndarray):
            spectra = output.view(_SpectraArray)
            spectra.spectral_axis = self._irregular_axis
            return spectra
        if hasattr(output, "attrs"):  # set_output replaces numeric labels with x0, x1, ...
            positions = self._irregular_axis.tolist()
            output.attrs[_POSITIONS_KEY] = dict(zip(output.columns, positions, strict=True))
        return output

    def _resolve_axis(self, X: Any) -> np.ndarray | None:
        axis = getattr(self, "axis", "auto")
        if axis is None:
            return None
        is_auto = isinstance(axis, str) and axis == "auto"
        labels = _get_axis_labels(X) if is_auto else axis
        positions = parse_axis(list(labels)) if np.ndim(labels) == 1 else None
        if positions is not None and len(positions) == len(set(positions)) == self.n_features_in_:
            return positions
        if is_auto:
            return None
        raise InputError(
            f"{type(self).__name__}: axis must be 'auto', None or {self.n_features_in_} distinct "
            "positions, one for each column of X."
        )

    def _get_sorted_axis(self) -> tuple[Any, np.ndarray | None]:
        """Return the indexer that sorts the columns, and their positions if those are uneven."""
        axis = self._irregular_axis
        if axis is None:
            return slice(None), None
        if (np.diff(axis) < 0).all():
            axis = -axis
        order = np.argsort(axis)
        return order, None if is_even_axis(axis[order]) else axis[order]


def _get_axis_labels(X: Any) -> Any:
    if isinstance(X, _SpectraArray):
        return X.spectral_axis
    if position_by_label := getattr(X, "attrs", {}).get(_POSITIONS_KEY):
        return [position_by_label.get(label, label) for label in X.columns]
    return getattr(X, "column_names" if hasattr(X, "num_columns") else "columns", None)


class FillGaps(AxisMixin, _RowTransformer):
    """Interpolates missing values linearly between their neighbours on the spectral axis.

    Neighbours are weighted by distance, so one beyond a gap in the axis has little influence.

    Parameters
    ----------
    axis : "auto", sequence of float or None
        The position of each column. "auto" takes it from ``Wavelengths(axis=)`` or the column
        labels. None, or "auto" without either, means even steps in column order.
    """

    def __init__(self, axis: Any = "auto") -> None:
        self.axis = axis

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def transform(self, X: Any) -> np.ndarray:
        """Interpolate the missing values.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            The spectra.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The transformed spectra.
        """
        X = validate_data(
            self, X, reset=False, dtype=float, copy=True, ensure_all_finite="allow-nan"
        )
        order, positions = self._get_sorted_axis()
        channels = np.arange(X.shape[1]) if positions is None else positions
        missing_mask = np.isnan(X)[:, order]
        for row in np.flatnonzero(missing_mask.any(axis=1)):
            observed_mask = ~missing_mask[row]
            if not observed_mask.any():
                raise InputError(f"The spectrum at row index {row} has no values. Drop that row.")
            X[row, order] = np.interp(
                channels, channels[observed_mask], X[row, order][observed_mask]
            )
        return X


class SNV(_RowTransformer):
    """Standard normal variate: each spectrum minus its mean, divided by its standard deviation.

    It removes offset and multiplicative scatter. A flat spectrum becomes zeros.
    """

    def transform(self, X: Any) -> np.ndarray:
        """Standardise each spectrum.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            The spectra.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The transformed spectra.
        """
        X = validate_prediction_input(self, X)
        return normalize_columns(X.T).T * np.sqrt(X.shape[1])


class Derivative(AxisMixin, _RowTransformer):
    """The Savitzky-Golay derivative along each spectrum, per channel, from a quadratic fit.

    On an uneven axis the fit uses the true positions, and the unit is the median step. A window
    stops at a gap. The direction is ascending, unless the columns are in descending order.

    Parameters
    ----------
    window : int
        An odd number of channels. The end channels are repeated to fill it.
    order : {0, 1, 2}
        Zero only smooths.
    axis : "auto", sequence of float or None
        The position of each column. "auto" takes it from ``Wavelengths(axis=)`` or the column
        labels. None, or "auto" without either, means even steps in column order.
    """

    def __init__(self, window: int = 11, order: int = 1, axis: Any = "auto") -> None:
        self.window = window
        self.order = order
        self.axis = axis

    def transform(self, X: Any) -> np.ndarray:
        """Differentiate each spectrum.

        Parameters
        ----------
        X : array of shape (n_samples, n_features)
            The spectra.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The transformed spectra.
        """
        from scipy.signal import savgol_filter

        if self.order not in (0, 1, 2) or self.window < 3 or self.window % 2 != 1:
            raise InputError(
                "Derivative: window must be an odd integer >= 3 and order 0, 1 or 2, got "
                f"window={self.window!r}, order={self.order!r}."
            )
        X = validate_prediction_input(self, X)
        column_order, positions = self._get_sorted_axis()
        X = X[:, column_order]
        if positions is None:
            output = savgol_filter(X, self.window, POLYNOMIAL_DEGREE, self.order, mode="nearest")
        else:
            output = X @ build_filter_matrix(tuple(positions.tolist()), self.window, self.order).T
        return output if self._irregular_axis is None else output[:, np.argsort(column_order)]

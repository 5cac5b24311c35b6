"""What an objective or a ranker is bound to."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np

from ..data.estimators import apply_transformer, fit_transformer
from ..data.labels import resolve_indices
from ..data.missing_values import locate_missing_values
from ..data.samples import Samples
from ..data.table import Table
from ..utils.errors import InputError, format_items
from .space import Space, Units


@attrs.frozen(eq=False, slots=False, repr=False)
class Problem:
    """The units, target, groups and weights of one run. Do not modify its arrays.

    Attributes
    ----------
    samples : Samples
        The input data.
    preprocess : object or None
        The fitted preprocessing.
    preprocessed : Table
        The space's input.
    units : Units
        The fitted space.
    excluded : ndarray
        Units that are never scored, and so may contain anything.
    seed : int
        The seed for all randomness in scoring: folds, models and samples.
    explicit_axis : tuple of float or None
        The space's `axis` parameter, which the preprocessing follows instead of the labels.
    y, groups, sample_weight : ndarray
        The target, and the groups and weights or None.
    n_units, n_rows : int
        The numbers of units and rows.
    """

    samples: Samples
    preprocess: Any
    preprocessed: Table
    units: Units
    excluded: np.ndarray
    seed: int
    explicit_axis: tuple[float, ...] | None = None

    @classmethod
    def from_samples(
        cls,
        samples: Samples,
        space: Space,
        preprocess: Any = None,
        exclude: Any = (),
        seed: int = 0,
        fitted_problem: Problem | None = None,
    ) -> Problem:
        """Fit the preprocessing and the space to the samples.

        `fitted_problem` is an earlier problem with the same samples and preprocessing, whose fit
        is reused.
        """
        table, axis = samples.table, getattr(space, "axis", None)
        axis = axis if isinstance(axis, tuple) else None
        if fitted_problem is not None and fitted_problem.explicit_axis == axis:
            preprocess, table = fitted_problem.preprocess, fitted_problem.preprocessed
        elif preprocess is not None:
            preprocess, table = fit_transformer(preprocess, table, samples.y, seed, axis)
        units = space.fit(table, samples.y, seed)
        excluded = np.unique(resolve_indices(exclude, units.names, "exclude"))
        return cls(samples, preprocess, table, units, excluded, seed, axis)

    @property
    def table(self) -> Table:
        """The units' columns."""
        return self.units.table

    @property
    def y(self) -> np.ndarray:
        return self.samples.y

    @property
    def groups(self) -> np.ndarray | None:
        return self.samples.groups

    @property
    def sample_weight(self) -> np.ndarray | None:
        return self.samples.sample_weight

    @property
    def n_units(self) -> int:
        return len(self.units)

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @cached_property
    def active_column_mask(self) -> np.ndarray:
        """A mask of the columns of `table` that are not excluded."""
        mask = np.ones(self.table.shape[1], dtype=bool)
        mask[self.units.columns(self.excluded)] = False
        return mask

    @cached_property
    def is_finite(self) -> bool:
        """Whether every active column contains only finite numbers."""
        return bool(self.table.finite_column_mask[self.active_column_mask].all())

    def X(self, subset: Any) -> np.ndarray:
        """Copy a subset's columns.

        Parameters
        ----------
        subset : ndarray
            Ascending unit indices.

        Returns
        -------
        ndarray of shape (n_rows, n_columns)
            A new array.
        """
        return self.table.to_array(self.units.columns(subset))

    def numbers(self, caller_name: str) -> np.ndarray:
        """Return `table` as finite floats, or raise `InputError`.

        Parameters
        ----------
        caller_name : str
            The component to name in an error.

        Returns
        -------
        ndarray of shape (n_rows, n_columns)
            Column-major values, not to be modified.
        """
        return self.table.numbers(caller_name, self.active_column_mask)

    def targets(self, caller_name: str) -> np.ndarray:
        """Return y as floats, or raise `InputError`.

        Parameters
        ----------
        caller_name : str
            The component to name in an error.

        Returns
        -------
        ndarray of shape (n_rows, n_targets)
            A new array.
        """
        if self.y.dtype.kind not in "fiub":
            raise InputError(
                f"{caller_name} needs a numeric target, but y holds "
                f"{format_items(dict.fromkeys(self.y.ravel().tolist()), 3)}. "
                "For classes use CVScore with a classifier, CFS, Consistency or "
                "recipes.spectral(classes=True)."
            )
        return self.y.astype(np.float64).reshape(self.n_rows, -1)

    def require_one_target(self, caller_name: str) -> None:
        """Raise `InputError` if y has several columns.

        Parameters
        ----------
        caller_name : str
            The component to name in an error.
        """
        if self.y.ndim > 1:
            raise InputError(
                f"{caller_name} takes one target, but y has {self.y.shape[1]} columns. Pass one of "
                "them, "
                "or use CVRMSE, which pools the errors of all targets."
            )

    def preprocess_samples(self, X: Any) -> Table:
        """Align new samples to the training columns, and apply the fitted preprocessing."""
        table = self.samples.table.align_columns(X)
        if self.preprocess is None:
            return table
        with locate_missing_values(table):
            return apply_transformer(self.preprocess, table, self.preprocessed.labels)

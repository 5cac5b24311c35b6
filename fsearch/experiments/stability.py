"""The selections of the outer folds, and their agreement."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..search.base import BaseResult
from ..search.result import Result


@attrs.frozen(eq=False)
class Selection:
    """The selection of one fit, over columns, or over components if the space extracts them.

    Attributes
    ----------
    names : tuple
        The selected units.
    usage : Series
        For each column, 1 or 0; for an ensemble, the weighted fraction of members that use it.
    selected_mask, candidate_mask : ndarray
        Masks over `usage` of the selected and the selectable items.
    axis : ndarray or None
        The wavelength of each column.
    """

    names: tuple[Any, ...]
    usage: pd.Series
    selected_mask: np.ndarray
    candidate_mask: np.ndarray
    axis: np.ndarray | None
    is_extracted: bool = False

    @classmethod
    def from_fitted(cls, fitted: Any) -> Selection:
        """Return the selection of a `BaseResult` or `FittedEstimator`."""
        if isinstance(fitted, Result):
            return cls._from_result(fitted)
        selected_mask = fitted.support
        if isinstance(fitted, BaseResult):
            usage = fitted.frequency
        else:
            usage = pd.Series(
                selected_mask.astype(float), index=pd.Index(fitted.samples.table.names)
            )
        return cls(
            fitted.names, usage, selected_mask, np.ones(len(selected_mask), dtype=bool), fitted.axis
        )

    @classmethod
    def _from_result(cls, result: Result) -> Selection:
        problem, selected_mask = result.problem, result.support
        if selected_mask is None:
            units = np.arange(problem.n_units)
            selected_mask, candidate_mask = (
                np.isin(units, result.subset),
                ~np.isin(units, problem.excluded),
            )
            usage = pd.Series(selected_mask.astype(float), index=pd.Index(result.unit_names))
            return cls(result.names, usage, selected_mask, candidate_mask, None, is_extracted=True)
        candidate_mask = np.zeros(len(selected_mask), dtype=bool)
        candidate_mask[np.asarray(problem.units.sources)[problem.active_column_mask]] = True
        usage = pd.Series(selected_mask.astype(float), index=pd.Index(problem.preprocessed.names))
        return cls(result.names, usage, selected_mask, candidate_mask, result.axis)


def compute_frequency(selections: Sequence[Selection]) -> pd.Series:
    """Return the mean usage, aligned by name since preprocessing may differ between folds."""
    return _align_by_name(selections, "usage").mean(axis=1).rename("frequency")


def compute_stability(selections: Sequence[Selection]) -> float:
    """Return 1 minus the selections' variance over that of random ones of equal mean size."""
    candidate_mask = _align_by_name(selections, "candidate_mask").any(axis=1)
    selected_mask = _align_by_name(selections, "selected_mask")[candidate_mask].to_numpy()
    selected_fraction = selected_mask.mean()
    if len(selections) < 2 or selected_fraction in (0, 1):
        return np.nan
    return float(
        1 - selected_mask.var(axis=1, ddof=1).mean() / (selected_fraction * (1 - selected_fraction))
    )


def _align_by_name(selections: Sequence[Selection], attribute: str) -> pd.DataFrame:
    columns = [
        pd.Series(getattr(selection, attribute), selection.usage.index, dtype=float)
        for selection in selections
    ]
    return pd.concat(columns, axis=1, sort=False).fillna(0.0)

"""The Ranker contract: how good each unit is."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from ..utils.errors import InputError
from .component import Component
from .problem import Problem


class Ranker(Component, ABC):
    """Scores each unit, for filter and embedded selection.

    Set `univariate` if a unit's score does not depend on the other units, so that one ranking
    serves a whole elimination.
    """

    __slots__ = ()
    univariate: ClassVar[bool] = False

    @abstractmethod
    def scores(self, problem: Problem, subset: np.ndarray) -> np.ndarray:
        """Score each unit of a subset.

        Parameters
        ----------
        problem : Problem
            The units and the target.
        subset : ndarray
            Ascending unit indices.

        Returns
        -------
        ndarray of shape (len(subset),)
            Higher is better.
        """


def validate_importance(scores: np.ndarray, subset: np.ndarray, source: object) -> np.ndarray:
    """Return one float per unit, with NaN ranked last, or raise for another shape."""
    scores = np.asarray(scores, dtype=np.float64)
    if scores.shape != subset.shape:
        raise InputError(
            f"{type(source).__name__} returned scores of shape {scores.shape} for {len(subset)} "
            "units. "
            "It must return one number for each."
        )
    return np.where(np.isnan(scores), -np.inf, scores)

"""The Strategy contract: which subsets to score next."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from .component import Component

if TYPE_CHECKING:
    from .evaluator import Evaluator


class Strategy(Component, ABC):
    """Proposes the subsets to score, independently of data, models and direction."""

    __slots__ = ()

    @abstractmethod
    def search(self, evaluator: Evaluator, rng: np.random.Generator) -> Any:
        """Request costs from the evaluator.

        An exhausted budget ends the call with an exception, so the loop needs no check of its own.

        Parameters
        ----------
        evaluator : Evaluator
            Scores subsets, within the constraints and the budget.
        rng : numpy.random.Generator
            The only source of random numbers.

        Returns
        -------
        subset or None
            The subset to select, or None for the best allowed one that was scored.
        """

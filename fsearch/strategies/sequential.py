"""Sequential forward selection and backward elimination, optionally floating."""

import math
from abc import abstractmethod

import attrs
import numpy as np

from ..core.evaluator import Candidate, Evaluator, Scored
from ..core.strategy import Strategy
from ..core.validators import number


@attrs.frozen
class Sequential(Strategy):
    """Greedy sequential search. If `floating`, it backtracks while that improves a size's best."""

    tol: float = attrs.field(default=0, validator=number(-math.inf))
    floating: bool = False

    @abstractmethod
    def _get_initial_subset(self, evaluator: Evaluator) -> np.ndarray: ...

    @abstractmethod
    def _score_steps(self, evaluator: Evaluator, subset: np.ndarray) -> Scored | None:
        """Score the next steps, or return None at the size limit."""

    @abstractmethod
    def _score_reverse_steps(self, evaluator: Evaluator, subset: np.ndarray) -> Scored: ...

    @abstractmethod
    def _should_accept_step(
        self, evaluator: Evaluator, step: Candidate, current: Candidate
    ) -> bool:
        """Return whether to move from `current` to `step`."""

    def search(self, evaluator: Evaluator, rng: np.random.Generator) -> np.ndarray:
        start = self._get_initial_subset(evaluator)
        current = Candidate(start, evaluator.cost(start, any_size=True))
        best_by_size = {len(start): current}
        while steps := self._score_steps(evaluator, current.subset):
            step = steps.best
            is_accepted = self._should_accept_step(evaluator, step, current)
            if _is_best_of_size(evaluator, best_by_size, step):
                best_by_size[len(step.subset)] = step
            backtracked = (
                self._run_reverse_steps(evaluator, best_by_size, step) if self.floating else step
            )
            if not is_accepted and backtracked is step:
                break
            current = backtracked
        if not self.floating:
            return current.subset
        selected, *others = best_by_size.values()
        for size_best in others:
            if self._should_accept_step(evaluator, size_best, selected):
                selected = size_best
        return selected.subset

    def _run_reverse_steps(
        self, evaluator: Evaluator, best_by_size: dict[int, Candidate], current: Candidate
    ) -> Candidate:
        while steps := self._score_reverse_steps(evaluator, current.subset):
            step = steps.best
            if not _is_best_of_size(evaluator, best_by_size, step):
                break
            current = best_by_size[len(step.subset)] = step
        return current


def _is_best_of_size(
    evaluator: Evaluator, best_by_size: dict[int, Candidate], step: Candidate
) -> bool:
    size_best = best_by_size.get(len(step.subset))
    return size_best is None or evaluator.improves(step.cost, size_best.cost)


@attrs.frozen
class Forward(Sequential):
    """Forward selection: add the best unit until none improves the score by more than `tol`.

    Parameters
    ----------
    tol : float
        Absolute tolerance, on the objective's scale. Ignored below `min_size`.
    floating : bool
        After each addition, remove units while that improves on the best subset of the same
        size.
    """

    def _get_initial_subset(self, evaluator: Evaluator) -> np.ndarray:
        return evaluator.included

    def _score_steps(self, evaluator: Evaluator, subset: np.ndarray) -> Scored | None:
        return (
            evaluator.additions(subset, any_size=True) if len(subset) < evaluator.max_size else None
        )

    def _score_reverse_steps(self, evaluator: Evaluator, subset: np.ndarray) -> Scored:
        return evaluator.removals(subset, any_size=True)

    def _should_accept_step(
        self, evaluator: Evaluator, step: Candidate, current: Candidate
    ) -> bool:
        if len(current.subset) < evaluator.min_size:
            return math.isfinite(step.cost)
        return evaluator.improves(step.cost, current.cost, self.tol)


@attrs.frozen
class Backward(Sequential):
    """Backward elimination: remove the least useful unit while the score worsens by at most `tol`.

    Parameters
    ----------
    tol : float
        Absolute tolerance, on the objective's scale. Ignored above `max_size`.
    floating : bool
        After each removal, add units while that improves on the best subset of the same size.
    """

    def _get_initial_subset(self, evaluator: Evaluator) -> np.ndarray:
        return np.union1d(evaluator.included, evaluator.free)

    def _score_steps(self, evaluator: Evaluator, subset: np.ndarray) -> Scored | None:
        return (
            evaluator.removals(subset, any_size=True) if len(subset) > evaluator.min_size else None
        )

    def _score_reverse_steps(self, evaluator: Evaluator, subset: np.ndarray) -> Scored:
        return evaluator.additions(subset, any_size=True)

    def _should_accept_step(
        self, evaluator: Evaluator, step: Candidate, current: Candidate
    ) -> bool:
        too_large = len(current.subset) > evaluator.max_size
        return too_large or not evaluator.improves(current.cost, step.cost, self.tol)

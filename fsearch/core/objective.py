"""The Objective contract: how good a subset is."""

from __future__ import annotations

import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import attrs
import numpy as np

from ..utils.errors import InputError
from ..utils.introspection import get_signature
from ..utils.pickling import serialize_for_worker
from .component import Component
from .parameters import find_estimators
from .problem import Problem
from .scorer import Scorer
from .validators import one_of

if TYPE_CHECKING:
    pass

Direction = Literal["minimize", "maximize"]


class Objective(Component, ABC):
    """Defines the score of a subset, independently of the space and the search order.

    A subclass sets `direction` and implements `bind`.
    """

    __slots__ = ()
    direction: ClassVar[Direction]

    @abstractmethod
    def bind(self, problem: Problem) -> Scorer:
        """Precompute what all subsets share.

        Parameters
        ----------
        problem : Problem
            The units, target, groups and weights.

        Returns
        -------
        Scorer
            The scorer of this problem.
        """

    @property
    def label(self) -> str:
        """The score's name in tables and plots."""
        return type(self).__name__

    @property
    def estimators(self) -> list[Any]:
        """The scikit-learn estimators among the parameters, at any depth."""
        return find_estimators(self)


def get_cost_sign(objective: Objective) -> float:
    """Return the factor that turns the objective's scores into costs, where lower is better."""
    direction = getattr(objective, "direction", None)
    if direction not in ("minimize", "maximize"):
        raise InputError(
            f"{objective.label} must set direction to 'minimize' or 'maximize', not {direction!r}."
        )
    return 1.0 if direction == "minimize" else -1.0


@attrs.frozen
class FunctionObjective(Objective):
    """A function of ``(X, y)`` as an objective. Made by the `objective` decorator."""

    function: Callable[..., float]
    direction: Direction = attrs.field(validator=one_of("minimize", "maximize"))  # type: ignore[misc]
    monotone: bool = False

    def __call__(self, *args: Any, **kwargs: Any) -> float:
        return self.function(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        # The decorator rebinds the function's name to this object, so pickle cannot look it up.
        return _unpickle_objective, (
            serialize_for_worker(self.function),
            self.direction,
            self.monotone,
        )

    def __deepcopy__(self, memo: Any) -> FunctionObjective:
        return self

    @property
    def label(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def bind(self, problem: Problem) -> Scorer:
        return _FunctionScorer(self, problem)


def _unpickle_objective(function: bytes, direction: Direction, monotone: bool) -> FunctionObjective:
    return FunctionObjective(pickle.loads(function), direction, monotone)


class _FunctionScorer(Scorer):
    def __init__(self, objective: FunctionObjective, problem: Problem) -> None:
        self.function, self.monotone, self.problem = objective.function, objective.monotone, problem
        accepted_parameters = get_signature(self.function).parameters
        row_metadata = {"groups": problem.groups, "sample_weight": problem.sample_weight}
        self.keyword_arguments = {
            name: value
            for name, value in row_metadata.items()
            if name in accepted_parameters and value is not None
        }
        if problem.sample_weight is not None and "sample_weight" not in accepted_parameters:
            raise InputError(
                f"{objective.label} would ignore the weights. Give it a sample_weight parameter."
            )

    def score(self, subset: np.ndarray) -> float:
        keyword_arguments = {name: value.copy() for name, value in self.keyword_arguments.items()}
        score = self.function(self.problem.X(subset), self.problem.y.copy(), **keyword_arguments)
        if score is None or np.size(score) != 1:
            raise InputError(f"An objective must return one number, not {score!r}.")
        return float(np.asarray(score).item())


def objective(
    direction: Direction, *, monotone: bool = False
) -> Callable[[Callable[..., float]], FunctionObjective]:
    """Make an objective of a function of ``(X, y)``, where X is an array of the subset's columns.

    The function also receives ``groups`` and ``sample_weight`` if it has parameters of those names.

    Parameters
    ----------
    direction : {"minimize", "maximize"}
        Whether lower or higher scores are better.
    monotone : bool
        Declare that adding a column never makes the score worse, so that `Exhaustive` can prune.

    Returns
    -------
    callable
        A decorator that turns the function into an `Objective`.

    Examples
    --------
    >>> import fsearch as fs
    >>> @fs.objective(direction="maximize")
    ... def total_variance(X, y):
    ...     return X.var(axis=0).sum()
    """
    if callable(direction):
        raise InputError(
            'objective needs a direction: @fs.objective(direction="minimize") or "maximize".'
        )
    return lambda function: FunctionObjective(function, direction, monotone)

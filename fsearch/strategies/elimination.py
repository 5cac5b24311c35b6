"""Recursive elimination."""

from numbers import Integral, Real
from typing import Any

import attrs
import numpy as np

from ..core.evaluator import Evaluator
from ..core.ranker import Ranker
from ..core.registry import as_ranker
from ..core.strategy import Strategy
from ..utils.errors import InputError


def validate_count_or_fraction(instance: Any, field: attrs.Attribute, value: Any) -> None:
    """Raise `InputError` unless `value` is a positive integer or a fraction in (0, 1)."""
    is_count = isinstance(value, Integral) and int(value) >= 1
    if not (is_count or (isinstance(value, Real) and 0 < float(value) < 1)):
        raise InputError(
            f"{type(instance).__name__}: {field.name} must be an integer >= 1 or a fraction "
            f"between 0 and 1, got {value!r}."
        )


def resolve_count(count_or_fraction: float, n_units: int) -> int:
    """Return a count unchanged, or convert a fraction of `n_units` to a count of at least 1."""
    return (
        int(count_or_fraction)
        if count_or_fraction >= 1
        else max(1, round(count_or_fraction * n_units))
    )


def sort_by_importance(
    evaluator: Evaluator, units: np.ndarray, ranker: Ranker | None
) -> np.ndarray:
    """Sort `units` by descending importance given the included units; break ties by index."""
    units = np.sort(units)
    importance = evaluator.importance(np.concatenate([units, evaluator.included]), ranker)
    return units[np.argsort(-importance[: len(units)], kind="stable")]


@attrs.frozen
class RecursiveElimination(Strategy):
    """Recursive feature elimination: repeatedly rank the units and remove the least important.

    The objective scores the subset at each feasible size, and the best subset is selected.

    Parameters
    ----------
    ranker : Ranker or registered name, optional
        Computes the importances. By default they come from the objective's model.
    step : int or float
        Number of units, or fraction of the remaining units, to remove per iteration. A step
        never skips `max_size` or `min_size`.
    """

    ranker: Ranker | None = attrs.field(
        default=None, converter=attrs.converters.optional(as_ranker)
    )
    step: float = attrs.field(default=1, validator=validate_count_or_fraction)

    def search(self, evaluator: Evaluator, rng: np.random.Generator) -> None:
        included, remaining = evaluator.included, evaluator.free
        min_free, max_free = evaluator.min_size - len(included), evaluator.max_size - len(included)
        is_ranking_valid = False
        while True:
            if len(remaining) <= max_free:
                evaluator.cost(np.concatenate([included, remaining]))
            if len(remaining) <= min_free:
                return
            if not is_ranking_valid:
                remaining = sort_by_importance(evaluator, remaining, self.ranker)
                is_ranking_valid = self.ranker is not None and self.ranker.univariate
            lower_limit = max_free if len(remaining) > max_free else min_free
            remaining = remaining[
                : max(lower_limit, len(remaining) - resolve_count(self.step, len(remaining)))
            ]

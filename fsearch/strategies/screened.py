"""Restriction of a strategy to the top-ranked units."""

from typing import Any

import attrs
import numpy as np

from ..core.evaluator import Evaluator
from ..core.ranker import Ranker
from ..core.registry import as_ranker, to_strategy
from ..core.strategy import Strategy
from ..utils.errors import InputError
from ..utils.messages import Parameter
from .elimination import resolve_count, sort_by_importance, validate_count_or_fraction


@attrs.frozen
class Screened(Strategy):
    """Rank the units, then run another strategy on the top-ranked units only.

    Unit indices are unchanged. The ranking is part of the search, so `assess` repeats it in
    every fold. The result is not marked optimal if any unit was screened out.

    Parameters
    ----------
    strategy : Strategy or registered name
        The strategy to run on the retained units.
    ranker : Ranker, registered name or None
        Computes the importances. If None, they come from the objective's model.
    keep : int or float
        Number or fraction of the free units to retain. Included units are always retained.
    """

    strategy: Strategy = attrs.field(converter=to_strategy)
    ranker: Ranker | None = attrs.field(converter=attrs.converters.optional(as_ranker))
    keep: float = attrs.field(validator=validate_count_or_fraction)

    def search(self, evaluator: Evaluator, rng: np.random.Generator) -> Any:
        keep = resolve_count(self.keep, len(evaluator.free))
        if keep >= len(evaluator.free):
            return self.strategy.search(evaluator, rng)
        if (n_remaining := keep + len(evaluator.included)) < evaluator.min_size:
            raise InputError(
                t"Screened leaves {n_remaining} units, fewer than "
                t"{Parameter('min_size', evaluator.min_size)}. Increase keep or lower that limit."
            )
        top_units = sort_by_importance(evaluator, evaluator.free, self.ranker)[:keep]
        return self.strategy.search(evaluator.restrict_units(top_units), rng)

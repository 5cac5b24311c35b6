"""Composite objectives."""

import math
from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import attrs
import numpy as np

from ..core.objective import Direction, Objective, get_cost_sign
from ..core.problem import Problem
from ..core.registry import as_objective
from ..core.scorer import Scorer
from ..core.validators import number, one_of
from ..core.wrappers import Adjusted, Wrapper
from ..runner.batch import Batch, Subsets
from ..runner.branch_and_bound import search_subtree
from ..runner.subtree import Subtree
from ..utils.errors import InputError


@attrs.frozen
class SizePenalty(Objective):
    """Another objective's score, worsened by `penalty` for each unit.

    The direction, model, fast path and bounds are those of `objective`.

    Parameters
    ----------
    objective : Objective or registered name
        The objective to penalize.
    penalty : float
        The non-negative penalty, on the scale of the objective's scores.
    per : {"unit", "column"}, default="unit"
        With "column", a band is penalized once for each of its columns.

    Attributes
    ----------
    direction : str
        The direction of `objective`.
    label : str
        The name of the score in tables and plots.
    """

    objective: Objective = attrs.field(converter=as_objective)
    penalty: float = attrs.field(validator=number(0, 1e300))
    per: Literal["unit", "column"] = attrs.field(default="unit", validator=one_of("unit", "column"))

    @property
    def direction(self) -> Direction:  # type: ignore[override]
        return self.objective.direction

    @property
    def label(self) -> str:
        return f"{self.objective.label} with a size penalty"

    def bind(self, problem: Problem) -> Scorer:
        """Return the scorer of this objective for `problem`.

        Parameters
        ----------
        problem : Problem
            The data and its units.

        Returns
        -------
        Scorer
            Computes the scores of subsets.
        """
        counts = problem.units.widths if self.per == "column" else np.ones(problem.n_units, int)
        signed_penalty = get_cost_sign(self.objective) * self.penalty
        return _PenalizedScorer(self.objective.bind(problem), signed_penalty, counts)


class _PenalizedScorer(Adjusted):
    def __init__(self, inner: Scorer, signed_penalty: float, counts: np.ndarray) -> None:
        super().__init__(inner)
        self._signed_penalty, self._counts = signed_penalty, counts
        self._min_penalty_by_size = signed_penalty * np.append(0, np.cumsum(np.sort(counts)))

    def answer(self, batch: Batch) -> np.ndarray:
        return batch.put_to(self.inner) + self._signed_penalty * batch.sum_unit_values(self._counts)

    def adjust(self, scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return scores + self._min_penalty_by_size[sizes]

    def restore(self, scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return scores - self._min_penalty_by_size[sizes]

    def bounds(self, forced: Subsets, possible: Subsets) -> np.ndarray:
        penalties = self._signed_penalty * forced.sum_unit_values(self._counts)
        return self.inner.bounds(forced, possible) + penalties


def _convert_parts(parts: Any) -> tuple[tuple[Objective, float], ...]:
    try:
        items = parts.items() if isinstance(parts, Mapping) else parts
        pairs = [(objective, weight) for objective, weight in items]
    except TypeError, ValueError:
        pairs = []
    if not pairs or not all(isinstance(w, Real) and 0 < float(w) < math.inf for _, w in pairs):
        raise InputError(
            "Weighted takes (objective, weight) pairs with finite weights > 0, such as "
            f"[(fs.CVRMSE(), 1), (fs.CFS(), 0.5)], got {parts!r}. The sign of each term "
            "follows from its direction."
        )
    return tuple((as_objective(objective), float(weight)) for objective, weight in pairs)


@attrs.frozen
class Weighted(Objective):
    """A weighted sum of objectives, in the direction of the first.

    A part with the opposite direction is subtracted. Each part uses its fast path. `Exhaustive`
    prunes if every part has a bound and at most one part is a `CVRMSE`. The model is that of the
    first part that has one.

    Parameters
    ----------
    parts : sequence of (objective, weight), or a mapping
        Weights must be positive. Scores are not normalized, so the weights must compensate for
        their scales.

    Attributes
    ----------
    direction : str
        The direction of the first part.
    label : str
        The name of the score in tables and plots.

    Examples
    --------
    >>> import fsearch as fs
    >>> fs.Weighted([(fs.CVRMSE(), 1), (fs.CFS(), 0.5)]).label
    '1 CVRMSE - 0.5 CFS'
    """

    parts: tuple[tuple[Objective, float], ...] = attrs.field(converter=_convert_parts)

    @property
    def direction(self) -> Direction:  # type: ignore[override]
        return self.parts[0][0].direction

    @property
    def label(self) -> str:
        terms = zip(self._compute_factors(), self.parts, strict=True)
        text = " + ".join(f"{factor:g} {objective.label}" for factor, (objective, _) in terms)
        return text.replace("+ -", "- ")

    def bind(self, problem: Problem) -> Scorer:
        """Return the scorer of this objective for `problem`.

        Parameters
        ----------
        problem : Problem
            The data and its units.

        Returns
        -------
        Scorer
            Computes the scores of subsets.
        """
        scorers = [objective.bind(problem) for objective, _ in self.parts]
        active_units = np.delete(np.arange(problem.n_units), problem.excluded)
        return _WeightedSumScorer(
            list(zip(scorers, self._compute_factors(), strict=True)), active_units
        )

    def _compute_factors(self) -> list[float]:
        first_sign = get_cost_sign(self.parts[0][0])
        return [weight * first_sign * get_cost_sign(objective) for objective, weight in self.parts]


class _WeightedSumScorer(Wrapper):
    def __init__(self, terms: list[tuple[Scorer, float]], active_units: np.ndarray) -> None:
        super().__init__(terms[0][0])
        self._terms, self._active_units = terms, active_units
        self._scorers = [scorer for scorer, _ in terms]
        self.engine = " + ".join(dict.fromkeys(scorer.engine for scorer in self._scorers))
        self.incremental = any(scorer.incremental for scorer in self._scorers)
        self.has_compiled_proof = all(scorer.has_compiled_proof for scorer in self._scorers)

    @property
    def is_vectorized(self) -> bool:
        return any(scorer.is_vectorized for scorer in self._scorers)

    def answer(self, batch: Batch) -> np.ndarray:
        return np.sum(
            [factor * np.asarray(batch.put_to(scorer)) for scorer, factor in self._terms], axis=0
        )

    def bounds(self, forced: Subsets, possible: Subsets) -> np.ndarray:
        return np.sum(
            [factor * scorer.bounds(forced, possible) for scorer, factor in self._terms], axis=0
        )

    @cached_property
    def _term_bounds(self) -> np.ndarray:
        """The root bound of each term, or NaN if its bound is only available in `explore`."""
        root = Subsets.from_subset(self._active_units[:0]), Subsets.from_subset(self._active_units)
        return np.array([factor * scorer.bounds(*root)[0] for scorer, factor in self._terms])

    @property
    def has_bound(self) -> bool:
        all_have_bounds = all(scorer.has_bound for scorer in self._scorers)
        return all_have_bounds and int(np.isnan(self._term_bounds).sum()) <= 1

    def explore(self, tree: Subtree) -> None:
        if not self.has_bound:
            return search_subtree(tree)
        needs_explore = np.isnan(self._term_bounds)
        if not needs_explore.any() and len(self._terms) > 1:
            return search_subtree(tree, self.bounds)
        # Delegate the traversal to one part, with the other terms fixed at their root bounds.
        delegate_index = int(needs_explore.argmax())
        scorer, factor = self._terms[delegate_index]
        other_bounds = np.delete(self._term_bounds, delegate_index).sum()
        scorer.explore(
            tree.map_scores(
                lambda scores, sizes: factor * scores + other_bounds,
                lambda scores, sizes: (scores - other_bounds) / factor,
                flip=factor < 0,
            )
        )

    def _find_model_scorer(self, subset: np.ndarray) -> Scorer:
        return next((part for part in self._scorers if part.model(subset) is not None), self.inner)

    def model(self, subset: np.ndarray) -> Any:
        return self._find_model_scorer(subset).model(subset)

    def importance(self, subset: np.ndarray) -> np.ndarray:
        return self._find_model_scorer(subset).importance(subset)

    def details(self, subset: np.ndarray) -> dict[str, Any]:
        return {
            "part_scores": tuple(scorer.score(subset) for scorer in self._scorers),
            "part_details": tuple(scorer.details(subset) for scorer in self._scorers),
        }

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(note for scorer in self._scorers for note in scorer.notes))

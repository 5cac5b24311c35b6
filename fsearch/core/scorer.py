"""The Scorer contract: an objective bound to one problem."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from ..runner.batch import Moves, Prefixes, Subsets
from ..runner.branch_and_bound import search_subtree
from ..runner.outcome import score_individually
from ..utils.errors import InputError

if TYPE_CHECKING:
    from ..runner.subtree import Subtree


GENERIC_ENGINE = "plain"


class Scorer(ABC):
    """An objective bound to one problem.

    Only `score` is required. Every other method has a default built on it, which a scorer
    overrides if it can compute the same values faster. Scores are in the objective's own units
    and sign; NaN marks a failure.

    Attributes
    ----------
    engine : str
        The name of the computation, which the result reports.
    incremental : bool
        Set it if moves are scored from state kept between calls. They then stay in one
        process, and the best subset is scored once more from scratch.
    tunes_model : bool
        Set it if `model` is fast during the search but slow on a newly bound scorer. It is
        then called for the best subset at the end of the run.
    monotone : bool
        Set it if adding a unit never worsens the score. `bounds` then follows from the
        score.
    has_compiled_proof : bool
        Set it if `explore` runs in compiled code, at millions of subsets a second.
    """

    engine: str = GENERIC_ENGINE
    has_compiled_proof: bool = False
    incremental: bool = False
    tunes_model: bool = False
    monotone: bool = False

    @abstractmethod
    def score(self, subset: np.ndarray) -> float:
        """Score one subset.

        Parameters
        ----------
        subset : ndarray
            Ascending unit indices.

        Returns
        -------
        float
            The score.
        """

    def score_subsets(self, batch: Subsets) -> np.ndarray:
        """Score arbitrary subsets.

        Parameters
        ----------
        batch : Subsets
            The subsets.

        Returns
        -------
        ndarray of shape (len(batch),)
            A score for each subset; NaN marks a failure.
        """
        return score_individually(self.score, batch)

    def score_moves(self, batch: Moves) -> np.ndarray:
        """Score additions, removals and swaps of one base subset.

        Parameters
        ----------
        batch : Moves
            The moves.

        Returns
        -------
        ndarray of shape (len(batch),)
            A score for each subset; NaN marks a failure.
        """
        return self.score_subsets(batch.to_subsets())

    def score_prefixes(self, batch: Prefixes) -> np.ndarray:
        """Score prefixes of one ordering.

        Parameters
        ----------
        batch : Prefixes
            The prefixes.

        Returns
        -------
        ndarray of shape (len(batch),)
            A score for each subset; NaN marks a failure.
        """
        return self.score_subsets(batch)

    def screen_additions(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """Choose which units are worth scoring as additions, where a cheap test can rank them.

        Parameters
        ----------
        base, candidates : ndarray
            The current subset, and the units that could be added to it.

        Returns
        -------
        ndarray
            The candidates that a forward step scores; by default all.
        """
        return candidates

    def bound(self, forced: np.ndarray, possible: np.ndarray) -> float:
        """Bound the score of every subset S with `forced` ⊆ S ⊆ `possible`.

        Parameters
        ----------
        forced, possible : ndarray
            Ascending unit indices.

        Returns
        -------
        float
            A score at least as good as that of every such S, or NaN if none is known.
        """
        return math.nan

    def bounds(self, forced: Subsets, possible: Subsets) -> np.ndarray:
        """Compute `bound` for many pairs.

        Parameters
        ----------
        forced, possible : Subsets
            Batches of equal length.

        Returns
        -------
        ndarray of shape (len(forced),)
            A bound for each pair.
        """
        if self.monotone:
            return self.score_subsets(possible)
        return np.array([self.bound(*pair) for pair in zip(forced, possible, strict=True)])

    @property
    def is_vectorized(self) -> bool:
        """Whether a batch costs less than a `score` call for each subset."""
        batch_methods = ("score_subsets", "score_moves", "score_prefixes")
        return any(getattr(type(self), name) is not getattr(Scorer, name) for name in batch_methods)

    @property
    def has_bound(self) -> bool:
        """Whether an exhaustive search can prune subsets."""
        cls = type(self)
        return self.monotone or cls.bound is not Scorer.bound or cls.bounds is not Scorer.bounds

    def explore(self, tree: Subtree) -> None:
        """Pass to the tree every one of its subsets that could be optimal.

        Parameters
        ----------
        tree : Subtree
            The subsets to search.
        """
        search_subtree(tree, self.bounds if self.has_bound else None)

    def rescore(self, subset: np.ndarray) -> float:
        """Compute the score to report for the selected subset.

        By default an incremental scorer scores it again, because the rounding error of its updates
        depends on the sequence of moves.

        Parameters
        ----------
        subset : ndarray
            The selected units.

        Returns
        -------
        float
            The score, or NaN to report that of the search.
        """
        return self.score(subset) if self.incremental else np.nan

    def importance(self, subset: np.ndarray) -> np.ndarray:
        """Measure each unit's importance to the model.

        Parameters
        ----------
        subset : ndarray
            Ascending unit indices.

        Returns
        -------
        ndarray of shape (len(subset),)
            Higher is more important.
        """
        raise InputError(
            "This objective has no model that measures the importance of units. Pass a ranker."
        )

    def details(self, subset: np.ndarray) -> dict[str, Any]:
        """Report more about one subset, such as fold scores or a component count.

        Parameters
        ----------
        subset : ndarray
            Ascending unit indices.

        Returns
        -------
        dict
            The values of ``result.details``.
        """
        return {}

    def model(self, subset: np.ndarray) -> Any:
        """Build the model that predicts from the subset's columns.

        Parameters
        ----------
        subset : ndarray
            Ascending unit indices.

        Returns
        -------
        scikit-learn estimator or None
            An unfitted estimator, or None if the objective has no model.
        """
        return None

    @property
    def notes(self) -> tuple[str, ...]:
        """How the data was treated, a sentence each."""
        return ()


class BatchScorer(Scorer):
    """A scorer that implements `score_subsets`, from which `score` is derived."""

    @abstractmethod
    def score_subsets(self, batch: Subsets) -> np.ndarray: ...

    def score(self, subset: np.ndarray) -> float:
        return float(self.score_subsets(Subsets.from_subset(subset))[0])

"""Scorers that transform another scorer's values and keep its fast path."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np

from ..runner.batch import Batch, Moves, Prefixes, Subsets
from .scorer import BatchScorer, Scorer

if TYPE_CHECKING:
    from ..runner.subtree import Subtree


class Wrapper(BatchScorer):
    """A scorer that computes every batch in `answer`, and delegates the rest to `inner`.

    Parameters
    ----------
    inner : Scorer
        The wrapped scorer.
    """

    def __init__(self, inner: Scorer) -> None:
        self.inner = inner
        self.engine, self.incremental = inner.engine, inner.incremental
        self.tunes_model, self.has_compiled_proof = inner.tunes_model, inner.has_compiled_proof

    @property
    def is_vectorized(self) -> bool:
        return self.inner.is_vectorized

    @abstractmethod
    def answer(self, batch: Batch) -> np.ndarray:
        """Score a batch of any kind. ``batch.put_to(self.inner)`` returns the inner scores.

        Parameters
        ----------
        batch : Subsets, Moves or Prefixes
            The candidates.

        Returns
        -------
        ndarray of shape (len(batch),)
            A score for each subset; NaN marks a failure.
        """

    def score_subsets(self, batch: Subsets) -> np.ndarray:
        return self.answer(batch)

    def score_moves(self, batch: Moves) -> np.ndarray:
        return self.answer(batch)

    def score_prefixes(self, batch: Prefixes) -> np.ndarray:
        return self.answer(batch)

    def importance(self, subset: np.ndarray) -> np.ndarray:
        return self.inner.importance(subset)

    def details(self, subset: np.ndarray) -> dict[str, Any]:
        return self.inner.details(subset)

    def model(self, subset: np.ndarray) -> Any:
        return self.inner.model(subset)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.inner.notes


class Adjusted(Wrapper):
    """The inner score transformed by a function of itself and the subset's size, in proofs too.

    For each size, `adjust` must increase with the inner score and `restore` must be its inverse.
    Where the true score also depends on which units are selected, override `answer` too: `adjust`
    must then return the best score that a subset of that size could have.

    Parameters
    ----------
    inner : Scorer
        The wrapped scorer.
    """

    @abstractmethod
    def adjust(self, scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Transform inner scores.

        Parameters
        ----------
        scores, sizes : ndarray
            The inner score and the size of each subset.

        Returns
        -------
        ndarray
            This scorer's scores.
        """

    @abstractmethod
    def restore(self, scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Invert `adjust`.

        Parameters
        ----------
        scores, sizes : ndarray
            This scorer's score and the size of each subset.

        Returns
        -------
        ndarray
            The inner scores.
        """

    def answer(self, batch: Batch) -> np.ndarray:
        return self.adjust(batch.put_to(self.inner), batch.sizes)

    @property
    def has_bound(self) -> bool:
        return self.inner.has_bound

    def screen_additions(self, base: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        return self.inner.screen_additions(base, candidates)

    def explore(self, tree: Subtree) -> None:
        self.inner.explore(tree.map_scores(self.adjust, self.restore))

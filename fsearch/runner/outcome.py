"""One call of a score function, with its duration and its first error."""

import math
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import attrs
import numpy as np

from ..utils.threads import raise_pending_interrupt
from .batch import Batch
from .budget import BudgetExhausted

ScoreFunction = Callable[[Batch], np.ndarray]


@attrs.define
class BatchOutcome:
    """The scores of a batch, the first error raised for a subset, and the elapsed time."""

    deadline: float = math.inf
    scores: Any = None
    error: Exception | None = None
    seconds: float = 0.0


_current_outcome: ContextVar[BatchOutcome | None] = ContextVar("batch_outcome", default=None)


def score_batch(function: ScoreFunction, batch: Batch, timeout: float = math.inf) -> BatchOutcome:
    """Call `function`, capturing the first error of any nested `score_individually` call."""
    start_time = time.perf_counter()
    outcome = BatchOutcome(start_time + timeout)
    token = _current_outcome.set(outcome)
    try:
        outcome.scores = function(batch)
    finally:
        _current_outcome.reset(token)
    outcome.seconds = time.perf_counter() - start_time
    return outcome


def score_individually(score: Callable[[np.ndarray], float], batch: Batch) -> np.ndarray:
    """Score subsets one at a time. An exception yields NaN, and the first one is recorded."""
    outcome = _current_outcome.get() or BatchOutcome()
    scores = np.full(len(batch), np.nan)
    for index, subset in enumerate(batch):
        raise_pending_interrupt()
        if index and time.perf_counter() > outcome.deadline:
            raise BudgetExhausted
        try:
            scores[index] = score(subset)
        except Exception as error:
            outcome.error = outcome.error or error
    return scores

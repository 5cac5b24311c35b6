"""The limits on a run's evaluation count and wall-clock time."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import attrs

from ..utils.progress import Progress
from ..utils.threads import raise_pending_interrupt


class BudgetExhausted(BaseException):
    """Terminates a strategy. As a BaseException, it bypasses `except Exception` handlers."""


@attrs.define(eq=False)
class Budget:
    """Counts evaluations and elapsed time, and reports the count to a progress bar.

    Attributes
    ----------
    start_time : float
        The `time.perf_counter` value at the start of the run.
    max_evaluations, max_seconds : number or None
        The limits of the whole run.
    evaluation_limit : int or None
        The active limit on `n_evaluations`: `max_evaluations`, or a lower temporary limit.
    """

    start_time: float
    max_evaluations: int | None
    max_seconds: float | None
    progress: Progress
    _get_best_score: Callable[[], float]
    n_evaluations: int = attrs.field(default=0, init=False)
    evaluation_limit: int | None = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        self.evaluation_limit = self.max_evaluations

    @property
    def is_limited(self) -> bool:
        return self.evaluation_limit is not None or self.max_seconds not in (None, math.inf)

    @property
    def elapsed_seconds(self) -> float:
        return time.perf_counter() - self.start_time

    def get_remaining_seconds(self) -> float:
        # max_seconds is not enforced before the first evaluation, so JIT time cannot exhaust it.
        if self.max_seconds is None or not self.n_evaluations:
            return math.inf
        return self.max_seconds - self.elapsed_seconds

    def check_deadline(self) -> None:
        """Raise `BudgetExhausted` if `max_seconds` has elapsed."""
        if self.get_remaining_seconds() <= 0:
            raise BudgetExhausted

    def get_remaining_evaluations(self) -> int:
        """Return how many more subsets may be scored, or raise `BudgetExhausted` if none."""
        raise_pending_interrupt()
        remaining = (self.evaluation_limit or sys.maxsize) - self.n_evaluations
        if remaining <= 0 or self.get_remaining_seconds() <= 0:
            raise BudgetExhausted
        return remaining

    def set_evaluation_limit(self, n_evaluations: int | None) -> None:
        """Allow `n_evaluations` more, within `max_evaluations`. None removes this limit."""
        self.evaluation_limit = self.max_evaluations
        if n_evaluations is not None:
            limit = self.n_evaluations + max(n_evaluations, 1)
            self.evaluation_limit = min(self.max_evaluations or limit, limit)

    @contextmanager
    def limit_evaluations(self, n_evaluations: int | None) -> Iterator[None]:
        """Exit the block after `n_evaluations` more; raise only if the run's budget ends."""
        self.set_evaluation_limit(n_evaluations)
        try:
            yield
        except BudgetExhausted:
            self.set_evaluation_limit(None)
            self.get_remaining_evaluations()
        finally:
            self.set_evaluation_limit(None)

    def consume_evaluations(self, n_evaluations: int) -> None:
        self.n_evaluations += n_evaluations
        if self.progress.is_due:
            self.progress.update(self.n_evaluations, best=self._get_best_score())

"""A progress bar for long operations, in terminals and notebooks only."""

import sys
import time
from typing import Any, Self

_DELAY_SECONDS = 1.0
_MIN_INTERVAL_SECONDS = 0.1


class Progress:
    """A context manager whose bar appears after a delay and is cleared on exit.

    tqdm's `delay` is not used, because every short run would then import tqdm and construct a bar.
    """

    def __init__(self, what: str, unit: str, total: int | None = None, show: bool = True) -> None:
        self.total = total
        self._description, self._unit = what, unit
        self._bar: Any = None
        self._next_update_time = time.perf_counter() + _DELAY_SECONDS if show else float("inf")

    @property
    def is_due(self) -> bool:
        return time.perf_counter() >= self._next_update_time

    def update(self, done: int, **metrics: float) -> None:
        """Set the cumulative count, and the `metrics` that are displayed beside it."""
        if not self.is_due:
            return
        self._next_update_time = time.perf_counter() + _MIN_INTERVAL_SECONDS
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(
                desc=self._description,
                total=self.total,
                initial=done,
                unit=f" {self._unit}",
                unit_scale=self.total is None or self.total > 9999,
                leave=False,
                # None hides the bar unless stderr is a terminal, which a notebook's is not.
                disable=False if "ipykernel" in sys.modules else None,
            )
        if not self._bar.disable:
            self._bar.set_postfix({name: f"{x:.5g}" for name, x in metrics.items()}, refresh=False)
            self._bar.update(done - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

"""Conformance checks for strategies."""

import math
import traceback
from typing import Any

import attrs
import numpy as np

from ..core.evaluator import Candidate, Evaluator
from ..core.objective import Objective
from ..core.problem import Problem
from ..core.registry import to_strategy
from ..core.scorer import Scorer
from ..core.strategy import Strategy
from ..data.samples import Samples
from ..runner.batch import to_indices
from ..search.result import Result
from ..search.search import Search
from ..utils.errors import InputError, NoFeasibleSubsetError, SearchInterrupted
from .common import (
    assert_true,
    assert_unchanged,
    check_immutability,
    check_reproducibility,
    check_rule,
    resolve_samples,
)

_MAX_UNITS_WITHOUT_BUDGET, _MAX_EVALUATIONS = 10, 2000


def check_strategy(strategy: Any, X: Any = None, y: Any = None) -> None:
    """Check that a strategy satisfies its contract.

    It must find a feasible subset under any constraints (or reject them with an `InputError`),
    stop on budget exhaustion and Ctrl-C, tolerate failed and tied scores, use only the `rng`
    argument for randomness, and run in a worker process.

    Parameters
    ----------
    strategy : Strategy or registered name
        The component to check.
    X, y : array-like, optional
        `sample_data()` by default, which has eight columns. The scores are synthetic, so the data
        determines only the unit count and the input of the strategy's rankers.

    Raises
    ------
    ConformanceError
        If a rule is violated.

    Examples
    --------
    >>> import fsearch as fs
    >>> fs.testing.check_strategy(fs.Forward(floating=True))
    """
    strategy, samples = to_strategy(strategy), resolve_samples(X, y)
    n_units = samples.table.shape[1]
    if n_units < 6:
        raise InputError(f"check_strategy needs at least 6 columns, but X has {n_units}.")
    check_immutability(strategy)
    with check_rule(strategy, "a subset is selected"):
        n_scored = _Trial(strategy, samples).run().n_evaluations
    check_reproducibility(strategy, lambda: _Trial(strategy, samples).record_history())
    for limits in _make_constraint_cases(n_units):
        with check_rule(strategy, f"constraints are satisfied for {limits}"):
            _Trial(strategy, samples).run_allowing_rejection(**limits)
    with check_rule(strategy, "budgets are respected"):
        for budget in sorted({1, 3, max(1, n_scored // 2)}):
            trial = _Trial(strategy, samples)
            trial.run_allowing_rejection(max_evaluations=budget)
            count = len(trial.scored)
            assert_true(count <= budget, f"{count} subsets were scored on a budget of {budget}.")
    with check_rule(strategy, "Ctrl-C stops the search"):
        if n_scored > 1:
            _assert_interruptible(_Trial(strategy, samples, interrupt_at=n_scored - 1))
    with check_rule(strategy, "failed and tied scores are tolerated"):
        _Trial(strategy, samples, tied=True).run()
        if n_scored > 1:
            _Trial(strategy, samples, fail_every=3).run()


def _make_constraint_cases(n_units: int) -> list[dict[str, Any]]:
    return [
        {"max_size": 1},
        {"min_size": 3, "max_size": 3},
        {"min_size": n_units - 1},
        {"include": [1], "exclude": [2], "min_size": 2, "max_size": 4},
        {"include": [0, 3, 4], "max_size": 3},
        {"exclude": list(range(3, n_units))},
        {"include": [0, 1, 2], "exclude": list(range(3, n_units))},
    ]


def _assert_interruptible(trial: _Trial) -> None:
    try:
        result = trial.run()
    except SearchInterrupted as interrupt:
        result = interrupt.result
    assert_true(
        result.stop_reason == "interrupted",
        "the search continued. Do not catch BaseException: budgets and Ctrl-C raise it to stop.",
    )


@attrs.define(eq=False)
class _Trial(Objective, Scorer, Strategy):
    """An instrumented run, which acts as both the objective and a wrapper of the strategy."""

    direction = "minimize"

    strategy: Strategy
    samples: Samples
    tied: bool = False
    fail_every: int | None = None
    interrupt_at: int | None = None
    scored: list[np.ndarray] = attrs.field(factory=list)
    returned: Any = None
    has_rejected: bool = False
    has_finished: bool = False

    def bind(self, problem: Problem) -> Scorer:
        return self

    def score(self, subset: np.ndarray) -> float:
        if len(self.scored) == self.interrupt_at:
            self.interrupt_at = None
            raise KeyboardInterrupt
        self.scored.append(subset)
        if self.fail_every and len(self.scored) % self.fail_every == 0:
            return math.nan
        if self.tied:
            return 1.0
        gains = self.importance(subset).sum()
        return float(0.4 * len(subset) - gains + 0.1 * np.sin(subset @ subset))

    def importance(self, subset: np.ndarray) -> np.ndarray:
        return np.sin(1.0 + 2 * subset) ** 2

    def search(self, evaluator: Evaluator, rng: np.random.Generator) -> Any:
        before = evaluator.free.copy(), evaluator.included.copy()
        try:
            self.returned = self.strategy.search(evaluator, rng)
        except InputError as error:
            # An error raised by the evaluator indicates an invalid request, not a rejection.
            *_, (frame, _) = traceback.walk_tb(error.__traceback__)
            self.has_rejected = not frame.f_globals["__name__"].startswith(
                ("fsearch.core", "fsearch.runner", "fsearch.search")
            )
            raise
        self.has_finished = True
        assert_unchanged(before, (evaluator.free, evaluator.included))
        self._assert_feasible_result(evaluator)
        return self.returned

    def _assert_feasible_result(self, evaluator: Evaluator) -> None:
        if self.returned is None:
            return
        returned = self.returned.subset if isinstance(self.returned, Candidate) else self.returned
        units, included = set(to_indices(returned).tolist()), set(evaluator.included)
        assert_true(
            included <= units <= included | set(evaluator.free)
            and evaluator.min_size <= len(units) <= evaluator.max_size,
            f"it returned {sorted(units)}. Start from evaluator.included, choose among "
            "evaluator.free, and keep the size between evaluator.min_size and evaluator.max_size.",
        )

    def run(self, **limits: Any) -> Result:
        if self.samples.table.shape[1] > _MAX_UNITS_WITHOUT_BUDGET:
            limits.setdefault("max_evaluations", _MAX_EVALUATIONS)
        return Search(objective=self, strategy=self, **limits).run_samples(self.samples, n_jobs=1)

    def run_allowing_rejection(self, **limits: Any) -> None:
        try:
            self.run(**limits)
        except InputError as error:
            is_budget_error = isinstance(error, NoFeasibleSubsetError) and not self.has_finished
            if not (self.has_rejected or is_budget_error):
                raise

    def record_history(self) -> np.ndarray:
        """Return the selected subset and all scored subsets in order, each terminated by -1."""
        selected = np.array(self.run().subset)
        return np.concatenate([np.append(subset, -1) for subset in [selected, *self.scored]])

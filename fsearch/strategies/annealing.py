"""Simulated annealing."""

from collections.abc import Iterator
from itertools import islice

import attrs
import numpy as np

from ..core.evaluator import Candidate, Evaluator
from ..core.strategy import Strategy
from ..core.validators import number, whole
from ..runner.batch import NO_UNIT
from .local import get_move_types, iterate_rounds, sample_initial_candidate, sample_moves

_PROBE_COUNT = 20
_MAX_BATCH_SIZE = 32
_DRAWS_PER_CALL = 1024


@attrs.frozen
class Annealing(Strategy):
    """Simulated annealing over random additions, removals and swaps.

    Each run starts from a random subset. The initial temperature is the median cost difference
    to a sample of its neighbours, so the search is invariant to the objective's scale.

    Parameters
    ----------
    steps : int, optional
        Moves per run. The default is 1,000 plus 10 per free unit, limited to the remaining
        `max_evaluations`.
    cooling : float
        Ratio of the final temperature to the initial temperature.
    patience : int
        Without a budget, stop after this many consecutive runs without improvement.
    """

    steps: int | None = attrs.field(default=None, validator=whole(1, optional=True))
    cooling: float = attrs.field(default=0.01, validator=number(1e-12, 1))
    patience: int = attrs.field(default=2, validator=whole(1))

    def search(self, evaluator: Evaluator, rng: np.random.Generator) -> None:
        for _ in iterate_rounds(evaluator, self.patience):
            current = sample_initial_candidate(evaluator, rng)
            initial_temperature = _estimate_cost_change(evaluator, current, rng)
            temperatures = initial_temperature * np.geomspace(
                1, self.cooling, self._get_step_count(evaluator)
            )
            # An increase is below T times an exponential variate with chance exp(-increase / T).
            thresholds = temperatures * rng.exponential(size=len(temperatures))
            _run_chain(evaluator, current, thresholds, rng)

    def _get_step_count(self, evaluator: Evaluator) -> int:
        steps = 1000 + 10 * len(evaluator.free)
        if evaluator.max_evaluations is not None:
            steps = min(
                steps, max(evaluator.max_evaluations - evaluator.n_evaluations, _PROBE_COUNT)
            )
        return self.steps or steps


def _estimate_cost_change(
    evaluator: Evaluator, start: Candidate, rng: np.random.Generator
) -> float:
    probes = sample_moves(evaluator, start.subset, rng, _PROBE_COUNT)
    costs = evaluator.moves(start.subset, probes.add, probes.drop).costs
    unique_costs = np.unique(costs[np.isfinite(costs)])
    if len(unique_costs) < 2:
        return 0.0
    reference_cost = start.cost if np.isfinite(start.cost) else unique_costs[0]
    return float(np.median(np.abs(unique_costs[unique_costs != reference_cost] - reference_cost)))


def _run_chain(
    evaluator: Evaluator, start: Candidate, thresholds: np.ndarray, rng: np.random.Generator
) -> None:
    """Propose one random move per threshold, and accept a cost increase up to that threshold."""
    # Lists, because a NumPy call on a few elements takes longer than a fast evaluation.
    included, cost = evaluator.included.tolist(), start.cost
    selected = evaluator.removable(start.subset).tolist()
    unselected = evaluator.outside(start.subset).tolist()
    min_count, max_count = evaluator.min_size - len(included), evaluator.max_size - len(included)
    # After many rejections the next proposals probably share their base, and form one batch.
    # Those after an accepted one are surplus evaluations, which a limit could not afford.
    can_batch = evaluator.is_vectorized and evaluator.max_evaluations is None
    rejection_count, draws = 0, _draw_steps(thresholds, rng)
    pending: list[list[float]] = []
    while True:
        count = min(1 + rejection_count // 2, _MAX_BATCH_SIZE) if can_batch else 1
        pending += islice(draws, max(count - len(pending), 0))
        if not pending:
            return
        move_types = get_move_types(len(selected), len(unselected), min_count, max_count)
        additions, removals = [], []
        for _, type_draw, add_draw, drop_draw in pending[:count]:
            has_add, has_drop = move_types[int(type_draw * len(move_types))]
            additions.append(unselected[int(add_draw * len(unselected))] if has_add else NO_UNIT)
            removals.append(selected[int(drop_draw * len(selected))] if has_drop else NO_UNIT)
        if evaluator.is_incremental or count > 1:
            costs = evaluator.moves(included + selected, additions, removals).costs.tolist()
        else:
            trial = selected + additions if additions[0] != NO_UNIT else selected.copy()
            if removals[0] != NO_UNIT:
                trial.remove(removals[0])
            costs = [evaluator.cost(included + trial)]
        for add, drop, trial_cost in zip(additions, removals, costs, strict=True):
            threshold, _, add_draw, _ = pending.pop(0)
            rejection_count += 1
            if trial_cost <= cost + threshold:
                if add != NO_UNIT:
                    selected.append(unselected.pop(int(add_draw * len(unselected))))
                if drop != NO_UNIT:
                    selected.remove(drop)
                    unselected.append(drop)
                cost, rejection_count = trial_cost, 0
                break


def _draw_steps(thresholds: np.ndarray, rng: np.random.Generator) -> Iterator[list[float]]:
    """Yield each threshold with uniform draws for the move type, the addition and the removal."""
    for offset in range(0, len(thresholds), _DRAWS_PER_CALL):
        chunk = thresholds[offset : offset + _DRAWS_PER_CALL]
        yield from np.column_stack([chunk, rng.random((len(chunk), 3))]).tolist()

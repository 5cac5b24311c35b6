"""Stochastic hill climbing with swap moves."""

import attrs
import numpy as np

from ..core.evaluator import Evaluator
from ..core.strategy import Strategy
from ..core.validators import whole
from ..utils.errors import InputError

_MIN_FAILURES_TO_BATCH, _MAX_BATCH_UNITS = 16, 1 << 14


@attrs.frozen
class GreedySwap(Strategy):
    """Hill climbing from a random ordered subset, accepting random swaps that improve the score.

    Parameters
    ----------
    size : int
        Number of units in the subset, counting the included units.
    iterations : int
        Number of swaps to evaluate.
    prefixes : bool
        Score each ordering by its best prefix, and select that prefix.
    """

    size: int = attrs.field(validator=whole(1))
    iterations: int = attrs.field(validator=whole(0))
    prefixes: bool = False

    def search(self, evaluator: Evaluator, rng: np.random.Generator) -> None:
        self._check_size(evaluator)
        n_included = len(evaluator.included)
        units = np.concatenate([evaluator.included, rng.permutation(evaluator.free)])
        order = units[: self.size]

        def compute_cost(order: np.ndarray) -> float:
            return evaluator.prefixes(order).lowest if self.prefixes else evaluator.cost(order)

        cost, failure_count = compute_cost(order), 0
        max_batch_size = 1 + _MAX_BATCH_UNITS // self.size
        if not n_included < self.size < len(units):
            return
        for offset in range(0, self.iterations, 1024):
            draws = rng.integers((n_included, self.size), (self.size, len(units)), size=(1024, 2))
            draws = draws[: self.iterations - offset]
            swaps, index = draws.tolist(), 0
            while index < len(swaps):
                if self.prefixes or failure_count < _MIN_FAILURES_TO_BATCH:
                    trial_order = order.copy()
                    trial_order[swaps[index][0]] = units[swaps[index][1]]
                    count, trial = 1, compute_cost(trial_order)
                else:
                    # The failures since the last improvement predict those until the next one.
                    pairs = draws[index : index + min(failure_count, max_batch_size)]
                    orders = np.repeat(order[None], len(pairs), axis=0)
                    orders[np.arange(len(pairs)), pairs[:, 0]] = units[pairs[:, 1]]
                    costs = evaluator.score_until_improvement(orders, cost).costs
                    count, trial = len(costs), float(costs[-1])
                index, failure_count = index + count, failure_count + count
                if evaluator.improves(trial, cost):
                    selected, unselected = swaps[index - 1]
                    units[selected], units[unselected] = units[unselected], units[selected]
                    cost, failure_count = trial, failure_count // 4

    def _check_size(self, evaluator: Evaluator) -> None:
        n_available = len(evaluator.included) + len(evaluator.free)
        max_size = n_available if self.prefixes else evaluator.max_size
        if not evaluator.min_size <= self.size <= max_size:
            raise InputError(
                f"GreedySwap: size={self.size} is impossible: the space and the size limits allow "
                f"{evaluator.min_size} to {max_size} units. Change size or the limits."
            )

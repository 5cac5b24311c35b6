"""An example strategy: a loop of batch requests to the evaluator."""

import attrs
import numpy as np

import fsearch as fs


@attrs.frozen
class PlusMinus(fs.Strategy):
    """Plus-l minus-r selection: alternate additions and removals while the best cost improves.

    Parameters
    ----------
    plus : int
        The number of units to add per iteration. It must be greater than `minus`.
    minus : int
        The number of units to remove per iteration.
    """

    plus: int = attrs.field(default=2, validator=fs.whole(1))
    minus: int = attrs.field(default=1, validator=fs.whole(0))

    def __attrs_post_init__(self) -> None:
        if self.plus <= self.minus:
            raise fs.InputError(
                f"PlusMinus: plus must be greater than minus, got {self.plus} and {self.minus}."
            )

    def search(self, evaluator: fs.Evaluator, rng: np.random.Generator) -> None:
        """Iterate until the best cost stops improving or `max_size` is reached.

        Parameters
        ----------
        evaluator : Evaluator
            Scores subsets and records the best one.
        rng : numpy.random.Generator
            The search's random number generator.
        """
        subset = evaluator.included
        evaluator.cost(subset)
        while True:
            previous_cost = evaluator.best.cost
            for _ in range(self.plus):
                if len(subset) == evaluator.max_size:
                    return
                subset = evaluator.additions(subset, any_size=True).best.subset
            for _ in range(self.minus):
                subset = evaluator.removals(subset, any_size=True).best.subset
            if np.isfinite(previous_cost) and not evaluator.improves(
                evaluator.best.cost, previous_cost
            ):
                return

"""A genetic algorithm."""

import attrs
import numpy as np

from ..core.evaluator import Evaluator
from ..core.strategy import Strategy
from ..core.validators import number, whole
from ..utils.jit import kernel
from .local import iterate_rounds, sample_small_subset


@attrs.frozen
class Genetic(Strategy):
    """Genetic algorithm with tournament selection, uniform crossover, mutation and elitism.

    Parameters
    ----------
    population : int
        Population size, and number of offspring per generation.
    mutations : float
        Expected number of units added or removed by mutation, per offspring.
    patience : int
        Without a budget, stop after this many consecutive generations without improvement.
    """

    population: int = attrs.field(default=40, validator=whole(2))
    mutations: float = attrs.field(default=1.0, validator=number(0))
    patience: int = attrs.field(default=50, validator=whole(1))

    def search(self, evaluator: Evaluator, rng: np.random.Generator) -> None:
        masks = np.zeros((0, evaluator.n_units), dtype=bool)
        costs, has_converged = np.empty(0), True
        for _ in iterate_rounds(evaluator, self.patience):
            if has_converged:
                masks, costs = masks[:0], costs[:0]
                offspring = self._initialize_population(evaluator, rng)
            else:
                offspring = self._generate_offspring(evaluator, masks, rng)
            previous_count = evaluator.n_evaluations
            masks = np.vstack([masks, offspring])
            costs = np.append(costs, evaluator.subsets(offspring).costs)
            has_converged = evaluator.n_evaluations == previous_count
            keys = np.packbits(masks, axis=1)
            ranking = np.lexsort((np.bitwise_count(keys).sum(axis=1), costs))
            rows = keys.view(f"V{keys.shape[1]}")[ranking, 0].tolist()
            unique_rows = dict(zip(rows, ranking.tolist(), strict=True))
            survivors = list(unique_rows.values())[: self.population]
            masks, costs = masks[survivors], costs[survivors]

    def _initialize_population(self, evaluator: Evaluator, rng: np.random.Generator) -> np.ndarray:
        masks = np.zeros((self.population, evaluator.n_units), dtype=bool)
        for mask in masks:
            mask[sample_small_subset(evaluator, rng)] = True
        return masks

    def _generate_offspring(
        self, evaluator: Evaluator, ranked_masks: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        offspring = np.zeros((self.population, evaluator.n_units), dtype=bool)
        offspring[:, evaluator.included] = True
        n_included = len(evaluator.included)
        count_range = evaluator.min_size - n_included, evaluator.max_size - n_included
        _fill_offspring(
            ranked_masks, evaluator.free, float(self.mutations), *count_range, rng, offspring
        )
        return offspring


@kernel
def _fill_offspring(
    ranked_masks: np.ndarray,
    free: np.ndarray,
    mutations: float,
    min_count: int,
    max_count: int,
    rng: np.random.Generator,
    offspring: np.ndarray,
) -> None:
    """Set the `free` units of `offspring`. Random numbers are drawn only for units that change."""
    units = np.empty_like(free)  # the selected units, then the others
    for child in offspring:
        first = ranked_masks[int(min(rng.random(), rng.random()) * len(ranked_masks))]
        second = ranked_masks[int(min(rng.random(), rng.random()) * len(ranked_masks))]
        count, other_start = 0, len(free)
        for unit in free:
            if first[unit] if first[unit] == second[unit] else rng.random() < 0.5:
                units[count] = unit
                count += 1
            else:
                other_start -= 1
                units[other_start] = unit
        # Additions and removals are equally probable; otherwise sparse subsets would only grow.
        for start, stop in ((0, other_start), (other_start, len(free))):
            probability = mutations / (2 * (stop - start) + 1)
            index = start + _sample_gap(probability, rng)
            for position in range(start, stop):
                is_mutated = position == index
                child[units[position]] = (position < other_start) != is_mutated
                if is_mutated:
                    count += 1 if position >= other_start else -1
                    index += 1 + _sample_gap(probability, rng)
        if not min_count <= count <= max_count:
            _flip_random_units(
                child, free, count > max_count, max(count - max_count, min_count - count), rng
            )


@kernel
def _flip_random_units(
    mask: np.ndarray, free: np.ndarray, value: bool, count: int, rng: np.random.Generator
) -> None:
    """Invert `count` of the `free` units whose entry in `mask` is `value`."""
    units, n_units = np.empty_like(free), 0
    for unit in free:
        units[n_units] = unit
        n_units += mask[unit] == value
    for remaining in range(n_units, n_units - count, -1):
        index = int(rng.random() * remaining)
        mask[units[index]] = not value
        units[index] = units[remaining - 1]


@kernel
def _sample_gap(probability: float, rng: np.random.Generator) -> int:
    """Return the number of failures before the first success of `probability`."""
    if probability <= 0:
        return 1 << 60
    return int(min(np.log1p(-rng.random()) / np.log1p(-min(probability, 1.0)), 2.0**60))

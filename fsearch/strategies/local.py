"""Initialization, neighbourhoods and stopping criteria shared by the heuristics."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ..core.evaluator import Candidate, Evaluator, Scored
from ..runner.batch import NO_UNIT, Moves
from ..runner.budget import BudgetExhausted

_MAX_SWAPS = 20_000


def is_better(new: Candidate, old: Candidate) -> bool:
    """Return whether `new` has a lower cost than `old`, or an equal cost and fewer units."""
    if Evaluator.improves(new.cost, old.cost):
        return True
    is_tie = math.isfinite(new.cost) and not Evaluator.improves(old.cost, new.cost)
    return is_tie and len(new.subset) < len(old.subset)


def get_default_budget(evaluator: Evaluator) -> int:
    """Return the evaluation count at which a search without a budget stops."""
    return 10_000 + 100 * len(evaluator.free)


def exceeds_default_budget(evaluator: Evaluator) -> bool:
    return not evaluator.has_budget and evaluator.n_evaluations >= get_default_budget(evaluator)


def finish_truncated_search(evaluator: Evaluator) -> None:
    """End a search that the default budget cut off: at a local optimum, or as out of budget."""
    if not (evaluator.is_incremental and math.isfinite(evaluator.best.cost)):
        raise BudgetExhausted
    find_local_optimum(evaluator, evaluator.best)


def find_local_optimum(
    evaluator: Evaluator, current: Candidate, should_stop: Callable[[], bool] = lambda: False
) -> Candidate:
    """Apply the best move of each block of neighbours, until no block improves on `current`."""
    block_index = failure_count = 0
    while not should_stop():
        addable, removable = evaluator.outside(current.subset), evaluator.removable(current.subset)
        drops = np.concatenate([[NO_UNIT], removable])
        n_blocks = min(len(drops), max(1, math.ceil(len(addable) * len(removable) / _MAX_SWAPS)))
        if failure_count >= n_blocks:
            break
        drops = drops[block_index % n_blocks :: n_blocks]
        step = evaluator.moves(
            current.subset,
            np.concatenate([np.full(len(removable), NO_UNIT), np.tile(addable, len(drops))]),
            np.concatenate([removable, np.repeat(drops, len(addable))]),
        ).best
        if is_better(step, current):
            current, failure_count = step, 0
        else:
            failure_count += 1
        block_index += 1
    return current


def iterate_rounds(evaluator: Evaluator, max_stalls: int) -> Iterator[None]:
    """Yield until the budget is exhausted or, without one, `max_stalls` consecutive rounds fail."""
    stall_count = 0
    while evaluator.has_budget or stall_count < max_stalls:
        previous_best = evaluator.best
        yield
        if exceeds_default_budget(evaluator):
            finish_truncated_search(evaluator)
            return
        stall_count = 0 if is_better(evaluator.best, previous_best) else stall_count + 1


def sample_small_subset(evaluator: Evaluator, rng: np.random.Generator) -> np.ndarray:
    """Return a random feasible subset, biased to small sizes, which are faster to optimize."""
    size_offset = int(rng.geometric(1 / math.log2(len(evaluator.free) + 2))) - 1
    n_sizes = evaluator.max_size - evaluator.min_size + 1
    return evaluator.random_subset(rng, evaluator.min_size + size_offset % n_sizes)


def sample_initial_candidate(evaluator: Evaluator, rng: np.random.Generator) -> Candidate:
    subset = sample_small_subset(evaluator, rng)
    return Candidate(subset, evaluator.cost(subset))


def get_move_types(
    n_removable: int, n_addable: int, min_removable: int, max_removable: int
) -> list[tuple[bool, bool]]:
    """Return whether each feasible type of move adds a unit, and whether it drops one."""
    can_swap = n_addable > 0 and n_removable > 0
    move_types = [(can_swap, can_swap)]
    if n_removable < max_removable:
        move_types.append((True, False))
    if n_removable > min_removable:
        move_types.append((False, True))
    return move_types


def sample_moves(
    evaluator: Evaluator, subset: np.ndarray, rng: np.random.Generator, count: int = 1
) -> Moves:
    """Return random feasible moves. Move types are equally probable, so the size does not drift."""
    addable, removable = evaluator.outside(subset), evaluator.removable(subset)
    n_included = len(subset) - len(removable)
    count_range = evaluator.min_size - n_included, evaluator.max_size - n_included
    move_types = get_move_types(len(removable), len(addable), *count_range)
    add_mask, drop_mask = np.array(move_types)[rng.integers(len(move_types), size=count)].T
    add, drop = np.full((2, count), NO_UNIT)
    add[add_mask] = addable[rng.integers(len(addable), size=add_mask.sum())]
    drop[drop_mask] = removable[rng.integers(len(removable), size=drop_mask.sum())]
    return Moves(subset, add, drop)


def score_neighbours(
    evaluator: Evaluator,
    subset: np.ndarray,
    rng: np.random.Generator,
    max_swaps: int,
) -> Scored:
    """Score all additions and removals, and a random sample of at most `max_swaps` swaps."""
    addable, removable = evaluator.outside(subset), evaluator.removable(subset)
    n_swaps = len(addable) * len(removable)
    if n_swaps <= max_swaps:
        return evaluator.neighbours(subset)
    drop_indices, add_indices = np.divmod(
        np.sort(rng.choice(n_swaps, max_swaps, False)), len(addable)
    )
    add = np.concatenate([addable, np.full(len(removable), NO_UNIT), addable[add_indices]])
    drop = np.concatenate([np.full(len(addable), NO_UNIT), removable, removable[drop_indices]])
    return evaluator.moves(subset, add, drop)

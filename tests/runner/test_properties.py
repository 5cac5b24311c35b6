"""The cache, the archive and `Moves`, compared with reference models built on dicts and sets."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fsearch.runner.archive import Archive, unpack_bitset
from fsearch.runner.batch import NO_UNIT, Moves, Prefixes, Subsets, to_indices
from fsearch.runner.cache import Cache
from fsearch.runner.constraints import SubsetLimits
from tests.oracles import find_best_subset

# Few units, so that subsets repeat, on both sides of a 64-bit word boundary.
UNITS = (0, 1, 2, 63, 64, 69)
N_UNITS = 70

property_settings = settings(deadline=None, max_examples=60)
unit_lists = st.lists(st.sampled_from(UNITS), unique=True)


@st.composite
def draw_moves(draw):
    """Draw a batch of moves, and the subsets that it represents."""
    base = sorted(draw(unit_lists))
    additions = st.sampled_from([NO_UNIT, *(unit for unit in UNITS if unit not in base)])
    pairs = st.tuples(additions, st.sampled_from([NO_UNIT, *base]))
    moves = draw(st.lists(pairs, min_size=1, max_size=10))
    subsets = [tuple(sorted({*base, add} - {drop, NO_UNIT})) for add, drop in moves]
    return Moves(to_indices(base), *map(to_indices, zip(*moves, strict=True))), subsets


@st.composite
def draw_batch(draw):
    """Draw a batch of any type, and the subsets that it represents."""
    batch_type = draw(st.sampled_from([Moves, Prefixes, Subsets]))
    if batch_type is Moves:
        return draw(draw_moves())
    if batch_type is Prefixes:
        order = draw(unit_lists)
        stops = np.arange(1, len(order) + 1)
        subsets = [order[:stop] for stop in stops]
        batch = Prefixes(to_indices(order), np.zeros_like(stops), stops)
    else:
        subsets = draw(st.lists(unit_lists, max_size=10))
        batch = Subsets.from_lists(subsets)
    return batch, [tuple(sorted(subset)) for subset in subsets]


@st.composite
def draw_limits(draw):
    included = to_indices(draw(st.sampled_from([(), (1,), (1, 64)])))
    excluded = to_indices(draw(st.sampled_from([(), (63,)])))
    min_size, max_size = draw(st.integers(1, 3)), draw(st.integers(3, 6))
    return SubsetLimits.from_indices(N_UNITS, included, excluded, min_size, max_size)


def to_tuples(batch):
    return [tuple(subset.tolist()) for subset in batch]


@property_settings
@given(draw_moves())
def test_moves_match_their_subsets(example):
    moves, expected = example
    assert to_tuples(moves) == to_tuples(moves.to_subsets()) == expected
    assert moves.sizes.tolist() == [len(subset) for subset in expected]
    assert moves.sum_unit_values(np.arange(N_UNITS)).tolist() == list(map(sum, expected))
    base, added, dropped = moves.to_changes()
    changed = [{*base, *add} - set(drop) for add, drop in zip(added, dropped, strict=True)]
    assert changed == list(map(set, expected))


@property_settings
@given(draw_batch().filter(lambda example: example[1]))
def test_break_tie_selects_smallest_then_lexicographically_first(example):
    batch, subsets = example
    assert subsets[batch.break_tie(np.arange(len(batch)))] == find_best_subset(
        dict.fromkeys(subsets, 0)
    )


@property_settings
@given(draw_limits(), st.lists(st.tuples(draw_batch(), st.booleans()), max_size=6))
def test_cache_matches_dict(limits, requests):
    cache, model = Cache(limits), {}
    for (batch, subsets), any_size in requests:
        expected_costs, expected_misses = [], []
        for index, subset in enumerate(subsets):
            is_feasible = (
                subset
                and set(limits.included) <= set(subset) <= {*limits.included, *limits.free}
                and (any_size or limits.min_size <= len(subset) <= limits.max_size)
            )
            if is_feasible and subset not in model:
                model[subset] = len(model)
                expected_misses.append(index)
            expected_costs.append(model[subset] if is_feasible else np.inf)
        slots, misses = cache.reserve_slots(batch, any_size)
        assert misses.tolist() == expected_misses
        cache.costs[slots[misses]] = [model[subsets[index]] for index in misses]
        assert cache.costs[slots].tolist() == expected_costs


@property_settings
@given(draw_limits(), st.lists(draw_batch(), max_size=6), st.sampled_from([-1.0, 1.0]), st.data())
def test_archive_matches_dict(limits, examples, sign, data):
    archive, scores, n_failed = Archive(limits, sign), {}, 0
    for batch, subsets in examples:
        indices = [index for index, subset in enumerate(subsets) if subset]
        for subset in filter(None, subsets):
            if subset not in scores:
                scores[subset] = data.draw(st.sampled_from([-1.0, 0.0, 2.0, np.nan]))
        batch_scores = np.array([scores[subsets[index]] for index in indices])
        n_failed += np.isnan(batch_scores).sum()
        archive.record(batch.take(indices), batch_scores, 0, 0.0)

    model = {subset: sign * score for subset, score in scores.items() if not np.isnan(score)}
    sizes = sorted(set(map(len, model)))
    assert archive.n_failed == n_failed
    assert (1 + np.flatnonzero(np.isfinite(archive.costs[1:]))).tolist() == sizes
    for size in sizes:
        expected = find_best_subset(
            {subset: cost for subset, cost in model.items() if len(subset) == size}
        )
        assert tuple(unpack_bitset(archive.bits[size])) == expected
        assert archive.costs[size] == model[expected]
    allowed_sizes = range(limits.min_size, limits.max_size + 1)
    feasible = {subset: cost for subset, cost in model.items() if len(subset) in allowed_sizes}
    expected = find_best_subset(feasible) if feasible else ()
    assert archive.get_best_size() == len(expected)
    if feasible:
        assert tuple(unpack_bitset(archive.get_path()[1][-1])) == expected

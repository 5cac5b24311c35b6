"""Conformance checks for objectives."""

import copy
import functools
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

import attrs
import numpy as np

from ..core.objective import Objective, get_cost_sign
from ..core.problem import Problem
from ..core.registry import as_objective
from ..core.scorer import Scorer
from ..objectives.validation.scorer import ValidatedScorer
from ..runner.batch import NO_UNIT, Batch, Moves, Prefixes, Subsets
from ..runner.outcome import score_individually
from ..search.search import Search
from ..strategies.exhaustive import Exhaustive
from .common import (
    assert_close,
    assert_true,
    assert_unchanged,
    call_in_worker,
    check_immutability,
    check_inputs_unchanged,
    check_reproducibility,
    check_rule,
    make_isolated_problem,
    resolve_samples,
)
from .sensitivity import check_units_are_expanded, check_weights_are_used

_MAX_ENUMERATED_UNITS = 7


def check_objective(
    objective: Any,
    X: Any = None,
    y: Any = None,
    *,
    space: Any = "Columns",
    groups: Any = None,
    sample_weight: Any = None,
    plain: Any = None,
    rtol: float = 1e-6,
) -> None:
    """Check that an objective satisfies its contract.

    Batch scores for subsets, moves and prefixes must equal `score` regardless of call order, and
    an estimator's fast path must match the estimator. Bounds must be valid and proofs must match
    brute force. The objective must not modify its inputs, must be reproducible and must run in a
    worker process. It must use sample weights and map units to their columns, or reject weights
    and bands with `InputError`.

    Parameters
    ----------
    objective : Objective or registered name
        The component to check.
    X, y, groups, sample_weight : array-like, optional
        `sample_data()` by default. Also test ill-conditioned data, where updates lose precision.
    space : Space or registered name
        Pass a space of bands to test multi-column units.
    plain : Objective, optional
        A reference implementation whose scores must match.
    rtol : float
        Relative tolerance between batch scores and reference scores.

    Raises
    ------
    ConformanceError
        If a rule is violated.

    Examples
    --------
    >>> import fsearch as fs
    >>> fs.testing.check_objective(fs.RSS())
    """
    objective, samples = as_objective(objective), resolve_samples(X, y, groups, sample_weight)
    make_problem = functools.partial(make_isolated_problem, samples, space)
    problem = make_problem()
    batches = list(_generate_batches(problem.n_units))

    def score_batches(scorer: Scorer) -> np.ndarray:
        return np.concatenate([copy.deepcopy(batch).put_to(scorer) for batch in batches])

    check_immutability(objective)
    with check_rule(objective, "direction is valid"):
        get_cost_sign(objective)
    with check_rule(objective, "subsets can be scored"):
        _assert_finite_score(objective.bind(make_problem()), batches)
    check_inputs_unchanged(
        objective, problem, lambda: _assert_batches_unchanged(objective.bind(problem), batches)
    )
    check_reproducibility(objective, lambda: score_batches(objective.bind(make_problem())))
    with check_rule(objective, "batch scores match reference scores"):
        scorer = objective.bind(problem)
        _assert_scores_match(scorer, objective.bind(problem).score, batches, rtol)
        if plain is not None:
            _assert_scores_match(scorer, as_objective(plain).bind(problem).score, batches, rtol)
        if (validated := _find_validated_scorer(scorer)) and not validated.is_approximate:
            _assert_scores_match(validated, validated.validation.score, batches, rtol)
    with check_rule(objective, "runs in a worker process"):
        # Slow batches are dispatched mid-run, so the scorer is pickled with its current state.
        assert_close(
            call_in_worker(lambda: score_batches(scorer)),
            score_batches(scorer),
            "its scorer returned",
            rtol,
        )
    _check_proofs(objective, problem, space, rtol)
    check_units_are_expanded(objective, samples)
    check_weights_are_used(objective, samples, space)


def _generate_batches(n_units: int) -> Iterator[Batch]:
    """Yield batches of every type, with base subsets that change by single moves and restarts."""
    rng, base = np.random.default_rng(0), np.empty(0, dtype=np.int64)
    for step in range(9):
        addable = rng.permutation(np.setdiff1d(np.arange(n_units), base))[:3]
        removable = rng.permutation(base)[:2]
        add = np.tile(np.append(NO_UNIT, addable), len(removable) + 1)[1:]
        drop = np.repeat(np.append(NO_UNIT, removable), len(addable) + 1)[1:]
        moves = Moves(base, add, drop)
        moves = moves.take(np.flatnonzero(moves.sizes > 0))
        type_masks = [moves.sizes == len(base) + change for change in (1, -1, 0)]
        uniform_batches = [moves.take(np.flatnonzero(mask)) for mask in type_masks if mask.any()]
        yield from uniform_batches
        if step % 3 == 2:
            order = rng.permutation(n_units)[:12]
            stops = np.arange(1, len(order) + 1)
            prefixes = Prefixes(order, np.zeros_like(stops), stops)
            # Cached candidates are omitted from a batch, so prefixes may be non-consecutive.
            yield prefixes if step == 2 else prefixes.take(np.arange(0, len(order), 2))
            yield Subsets.from_lists(
                [rng.permutation(order)[:size] for size in rng.choice(stops, 3)]
            )
            if uniform_batches:
                yield moves.take(rng.permutation(len(moves)))
        if step == 5:
            base = np.sort(order[: 1 + len(order) // 2])
        elif uniform_batches:
            base = uniform_batches[0 if step < 4 else step % len(uniform_batches)].subset(0)


def _assert_finite_score(scorer: Scorer, batches: list[Batch]) -> None:
    assert_true(isinstance(scorer, Scorer), f"bind returned {scorer!r}, expected an fs.Scorer.")
    if not any(np.isfinite(score_individually(scorer.score, batch)).any() for batch in batches):
        score = scorer.score(batches[0].subset(0))  # raises the cause, if there is one
        assert_true(False, f"every subset that was tried scored {score}.")


def _assert_batches_unchanged(scorer: Scorer, batches: list[Batch]) -> None:
    for batch in batches:
        batch_copy = copy.deepcopy(batch)
        batch_copy.put_to(scorer)
        assert_unchanged(batch.arrays, batch_copy.arrays)


def _assert_scores_match(
    scorer: Scorer,
    reference_score: Callable[[np.ndarray], float],
    batches: list[Batch],
    rtol: float,
) -> None:
    for batch in batches:
        # Reverse the order to detect scores that depend on the previous call.
        expected = score_individually(reference_score, batch.take(np.arange(len(batch))[::-1]))[
            ::-1
        ]
        assert_close(batch.put_to(scorer), expected, f"for {batch} it returned", rtol)


def _find_validated_scorer(scorer: Any) -> ValidatedScorer | None:
    while scorer is not None and not isinstance(scorer, ValidatedScorer):
        scorer = getattr(scorer, "inner", None)
    return scorer


def _check_proofs(objective: Objective, problem: Problem, space: Any, rtol: float) -> None:
    n_units = min(problem.n_units, _MAX_ENUMERATED_UNITS)
    units = np.linspace(0, problem.n_units - 1, n_units).astype(np.int64).tolist()
    subsets = [subset for size in range(1, n_units + 1) for subset in combinations(units, size)]
    excluded = sorted(set(range(problem.n_units)) - set(units))
    # A score such as EBIC depends on the number of candidates.
    scorer = objective.bind(attrs.evolve(problem, excluded=np.array(excluded, dtype=np.int64)))
    sign = get_cost_sign(objective)
    scores = score_individually(scorer.score, Subsets.from_lists(subsets))
    costs = {
        s: sign * score for s, score in zip(subsets, scores, strict=True) if np.isfinite(score)
    }
    with check_rule(objective, "bounds hold"):
        if scorer.has_bound:
            _assert_valid_bounds(scorer, sign, costs, rtol)
    with check_rule(objective, "proofs match brute force"):
        search = Search(space=space, objective=objective, strategy=Exhaustive(), exclude=excluded)
        limited = attrs.evolve(search, include=units[-1:], max_size=max(1, n_units // 2))
        for variant in (search, limited):
            _assert_valid_proof(variant, problem, costs, rtol)


def _assert_valid_bounds(
    scorer: Scorer, sign: float, costs: dict[tuple[int, ...], float], rtol: float
) -> None:
    rng = np.random.default_rng(0)
    possible = list(costs) * 2
    forced = [sorted(rng.permutation(s)[: rng.integers(len(s) + 1)].tolist()) for s in possible]
    bounds = scorer.bounds(Subsets.from_lists(forced), Subsets.from_lists(possible))
    for forced_set, possible_set, bound in zip(
        map(set, forced), map(set, possible), bounds, strict=True
    ):
        best = min(
            (s for s in costs if forced_set <= set(s) <= possible_set), key=costs.__getitem__
        )
        assert_true(
            not sign * bound > costs[best] + rtol * abs(costs[best]),
            f"between {sorted(forced_set)} and {sorted(possible_set)} the bound is {bound:.9g}, "
            f"but {best} scores {sign * costs[best]:.9g}.",
        )


def _assert_valid_proof(
    search: Search, problem: Problem, costs: dict[tuple[int, ...], float], rtol: float
) -> None:
    sign, min_costs = get_cost_sign(search.objective), dict[int, float]()
    for subset, cost in costs.items():
        if set(search.include) <= set(subset) and len(subset) <= (search.max_size or len(subset)):
            min_costs[len(subset)] = min(cost, min_costs.get(len(subset), np.inf))
    if not min_costs:
        return
    proven = search.run_samples(problem.samples).best_by_size
    assert_true(sorted(proven) == sorted(min_costs), f"only sizes {sorted(proven)} were proven.")
    actual = [proven[size].score for size in min_costs]
    assert_close(actual, sign * np.array([*min_costs.values()]), "a size's best score is", rtol)
    global_search = attrs.evolve(search, strategy=Exhaustive(each_size=False))
    score = global_search.run_samples(problem.samples).score
    # The other sizes set the absolute tolerance for an optimum near zero.
    assert_close(
        [score, *actual], [sign * min(min_costs.values()), *actual], "the optimum is", rtol
    )

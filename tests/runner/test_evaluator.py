"""The guarantees that the evaluator provides to every strategy."""

import os
import signal
import threading
import time
import tracemalloc
from collections import Counter

import attrs
import numpy as np
import pytest

import fsearch as fs
from fsearch.runner import cache
from tests.oracles import (
    find_best_subset,
    list_subsets,
    make_regression_data,
    make_subset_objective,
)


@attrs.frozen
class CallbackStrategy(fs.Strategy):
    callback: object

    def search(self, evaluator, rng):
        return self.callback(evaluator)


def run_search(strategy, function, n_units=6, **limits):
    objective, X, y = make_subset_objective(function, n_units)
    strategy = strategy if isinstance(strategy, str | fs.Strategy) else CallbackStrategy(strategy)
    return fs.Search(objective=objective, strategy=strategy, **limits).run(X, y)


@pytest.mark.parametrize("seed", range(20))
def test_every_batch_method_applies_tie_breaking(seed):
    rng = np.random.default_rng(seed)
    costs = {s: rng.integers(1, 3) * (1 + 1e-12 * rng.random()) for s in list_subsets(7)}
    evaluated = {}

    def callback(evaluator):
        base = np.sort(rng.choice(7, 3, replace=False))
        batch_methods = [
            evaluator.additions,
            evaluator.removals,
            evaluator.swaps,
            evaluator.neighbours,
        ]
        scored_batches = [score_batch(base) for score_batch in batch_methods]
        scored_batches += [
            evaluator.prefixes(rng.permutation(7)),
            evaluator.subsets(np.eye(7) + (rng.random((7, 7)) < 0.4) > 0),
        ]
        for scored in scored_batches:
            requested = {tuple(candidate.subset.tolist()): candidate.cost for candidate in scored}
            assert requested == {subset: costs[subset] for subset in requested}
            assert tuple(scored.best.subset) == find_best_subset(requested)
            evaluated.update(requested)

    result = run_search(callback, costs.get, 7)
    assert (result.subset, result.path[-1].subset, result.n_evaluations) == (
        find_best_subset(evaluated),
        find_best_subset(evaluated),
        len(evaluated),
    )
    for size, entry in result.best_by_size.items():
        assert entry.subset == find_best_subset(
            {s: cost for s, cost in evaluated.items() if len(s) == size}
        )


def test_infeasible_subsets_cost_infinity_and_are_never_scored():
    def callback(evaluator):
        requested = [[], [1], [0], [0, 5], [0, 1, 2, 3], [0, 1], [1, 0]]
        assert evaluator.subsets(requested).costs.tolist() == [np.inf] * 5 + [-2, -2]
        assert evaluator.cost([0, 1, 2, 3], any_size=True) == -4
        return [0, 1, 2, 3]

    result = run_search(
        callback, lambda subset: -len(subset), include=[0], exclude=[5], min_size=2, max_size=3
    )
    assert (result.subset, result.n_evaluations) == ((0, 1), 2)


@pytest.mark.parametrize(
    "callback",
    [
        lambda evaluator: evaluator.cost([6]),
        lambda evaluator: evaluator.cost([1, 1]),
        lambda evaluator: evaluator.prefixes([0, 1, 0]),
        lambda evaluator: evaluator.moves([0], add=[0]),
        lambda evaluator: evaluator.moves([0], drop=[1]),
    ],
)
def test_malformed_subsets_are_rejected(callback):
    with pytest.raises(fs.InputError, match="numbered from 0 to 5"):
        run_search(callback, len)


def test_stalled_strategy_is_terminated():
    def callback(evaluator):
        while True:
            evaluator.cost([2])

    result = run_search(callback, len, max_evaluations=10)
    assert (result.subset, result.n_evaluations, result.stop_reason) == ((2,), 1, "finished")


def test_clearing_full_cache_preserves_result(monkeypatch):
    expected = run_search("backward", lambda subset: sum(subset) % 101, 90, max_size=3)
    monkeypatch.setattr(cache, "_MAX_SLOTS", 1024)
    assert (
        run_search("backward", lambda subset: sum(subset) % 101, 90, max_size=3).explored
        == expected.explored
    )


def test_path_records_each_improvement_with_evaluation_count():
    path = run_search("ranked", lambda subset: [5, 7, 3, 3, 2, 9][len(subset) - 1]).path
    assert [(len(step.subset), step.score, step.n_evaluations) for step in path] == [
        (1, 5, 1),
        (3, 3, 3),
        (5, 2, 5),
    ]
    assert len(run_search("ranked", lambda subset: -len(subset), 2500).path) == 2500


def test_failed_subsets_are_counted_and_never_selected():
    result = run_search("exhaustive", lambda subset: np.nan if 0 in subset else -max(subset), 3)
    assert (result.subset, result.n_failed) == ((2,), 4)


def test_first_error_is_raised_if_all_subsets_fail():
    with pytest.raises(ZeroDivisionError):
        run_search("forward", lambda subset: 1 / 0)
    with pytest.raises(fs.InputError, match="NaN or infinity for every"):
        run_search("forward", lambda subset: np.nan)
    with pytest.raises(fs.InputError, match="budget ran out"):
        run_search("forward", len, min_size=4, max_evaluations=3)


def test_intractable_enumeration_raises_with_subset_count():
    calls = Counter()
    with pytest.raises(fs.InputError, match=r"8\.07e\+30"):
        run_search("exhaustive", lambda subset: calls.update("x"), 300, max_size=20)
    assert not calls
    with pytest.raises(fs.InputError, match=r"1,073,741,823 subsets, about \d+ days"):
        run_search("exhaustive", lambda subset: time.sleep(0.01) or 1, 30)


@pytest.mark.slow
def test_budgeted_enumeration_uses_constant_memory():
    def measure_peak_memory(budget):
        X, y = make_regression_data(rows=10, columns=300)
        search = fs.Search(
            objective="cfs", strategy="exhaustive", max_size=20, max_evaluations=budget
        )
        search.run(X, y)
        tracemalloc.start()
        assert search.run(X, y).n_evaluations == budget
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak_bytes

    assert measure_peak_memory(3_000_000) < 1.5 * measure_peak_memory(600_000)


def test_max_seconds_stops_search():
    result = run_search(
        "exhaustive", lambda subset: time.sleep(0.002) or len(subset), 40, max_seconds=0.1
    )
    assert result.stop_reason == "budget"


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize(
    "objective", [fs.CVRMSE(), fs.CVRMSE(fs.PLS())], ids=["proof", "enumeration"]
)
def test_sigint_in_compiled_code_returns_incumbent(objective):
    X, y = make_regression_data(rows=200, columns=90, noise=50)
    search = fs.Search(objective=objective, strategy="exhaustive", max_seconds=60)
    attrs.evolve(search, max_evaluations=500).run(X, y)
    timer = threading.Timer(1.0, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(fs.SearchInterrupted) as interrupt:
        search.run(X, y)
    result = interrupt.value.result
    assert (result.stop_reason, result.optimal) == ("interrupted", False)
    assert result.score == pytest.approx(search.evaluate(X, y, result.subset))

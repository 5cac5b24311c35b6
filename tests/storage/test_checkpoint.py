import itertools
import os
import signal
import time

import attrs
import numpy as np
import pytest

import fsearch as fs
from fsearch.runner import executor as workers
from tests.processes import (
    get_call_count,
    kill_when,
    limit_file_size,
    needs_fork,
    record_call,
    start_forked_process,
)

DATA = fs.datasets.make_spectra(30, 14)


class RandomWalk(fs.Strategy):
    """A walk in which each step depends on the score before it."""

    def search(self, evaluator, rng):
        subset, cost = {0}, np.inf
        while True:
            candidate = subset ^ {int(rng.integers(evaluator.n_units))}
            if (candidate_cost := evaluator.cost(candidate)) < cost * rng.uniform(1, 3):
                subset, cost = candidate, candidate_cost


@pytest.fixture
def file(tmp_path):
    return tmp_path / "journal"


@pytest.fixture
def call_log(tmp_path):
    return str(tmp_path / "calls")


def make_counting_search(call_log, strategy="Tabu", delay_seconds=0.0, penalty=0.01):
    @fs.objective("minimize")
    def compute_residual(X, y):
        record_call(call_log)
        time.sleep(delay_seconds)
        return np.linalg.lstsq(X, y)[1].sum() + penalty * X.shape[1]

    return fs.Search(objective=compute_residual, strategy=strategy, max_evaluations=150)


def run_search(search, checkpoint=None, y=DATA.y):
    result = search.run(DATA.X, y, checkpoint=checkpoint)
    steps = [(step.subset, step.score, step.n_evaluations) for step in result.path]
    return result.subset, result.score, result.n_evaluations, result.notes, steps


def run_and_count_calls(call_log, *arguments, **options):
    before = get_call_count(call_log)
    return run_search(*arguments, **options), get_call_count(call_log) - before


@pytest.mark.parametrize("strategy", ["Backward", "Exhaustive", "Annealing", "Genetic", "Ranked"])
def test_finished_search_replays_with_one_verification(file, call_log, strategy, monkeypatch):
    search = make_counting_search(call_log, strategy)
    expected = run_search(search)
    assert run_search(search, file) == expected
    monkeypatch.setattr(workers, "_CHUNK_GROWTH_FACTOR", 2)
    assert run_and_count_calls(call_log, search, file) == (expected, 1)


@pytest.mark.slow
@needs_fork
def test_checkpoint_resumes_after_kill(tmp_path, call_log):
    rng, n_killed = np.random.default_rng(0), 0
    for trial, strategy in zip(range(20), itertools.cycle([RandomWalk, "Annealing", "Genetic"])):
        search, file = make_counting_search(call_log, strategy, 0.0002), tmp_path / str(trial)
        expected, start = run_search(search), get_call_count(call_log)
        kill_threshold = start + rng.integers(1, 140)
        n_killed += kill_when(
            lambda: run_search(search, file),  # noqa: B023
            lambda: get_call_count(call_log) >= kill_threshold,  # noqa: B023
        )
        before = get_call_count(call_log) - start
        actual, call_count = run_and_count_calls(call_log, search, file)
        assert actual == expected
        # At most the verified subset and the batch in progress are scored twice.
        assert before + call_count <= 150 + (1 if strategy is RandomWalk else 64) + 1
    assert n_killed >= 10


def test_checkpoint_resumes_after_truncation(file, call_log):
    search = make_counting_search(call_log, RandomWalk)
    expected, complete = run_search(search, file), file.read_bytes()
    for length in [0, 7, *np.random.default_rng(0).integers(len(complete), size=6)]:
        file.write_bytes(complete[:length])
        actual, call_count = run_and_count_calls(call_log, search, file)
        assert actual == expected
        assert call_count <= 1 + 150 - max(0, complete[:length].count(b"\n") - 2)
        assert run_and_count_calls(call_log, search, file) == (expected, 1)


def test_corrupt_record_is_ignored(file, call_log):
    search = make_counting_search(call_log, RandomWalk)
    expected, lines = run_search(search, file), file.read_bytes().split(b"\n")
    lines[100] = lines[100][:-6] + b"AAAA" + lines[100][-2:]
    file.write_bytes(b"\n".join(lines))
    assert run_and_count_calls(call_log, search, file) == (expected, 150 - 98 + 1)


def test_changed_search_restarts_and_preserves_old_records(file, call_log):
    search = make_counting_search(call_log)
    first = run_search(search, file)
    for changed, y in [
        (make_counting_search(call_log, penalty=5), DATA.y),
        (search, DATA.y.to_numpy()[::-1]),
    ]:
        assert run_and_count_calls(call_log, changed, file, y=y) == (run_search(changed, y=y), 150)
    assert run_and_count_calls(call_log, search, file) == (first, 1)


def test_larger_budget_resumes_from_smaller(file, call_log):
    search = make_counting_search(call_log)
    run_search(attrs.evolve(search, max_evaluations=100), file)
    assert run_and_count_calls(call_log, search, file) == (run_search(search), 50 + 1)


def test_diverging_strategy_gets_no_stale_score(file, call_log, monkeypatch):
    class EnvironmentDependent(fs.Strategy):
        def search(self, evaluator, rng):
            evaluator.subsets([[0], [1], [int(os.environ["UNIT"])], [5]])

    search = make_counting_search(call_log, EnvironmentDependent())
    for unit, call_count in [("2", 4), ("3", 3), ("3", 1), ("2", 1)]:
        monkeypatch.setenv("UNIT", unit)
        assert run_and_count_calls(call_log, search, file) == (run_search(search), call_count)


def test_failed_evaluation_is_retried(file, tmp_path):
    required_path = str(tmp_path / "needed")

    @fs.objective("maximize")
    def count_columns(X, y):
        return X.shape[1] + (os.path.getsize(required_path) if X.shape[1] > 2 else 0)

    search = fs.Search(objective=count_columns, strategy="Forward")
    failing = run_search(search, file)
    assert "FileNotFoundError" in failing[3][0]
    assert run_search(search, file) == failing
    record_call(required_path)
    assert run_search(search, file) == run_search(search) != failing


@pytest.mark.parametrize("strategy", ["Tabu", "Exhaustive", fs.Backward(floating=True)])
def test_fast_paths_and_ensembles_resume(file, strategy):
    search = fs.Search(objective=fs.CVRMSE(), strategy=strategy)
    for method, journal in [(search, file), (fs.Ensemble([search]), file.with_suffix(".0"))]:
        complete = method.run(DATA.X, DATA.y, checkpoint=file)
        os.truncate(journal, journal.stat().st_size // 2)
        resumed = method.run(DATA.X, DATA.y, checkpoint=file)
        assert (resumed.subset, resumed.score) == (complete.subset, complete.score)


def test_checkpoint_resumes_after_interrupt(file, call_log):
    @fs.objective("maximize")
    def sum_deviations(X, y):
        record_call(call_log)
        if get_call_count(call_log) == 20:
            signal.raise_signal(signal.SIGINT)
        return X.std(axis=0).sum()

    search = fs.Search(objective=sum_deviations, strategy="Forward")
    with pytest.raises(fs.SearchInterrupted):
        run_search(search, file)
    actual, call_count = run_and_count_calls(call_log, search, file)
    assert actual == run_search(search)
    assert call_count == actual[2] - 14 + 1


@pytest.mark.parametrize("max_bytes", [5, 3000])
def test_full_disk_warns_and_returns_result(file, call_log, max_bytes):
    search = make_counting_search(os.devnull, RandomWalk)
    expected = run_search(search)
    with pytest.warns(UserWarning, match="Cannot write") as caught, limit_file_size(max_bytes):
        assert run_search(search, file) == expected
    assert len(caught) == 1
    assert run_search(search, file) == expected
    assert file.read_bytes().count(b"\n") < 155


def test_full_disk_preserves_saved_result(file):
    search = fs.Search(objective=fs.CVRMSE(), strategy="Forward")
    result = search.run(DATA.X, DATA.y)
    result.save(file)
    with pytest.raises(OSError, match="too large"), limit_file_size(2000):
        result.of_size(1).save(file)
    assert fs.load(file).subset == result.subset
    assert list(file.parent.iterdir()) == [file]


@needs_fork
def test_two_processes_share_checkpoint(file, call_log):
    search = make_counting_search(call_log, RandomWalk, 0.0002)
    expected = run_search(search)
    other = start_forked_process(lambda: run_search(search, file))
    assert run_search(search, file) == expected
    other.join()
    assert other.exitcode == 0
    assert run_and_count_calls(call_log, search, file) == (expected, 1)


def test_unrelated_files_are_rejected_and_unchanged(file, call_log):
    for content, message in [
        ("a,b\n1,2\n", "not an fsearch"),
        ("fsearch checkpoint 2\n", "Upgrade"),
    ]:
        file.write_text(content)
        with pytest.raises(fs.InputError, match=message):
            run_search(make_counting_search(call_log), file)
        assert file.read_text() == content
    with pytest.raises(fs.InputError, match="directory"):
        run_search(make_counting_search(call_log), file.parent)


def test_stale_scores_are_discarded_and_replaced(file, call_log, tmp_path):
    factor_file = tmp_path / "factor"
    factor_path = str(factor_file)

    @fs.objective("minimize")
    def compute_scaled_residual(X, y):
        record_call(call_log)
        return np.linalg.lstsq(X, y)[1].sum() * np.loadtxt(factor_path)

    search = fs.Search(objective=compute_scaled_residual, strategy="forward", max_size=3)
    for factor in ("1", "-1"):
        factor_file.write_text(factor)
        expected = run_search(search)
        assert run_search(search, file) == expected
    assert run_and_count_calls(call_log, search, file) == (expected, 2)

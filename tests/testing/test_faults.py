"""Tests that each deliberately faulty component violates the corresponding rule."""

import os
import threading

import attrs
import numpy as np
import pytest
from sklearn.linear_model import Ridge

import fsearch as fs
from fsearch.core.registry import Registration, get_registry
from fsearch.testing import (
    ConformanceError,
    check_objective,
    check_ranker,
    check_space,
    check_strategy,
)


def expect_violation(statement):
    return pytest.raises(ConformanceError, match=f'violates the rule "{statement}')


class SumScorer(fs.Scorer):
    def __init__(self, problem):
        self.problem, self.values = problem, np.cos(2.0 * np.arange(problem.n_units))

    def score(self, subset):
        return self.values[subset].sum()


@attrs.frozen
class ScorerObjective(fs.Objective):
    scorer: type
    direction: str = "maximize"

    def bind(self, problem):
        return self.scorer(problem)


class IgnoresDrops(SumScorer):
    def score_moves(self, batch):
        return self.values[batch.base].sum() + np.append(self.values, 0)[batch.add]


class AssumesEveryPrefix(SumScorer):
    def score_prefixes(self, batch):
        return np.cumsum(self.values[batch.units])[: len(batch)]


class StaleBase(SumScorer):
    base_score = None

    def score_moves(self, batch):
        if self.base_score is None:
            self.base_score = self.score(batch.base)
        padded = np.append(self.values, 0)
        return self.base_score + padded[batch.add] - padded[batch.drop]


class NotMonotone(SumScorer):
    monotone = True


class LowBound(SumScorer):
    def bound(self, forced, possible):
        return self.score(forced) + np.maximum(self.values[possible], 0).sum() / 2


class SkipsSubsets(SumScorer):
    def explore(self, tree):
        tree.score(fs.Subsets.from_lists([np.append(tree.forced, unit) for unit in tree.free]))


class CentresInPlace(SumScorer):
    def score(self, subset):
        self.problem.y[:] -= self.problem.y.mean()
        return 1.0


class SortsTheBatch(SumScorer):
    def score_prefixes(self, batch):
        batch.units.sort()
        return self.score_subsets(batch)


class Unseeded(SumScorer):
    def score(self, subset):
        return np.random.default_rng().random()


class HoldsALock(SumScorer):
    def score(self, subset):
        self.lock = threading.Lock()
        return super().score(subset)


class AlwaysFails(SumScorer):
    def score(self, subset):
        return np.nan


@pytest.mark.parametrize(
    ("scorer", "statement"),
    [
        (IgnoresDrops, "batch scores match reference scores"),
        (AssumesEveryPrefix, "batch scores match reference scores"),
        (StaleBase, "batch scores match reference scores"),
        (NotMonotone, "bounds hold"),
        (LowBound, "bounds hold"),
        (SkipsSubsets, "proofs match brute force"),
        (CentresInPlace, "inputs are not modified"),
        (SortsTheBatch, "inputs are not modified"),
        (Unseeded, "results are reproducible"),
        (HoldsALock, "runs in a worker process"),
        (AlwaysFails, "subsets can be scored"),
    ],
)
@pytest.mark.slow
def test_faulty_scorer_fails(scorer, statement):
    with expect_violation(statement):
        check_objective(ScorerObjective(scorer))


def test_objective_direction_and_reference_are_checked():
    check_objective(ScorerObjective(SumScorer))
    with expect_violation("direction is valid"):
        check_objective(ScorerObjective(SumScorer, "up"))
    with expect_violation("batch scores match reference scores"):
        check_objective(ScorerObjective(SumScorer), plain=fs.RSS())


def test_mismatched_fast_path_fails(monkeypatch):
    def build(estimator, validation):
        return SumScorer(validation.problem)

    wrong = Registration("fast path", "sklearn.linear_model:Ridge", build, "test")
    others = [entry for entry in get_registry().entries if entry.name != wrong.name]
    monkeypatch.setattr(get_registry(), "entries", [*others, wrong])
    # A worker would not have this registration.
    monkeypatch.setattr("fsearch.testing.common.call_in_worker", lambda compute: compute())
    with expect_violation("batch scores match reference scores"):
        check_objective(fs.CVRMSE(Ridge()))


@attrs.frozen
class FunctionStrategy(fs.Strategy):
    loop: object

    def search(self, evaluator, rng):
        return self.loop(evaluator, rng)


def sample_valid_subsets(evaluator, rng):
    evaluator.subsets([evaluator.random_subset(rng) for _ in range(12)])


def use_unseeded_generator(evaluator, rng):
    sample_valid_subsets(evaluator, np.random.default_rng())


def seed_with_process_id(evaluator, rng):
    sample_valid_subsets(evaluator, np.random.default_rng(os.getpid()))


def return_all_units(evaluator, rng):
    sample_valid_subsets(evaluator, rng)
    return range(evaluator.n_units)


def score_single_units(evaluator, rng):
    evaluator.additions([])


def add_duplicate_unit(evaluator, rng):
    sample_valid_subsets(evaluator, rng)
    evaluator.cost([*evaluator.included, 1])


def bypass_budget(evaluator, rng):
    evaluator._scorer.score(evaluator.random_subset(rng))
    sample_valid_subsets(evaluator, rng)


def catch_base_exception(evaluator, rng):
    try:
        sample_valid_subsets(evaluator, rng)
    except BaseException:
        return


def require_finite_costs(evaluator, rng):
    for _ in range(12):
        round(evaluator.cost(evaluator.random_subset(rng)))


def shuffle_in_place(evaluator, rng):
    rng.shuffle(evaluator.free)
    sample_valid_subsets(evaluator, rng)


@pytest.mark.parametrize(
    ("loop", "statement"),
    [
        (lambda evaluator, rng: None, "a subset is selected"),
        (shuffle_in_place, "a subset is selected.*modified in place"),
        (use_unseeded_generator, "results are reproducible"),
        (seed_with_process_id, "runs in a worker process"),
        (return_all_units, "constraints are satisfied"),
        (score_single_units, "constraints are satisfied"),
        (add_duplicate_unit, "constraints are satisfied"),
        (bypass_budget, "budgets are respected"),
        (catch_base_exception, "Ctrl-C stops the search"),
        (require_finite_costs, "failed and tied scores"),
    ],
)
def test_faulty_strategy_fails(loop, statement):
    with expect_violation(statement):
        check_strategy(FunctionStrategy(loop))


def test_mutable_strategy_fails():
    class MutableStrategy(fs.Strategy):
        search = staticmethod(sample_valid_subsets)

    check_strategy(FunctionStrategy(sample_valid_subsets))
    for strategy_class in (MutableStrategy, attrs.define(MutableStrategy)):
        with expect_violation("parameters are immutable"):
            check_strategy(strategy_class())


@attrs.frozen
class FunctionSpace(fs.Space):
    make: object

    def fit(self, table, y, seed):
        return self.make(table)


@attrs.frozen
class StubTransformer:
    transform: object


def make_extractor(fitted, replayed):
    def make(table):
        features = fs.Table.from_data(fitted(table.to_array()))
        return fs.Units.of_features(features, StubTransformer(lambda X: replayed(np.asarray(X))))

    return make


def centre_columns(X):
    return X - X.mean(axis=0)


def double_in_place(table):
    table.values[:] *= 2
    return fs.Units.of_columns(table)


@pytest.mark.parametrize(
    ("make", "statement"),
    [
        (lambda table: table, "its units are well formed"),
        (lambda table: fs.Units.of_columns(table, [[0, 1], [1]], "ab"), "its units.*in two units"),
        (lambda table: fs.Units.of_columns(table, [[0], [1]], "aa"), "its units.*not unique"),
        (lambda table: fs.Units.of_columns(table, [[0, 1], [2]]), "its units.*3 names for 2"),
        (double_in_place, "inputs are not modified"),
        (make_extractor(np.random.permutation, centre_columns), "results are reproducible"),
        (make_extractor(centre_columns, np.copy), "new rows are transformed as the fitted ones"),
        (
            make_extractor(centre_columns, centre_columns),
            "a new row's columns depend on that row alone",
        ),
    ],
)
def test_faulty_space_fails(make, statement):
    with expect_violation(statement):
        check_space(FunctionSpace(make))


@attrs.frozen
class FunctionRanker(fs.Ranker):
    function: object

    def scores(self, problem, subset):
        per_column = self.function(problem, problem.units.columns(subset))
        return problem.units.averages(subset, per_column)


@attrs.frozen
class IgnoresBands(fs.Ranker):
    def scores(self, problem, subset):
        return problem.X(subset).std(axis=0)


def compute_covariance(problem, columns):
    return np.abs(centre_columns(problem.y) @ problem.table.to_array(columns))


def sort_target(problem, columns):
    problem.y.sort()
    return compute_covariance(problem, columns)


def read_all_columns(problem, columns):
    return compute_covariance(problem, columns) / np.asarray_chkfinite(problem.table.values).std()


@pytest.mark.parametrize(
    ("ranker", "statement"),
    [
        (IgnoresBands(), "one score is returned per unit"),
        (FunctionRanker(sort_target), "inputs are not modified"),
        (
            FunctionRanker(lambda _, columns: np.random.random(len(columns))),
            "results are reproducible",
        ),
        (FunctionRanker(read_all_columns), "excluded units are not read"),
        (FunctionRanker(lambda *args: -compute_covariance(*args)), "higher is better"),
    ],
)
def test_faulty_ranker_fails(ranker, statement):
    with expect_violation(statement):
        check_ranker(ranker)


def test_valid_rankers_pass():
    check_ranker(FunctionRanker(compute_covariance))
    check_ranker(FunctionRanker(lambda problem, columns: columns), supervised=False)


def test_X_without_y_raises():
    with pytest.raises(fs.InputError, match="both X and y"):
        check_space("Columns", np.eye(3))

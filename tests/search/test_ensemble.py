import os
import signal
import threading

import attrs
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import LinearSVC

import fsearch as fs
from tests.oracles import make_regression_data

X, y = make_regression_data(columns=12, noise=2)
MEMBERS = [
    fs.Search(
        space=fs.Wavelengths(n_bands=n),
        objective=fs.CVRMSE(cv=KFold(4, shuffle=True)),
        strategy="forward",
        random_state=n,
    )
    for n in (3, 6, 12)
]


def test_predictions_and_frequencies_are_weighted_by_the_error():
    member_results = [search.run(X, y) for search in MEMBERS]
    weights = np.array([result.score for result in member_results]) ** -4.0
    frequency = np.average([result.support for result in member_results], 0, weights)
    ensemble_result = fs.Ensemble(MEMBERS).run(X, y)
    np.testing.assert_allclose(
        ensemble_result.predict(X), np.average([r.predict(X) for r in member_results], 0, weights)
    )
    np.testing.assert_allclose(ensemble_result.frequency, frequency)
    np.testing.assert_array_equal(
        ensemble_result.transform(X), X[:, frequency >= frequency.max() / 2]
    )
    assert ensemble_result.n_evaluations == sum(result.n_evaluations for result in member_results)
    assert fs.Ensemble(MEMBERS, keep=1).run(X, y).score == min(
        result.score for result in member_results
    )


def test_ensemble_seed_shifts_member_folds():
    def scores(**seeds):
        return fs.Ensemble(MEMBERS, **seeds).run(X, y).to_frame()["score"]

    assert (scores(random_state=1) != scores()).all()
    assert (scores(random_state=1, fold_seed=0) == scores()).all()


def test_resampling_keeps_groups_whole():
    groups = np.arange(40) // 2
    members = fs.Ensemble(MEMBERS, resample=0.5).run(X, y, groups=groups).members
    drawn = [np.bincount(member.samples.groups, minlength=20) for member in members]
    assert [(set(counts), counts.sum()) for counts in drawn] == [({0, 2}, 20)] * 3
    assert len({tuple(counts) for counts in drawn}) == 3


def test_budget_is_divided_among_members():
    result = fs.Ensemble(MEMBERS, max_evaluations=10).run(X, y)
    assert (result.n_evaluations, result.stop_reason) == (9, "budget")


@pytest.mark.parametrize("model", [LogisticRegression(max_iter=500), LinearSVC()], ids=str)
def test_class_predictions_are_weighted_votes(model):
    labels = np.where(y > np.median(y), "high", "low")
    result = (
        fs.Ensemble([attrs.evolve(m, objective="cfs") for m in MEMBERS])
        .run(X, labels)
        .with_model(model)
    )
    votes = np.array([member.predict(X) for member in result.members])
    unanimous = (votes == votes[0]).all(axis=0)
    assert unanimous.any()
    np.testing.assert_array_equal(result.predict(X)[unanimous], votes[0, unanimous])
    assert result.weights == pytest.approx([1 / 3] * 3)


def test_interrupt_skips_remaining_members():
    @fs.objective("minimize")
    def interrupted(X, y):
        if X.shape[1] > 4:
            raise KeyboardInterrupt
        return 1.0

    ensemble = fs.Ensemble([attrs.evolve(m, objective=interrupted) for m in MEMBERS])
    with pytest.warns(UserWarning, match="interrupted"):
        result = ensemble.run(X, y, on_interrupt="return")
    assert (len(result.members), result.stop_reason) == (1, "interrupted")


SPECTRA = fs.datasets.make_spectra(60, 40)


def make_spectral_ensemble(**options):
    steps = [
        *fs.recipes.treatments(),
        make_pipeline(fs.FillGaps(), fs.SNV()),
        MinMaxScaler(clip=True),
    ]
    searches = [
        attrs.evolve(MEMBERS[1], preprocess=step, random_state=seed)
        for seed, step in enumerate(steps * 2)
    ]
    return fs.Ensemble(searches, power=0, **options)


@pytest.fixture
def member_threads(monkeypatch):
    """Record the thread of each member, on a machine with at least two cores."""
    threads, run_samples = [], fs.Search.run_samples

    def record_thread(*args, **kwargs):
        threads.append(threading.current_thread())
        return run_samples(*args, **kwargs)

    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    monkeypatch.setattr(fs.Search, "run_samples", record_thread)
    return threads


def test_threads_preserve_results_budgets_and_checkpoints(tmp_path, member_threads):
    ensemble, path = make_spectral_ensemble(max_evaluations=140), tmp_path / "checkpoint"
    actual = ensemble.run(SPECTRA.X, SPECTRA.y, n_jobs=2, checkpoint=path)
    assert len(set(member_threads)) == 3
    expected = ensemble.run(SPECTRA.X, SPECTRA.y, n_jobs=1)
    assert actual.to_frame().equals(expected.to_frame())
    assert actual.n_evaluations == expected.n_evaluations == 140
    assert len({id(member.problem.preprocess) for member in actual.members}) == 7
    assert ensemble.run(SPECTRA.X, SPECTRA.y, n_jobs=2, checkpoint=path).n_replayed == 140


def test_sigint_stops_members_in_threads(member_threads):
    barrier = threading.Barrier(2, lambda: signal.raise_signal(signal.SIGINT), timeout=60)

    class EndlessStrategy(fs.Strategy):
        def search(self, evaluator, rng):
            evaluator.cost(evaluator.random_subset(rng))
            barrier.wait()
            while True:
                evaluator.cost(evaluator.random_subset(rng))

    endless = attrs.evolve(MEMBERS[0], space="Columns", strategy=EndlessStrategy(), max_seconds=60)
    with pytest.raises(fs.SearchInterrupted) as raised:
        fs.Ensemble([MEMBERS[0], *[endless] * 3]).run(SPECTRA.X, SPECTRA.y, n_jobs=2)
    reasons = [member.stop_reason for member in raised.value.result.members]
    assert reasons == ["finished", "interrupted", "interrupted"]


@pytest.mark.parametrize(("offset", "n_targets"), [(0, 1), (0, 2), (1e7, 1)])
def test_merged_prediction_equals_mean_of_members(offset, n_targets):
    targets = np.column_stack([SPECTRA.y, np.square(SPECTRA.y)])[:, :n_targets].squeeze()
    result = make_spectral_ensemble().run(SPECTRA.X + offset, targets)
    new_X = np.asarray(SPECTRA.X) * 1.1 + offset
    new_X[3] = offset + 1
    expected = np.mean([member.predict(new_X) for member in result.members], axis=0)
    for n_rows in (1, 60):
        np.testing.assert_allclose(result.predict(new_X[:n_rows]), expected[:n_rows], rtol=1e-9)
    new_X[5, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        result.predict(new_X)


def test_recipe_predicts_without_transforming_new_rows(monkeypatch):
    result = fs.recipes.spectral().run(SPECTRA.X, SPECTRA.y)
    expected = result.predict(SPECTRA.X)
    monkeypatch.delattr(fs.Problem, "preprocess_samples")
    np.testing.assert_array_equal(result.predict(SPECTRA.X), expected)

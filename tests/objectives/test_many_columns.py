"""Scorers that compute cross products in blocks, against direct computation."""

import numpy as np
import pytest

import fsearch as fs


def make_problem():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((80, 600))
    X[:, 1:] += X[:, :-1]
    X[:, 1], X[:, 2], X[:, 3] = X[:, 0], 7.0, X[:, 0] + 1e-5 * X[:, 3]
    return X + 100, X[:, ::100].sum(axis=1) + rng.standard_normal(80)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("noise_scale", [1, 1e-5])
def test_rss_of_moves_equals_least_squares(is_weighted, noise_scale):
    X, y = make_problem()
    y = X[:, 0] + noise_scale * y
    weights = np.arange(80) % 3 + 0.0 if is_weighted else np.ones(80)
    weights /= weights.mean()
    batches = []

    class ScoreNeighbours(fs.Strategy):
        def search(self, evaluator, rng):
            for base in ([0, 100, 200], [100, 300], [0, 1, 50], [2, 100]):
                batches.append(evaluator.neighbours(base))

    search = fs.Search(objective=fs.RSS(), strategy=ScoreNeighbours())
    search.run(X, y, sample_weight=weights if is_weighted else None)
    for scored in batches:
        for index in [*range(6), *range(596, 606), *range(6, len(scored), 37)]:
            subset, cost = scored[index]
            design = np.column_stack([np.ones(80), X[:, subset] - 100]) * weights[:, None] ** 0.5
            target = (y - 100) * weights**0.5
            residual = target - design @ np.linalg.lstsq(design, target, rcond=1e-11)[0]
            assert cost == pytest.approx(residual @ residual, rel=1e-6, abs=0)


@pytest.mark.parametrize("offset", [-98, 1e6])
def test_forward_mrmr_follows_stepwise_rule(offset):
    X, y = make_problem()
    X = X[:, 4:] + offset
    correlations = np.abs(np.corrcoef(np.column_stack([X, y]).T))
    expected = [correlations[-1, :-1].argmax()]
    while len(expected) < 25:
        merits = correlations[-1, :-1] - correlations[expected, :-1].mean(axis=0)
        merits[expected] = -np.inf
        expected.append(merits.argmax())
    search = fs.Search(
        objective=fs.MRMR(redundancy=0.5), strategy=fs.Forward(), min_size=25, max_size=25
    )
    assert list(search.run(X, y).subset) == sorted(expected)

"""Reference implementations that share no code with fsearch, and small generated problems."""

from itertools import combinations

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone

import fsearch as fs


class TextbookLeastSquares(RegressorMixin, BaseEstimator):
    """The minimum-norm fit on standardised columns."""

    def fit(self, X, y, sample_weight=None):
        weights = np.ones(len(X)) if sample_weight is None else sample_weight
        self.mean_, self.offset_ = np.average(X, 0, weights), np.average(y, 0, weights)
        deviations = np.sqrt(np.average((X - self.mean_) ** 2, 0, weights))
        self.scale_ = np.where(np.ptp(X[weights > 0], axis=0) > 0, deviations, np.inf)
        Z = (X - self.mean_) / self.scale_ * np.sqrt(weights)[:, None]
        self.coef_ = np.linalg.pinv(Z, rcond=1e-11) @ ((y - self.offset_).T * np.sqrt(weights)).T
        return self

    def predict(self, X):
        return (X - self.mean_) / self.scale_ @ self.coef_ + self.offset_


def compute_cv_rmse(X, y, folds, estimator=None, weights=None):
    X, y = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
    squares, test_weights = [], []
    for train, test in folds:
        model = TextbookLeastSquares() if estimator is None else clone(estimator)
        fit_params = {} if weights is None else {"sample_weight": weights[train]}
        predicted = model.fit(X[train], y[train], **fit_params).predict(X[test])
        errors = (predicted.reshape(y[test].shape) - y[test]).reshape(len(test), -1)
        squares.extend((errors**2).mean(axis=1))
        test_weights.extend(np.ones(len(test)) if weights is None else weights[test])
    return np.sqrt(np.average(squares, weights=test_weights))


def list_subsets(n_units, min_size=1, max_size=None):
    sizes = range(min_size, (max_size or n_units) + 1)
    return [subset for size in sizes for subset in combinations(range(n_units), size)]


def find_best_subset(costs):
    """Return the best key of a mapping from subsets to costs, by the documented rule for ties."""
    best = min(costs.values())
    tied = [subset for subset, cost in costs.items() if cost <= best + 1e-9 * abs(best)]
    return min(tied, key=lambda subset: (len(subset), subset))


def make_regression_data(seed=0, rows=40, columns=8, noise=0.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + 0.7 * rng.normal(size=(rows, 1))
    y = X[:, ::3] @ rng.uniform(0.5, 2, len(range(0, columns, 3))) + noise * rng.normal(size=rows)
    return X * rng.uniform(0.1, 10, columns) + rng.normal(size=columns), y


def make_subset_objective(function, n_units, direction="minimize", **options):
    """Return (objective, X, y) for a function of the subset: column j of X holds j."""
    objective = fs.objective(direction, **options)(lambda X, y: function(tuple(map(int, X[0]))))
    return objective, np.tile(np.arange(float(n_units)), (4, 1)), np.arange(4.0)


def bind_objective(objective, X, y, space="columns", **rows):
    """Return the objective's scorer for this data."""
    search = fs.Search(space=space, objective=objective, strategy="forward")
    return objective.bind(search.prepare(X, y, **rows))


def generate_batches(n_units, rng, start=3, steps=6, batch_size=6):
    """Yield batches of every kind from a random walk over base subsets."""
    base = np.sort(rng.choice(n_units, start, replace=False))
    for _ in range(steps):
        outside = np.setdiff1d(np.arange(n_units), base)
        no_unit = np.full(batch_size, -1)
        add, drop = rng.choice(outside, batch_size), np.sort(rng.choice(base, batch_size))
        moves = [fs.Moves(base, add, no_unit), fs.Moves(base, add, drop)]
        if len(base) > 1:
            moves.append(fs.Moves(base, no_unit, drop))
        yield from moves
        order = rng.permutation(np.append(base, add[0]))
        stops = np.arange(1, len(order) + 1)[-batch_size:]
        yield fs.Prefixes(order, np.zeros_like(stops), stops)
        yield fs.Subsets.from_lists(
            [rng.choice(n_units, len(base), replace=False) for _ in range(2)]
        )
        step = moves[rng.integers(len(moves))].subset(0)
        base = step if len(step) < n_units else base


def assert_scores_match(scorer, expected, batches, rtol=1e-6):
    for batch in batches:
        np.testing.assert_allclose(
            batch.put_to(scorer), [expected(subset) for subset in batch], rtol=rtol, atol=1e-12
        )

"""Logistic feature selection beside scikit-learn and abess."""

import numpy as np
from harness import Comparison, load_dataset, run_cases, time_call, time_interleaved
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

import fsearch as fs


def benchmark_forward():
    X, y = load_dataset("diabetes64")
    X, y = ((X - X.mean()) / X.std()).to_numpy(), (y > y.median()).to_numpy()
    search = fs.Search(
        objective=fs.CVScore(LogisticRegression()), strategy="forward", min_size=10, max_size=10
    )
    seconds, result = time_call(lambda: search.run(X, y))
    peer_seconds, scores = time_call(
        lambda: cross_val_score(LogisticRegression(), X[:, result.subset], y)
    )
    note = "same" if np.isclose(scores.mean(), result.score) else "DIFFERENT"
    workload = "Forward LogisticRegression, 442 x 64, per subset"
    yield Comparison(
        workload, seconds / result.n_evaluations, "cross_val_score", peer_seconds, 50, note
    )


def benchmark_deviance():
    from abess import LogisticRegression as BestSubsetLogistic

    for n_columns in (1000, 10_000):
        rng = np.random.default_rng(0)
        X = np.asfortranarray(rng.normal(size=(1000, n_columns)))
        for column in range(1, n_columns):
            X[:, column] = 0.8 * X[:, column - 1] + 0.6 * X[:, column]
        y = X[:, :: n_columns // 20].sum(axis=1) + rng.logistic(size=1000) > 0
        search = fs.Search(objective=fs.Deviance(), strategy=fs.Forward(floating=True), max_size=20)
        (seconds, result), (peer_seconds, peer) = time_interleaved(
            lambda: search.run(X, y), lambda: BestSubsetLogistic(support_size=20).fit(X, y)
        )
        peer_deviance = search.evaluate(X, y, np.flatnonzero(peer.coef_))
        note = f"deviance {result.score:.1f} against {peer_deviance:.1f}"
        yield Comparison(
            f"Deviance, 20 of {n_columns:,} columns", seconds, "abess", peer_seconds, 2, note
        )


if __name__ == "__main__":
    run_cases({"forward": benchmark_forward, "deviance": benchmark_deviance})

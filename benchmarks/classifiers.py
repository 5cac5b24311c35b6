"""The classifiers' fast paths against `cross_val_score`, per subset."""

import numpy as np
from harness import Comparison, format_agreement, load_dataset, run_cases, time_interleaved
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import fsearch as fs


def compare_forward_search(estimator, scoring, X, y, size, target_speedup):
    search = fs.Search(
        objective=fs.CVScore(estimator, scoring), strategy="forward", min_size=size, max_size=size
    )
    subset = list(search.run(X, y).subset)
    (search_seconds, result), (peer_seconds, fold_scores) = time_interleaved(
        lambda: search.run(X, y),
        lambda: cross_val_score(estimator, X[:, subset], y, scoring=scoring),
        n_rounds=3,
    )
    return Comparison(
        f"Forward to {size} of {X.shape[0]:,} x {X.shape[1]}, {type(estimator).__name__}, "
        f"{scoring}, per subset",
        search_seconds / result.n_evaluations,
        "`cross_val_score`",
        peer_seconds,
        target_speedup,
        format_agreement(np.isclose(result.score, fold_scores.mean(), rtol=0, atol=1e-6)),
    )


def benchmark_forward_search():
    X, y = map(np.asarray, load_dataset("diabetes64"))
    for estimator, scoring, target_speedup in [
        (GaussianNB(), "accuracy", 200),
        (LinearDiscriminantAnalysis(), "accuracy", 150),
        (RidgeClassifier(), "accuracy", 150),
        (LinearDiscriminantAnalysis(), "roc_auc", 50),
        (GaussianNB(), "neg_log_loss", 50),
        (KNeighborsClassifier(), "roc_auc", 5),
        (fs.PLSDA(5), "accuracy", 5),
    ]:
        yield compare_forward_search(estimator, scoring, X, y > np.median(y), 10, target_speedup)


def benchmark_neighbours_cost_model():
    """The fast path must not be slower than refitting at any row count."""
    for row_count in (1000, 2500, 5000, 10_000):
        X, y = make_classification(row_count, 12, n_informative=6, random_state=0)
        for size in (2, 8):
            yield compare_forward_search(KNeighborsClassifier(), "accuracy", X, y, size, 1)


if __name__ == "__main__":
    run_cases({"forward": benchmark_forward_search, "neighbours": benchmark_neighbours_cost_model})

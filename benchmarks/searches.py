"""Compare with scikit-learn and mlxtend. Run: python benchmarks/searches.py [case ...]"""

import tracemalloc

import numpy as np
from harness import (
    Comparison,
    format_agreement,
    load_dataset,
    run_cases,
    time_call,
    time_interleaved,
)
from sklearn.decomposition import PCA
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import fsearch as fs

MSE = "neg_mean_squared_error"


def compare_with_sequential(
    workload, target, objective, estimator, X, y, size, scoring, n_jobs=1, n_rounds=3
):
    """Compare forward search with the faster of the two sequential selectors."""
    from mlxtend_peer import Mlxtend

    search, arrays = make_forward_search(objective, size), (X.to_numpy(), y.to_numpy())
    options = {"scoring": scoring, "cv": 5, "n_jobs": n_jobs}
    sklearn_selector = SequentialFeatureSelector(estimator, n_features_to_select=size, **options)
    mlxtend_selector = Mlxtend(estimator, k_features=size, **options)
    Mlxtend(estimator, k_features=1, **options).fit(arrays[0][:, :8], arrays[1])  # starts workers
    search.run(X, y, n_jobs=n_jobs)
    (fsearch_seconds, fsearch_subset), *peers = time_interleaved(
        lambda: search.run(X, y, n_jobs=n_jobs).subset,
        lambda: tuple(sklearn_selector.fit(*arrays).get_support(True)),
        lambda: mlxtend_selector.fit(*arrays).k_feature_idx_,
        n_rounds=n_rounds,
        warm_up=False,
    )
    (peer_seconds, subset), peer = min(zip(peers, ("scikit-learn", "mlxtend"), strict=True))
    return Comparison(
        workload,
        fsearch_seconds,
        peer,
        peer_seconds,
        target,
        format_agreement(subset == fsearch_subset),
    )


def make_forward_search(objective, size):
    return fs.Search(objective=objective, strategy=fs.Forward(), min_size=size, max_size=size)


def time_cross_validation(columns=None):
    """Return the time and RMSE of cross_val_predict on `columns` of peach's first 30 components."""
    X, y = load_dataset("peach")
    scores = PCA(30, svd_solver="full").fit_transform(X)[:, columns or range(15)]
    seconds, predicted = time_call(
        lambda: cross_val_predict(LinearRegression(), scores, y.to_numpy())
    )
    return seconds, np.sqrt(np.mean((predicted - y) ** 2))


def benchmark_greedy_swap():
    X, y = load_dataset("peach")
    search = fs.Search(
        space=fs.PrincipalComponents(30),
        objective=fs.CVRMSE(),
        strategy=fs.GreedySwap(15, 500, prefixes=True),
    )
    fsearch_seconds, result = time_call(lambda: search.run(X, y))
    call_seconds, rmse = time_cross_validation(result.subset)
    peer = "7,500 `cross_val_predict` calls, extrapolated"
    yield Comparison(
        "GreedySwap, peach, 30 PCs",
        fsearch_seconds,
        peer,
        7500 * call_seconds,
        1000,
        format_agreement(np.isclose(rmse, result.score)),
    )


def benchmark_forward_least_squares():
    workload, data = "Forward, 10 of peach's 600 columns", load_dataset("peach")
    yield compare_with_sequential(
        workload, 5000, fs.CVRMSE(), LinearRegression(), *data, 10, MSE, n_rounds=1
    )


def benchmark_backward_cfs():
    X, y = load_dataset("stars")
    search = fs.Search(objective=fs.CFS(), strategy=fs.Backward())
    fsearch_seconds, result = time_call(lambda: search.run(X, y))
    values = X.to_numpy()
    peer_seconds, _ = time_call(lambda: np.corrcoef(values, rowvar=False))
    tracemalloc.start()
    search.run(X, y)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    note = f"{result.n_evaluations:,} subsets in {peak_bytes / 1e6:.0f} MB"
    yield Comparison(
        "Backward CFS, 1,061 columns of stars",
        fsearch_seconds,
        "one `np.corrcoef`",
        peer_seconds,
        0.1,
        note,
    )


def benchmark_any_estimator():
    X, y = load_dataset("peach")
    X = X.iloc[:, ::3]
    for name, estimator in [("SVR", SVR()), ("a tree", DecisionTreeRegressor(random_state=0))]:
        objective = fs.CVScore(estimator, MSE)
        for n_jobs in (1, 2):
            workload = f"Forward with {name}, 5 of 200 peach columns, n_jobs={n_jobs}"
            yield compare_with_sequential(workload, 2, objective, estimator, X, y, 5, MSE, n_jobs)


CASES = {
    "greedy_swap": benchmark_greedy_swap,
    "forward_least_squares": benchmark_forward_least_squares,
    "backward_cfs": benchmark_backward_cfs,
    "any_estimator": benchmark_any_estimator,
}

if __name__ == "__main__":
    run_cases(CASES)

"""Time proofs in calls of cross_val_predict. Run: python benchmarks/proofs.py [case ...]"""

from functools import partial

from harness import Comparison, format_agreement, load_dataset, run_cases, time_call
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict

import fsearch as fs


def time_reference_call():
    X, y = load_dataset("peach")
    X, y = X.to_numpy()[:, :10], y.to_numpy()
    return time_call(lambda: cross_val_predict(LinearRegression(), X, y, cv=5))[0]


def make_search(max_size=None):
    strategy = fs.Exhaustive(each_size=False)
    return fs.Search(objective=fs.CVRMSE(cv=5), strategy=strategy, max_size=max_size)


def compare_with_calls(name, max_size, max_calls, expected_subset=None, n_columns=None):
    X, y = load_dataset(name)
    X = X.iloc[:, :n_columns]
    make_search(max_size and 3).run(X.iloc[:, : 100 if max_size else 20], y)  # compiles
    seconds, result = time_call(lambda: make_search(max_size).run(X, y), warm_up=False)
    call_seconds = time_reference_call()
    note = f"{seconds / call_seconds:,.0f} calls; score {result.score:.8f}, {result.optimal=}"
    if expected_subset:
        note += f"; {format_agreement(result.subset == expected_subset)}"
    workload = f"Proven CV best {max_size or 'subset'} of {X.shape[1]} {name} columns"
    yield Comparison(workload, seconds, f"{max_calls:,} calls", max_calls * call_seconds, 1, note)


def compare_thread_counts():
    for name, max_size, n_columns in [("peach", 4, None), ("diabetes64", None, 48)]:
        X, y = load_dataset(name)
        run_search = partial(make_search(max_size).run, X.iloc[:, :n_columns], y)
        sequential_seconds, expected = time_call(partial(run_search, n_jobs=1))
        seconds, result = time_call(partial(run_search, n_jobs=2), warm_up=False)
        note = format_agreement((result.subset, result.score) == (expected.subset, expected.score))
        yield Comparison(
            f"{name} proof, 2 threads", seconds, "1 thread", sequential_seconds, 1.7, note
        )


CASES = {
    "peach4": partial(compare_with_calls, "peach", 4, 700, (18, 19, 27, 393)),
    "tecator5": partial(compare_with_calls, "tecator", 5, 50, (31, 32, 35, 53, 54)),
    "tecator6": partial(compare_with_calls, "tecator", 6, 400, (31, 33, 37, 42, 43, 45)),
    "diabetes40": partial(compare_with_calls, "diabetes64", None, 90, n_columns=40),
    "threads": compare_thread_counts,
    # The target of peach4, scaled by the number of subsets. This case takes minutes.
    "peach5": partial(compare_with_calls, "peach", 5, 700 * 120),
}

if __name__ == "__main__":
    run_cases(CASES)

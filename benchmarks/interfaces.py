"""Time the selector and the command line. Run: python benchmarks/interfaces.py [case ...]"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import (
    DATA_DIRECTORY,
    Comparison,
    format_agreement,
    load_dataset,
    run_cases,
    run_python,
    time_call,
    time_interleaved,
)
from searches import MSE, make_forward_search
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import fsearch as fs


def benchmark_selector():
    peach, brix = load_dataset("peach")
    swap = fs.Search(
        space=fs.PrincipalComponents(30),
        objective=fs.CVRMSE(),
        strategy=fs.GreedySwap(15, 500, prefixes=True),
    )
    cfs = fs.Search(objective=fs.CFS(), strategy=fs.Backward())
    tree, subsampled = DecisionTreeRegressor(random_state=0), peach.iloc[:, ::3]
    cases = {
        "GreedySwap, peach": (swap, peach, brix),
        "Forward, peach": (make_forward_search(fs.CVRMSE(), 10), peach, brix),
        "Backward CFS, stars": (cfs, *load_dataset("stars")),
        "Forward with SVR, peach": (
            make_forward_search(fs.CVScore(SVR(), MSE), 5),
            subsampled,
            brix,
        ),
        "Forward with a tree, peach": (
            make_forward_search(fs.CVScore(tree, MSE), 5),
            subsampled,
            brix,
        ),
    }
    for name, (search, X, y) in cases.items():
        (fsearch_seconds, fitted), (search_seconds, result) = time_interleaved(
            lambda: fs.SubsetSelector(search).fit(X, y), lambda: search.run(X, y), seconds=4
        )
        results_match = fitted.result_.subset == result.subset
        workload = f"`SubsetSelector.fit`: {name}"
        yield Comparison(
            workload,
            fsearch_seconds,
            "`Search.run`",
            search_seconds,
            0.91,
            format_agreement(results_match),
        )


def benchmark_command_line():
    commands = [
        ("--help", 0.5),
        ("demo", 4),
        ("run peach.csv --target Brix --report report.html", 10),
    ]
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "peach.csv").write_bytes((DATA_DIRECTORY / "peach.csv").read_bytes())
        for arguments, max_seconds in commands:
            command = [sys.executable, "-m", "fsearch", *arguments.split()]
            fsearch_seconds, _ = time_call(
                lambda: subprocess.run(command, cwd=directory, check=True, capture_output=True), 3
            )
            yield Comparison(
                f"`fsearch {arguments}`, warm", fsearch_seconds, "time limit", max_seconds, 1, ""
            )


def benchmark_compilation():
    script = """if True:
        import fsearch as fs
        from sklearn.neighbors import KNeighborsRegressor
        data = fs.datasets.make_spectra(60, 100)
        X = data.X.iloc[:, ::5]
        fs.Search(objective=fs.CVRMSE(), strategy="exhaustive").run(X, data.y)
        for model in (None, fs.PLS(5), KNeighborsRegressor()):
            fs.Search(objective=fs.CVRMSE(model), strategy="forward").run(X, data.y)
    """

    def time_first_use(use_reference):
        with tempfile.TemporaryDirectory() as directory:
            run = partial(
                run_python, script, use_reference=use_reference, NUMBA_CACHE_DIR=directory
            )
            return time_call(run, warm_up=False)[0]

    reference_seconds, seconds = time_first_use(True), time_first_use(False)
    workload = "First use of least squares, its proof, PLS and k-NN"
    yield Comparison(workload, seconds, "the reference checkout", reference_seconds, 2, "")


CASES = {
    "selector": benchmark_selector,
    "command_line": benchmark_command_line,
    "compilation": benchmark_compilation,
}

if __name__ == "__main__":
    run_cases(CASES)

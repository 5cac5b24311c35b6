"""Measure time and memory on tall and wide tables. Run: python benchmarks/scale.py

Each measurement runs in a new process. Memory is the peak resident set size minus its value
after the data is loaded and the kernels are compiled.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil
from harness import format_duration, time_call
from searches import make_forward_search

import fsearch as fs

SHAPES = [(10_000, 500), (100_000, 500), (200, 5_000), (200, 50_000)]
MAXRSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


def measure_search(objective, shape):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape)
    y = X[:, :10].sum(axis=1) + rng.standard_normal(len(X))
    search = make_forward_search(objective, 10)
    search.run(X[:200, :50], y[:200])
    baseline_bytes = psutil.Process().memory_info().rss
    seconds, _ = time_call(lambda: search.run(X, y).subset, 2)
    return seconds, resource.getrusage(
        resource.RUSAGE_SELF
    ).ru_maxrss * MAXRSS_UNIT_BYTES - baseline_bytes


def main():
    print("| Forward, 10 columns | Table | Data | Time | Additional memory |\n" + "|---" * 5 + "|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for objective in (fs.CVRMSE(), fs.RSS(), fs.CFS()):
            for n_rows, n_columns in SHAPES:
                seconds, memory = pool.submit(
                    measure_search, objective, (n_rows, n_columns)
                ).result()
                print(
                    f"| {type(objective).__name__} | {n_rows:,} × {n_columns:,} | "
                    f"{8 * n_rows * n_columns / 1e6:.0f} MB | {format_duration(seconds)} | "
                    f"{memory / 1e6:.0f} MB |"
                )


if __name__ == "__main__":
    main()

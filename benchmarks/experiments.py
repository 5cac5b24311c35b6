"""Measure the parallel speed-up of `fs.benchmark`, and its time and memory overhead per run."""

import tempfile
import tracemalloc

import attrs
from harness import Comparison, format_agreement, load_dataset, run_cases, time_call
from threadpoolctl import threadpool_limits

import fsearch as fs
from fsearch.data.samples import Samples

N_SMALL_RUNS = 10_000
MAX_OVERHEAD_SECONDS = 0.002


def benchmark_two_jobs():
    data = {"peach": load_dataset("peach")}
    methods = fs.grid(
        spaces=fs.Wavelengths(n_bands=40),
        objectives=fs.CVRMSE(fs.PLS(8)),
        strategies=["Annealing", "Tabu", "Genetic"],
        max_evaluations=3000,
    )

    def run_benchmark(n_jobs, seeds):
        runs = fs.benchmark(data, methods, seeds=seeds, n_jobs=n_jobs)
        return runs.to_frame().drop(columns="seconds")

    with threadpool_limits(1):
        seeds = max(4, round(40 / time_call(lambda: run_benchmark(1, 1), seconds=0.1)[0]))
        serial_seconds, serial_table = time_call(
            lambda: run_benchmark(1, seeds), seconds=1e-9, warm_up=False
        )
        parallel_seconds, parallel_table = time_call(
            lambda: run_benchmark(2, seeds), seconds=1e-9, warm_up=False
        )
    workload = f"{len(serial_table)} runs on peach in two jobs, cold start"
    yield Comparison(
        workload,
        parallel_seconds,
        "one job",
        serial_seconds,
        1.7,
        format_agreement(serial_table.equals(parallel_table)),
    )


def benchmark_overhead():
    data = fs.datasets.make_spectra(30, 8)
    search = fs.Search(objective=fs.CVRMSE(), strategy=fs.RandomSearch(5), fold_seed=0)
    samples = Samples.from_arrays(data.X, data.y)

    def run_loop():
        searches = (attrs.evolve(search, random_state=seed) for seed in range(N_SMALL_RUNS))
        return [seeded_search.run_samples(samples).score for seeded_search in searches]

    def compute_scores(use_store, n_runs=N_SMALL_RUNS):
        with tempfile.TemporaryDirectory() as directory:
            runs = fs.benchmark(data, search, seeds=n_runs, store=directory if use_store else None)
        return runs.to_frame()["score"].tolist()

    def measure_peak_memory(use_store, n_runs):
        tracemalloc.start()
        compute_scores(use_store, n_runs)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak_bytes

    compute_scores(True, 2)
    loop_seconds, expected = time_call(run_loop, seconds=1e-9, warm_up=False)
    for use_store in (False, True):
        seconds, scores = time_call(lambda: compute_scores(use_store), seconds=1e-9, warm_up=False)
        peak_bytes = measure_peak_memory(use_store, N_SMALL_RUNS)
        peak_bytes -= measure_peak_memory(use_store, N_SMALL_RUNS // 10)
        bytes_per_run = peak_bytes / N_SMALL_RUNS / 0.9
        workload = (
            f"Each of {N_SMALL_RUNS:,} small runs, {'with' if use_store else 'without'} a store "
            f"(overhead {(seconds - loop_seconds) / N_SMALL_RUNS * 1e3:.2f} ms; "
            f"{bytes_per_run:.0f} B per row)"
        )
        max_seconds = loop_seconds / N_SMALL_RUNS + MAX_OVERHEAD_SECONDS
        peer = "a `for` loop, plus 2 ms"
        yield Comparison(
            workload,
            seconds / N_SMALL_RUNS,
            peer,
            max_seconds,
            1,
            format_agreement(scores == expected),
        )


CASES = {"two_jobs": benchmark_two_jobs, "overhead": benchmark_overhead}

if __name__ == "__main__":
    run_cases(CASES)

"""Time fsearch and a peer implementation in one run, and print a Markdown table of ratios."""

import argparse
import os
import shutil
import subprocess
import sys
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import pandas as pd

DATA_DIRECTORY = Path(
    os.environ.get("FSEARCH_DATA", Path(__file__).resolve().parents[2] / "shared" / "data")
)


class Comparison(NamedTuple):
    """One row of the output table."""

    workload: str
    fsearch_seconds: float
    peer: str
    peer_seconds: float
    target_speedup: float
    note: str


class PeerUnavailableError(Exception):
    """The peer implementation is not installed or cannot run."""


def load_dataset(name, target=None):
    """Return X and y of a public data set. The target is the first column; corn has four."""
    table = pd.read_csv(DATA_DIRECTORY / f"{name}.csv")
    return table.iloc[:, 4 if name == "corn" else 1 :].copy(), table[target or table.columns[0]]


def time_call(call, seconds=1.0, warm_up=True):
    """Repeat `call` for about `seconds`; return its median duration and its result."""
    if warm_up:
        call()
    durations = []
    while sum(durations) < seconds and len(durations) < 200:
        start = time.perf_counter()
        result = call()
        durations.append(time.perf_counter() - start)
    return sorted(durations)[len(durations) // 2], result


def time_interleaved(*calls, seconds=2.0, n_rounds=7, warm_up=True):
    """Apply `time_call` to the calls in alternation, so that machine speed drift affects all.

    Return the round with the median ratio of the first call's time to the fastest other call's.
    """
    seconds_per_call = seconds / len(calls) / n_rounds
    rounds = [
        [time_call(call, seconds_per_call, warm_up and not round_index) for call in calls]
        for round_index in range(n_rounds)
    ]
    rounds.sort(key=lambda timings: timings[0][0] / min(elapsed for elapsed, _ in timings[1:]))
    return rounds[n_rounds // 2]


def format_agreement(results_match):
    return "same" if results_match else "DIFFERENT"


def time_r_call(setup, call, output_expression, warm_up=True):
    """Return the duration of an R call and the tokens of `output_expression` on its `result`."""
    rscript = shutil.which("Rscript")
    if rscript is None:
        raise PeerUnavailableError("Rscript is not on PATH")
    script = f"""
        {setup}
        {call if warm_up else ""}
        seconds <- system.time(result <- {call})[["elapsed"]]
        cat("\\nRESULT", seconds, {output_expression})
    """
    process = subprocess.run(
        [rscript, "-"], input=script, capture_output=True, text=True, cwd=DATA_DIRECTORY
    )
    if process.returncode:
        raise PeerUnavailableError(process.stderr.strip()[-200:])
    seconds, *tokens = process.stdout.rpartition("RESULT")[2].split()
    return float(seconds), tokens


def run_python(script, *, use_reference=False, **environment):
    """Return the output of a script, run with this checkout or with FSEARCH_REFERENCE."""
    if use_reference and "FSEARCH_REFERENCE" not in os.environ:
        raise PeerUnavailableError("FSEARCH_REFERENCE names no other checkout")
    directory = Path(__file__).resolve().parent
    checkout = os.environ["FSEARCH_REFERENCE"] if use_reference else directory.parent
    environment = os.environ | environment | {"PYTHONPATH": str(directory)}
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, cwd=checkout, env=environment, text=True)


def format_duration(seconds):
    for unit, size in (("days", 86400), ("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def run_cases(cases):
    """Run the `cases` named on the command line (default all). Each yields `Comparison` rows."""
    parser = argparse.ArgumentParser(description=f"Cases: {', '.join(cases)}")
    parser.add_argument("cases", nargs="*", default=list(cases))
    warnings.simplefilter("ignore")
    print("| Workload | fsearch | Peer | Peer time | Ratio | Target | Note |\n" + "|---" * 7 + "|")
    for name in parser.parse_args().cases:
        try:
            for row in cases[name]():
                ratio = row.peer_seconds / row.fsearch_seconds
                ratio_text = f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.3g}"
                target = f"{row.target_speedup:,g}x"
                target += "" if ratio >= row.target_speedup else " MISSED"
                cells = [row.workload, format_duration(row.fsearch_seconds), row.peer]
                cells += [format_duration(row.peer_seconds), f"{ratio_text}x", target, row.note]
                print("|", " | ".join(cells), "|", flush=True)
        except (ImportError, PeerUnavailableError) as error:
            print(f"| {name} | | peer not installed: {error} | | | | |")

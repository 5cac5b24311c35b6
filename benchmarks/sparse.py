"""Sparse regression, mRMR and truncated PCA on large tables.

FSEARCH_L0LEARN_PYTHON, FSEARCH_ABESS_PYTHON and FSEARCH_MRMRS_PYTHON name the interpreter that
has each peer. The default is this interpreter.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import Comparison, PeerUnavailableError, run_cases, time_call, time_interleaved
from sklearn.decomposition import PCA

import fsearch as fs
from fsearch.data.table import Table

# Rows, columns, true features and signal-to-noise ratio.
PROBLEMS = [(1000, 1000, 20, 3), (1000, 10_000, 20, 3), (10_000, 2000, 50, 1)]


def generate_problem(n_rows, n_columns, size, signal_to_noise):
    """Return AR(1) columns of correlation 0.8, a target, and the true features."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_columns, n_rows))
    for column in range(1, n_columns):
        X[column] = 0.8 * X[column - 1] + 0.6 * X[column]
    support = np.arange(0, n_columns, n_columns // size)
    signal = X[support].sum(axis=0)
    y = signal + rng.normal(0, signal.std() / signal_to_noise**0.5, n_rows)
    return X.T.copy(), y, set(support.tolist())


def time_peer(peer, X, y, size):
    python = os.environ.get(f"FSEARCH_{peer.upper()}_PYTHON", sys.executable)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "problem.npz")
        np.savez(path, X=X, y=y, size=size)
        process = subprocess.run(
            [python, Path(__file__).with_name("sparse_peer.py"), peer, path],
            capture_output=True,
            text=True,
            env=os.environ | {"RAYON_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"},
        )
    if process.returncode:
        raise PeerUnavailableError(process.stderr.strip().rpartition("\n")[2])
    return json.loads(process.stdout.splitlines()[-1])


def compute_rss(X, y):
    design = np.column_stack([np.ones(len(X)), X])
    return ((y - design @ np.linalg.lstsq(design, y)[0]) ** 2).sum()


def compare_selection(peer, objective, strategy):
    for n_rows, n_columns, size, signal_to_noise in PROBLEMS:
        X, y, support = generate_problem(n_rows, n_columns, size, signal_to_noise)
        peer_seconds, peer_subset = time_peer(peer, X, y, size)
        search = fs.Search(objective=objective, strategy=strategy, min_size=size, max_size=size)
        seconds, result = time_call(partial(search.run, X, y))
        ratio = compute_rss(X[:, result.subset], y) / compute_rss(X[:, peer_subset], y)
        note = (
            f"RSS {ratio:.4f} of the peer's{' HIGHER' if ratio > 1 + 1e-9 else ''}; true features "
            f"{len(support & set(result.subset))} and {len(support & set(peer_subset))}"
        )
        workload = f"{type(objective).__name__}, {size} of {n_rows:,} x {n_columns:,}"
        yield Comparison(workload, seconds, peer, peer_seconds, 2, note)


def compare_pca():
    rng = np.random.default_rng(0)
    for name, rank in (("30 factors and noise", 30), ("noise only", 0)):
        X = rng.standard_normal((10_000, 5000))
        X += (
            rng.standard_normal((10_000, rank))
            * 0.9 ** np.arange(rank)
            @ rng.standard_normal((rank, 5000))
        )
        (seconds, units), (peer_seconds, peer) = time_interleaved(
            lambda X=X: fs.PrincipalComponents(20).fit(Table.from_data(X), X[:, 0], 0),
            partial(PCA(20, svd_solver="randomized", random_state=0).fit, X),
            n_rounds=1,
            warm_up=False,
        )
        expected = PCA(20, svd_solver="covariance_eigh").fit(X).components_
        error, peer_error = (
            np.abs(model.components_ - expected).max() for model in (units.transformer, peer)
        )
        note = f"error {error:.0e}{' INEXACT' if error > 1e-8 else ''}; the peer's {peer_error:.0e}"
        workload = f"20 PCs of 10,000 x 5,000, {name}"
        yield Comparison(workload, seconds, "randomized PCA", peer_seconds, 1, note)


if __name__ == "__main__":
    floating = fs.Forward(floating=True)
    run_cases(
        {
            "l0learn": partial(compare_selection, "l0learn", fs.RSS(), floating),
            "abess": partial(compare_selection, "abess", fs.RSS(), floating),
            "mrmrs": partial(compare_selection, "mrmrs", fs.MRMR(redundancy=0.5), fs.Forward()),
            "pca": compare_pca,
        }
    )

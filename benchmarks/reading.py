"""read_table against pandas.read_csv on generated CSV files of 100 MB."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Comparison, format_agreement, run_cases, time_interleaved

import fsearch as fs


def make_spectra_table():
    data = fs.datasets.make_spectra(15_500, 700)
    return data.X.assign(content=data.y)


def make_tall_table():
    values = np.random.default_rng(0).normal(size=(1_170_000, 9))
    return pd.DataFrame(values, columns=[*"abcdefgh", "content"])


def compare_reading(make_table):
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "table.csv"
        make_table().to_csv(path, index=False, float_format="%.6f")
        (seconds, data), (peer_seconds, frame) = time_interleaved(
            lambda: fs.read_table(path, "content"), lambda: pd.read_csv(path), n_rounds=3
        )
        workload = f"read_table, {len(frame):,} rows, {path.stat().st_size / 1e6:.0f} MB"
    note = format_agreement(np.allclose(data.X, frame.drop(columns="content")))
    yield Comparison(workload, seconds, "`pandas.read_csv`", peer_seconds, 0.5, note)


if __name__ == "__main__":
    tables = {"spectra": make_spectra_table, "tall": make_tall_table}
    run_cases({name: partial(compare_reading, make) for name, make in tables.items()})

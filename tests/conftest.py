import functools
import json
import os
import signal
from pathlib import Path

import pandas as pd
import pytest

import fsearch as fs

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_configure():
    # A background job inherits SIG_IGN. With a handler installed, subprocesses get the default.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data_dir():
    if not DATA.is_dir():
        if os.environ.get("CI") == "true":
            pytest.fail(f"CI needs the public data sets in {DATA}")
        pytest.skip("the public data sets are not in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def real(data_dir):
    """Load a public data set by name, without fsearch's own reader. Corn's target is protein."""

    @functools.cache
    def load(name):
        table = pd.read_csv(data_dir / f"{name}.csv")
        if name == "corn":
            return fs.Dataset(table.iloc[:, 4:], table["protein"])
        return fs.Dataset(table.iloc[:, 1:], table.iloc[:, 0])

    return load


@pytest.fixture(scope="session")
def reference(data_dir):
    return json.loads((data_dir / "reference.json").read_text())

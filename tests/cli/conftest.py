import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import fsearch as fs
from fsearch.cli import main
from fsearch.core.registry import get_registry


@pytest.fixture(autouse=True)
def _isolate_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "1000")
    monkeypatch.setattr(get_registry(), "entries", list(get_registry().entries))


@pytest.fixture
def cli():
    """Run a command line in process, and check its exit code."""

    def invoke(command_line, exit_code=0):
        result = CliRunner().invoke(main, shlex.split(command_line), catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    return invoke


@pytest.fixture
def spectra():
    """spectra.csv: IDs, the target `fat`, a second reference value, and 100 channels."""
    data = fs.datasets.make_spectra(30, 100)
    table = data.X.assign(fat=data.y, oil=data.y / 2).rename(index="s{}".format)
    table.rename_axis("Sample").to_csv("spectra.csv")
    return data


@pytest.fixture
def regression_table():
    """table.csv: y is a + c, with a little noise, and the rows are sorted by it."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(40, 4)), columns=list("abcd"))
    table["y"] = table["a"] + table["c"] + rng.normal(0, 0.1, 40)
    table = table.sort_values("y", ignore_index=True)
    table.to_csv("table.csv", index=False)
    return table

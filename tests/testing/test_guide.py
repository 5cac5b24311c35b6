"""The package of docs/plugins.md, built from the page's own blocks outside the checkout."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

GUIDE = Path(__file__).resolve().parents[2] / "docs" / "plugins.md"
FILE_BLOCK = re.compile(r"```\w+\n# (\S+\.(?:py|toml))(?:, continued)?\n(.*?)```", re.DOTALL)


@pytest.fixture(scope="module")
def run_python(tmp_path_factory):
    """Return a function that runs Python with the guide's package installed and returns stdout."""
    source, site, empty = map(tmp_path_factory.mktemp, ["my-methods", "site", "empty"])
    (source / "my_methods").mkdir()
    for name, text in FILE_BLOCK.findall(GUIDE.read_text(encoding="utf-8")):
        with (source / name).open("a", encoding="utf-8") as file:
            file.write(text)
    (source / "compare.py").rename(empty / "compare.py")

    def run_interpreter(*arguments):
        process = subprocess.run(
            [sys.executable, *arguments],
            cwd=empty,
            env={**os.environ, "PYTHONPATH": str(site)},
            capture_output=True,
            text=True,
        )
        assert process.returncode == 0, process.stderr
        return process.stdout

    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    run_interpreter("-m", "pip", "install", *offline, "--target", site, source)
    return run_interpreter


def test_plugin_appears_in_list_command(run_python):
    output = run_python("-c", "from fsearch.cli import main; main()", "list")
    for name in ("sum_correlation", "SizeScaledRMSE", "Restarts", "Peaks", "Covariance"):
        assert name in output


def test_plugin_registers_and_runs_in_parallel_benchmark(run_python):
    code = """
from compare import MeanOfLines, fs, methods, runs
from fsearch.core.registry import get_registry

assert not get_registry().load_errors
assert len([entry.load() for entry in get_registry().entries if "my-methods" in entry.plugin]) == 7
data, frame = fs.datasets.make_spectra(), runs.to_frame()
assert len(frame) == 4
for name, search in methods.items():
    here = search.run(data.X, data.y)
    [there] = frame[(frame["method"] == name) & (frame["seed"] == 0)]["score"]
    assert abs(there - here.score) < 1e-9
fs.testing.check_objective(fs.CVRMSE(MeanOfLines()))
print(here.engine)
"""
    assert run_python("-c", code).endswith("stored lines\n")

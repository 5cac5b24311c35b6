import runpy
import sys
from pathlib import Path

import matplotlib
import pytest

import fsearch as fs

SCRIPT = Path(__file__).resolve().parents[2] / "docs" / "examples" / "peach_strategies.py"


@pytest.mark.slow
def test_script_compares_every_strategy_with_optimum(data_dir, tmp_path, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(SCRIPT), str(data_dir / "peach.csv")])
    script = runpy.run_path(str(SCRIPT))
    table = script["runs"].to_frame()
    assert set(table["status"]) == {"ok"}
    assert set(table["optimum"].round(6)) == {1.182897}
    public_objects = (getattr(fs, name) for name in fs.__all__)
    builtin_strategies = {
        cls for cls in public_objects if isinstance(cls, type) and issubclass(cls, fs.Strategy)
    }
    used_strategies = {type(search.strategy) for search in script["methods"].values()}
    assert used_strategies == builtin_strategies - {fs.Strategy}
    assert {path.suffix for path in tmp_path.iterdir()} == {".html", ".png"}

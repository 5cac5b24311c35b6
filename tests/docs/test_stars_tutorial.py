import re
import runpy
from pathlib import Path

import matplotlib
import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"


@pytest.mark.slow
def test_script_output_matches_tutorial(data_dir, tmp_path, capsys):
    matplotlib.use("Agg")
    runpy.run_path(str(DOCS / "examples" / "stars.py"))["main"](data_dir / "stars.csv", tmp_path)
    printed = re.findall(r"^(.+?) +\d+ units +test RMSE (\S+)$", capsys.readouterr().out, re.M)
    page = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    documented = re.findall(r"^\| (.+?) \| \d+ \| (\S+) \|$", page, re.M)
    assert len(printed) == 12
    assert {name: float(rmse) for name, rmse in printed} == pytest.approx(
        {name: float(rmse) for name, rmse in documented}, rel=0.05
    )
    assert len(list(tmp_path.glob("*.png"))) == 7

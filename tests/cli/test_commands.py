import io
import json
import os
import subprocess
import sys
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import fsearch as fs
from fsearch.cli.methods import select_estimator
from fsearch.core.registry import Registration, get_registry
from fsearch.data.samples import Samples


def test_help_does_not_import_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "fsearch", "run", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Usage: fsearch run" in result.stdout
    assert "click" in result.stderr
    assert "numpy" not in result.stderr


@pytest.mark.slow
def test_closed_pipe_is_ignored_and_outputs_are_written(regression_table):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = ["-m", "fsearch", "rank", "table.csv", "--target", "y", "--csv", "ranks.csv"]
    result = subprocess.run([sys.executable, *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")
    assert len(pd.read_csv("ranks.csv")) == 4


def test_rank(cli, regression_table):
    expected = regression_table.corr()["y"].drop("y").abs().sort_values(ascending=False)
    ranking = json.loads(cli("rank table.csv --target y --json -").stdout)
    assert [row["name"] for row in ranking] == list(expected.index)
    assert [row["score"] for row in ranking] == pytest.approx(list(expected))
    output = cli("rank table.csv --target y --ranker spearman --top 1").stdout
    assert f"{regression_table.corr('spearman')['y'].drop('y').max():.4g}\nand 3 more" in output


def test_formulas_and_control_characters_are_escaped(cli, regression_table):
    regression_table.rename(columns={"a": "=1+1", "c": "red\x1b[31m"}).to_csv(
        "table.csv", index=False
    )
    assert "red\\x1b" in cli("rank table.csv --target y --csv r.csv").stdout.partition("Rank")[2]
    assert "'=1+1" in pd.read_csv("r.csv")["name"].tolist()


def test_predict_matches_columns_by_name(cli, regression_table):
    cli("run table.csv --target y --max-size 2 --no-nested --save m")
    new = regression_table[["d", "c", "b", "a"]].head(3).assign(note="x", ID=["p", "q", "r"])
    new.to_csv("new.csv", index=False, sep=";", decimal=",")
    output = pd.read_csv(io.StringIO(cli("predict m new.csv").stdout))
    model = LinearRegression().fit(regression_table[["a", "c"]], regression_table["y"])
    assert output["sample"].tolist() == ["p", "q", "r"]
    assert output["predicted"].to_numpy() == pytest.approx(model.predict(new[["a", "c"]]))


def test_predict_applies_recipe_to_relabeled_spectrum(cli, spectra):
    cli("run spectra.csv --target fat --no-nested --save m")
    new = spectra.X.iloc[:1, ::-1].rename(columns="{:g} nm".format)
    new.to_csv("new.csv", index=False)
    cli("predict m new.csv --output p.csv")
    expected = fs.recipes.for_data(spectra.X, spectra.y).run(spectra.X, spectra.y)
    assert pd.read_csv("p.csv")["predicted"][0] == pytest.approx(expected.predict(spectra.X)[0])


@pytest.mark.parametrize(("cell", "expected"), [("2", "high"), ("1", "low"), ("", "unknown")])
def test_predict_preserves_text_column_type(cli, cell, expected):
    grades = {"1": "low", "2": "high", "a": "low", "b": "high", "c": "low", None: "unknown"}
    table = pd.DataFrame({"grade": [*grades] * 5, "other": 0.5})
    search = fs.Search(objective=fs.CFS(), strategy="forward")
    model, _ = select_estimator(search, Samples.from_arrays(table, [*grades.values()] * 5))
    search.run(table, [*grades.values()] * 5).with_model(model).save("m")
    Path("new.csv").write_text(f"grade,other\n{cell},0.5\n")
    assert f'1,"{expected}"' in cli("predict m new.csv").stdout


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("predict m short.csv", "no column 'b', which the saved result needs"),
        ("predict m missing.csv", "sample 3 has no number in the column 'a'"),
        ("predict table.csv m", "table.csv"),
        ("predict m table.csv --output m", "would overwrite"),
        ("predict filter table.csv", "no model"),
    ],
)
def test_predict_rejects_invalid_input(cli, regression_table, command_line, message):
    X, y = regression_table.drop(columns="y"), regression_table["y"]
    fs.Search(objective=fs.CVRMSE(), strategy="forward").run(X, y).save("m")
    fs.Search(objective=fs.CFS(), strategy="forward").run(X, y).save("filter")
    X.drop(columns="b").to_csv("short.csv", index=False)
    X.assign(a=np.where(X.index == 2, np.nan, X["a"])).to_csv("missing.csv", index=False)
    result = cli(command_line, 1)
    assert message in result.stderr
    assert not result.stdout


def test_list_shows_parameters_and_plugin_errors(cli, monkeypatch):
    @fs.register
    @attrs.frozen
    class CustomStrategy(fs.Strategy):
        """Does nothing."""

        depth: int = 3

    get_registry().entries.append(Registration("ranker", "Gone", "no_such_module:Gone", "theirs"))
    monkeypatch.setattr(get_registry(), "load_errors", {"faulty": "ImportError: no"})
    output = cli("list").stdout
    for expected in (
        "CustomStrategy(depth=3)  [from",
        "Does nothing.",
        "Gone  [broken]",
        "faulty is broken",
    ):
        assert expected in output
    assert output.count("[broken]") == 1
    assert "Forward" not in cli("list objectives").stdout
    assert "band_width : int" in cli("list wavelengths").stdout
    assert "Did you mean 'Forward'" in cli("list forwad", 1).stderr


CONFIG = """
seeds = 2
cv = 4
store = "store"

[datasets.table]
file = "../table.csv"
target = "y"

[methods.greedy]
objective = "CVRMSE(cv=3)"
strategy = "Forward"
max_size = 2

[methods.everything]
model = "LinearRegression"

[grid]
objectives = "BIC"
strategies = ["Backward", "Forward(floating=True)"]
"""


def write_config(text=CONFIG, encoding="utf-8"):
    Path("configs").mkdir(exist_ok=True)
    Path("configs/p.toml").write_text(text, encoding)


def test_benchmark(cli, regression_table):
    write_config(encoding="utf-8-sig")
    cli("benchmark configs/p.toml --csv runs.csv")
    runs = pd.read_csv("runs.csv")
    assert len(runs) == 8
    assert set(runs["status"]) == {"ok"}
    single = "run table.csv --target y --objective CVRMSE(cv=3) --max-size 2 --cv 4 --json -"
    expected = json.loads(cli(single).stdout)
    greedy = runs[runs["method"] == "greedy"].iloc[0]
    assert greedy["score"] == pytest.approx(expected["search_score"])
    assert greedy["held_out"] == pytest.approx(expected["assessment"]["rmse"])

    rerun = cli("benchmark configs/p.toml --json - --report")
    assert "8 from the store" in rerun.stderr
    assert len(json.loads(rerun.stdout)["summary"]) == 4
    assert "greedy" in Path("p-report.html").read_text("utf-8")
    assert "would overwrite" in cli("benchmark configs/p.toml --csv table.csv", 1).stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds", "seed", "Did you mean 'seeds'"),
        ("max_size = 2", "max_size = '2'", "[methods.greedy]: max_size must be an integer"),
        ("max_size = 2", "seeds = 2", "above the first"),
        ('target = "y"', "", "[datasets.table]: target is missing"),
        ('target = "y"', 'target = "z"', "[datasets.table]: table.csv has no column 'z'"),
        ('"Forward"', "Forward", "line 12"),
        ('"Forward"', '"Forwards"', "[methods.greedy]: strategy: There is no strategy"),
        ("[datasets.table]", "[datasets]", "must be a table"),
        ('model = "LinearRegression"', 'recipe = "best"', 'recipe must be "spectral"'),
    ],
)
def test_config_error_names_location(cli, regression_table, old, new, message):
    write_config(CONFIG.replace(old, new))
    assert message in cli("benchmark configs/p.toml", 1).stderr


def test_predict_preserves_leading_zeros(cli):
    lots = pd.Series(["01", "02", "A", "B", "C"] * 12)
    y = lots.map({"01": 20.0, "02": 10.0, "A": 0.5, "B": 1.5, "C": 2.5})
    pd.DataFrame({"lot": lots, "y": y}).to_csv("lots.csv", index=False)
    Path("new.csv").write_text("Sample,lot\na,01\nb,02\n")
    cli("run lots.csv --target y --no-nested --save lots.fsearch")
    output = cli("predict lots.fsearch new.csv").stdout.split()[1:]
    assert [float(command_line.split(",")[1]) for command_line in output] == pytest.approx(
        [20, 10], abs=0.5
    )

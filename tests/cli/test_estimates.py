"""Data on which a naive validation reports skill that does not exist."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

NEAREST_NEIGHBOUR = '--objective "CVScore(KNeighborsRegressor(1))" --strategy Forward --max-size 3'


def make_scans(specimens, seed=0, scan_count=3):
    """Return near-identical scans of each specimen, with a target that is noise."""
    rng = np.random.default_rng(seed)
    values = np.repeat(rng.normal(size=(len(specimens), 7)), scan_count, axis=0)
    values[:, :6] += rng.normal(0, 0.01, (len(values), 6))
    table = pd.DataFrame(values, columns=[*"abcdef", "y"])
    table.insert(0, "Sample", np.repeat([f"S{index:02}" for index in specimens], scan_count))
    return table


@pytest.fixture
def assess_file(cli):
    def run(arguments):
        output = cli(f"run {arguments} --json summary.json --predictions predictions.csv").output
        return json.loads(Path("summary.json").read_text())["assessment"], output

    return run


def test_scan_suffixes_are_grouped(assess_file):
    table = make_scans(range(20))
    table["Sample"] += np.tile(["_a", "_b", "_c"], 20)
    table.to_csv("scans.csv", index=False)
    assessment, output = assess_file(f"scans.csv --target y {NEAREST_NEIGHBOUR}")
    assert "20 specimens" in output
    assert assessment["r2"] < 0.3
    _, output = assess_file(f"scans.csv --target y {NEAREST_NEIGHBOUR} --no-groups")
    assert "20 specimens" not in output


def test_test_rows_of_training_specimens_are_excluded(assess_file):
    table = make_scans(range(30))
    table[:60].to_csv("train.csv", index=False)
    table[51:].to_csv("test.csv", index=False)
    assess_file(f"train.csv --target y {NEAREST_NEIGHBOUR} --test test.csv")
    assert set(pd.read_csv("predictions.csv").iloc[:, 0]) == set(table["Sample"][60:])


def test_training_file_is_rejected_as_test_file(cli):
    make_scans(range(20)).to_csv("train.csv", index=False)
    output = cli(f"run train.csv --target y {NEAREST_NEIGHBOUR} --test train.csv", 1).output
    assert "--allow-shared-specimens" in output
    assert "Selected" not in output


def test_disjoint_test_file_is_accepted(assess_file):
    make_scans(range(20)).to_csv("train.csv", index=False)
    make_scans(range(20, 30), seed=1).to_csv("test.csv", index=False)
    assess_file(f"train.csv --target y {NEAREST_NEIGHBOUR} --test test.csv")
    assert len(pd.read_csv("predictions.csv")) == 30


def test_random_walks_show_no_skill(assess_file):
    walks = np.random.default_rng(0).normal(size=(150, 9)).cumsum(axis=0)
    table = pd.DataFrame(walks, columns=[*"abcdefgh", "y"])
    table.insert(0, "date", pd.date_range("2020-01-01", periods=150))
    table.to_csv("walks.csv", index=False)
    assessment, output = assess_file("walks.csv --target y")
    assert "forward in time" in output
    assert not assessment["has_skill"]


def test_time_series_split_orders_panel_rows(assess_file):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(120, 4)), columns=[*"abc", "y"])
    table.insert(0, "date", np.tile(pd.date_range("2020-01-01", periods=20), 6))
    table.insert(0, "store", np.repeat(list("ABCDEF"), 20))
    table.to_csv("panel.csv", index=False)
    assess_file('panel.csv --target y --groups store --cv "TimeSeriesSplit(4)"')
    predictions = pd.read_csv("predictions.csv")
    assert len(predictions) == 96


def test_objective_metric_decides_verdict(assess_file):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 4)), columns=list("abcd"))
    table["y"] = np.where(table["a"] + rng.normal(size=400) > 2.2, "fraud", "valid")
    table.to_csv("rare.csv", index=False)
    objective = """--objective "CVScore(LinearDiscriminantAnalysis(), 'roc_auc')" """
    assessment, _ = assess_file(f"rare.csv --target y {objective} --strategy Forward")
    assert assessment["has_skill"]
    expected = roc_auc_score(table["y"] == "fraud", table["a"])
    assert assessment["roc_auc"] == pytest.approx(expected, abs=0.06)


def test_benchmark_config_accepts_scoring(cli, regression_table):
    Path("plan.toml").write_text(
        'cv = 3\nscoring = "neg_mean_absolute_error"\n'
        '[datasets.table]\nfile = "table.csv"\ntarget = "y"\n'
        '[methods.linear]\nmodel = "LinearRegression()"\n'
    )
    assert "neg_mean_absolute_error" in cli("benchmark plan.toml").output

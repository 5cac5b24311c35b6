import json
import os
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict

import fsearch as fs

RUN_TABLE = "run table.csv --target y"
RUN_BANDS = "run spectra.csv --target fat --space 'Wavelengths(band_width=4)' --max-size 2"


def run_as_json(cli, command_line):
    return json.loads(cli(f"{command_line} --json -").stdout)


def compute_shuffled_rmse(table, columns, seed):
    folds = KFold(5, shuffle=True, random_state=seed)
    predicted = cross_val_predict(LinearRegression(), table[columns], table["y"], cv=folds)
    return np.sqrt(np.mean((predicted - table["y"]) ** 2))


@pytest.mark.parametrize("seed", [0, 3])
def test_metrics_match_shuffled_folds(cli, regression_table, seed):
    command_line = f"{RUN_TABLE} --objective CVRMSE --max-size 2 --seed {seed}"
    summary = run_as_json(cli, command_line)
    selected_rmse, baseline_rmse = (
        compute_shuffled_rmse(regression_table, list(names), seed) for names in ("ac", "abcd")
    )
    assert summary["names"] == ["a", "c"]
    assert summary["search_score"] == pytest.approx(selected_rmse)
    assert summary["assessment"]["rmse"] == pytest.approx(selected_rmse)
    assert summary["assessment"]["baseline_rmse"] == pytest.approx(baseline_rmse)
    output = cli(command_line).stdout
    assert f"Nested error:  RMSE {selected_rmse:.4g}" in output
    assert f"Baseline:      RMSE {baseline_rmse:.4g}" in output
    assert "not a prediction error" in output


def test_explicit_splitter_is_preserved(cli, regression_table):
    summary = run_as_json(
        cli, f"{RUN_TABLE} --objective 'CVRMSE(cv=KFold(4))' --cv 'KFold(2)' --max-size 2"
    )
    search = fs.Search(objective=fs.CVRMSE(cv=4), strategy="forward", max_size=2)
    X, y = regression_table[list("abcd")], regression_table["y"]
    assert summary["search_score"] == pytest.approx(search.run(X, y).score)
    assert summary["assessment"]["rmse"] == pytest.approx(fs.assess(search, X, y, cv=2).rmse)


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.slow
def test_default_method_is_recipe_and_prints_as_python(cli, spectra, single):
    command_line = "run spectra.csv --target FAT" + " --single" * single
    expected = fs.recipes.for_data(spectra.X, spectra.y, single=single).run(spectra.X, spectra.y)
    assert run_as_json(cli, f"{command_line} --no-nested")["names"] == list(expected.names)
    script = {}
    exec(cli(f"{command_line} --python").stdout, script)
    assert script["method"].run(spectra.X, spectra.y).score == expected.score


def test_channels_print_as_ranges(cli, spectra):
    bands = "--space 'Wavelengths(band_width=4)' --include 1100-1142 --include 1156-1198"
    result = cli(
        f"run spectra.csv --target fat {bands} --include 2444-2486 --max-size 3 --no-nested"
    )
    assert "12 of 100 channels: 1100 to 1198, 2444 to 2486" in result.stdout
    assert "'oil'. --features chooses others" in result.stdout
    assert "Nested" not in result.stdout


@pytest.mark.slow
def test_demo_selects_known_bands(cli):
    result = cli("demo --json demo.json")
    assert "Known bands:   1174 to 1246, 1685 to 1765" in result.stdout
    summary = json.loads(Path("demo.json").read_text())
    assert any(1685 <= name <= 1765 for name in summary["names"])
    assert summary["assessment"]["rmse"] < summary["assessment"]["baseline_rmse"]


def test_all_outputs_are_consistent(cli, spectra):
    cli(f"{RUN_BANDS} --json a.json --csv a.csv --predictions held.csv --save a.fsearch --report")
    summary, held_out = json.loads(Path("a.json").read_text()), pd.read_csv("held.csv")
    assert pd.read_csv("a.csv")["feature"].tolist() == summary["features"]
    assert list(fs.load("a.fsearch").names) == summary["names"]
    assert summary["names"][0] in Path("spectra-report.html").read_text("utf-8")
    assert held_out["measured"].to_numpy() == pytest.approx(
        spectra.y[held_out["sample"].str[1:].map(int)]
    )
    error = np.sqrt(np.mean((held_out["predicted"] - held_out["measured"]) ** 2))
    assert error == pytest.approx(summary["assessment"]["rmse"])


def test_test_set_error(cli, regression_table):
    train, test = regression_table[::2], regression_table[1::2]
    train.to_csv("table.csv", index=False)
    test.iloc[:, ::-1].to_csv("test.csv", index=False)
    model = LinearRegression().fit(train[["a", "c"]], train["y"])
    expected = np.sqrt(np.mean((model.predict(test[["a", "c"]]) - test["y"]) ** 2))
    summary = run_as_json(cli, f"{RUN_TABLE} --max-size 2 --test test.csv")
    assert summary["assessment"]["rmse"] == pytest.approx(expected)


@pytest.mark.parametrize("n_specimens", [5, 10])
def test_splits_do_not_leak_specimens(cli, n_specimens):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n_specimens, 3)), columns=["a", "b", "y"])
    table.loc[table.index.repeat(3)].rename_axis("tree").to_csv("t.csv")
    # Replicates are equal, so a nearest neighbour from the same specimen would make no error.
    summary = run_as_json(
        cli, "run t.csv --target y --groups tree --objective 'CVRMSE(KNeighborsRegressor(1))'"
    )
    min_difference = np.diff(np.sort(table["y"])).min()
    assert summary["search_score"] >= min_difference
    assert summary["assessment"]["rmse"] >= min_difference


def test_noise_has_negative_held_out_r2(cli):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 201))).add_prefix("gene")
    table.to_csv("noise.csv", index=False)
    summary = run_as_json(cli, "run noise.csv --target gene0 --objective CVRMSE --max-size 8")
    assert summary["search_score"] < 0.7 * table["gene0"].std()
    assert summary["assessment"]["r2"] < 0


def test_filter_default_model_accepts_text_and_missing_values(cli):
    table = fs.datasets.make_xor(2).X.map({0: "off", 1: "on"}.get)
    table["kind"] = np.where(table["x1"] == table["x4"], "same", "other")
    table.loc[0, "x5"] = None
    table.to_csv("xor.csv", index=False)
    result = cli(
        "run xor.csv --target kind --objective Consistency --strategy Exhaustive --cv 2 --save m"
    )
    assert "a random forest, as Consistency has none" in result.stdout
    assert "2 of 5: x1, x4" in result.stdout
    cli("predict m xor.csv --output p.csv")
    assert pd.read_csv("p.csv")["predicted"].tolist() == table["kind"].tolist()


def test_multiple_targets_are_pooled_or_rejected(cli, regression_table):
    assert "d, with selection: RMSE" in cli(f"{RUN_TABLE} --target d --objective CVRMSE").stdout
    assert "takes one target" in cli(f"{RUN_TABLE} --target d --objective CFS", 1).stderr


def test_failed_scores_are_counted(cli, regression_table):
    @fs.register
    @fs.objective(direction="maximize")
    def partial_score(X, y):
        return np.nan if X.shape[1] > 1 else np.corrcoef(X[:, 0], y)[0, 1]

    output = cli(f"{RUN_TABLE} --objective partial_score").stdout
    assert "7 subsets, 3 failed" in output
    assert "ridge regression, as partial_score has none" in output


@pytest.mark.slow
def test_checkpoint_and_jobs_do_not_change_result(cli, regression_table):
    expected = run_as_json(cli, RUN_TABLE)
    for _ in range(2):
        assert run_as_json(cli, f"{RUN_TABLE} --checkpoint checkpoint --jobs 2") == expected
    assert Path("checkpoint").stat().st_size > 100


@pytest.mark.parametrize("stopped_search", [1, 2], ids=["in the search", "in an outer fold"])
def test_interrupt_reports_best_subset_and_preserves_existing_files(
    cli, regression_table, stopped_search
):
    started = []

    @fs.register
    @attrs.frozen
    class Interrupting(fs.Strategy):
        def search(self, evaluator, rng):
            started.append(evaluator.cost([2]))
            if len(started) == stopped_search:
                raise KeyboardInterrupt

    Path("old.csv").write_text("earlier")
    result = cli(f"{RUN_TABLE} --strategy Interrupting --csv old.csv --save new", 130)
    assert "1 of 4: c" in result.stdout
    assert ("the best so far" in result.stdout) == (stopped_search == 1)
    assert len(started) == stopped_search
    assert Path("old.csv").read_text() == "earlier"
    assert fs.load("new").names == ("c",)


@pytest.mark.parametrize(
    "outputs",
    [
        "--csv table.csv",
        "--json ./directory/../table.csv",
        "--report soft",
        "--save hard",
        "--checkpoint ~/table.csv",
        "--test other.csv --predictions other.csv",
        "--targets-file other.csv --csv other.csv",
        "--csv new --json directory/../new",
        "--csv table-report.html --report",
        "--csv directory",
        "--csv absent/a.csv",
        "--csv -",
    ],
)
def test_outputs_are_validated_before_reading(
    cli, regression_table, outputs, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("directory").mkdir()
    Path("soft").symlink_to("table.csv")
    os.link("table.csv", "hard")
    Path("other.csv").write_bytes(Path("table.csv").read_bytes())
    before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    result = cli(f"{RUN_TABLE} {outputs}", 1)
    assert not result.stdout
    assert result.stderr.startswith("Error: --")
    assert {path: path.read_bytes() for path in Path().iterdir() if path.is_file()} == before


@pytest.mark.parametrize(
    ("command_line", "exit_code", "message"),
    [
        ("run absent.csv --target y", 1, "absent.csv"),
        ("run table.csv --target yy", 1, "for --target. Did you mean 'y'?"),
        (f"{RUN_TABLE} --min-size 3 --max-size 2", 1, "--min-size 3 is above --max-size 2"),
        (f"{RUN_TABLE} --include 2", 1, "not the name of a unit"),
        (f"{RUN_TABLE} --cv 100", 1, "--cv: "),
        (f"{RUN_TABLE} --estimator KFold", 1, "must be a scikit-learn model"),
        (f"{RUN_TABLE} --objective 'CVRMSE(SVR(C=-1))'", 1, "'C' parameter"),
        (f"{RUN_TABLE} --jobs 0", 1, "jobs"),
        (f"{RUN_TABLE} --python --csv a", 2, "runs nothing"),
        (f"{RUN_TABLE} --no-nested --predictions a", 2, "holds nothing out"),
    ],
)
def test_error_is_single_line(cli, regression_table, command_line, exit_code, message):
    last = cli(command_line, exit_code).stderr.splitlines()[-1]
    assert last.startswith("Error: ")
    assert message in last


@pytest.mark.slow
def test_corn_requires_only_target(cli, data_dir):
    summary = run_as_json(cli, f"run {data_dir / 'corn.csv'} --target protein --no-nested")
    assert summary["n_features"] == 700
    assert all(isinstance(name, float) for name in summary["names"])

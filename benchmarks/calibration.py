"""Simulations of how often the interval covers, and how often noise is reported as skill.

python benchmarks/calibration.py coverage [--runs 400]
python benchmarks/calibration.py noise [--runs 200]
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from click.testing import CliRunner
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import KFold, RepeatedKFold

import fsearch as fs
from fsearch.cli import main as command_line

# Each design has two unit coefficients, and on half of its columns a weak one, at about the size
# where selection and all columns predict equally well.
DESIGNS = {
    "50 x 10": {"rows": 50, "columns": 10, "weak": 0.17},
    "200 x 10": {"rows": 200, "columns": 10, "weak": 0.08},
    "60 x 20": {"rows": 60, "columns": 20, "weak": 0.25},
    "100 x 10 in 10 groups": {"rows": 100, "columns": 10, "weak": 0.12, "group_count": 10},
    "50 x 10, folds repeated 4 times": {"rows": 50, "columns": 10, "weak": 0.17, "repeats": 4},
    "50 x 10, 50 test rows": {"rows": 50, "columns": 10, "weak": 0.15, "test_rows": 50},
    "50 x 10, 500 test rows": {"rows": 50, "columns": 10, "weak": 0.15, "test_rows": 500},
    "100 x 6, classes": {"rows": 100, "columns": 6, "weak": 0.1, "classes": True},
    "50 x 30 noise": {"rows": 50, "columns": 30, "weak": 0, "strong": 0},
}


def simulate_assessment(
    seed, rows, columns, weak, strong=1, group_count=0, repeats=1, test_rows=0, classes=False
):
    rng = np.random.default_rng(seed)
    coefficients = np.zeros(columns)
    coefficients[:2], coefficients[2 : 2 + columns // 2] = strong, weak
    X = rng.normal(size=(rows + test_rows, columns))
    y = X @ coefficients + rng.normal(size=len(X))
    options = {"cv": RepeatedKFold(n_splits=5, n_repeats=repeats), "groups": False}
    if group_count:
        options["groups"] = np.arange(rows) % group_count
        y += rng.normal(0, 0.5, group_count)[options["groups"]]
    objective = fs.CVRMSE(cv=KFold(5, shuffle=True))
    if classes:
        y, objective = y > 0, fs.CVScore(LinearDiscriminantAnalysis())
    if test_rows:
        options = {"test": (X[rows:], y[rows:]), "groups": False}
    search = fs.Search(objective=objective, strategy="forward")
    return fs.assess(search, X[:rows], y[:rows], progress=False, **options)


def measure_coverage(run_count):
    print("| Design | Mean difference | Coverage | Excludes zero |\n|---|---|---|---|")
    for name, design in DESIGNS.items():
        assessments = (simulate_assessment(seed, **design) for seed in range(run_count))
        difference, low, high = np.array([(x.difference, *x.interval) for x in assessments]).T
        mean = difference.mean()
        coverage, excludes_zero = (low <= mean) & (mean <= high), (low > 0) | (high < 0)
        print(f"| {name} | {mean:+.3f} | {coverage.mean():.1%} | {excludes_zero.mean():.1%} |")


NOISE_KINDS = ("replicates", "scan suffixes", "counters", "dated walks", "undated walks")


def make_noise_table(seed):
    """Return the kind of problem, and a table whose target is independent of its features."""
    rng, kind = np.random.default_rng(seed), NOISE_KINDS[seed % len(NOISE_KINDS)]
    if kind in ("replicates", "scan suffixes"):
        specimen_count, scan_count = rng.integers(15, 40), rng.integers(2, 5)
        specimens = np.arange(specimen_count).repeat(scan_count)
        X = rng.normal(size=(specimen_count, 30)).cumsum(axis=1)[specimens]
        noise = rng.normal(0, 10 ** rng.uniform(-2, -0.7), X.shape)
        table = pd.DataFrame(X + noise, columns=range(1000, 1060, 2))
        y = rng.normal(size=specimen_count).round(3)
        table["y"] = (np.where(y > np.median(y), "good", "bad") if seed % 2 else y)[specimens]
        if kind == "scan suffixes":
            table["Sample"] = [
                f"S{x}_{'abcd'[row % scan_count]}" for row, x in enumerate(specimens)
            ]
        return kind, table.sample(frac=1, random_state=seed) if seed % 3 else table
    row_count = rng.integers(60, 300)
    values = rng.normal(size=(row_count, 9))
    table = pd.DataFrame(values if kind == "counters" else values.cumsum(axis=0))
    table.columns = [*"abcdefgh", "y"]
    if kind == "counters":
        return kind, table.sort_values("y").assign(**{"No.": np.arange(row_count) + 101})
    if kind == "dated walks":
        table["date"] = pd.date_range("2020-01-01", periods=row_count)
    return kind, table


def measure_false_skill(run_count):
    claims = defaultdict(list)
    with TemporaryDirectory() as directory:
        table_path, json_path = Path(directory, "noise.csv"), Path(directory, "run.json")
        for seed in range(run_count):
            kind, table = make_noise_table(seed)
            table.to_csv(table_path, index=False)
            arguments = ["run", table_path, "--target", "y", "--json", json_path, "--jobs", 1]
            outcome = CliRunner().invoke(command_line, list(map(str, arguments)))
            assert outcome.exit_code == 0, outcome.output
            has_skill = json.loads(json_path.read_text())["assessment"]["has_skill"]
            claims[kind].append(has_skill)
    claims["all"] = np.concatenate(list(claims.values()))
    print("| Noise with | Problems | Skill claimed |\n|---|---|---|")
    for kind, has_skill in claims.items():
        print(f"| {kind} | {len(has_skill)} | {np.mean(has_skill):.1%} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["coverage", "noise"])
    parser.add_argument("--runs", type=int)
    arguments = parser.parse_args()
    if arguments.case == "coverage":
        measure_coverage(arguments.runs or 400)
    else:
        measure_false_skill(arguments.runs or 200)

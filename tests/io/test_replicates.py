import numpy as np
import pandas as pd
import pytest

import fsearch as fs

SPECIMEN = np.repeat(np.arange(20), 3)
NAMES = pd.Series(SPECIMEN).map("oil {}".format)
RNG = np.random.default_rng(0)
SCANS = fs.datasets.make_spectra(20, 40).X.iloc[SPECIMEN].reset_index(drop=True)
SCANS += RNG.normal(0, 1e-4, SCANS.shape)
SCANS["y"] = RNG.normal(size=20).round(4)[SPECIMEN]
CLASSES = np.where(SPECIMEN % 2, "odd", "even")


def read_groups(table, tmp_path):
    table.to_csv(tmp_path / "data.csv", index=False)
    return fs.read_table(tmp_path / "data.csv", "y").groups


@pytest.mark.parametrize("n_rows", [60, 12])
@pytest.mark.parametrize(
    "labels",
    [
        {"ID": range(60), "Sample ID": NAMES},
        {"Sample No": range(60), "patient_id": NAMES},
        {"Name": NAMES},
        {"Sample": NAMES.mask(NAMES.duplicated())},
        {},
    ],
    ids=lambda labels: ", ".join(labels),
)
def test_replicates_are_grouped(labels, n_rows, tmp_path):
    groups = read_groups(SCANS.assign(**labels)[:n_rows], tmp_path)
    assert pd.factorize(groups)[0].tolist() == SPECIMEN[:n_rows].tolist()


def test_named_class_replicates_are_grouped_in_any_order(tmp_path):
    table = SCANS.assign(Name=NAMES, y=CLASSES).sample(frac=1, random_state=0)
    assert read_groups(table, tmp_path).tolist() == table["Name"].tolist()


@pytest.mark.parametrize(
    "columns",
    [
        {"y": CLASSES, "Origin": CLASSES},
        {"y": SPECIMEN % 4},
        {"y": RNG.integers(20, size=60) / 10},
        {"y": RNG.normal(size=60), "Operator ID": SPECIMEN % 6, "Sample": range(60)},
    ],
)
def test_classes_batches_and_rounded_targets_are_not_groups(columns, tmp_path):
    independent = fs.datasets.make_spectra(60, 40).X
    assert read_groups(independent.assign(**columns), tmp_path) is None


@pytest.mark.parametrize(
    "labels",
    [
        {"Sample": NAMES + np.tile(["_a", "_b", "_c"], 20)},
        {"especimen": 4101 + SPECIMEN},
        {"Sample": SPECIMEN // 2 + 1},  # Each class numbers its specimens from 1.
    ],
    ids=["scan suffixes", "numeric codes", "IDs repeat across classes"],
)
def test_specimens_of_classes_are_grouped(labels, tmp_path):
    groups = read_groups(SCANS.assign(y=CLASSES, **labels), tmp_path)
    assert pd.factorize(groups)[0].tolist() == SPECIMEN.tolist()


@pytest.mark.parametrize("noise_count", [0, 1, 3])
def test_integer_feature_that_determines_the_target_is_kept(noise_count, tmp_path):
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(60, noise_count))).add_prefix("e")
    table.assign(dose=SPECIMEN, y=1.5 * SPECIMEN).to_csv(tmp_path / "data.csv", index=False)
    assert "dose" in fs.read_table(tmp_path / "data.csv", "y").X


def test_specimen_column_of_a_table_is_not_a_feature(tmp_path):
    table = SCANS.iloc[:, [0, 20, -1]].set_axis(["a", "b", "y"], axis=1).assign(donor=NAMES)
    table.to_csv(tmp_path / "data.csv", index=False)
    data = fs.read_table(tmp_path / "data.csv", "y")
    assert (list(data.X), data.groups.tolist()) == (["a", "b"], NAMES.tolist())
    data = fs.read_table(tmp_path / "data.csv", "y", groups=False)
    assert (list(data.X), data.groups) == (["a", "b", "donor"], None)
    assert data.has_independent_rows


@pytest.mark.parametrize("name", ["peach", "gasoline", "beer", "wheat", "stars"])
def test_public_spectra_with_tied_targets_get_no_groups(name, data_dir):
    path = data_dir / f"{name}.csv"
    assert fs.read_table(path, pd.read_csv(path, nrows=0).columns[0]).groups is None

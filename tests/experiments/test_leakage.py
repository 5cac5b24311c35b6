"""Replicates, time and row order do not leak into a default estimate."""

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import fsearch as fs
from fsearch.data.replicates import detect_replicates
from fsearch.data.samples import has_class_values

FORWARD = fs.Search(objective=fs.CVRMSE(), strategy="forward", max_size=3)
NEAREST = KNeighborsRegressor(1)


def make_replicates(seed=0, specimen_count=20, scan_count=3, noise=0.02):
    rng = np.random.default_rng(seed)
    specimens = np.arange(specimen_count).repeat(scan_count)
    X = rng.normal(size=(specimen_count, 30)).cumsum(axis=1)[specimens]
    return X + rng.normal(0, noise, X.shape), rng.normal(size=specimen_count)[specimens], specimens


def make_random_walks(seed=0, row_count=150):
    values = np.random.default_rng(seed).normal(size=(row_count, 9)).cumsum(axis=0)
    return values[:, 1:], values[:, 0]


def get_folds(assessment):
    return assessment.validation.outer.folds


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("noise", [0, 0.02, 0.2])
def test_assess_groups_unlabelled_replicates(noise, classes):
    X, y, specimens = make_replicates(noise=noise)
    order = np.random.default_rng(1).permutation(len(y))
    model, y = (KNeighborsClassifier(1), y > 0) if classes else (NEAREST, y)
    assessment = fs.assess(model, X[order], y[order])
    for train, test in get_folds(assessment):
        assert set(specimens[order][train]).isdisjoint(specimens[order][test])
    assert "of 20 specimens" in assessment.design
    assert assessment.verdict.startswith("No skill")
    assert fs.assess(model, X[order], y[order], groups=False).has_skill


def test_benchmark_and_result_report_group_replicates(tmp_path):
    X, y, specimens = make_replicates()
    detected, declared = (
        fs.benchmark({"scans": data}, [NEAREST], seeds=1) for data in ((X, y), (X, y, specimens))
    )
    assert detected.to_frame()["held_out"][0] == declared.to_frame()["held_out"][0]
    assert "replicates of 20 specimens" in repr(detected)
    assert "of 20 specimens" in FORWARD.run(X, y).report(tmp_path / "x.html").read_text("utf-8")


@pytest.mark.parametrize("template", ["S{}_{}", "S{} ({})", "leaf{}-rep{}.spc", "S{}.{}"])
def test_scan_suffixes_identify_specimens_whose_scans_differ(template):
    _, y, specimens = make_replicates()
    ids = pd.Index([template.format(name, row % 3) for row, name in enumerate(specimens)])
    X = np.random.default_rng(2).normal(size=(60, 5))
    groups = detect_replicates(X, y > 0, has_classes=True, ids=ids).groups
    assert pd.factorize(groups)[0].tolist() == specimens.tolist()


@pytest.mark.parametrize("seed", range(30))
def test_independent_rows_get_no_groups(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(10, 150), rng.integers(1, 40)
    labels = rng.integers(3, size=shape[0])
    tables = {
        "normal": rng.normal(size=shape),
        "smooth": rng.normal(size=shape).cumsum(axis=1),
        "discrete": rng.integers(2, size=shape).astype(float),
        "separated classes": rng.normal(size=shape) + 50 * labels[:, None],
    }
    ids = pd.Index([f"{'abc'[label]}_{row}" for row, label in enumerate(labels)])
    for kind, X in tables.items():
        assert detect_replicates(X, labels, has_classes=True, ids=ids) is None, kind
        assert detect_replicates(X, X[:, 0].round(), has_classes=False) is None, kind


@pytest.mark.slow
def test_public_data_gets_no_groups_except_for_duplicate_rows(data_dir):
    paths = [*data_dir.glob("*.csv"), *data_dir.glob("tabular/*"), *data_dir.glob("spectra/*")]
    for path in paths:
        table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
        if "specimen" in table:
            continue
        X, y = table.iloc[:, 1:].select_dtypes("number"), table.iloc[:, 0].to_numpy()
        replicates = detect_replicates(X.to_numpy(float), y, has_classes=has_class_values(y))
        if replicates is not None:
            assert len(set(replicates.groups)) == len(X.drop_duplicates()), path.name
        assert (replicates is not None) == (path.stem == "tecator"), path.name


def test_test_rows_from_training_specimens_are_left_out():
    X, y, specimens = make_replicates(specimen_count=30)
    is_test = (specimens >= 20) | ((specimens < 6) & (np.arange(90) % 3 == 0))
    assessment = fs.assess(NEAREST, X[~is_test], y[~is_test], test=(X[is_test], y[is_test]))
    assert assessment.to_frame()["row"].tolist() == list(range(6, 36))
    assert "6 of the 36 test rows" in repr(assessment)
    assert fs.assess(NEAREST, X, y, test=is_test).rmse == assessment.rmse


def test_training_rows_as_test_set_are_rejected_unless_allowed():
    X, y = make_random_walks()
    with pytest.raises(fs.InputError, match="150 of the 150 test rows"):
        fs.assess(NEAREST, X, y, test=(X, y))
    assert fs.assess(NEAREST, X, y, test=(X, y), allow_shared_specimens=True).rmse == 0


@pytest.mark.parametrize("classes", [False, True])
def test_equal_numbering_of_distinct_specimens_is_no_leak(classes):
    (X, y, specimens), (X_test, y_test, _) = make_replicates(0), make_replicates(1)
    if classes:
        y = y_test = specimens >= 10
    model = KNeighborsClassifier(1) if classes else NEAREST
    assessment = fs.assess(
        model, X, y, groups=specimens, test=fs.Dataset(X_test, y_test, specimens)
    )
    assert len(assessment.to_frame()) == 60


@pytest.mark.parametrize("name", ["y", "groups", "sample_weight", "times"])
def test_series_in_another_row_order_is_rejected(name):
    data = fs.datasets.make_spectra(20, 20)
    arguments = {"y": data.y, name: data.y.sort_values()}
    with pytest.raises(fs.InputError, match=rf"{name}\.loc\[X.index\]"):
        fs.assess(FORWARD, data.X, **arguments)
    if name != "times":
        for fit in (FORWARD.run, fs.SubsetRegressor(FORWARD).fit):
            with pytest.raises(fs.InputError, match="another order"):
                fit(data.X, **arguments)


def test_test_target_in_another_row_order_is_rejected():
    data = fs.datasets.make_spectra(30, 20)
    with pytest.raises(fs.InputError, match=r"In the test set.*another order"):
        fs.assess(FORWARD, data.X[:20], data.y[:20], test=(data.X[20:], data.y[20:][::-1]))


@pytest.mark.parametrize("cv", [None, TimeSeriesSplit(4)])
def test_no_training_row_is_later_than_a_test_row(cv):
    X, y = make_random_walks(row_count=180)
    order = np.random.default_rng(0).permutation(180)
    days, stores = (np.arange(180) // 6)[order], (np.arange(180) % 6)[order]
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    assessment = fs.assess(FORWARD, X[order], y[order], groups=stores, times=times, cv=cv)
    assert all(days[train].max() < days[test].min() for train, test in get_folds(assessment))
    assert "forward in time" in assessment.design
    assert assessment.verdict.startswith("No skill")


def test_forward_folds_keep_specimens_whole():
    X, y, specimens = make_replicates()
    for train, test in get_folds(fs.assess(NEAREST, X, y, cv=TimeSeriesSplit(5))):
        assert specimens[train].max() < specimens[test].min()


def test_report_follows_time_series_objective(tmp_path):
    search = attrs.evolve(FORWARD, objective=fs.CVRMSE(cv=TimeSeriesSplit(3)))
    page = search.run(*make_random_walks()).report(tmp_path / "x.html").read_text("utf-8")
    assert "forward in time" in page
    assert "No skill" in page


def test_random_walks_rarely_show_skill_and_real_signal_does():
    walks = [make_random_walks(seed) for seed in range(20)]
    assessments = [fs.assess(FORWARD, X, y, baseline=False) for X, y in walks]
    assert all("contiguous" in assessment.design for assessment in assessments)
    assert sum(assessment.has_skill for assessment in assessments) <= 1
    noise = np.random.default_rng(0).normal(0, 0.3, 150)
    X = walks[0][0]
    assert fs.assess(FORWARD, X, X[:, 0] - X[:, 1] + noise, times=np.arange(150)).has_skill


@pytest.mark.parametrize("part_sizes", [(60,), (40, 20)])
def test_rows_sorted_by_target_get_shuffled_folds(part_sizes):
    rng = np.random.default_rng(0)
    y = np.concatenate([np.sort(rng.normal(size=size)) for size in part_sizes])
    X = y[:, None] + rng.normal(size=(60, 4))
    expected = fs.assess(FORWARD, X, y, cv=KFold(5, shuffle=True, random_state=0))
    assert fs.assess(FORWARD, X, y).rmse == expected.rmse


def test_groups_reach_selector_inside_pipeline():
    X, y, specimens = make_replicates()
    pipeline = make_pipeline(SelectKBest(k="all"), fs.SubsetSelector(FORWARD), NEAREST)
    selector = fs.assess(pipeline, X, y > 0, groups=specimens).result.model[1]
    assert selector.result_.samples.groups.tolist() == specimens.tolist()


def make_incomplete_table(kind):
    rng = np.random.default_rng(0)
    if kind == "genotypes":
        return rng.integers(3, size=(40, 300)).astype(float), rng.normal(size=40)
    X, fill, fraction = rng.normal(size=(40, 30)), *{"nan": (np.nan, 0.15), "zero": (0, 0.7)}[kind]
    return np.where(rng.random(X.shape) < fraction, fill, X), rng.normal(size=40)


@pytest.mark.parametrize("kind", ["nan", "zero", "genotypes"])
def test_copied_rows_are_rejected_as_test_set(kind):
    X, y = make_incomplete_table(kind)
    with pytest.raises(fs.InputError, match="30 of the 30 test rows"):
        fs.assess(DecisionTreeRegressor(), X, y, test=(X[:30], y[:30]))


@pytest.mark.parametrize("kind", ["nan", "zero"])
def test_duplicates_with_missing_values_or_zeros_are_grouped(kind):
    X, y = make_incomplete_table(kind)
    assessment = fs.assess(DecisionTreeRegressor(), np.tile(X, (2, 1)), np.tile(y, 2))
    assert "of 40 specimens" in assessment.design


@pytest.mark.parametrize("make_steps", [lambda steps: steps + 1.5, np.abs])
def test_trending_target_is_not_taken_for_sorted(make_steps):
    skill_count = 0
    for seed in range(20):
        steps = np.random.default_rng(seed).normal(size=(150, 9))
        X, y = steps[:, 1:].cumsum(axis=0), make_steps(steps[:, 0]).cumsum()
        skill_count += fs.assess(FORWARD, X, y, baseline=False).has_skill
    assert skill_count <= 1


@pytest.mark.parametrize("convert", [pd.Index, lambda dates: dates.astype(str), pd.PeriodIndex])
def test_dates_in_index_order_the_folds(convert):
    X, y = make_random_walks()
    dates = pd.date_range("2020-01-01", periods=len(y), name="date")
    order = np.random.default_rng(0).permutation(len(y))
    assessment = fs.assess(FORWARD, pd.DataFrame(X, convert(dates)).iloc[order], y[order])
    assert all(order[train].max() < order[test].min() for train, test in get_folds(assessment))
    assert "specimens" not in assessment.design


@pytest.mark.parametrize("has_levels", [False, True])
def test_scan_prefix_or_index_level_identifies_specimens(has_levels):
    X, y, specimens = make_replicates(noise=3)
    levels = [[f"rep{row % 3}" for row in range(len(y))], [f"S{code:02}" for code in specimens]]
    index = pd.MultiIndex.from_arrays(levels[::-1])
    index = index if has_levels else [f"{scan}_{specimen}" for specimen, scan in index]
    assessment = fs.assess(NEAREST, pd.DataFrame(X, index), y)
    assert "of 20 specimens" in assessment.design


def test_explicit_folds_that_divide_detected_replicates_name_the_cause():
    X, y, _ = make_replicates()
    with pytest.raises(fs.InputError, match=r"treated as replicates.*groups=False"):
        fs.assess(NEAREST, X, y, cv=list(KFold(4, shuffle=True, random_state=0).split(X)))


def test_ids_that_cross_near_duplicates_do_not_merge_all_rows():
    X, y, days = make_replicates(scan_count=6)
    stores = [f"store {row % 6}" for row in range(len(y))]
    replicates = detect_replicates(X, y, has_classes=False, ids=pd.Index(stores))
    assert replicates.groups.tolist() == days.tolist()


@pytest.mark.parametrize("scan_count", [1, 3])
def test_replicates_of_long_table_are_detected(scan_count):
    X, y, specimens = make_replicates(specimen_count=7500 // scan_count, scan_count=scan_count)
    order = np.random.default_rng(0).permutation(len(y))
    replicates = detect_replicates(X[order], y[order], has_classes=False, use_target=False)
    groups = np.arange(len(y)) if replicates is None else replicates.groups
    assert groups.tolist() == pd.factorize(specimens[order])[0].tolist()


@pytest.mark.parametrize("seed", range(10))
def test_few_specimens_with_two_scans_are_detected(seed):
    X, y, specimens = make_replicates(seed, specimen_count=16, scan_count=2, noise=0.15)
    assert detect_replicates(X, y > np.median(y), has_classes=True).groups.tolist() == list(
        specimens
    )

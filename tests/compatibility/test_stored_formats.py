"""Files written by the release still open, and new files have the same schema."""

import json
import shutil
from base64 import b64decode

import numpy as np
import pytest

import fsearch as fs
from tests.compatibility.cases import (
    CHECKPOINT_CASE,
    FIXTURE_DIRECTORY,
    LAMBDA_CASE,
    STORED_CASES,
    run_benchmark,
)
from tests.compatibility.changed_searches import CHANGED_CASES
from tests.compatibility.snapshots import (
    collect_schema,
    read_log,
    read_manifest,
    summarize_result,
    summarize_runs,
    summarize_search,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

EXPECTED = json.loads((FIXTURE_DIRECTORY / "expected.json").read_text("utf-8"))

# Component parameters that the released files lack, and that load with their defaults.
ADDED_PARAMETERS = ("<fsearch:AIC>/model", "<fsearch:BIC>/model")
# Those that load with the values in `storage.schema.ADDED_PARAMETERS`.
ADDED_PARAMETERS += ("<fsearch:Derivative>/axis", "<fsearch:FillGaps>/axis")


def assert_matches(actual, expected, path=""):
    """Compare JSON values recursively: floats to a tolerance, and other values exactly."""
    if isinstance(expected, dict):
        for key, item in expected.items():
            assert_matches(actual[key], item, f"{path}/{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, item in enumerate(expected):
            assert_matches(actual[index], item, f"{path}/{index}")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-7, abs=1e-9, nan_ok=True), path
    else:
        assert actual == expected, path


def get_fixture_path(name):
    return FIXTURE_DIRECTORY / f"{name}.fsearch"


def read_schema(path):
    return {
        key for key in collect_schema(read_manifest(path)) if not key.endswith(ADDED_PARAMETERS)
    }


def read_checkpoint_entries(path):
    header, records = read_log(path)
    assert header == "fsearch checkpoint 1"
    content = b"".join(b64decode(entries) for _key, _position, entries in records)
    return np.frombuffer(content, [("checksum", "<u4"), ("score", "<f8")])


def read_store_schema(directory):
    (path,) = directory.glob("*.runs")
    header, records = read_log(path)
    assert header == "fsearch runs 1"
    return collect_schema([fields for _key, fields in records])


def test_every_fixture_has_a_case():
    assert {path.stem for path in FIXTURE_DIRECTORY.glob("*.fsearch")} == {*STORED_CASES, "lambda"}


@pytest.mark.parametrize("name", STORED_CASES)
def test_fixture_loads_with_expected_values(name):
    result = fs.load(get_fixture_path(name))
    assert_matches(summarize_result(result, STORED_CASES[name].data["X"]), EXPECTED[name])


@pytest.mark.parametrize("name", STORED_CASES)
def test_loaded_search_has_no_placeholder(name):
    # A placeholder has the repr of the original component but raises InputError when it is used.
    search = fs.load(get_fixture_path(name)).search
    actual = summarize_search(search.run(**STORED_CASES[name].data, progress=False))
    expected = EXPECTED[name]
    # A stored derivative keeps its released behaviour, but a stored strategy runs today's code.
    if name in CHANGED_CASES and not name.startswith("recipe"):
        expected = summarize_search(STORED_CASES[name].compute_result())
    assert_matches(actual, {key: expected[key] for key in actual})


@pytest.mark.parametrize("name", STORED_CASES)
def test_fixture_round_trips(name, tmp_path):
    path = tmp_path / "copy.fsearch"
    fs.load(get_fixture_path(name)).save(path)
    assert_matches(summarize_result(fs.load(path), STORED_CASES[name].data["X"]), EXPECTED[name])
    assert read_schema(path) == read_schema(get_fixture_path(name))


@pytest.mark.parametrize("name", STORED_CASES)
def test_new_result_has_released_schema(name, tmp_path):
    path = tmp_path / "new.fsearch"
    STORED_CASES[name].compute_result().save(path)
    manifest = read_manifest(path)
    assert (manifest["format"], manifest["version"]) == ("fsearch result", 1)
    assert read_schema(path) == read_schema(get_fixture_path(name))


def test_lambda_fixture_requires_original_search():
    path, X = get_fixture_path("lambda"), LAMBDA_CASE.data["X"]
    result = fs.load(path)
    assert list(result.names) == EXPECTED["lambda"]["names"]
    with pytest.raises(fs.InputError):
        result.predict(X)
    restored = fs.load(path, search=LAMBDA_CASE.method)
    assert_matches(summarize_result(restored, X), EXPECTED["lambda"])


def test_released_checkpoint_opens(tmp_path):
    path = (FIXTURE_DIRECTORY / "search.journal").copy_into(tmp_path)
    released_content = path.read_bytes()
    result = CHECKPOINT_CASE.method.run(**CHECKPOINT_CASE.data, checkpoint=path, progress=False)
    assert_matches(summarize_search(result), EXPECTED["checkpoint"])
    assert path.read_bytes().startswith(released_content)


def test_new_checkpoint_has_released_entries(tmp_path):
    path = tmp_path / "search.journal"
    CHECKPOINT_CASE.method.run(**CHECKPOINT_CASE.data, checkpoint=path, progress=False)
    actual = read_checkpoint_entries(path)
    expected = read_checkpoint_entries(FIXTURE_DIRECTORY / "search.journal")
    np.testing.assert_array_equal(actual["checksum"], expected["checksum"])
    np.testing.assert_allclose(actual["score"], expected["score"], rtol=1e-9)


def test_released_store_opens(tmp_path):
    store = shutil.copytree(FIXTURE_DIRECTORY / "store", tmp_path / "store")
    # The keys include a digest of the source, so the first call may recompute the runs.
    computed = summarize_runs(run_benchmark(store))
    for actual, expected in zip(computed, EXPECTED["store"], strict=True):
        if expected["method"] != "genetic":  # see CHANGED_CASES
            assert_matches(actual, expected)
    runs = run_benchmark(store)
    assert runs.n_reused == len(EXPECTED["store"])
    assert_matches(summarize_runs(runs), computed)
    for path in (FIXTURE_DIRECTORY / "store").iterdir():
        assert (store / path.name).read_bytes() == path.read_bytes()


def test_new_store_has_released_schema(tmp_path):
    run_benchmark(tmp_path)
    assert read_store_schema(tmp_path) == read_store_schema(FIXTURE_DIRECTORY / "store")

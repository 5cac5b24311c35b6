"""Seeded searches give the results that were recorded at the release, or at their last change."""

import json

import pytest

from tests.compatibility.cases import RECORDED_CASES, RECORDED_SEARCHES_PATH
from tests.compatibility.changed_searches import CHANGED_SEARCHES_PATH
from tests.compatibility.snapshots import summarize_search

EXPECTED = json.loads(RECORDED_SEARCHES_PATH.read_text("utf-8"))
EXPECTED |= json.loads(CHANGED_SEARCHES_PATH.read_text("utf-8"))


def test_every_case_is_recorded():
    assert RECORDED_CASES.keys() == EXPECTED.keys()


@pytest.mark.parametrize("name", EXPECTED)
def test_search_matches_recording(name):
    actual, expected = summarize_search(RECORDED_CASES[name].compute_result()), EXPECTED[name]
    assert actual["subset"] == expected["subset"]
    assert actual["n_evaluations"] == expected["n_evaluations"]
    assert actual["score"] == pytest.approx(expected["score"], rel=1e-9, abs=0)

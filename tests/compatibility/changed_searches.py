"""The recorded searches whose results differ from the release on purpose; see CHANGELOG.md.

Run ``python -m tests.compatibility.changed_searches`` to record their current results.
"""

from pathlib import Path

from tests.compatibility.cases import RECORDED_CASES
from tests.compatibility.generate_fixtures import write_json
from tests.compatibility.snapshots import summarize_search

CHANGED_SEARCHES_PATH = Path(__file__).with_suffix(".json")
CASES_BY_CAUSE = {
    "the start from floating search": ["strategy-auto", "strategy-descent", "constrained-descent"],
    "the order of random draws": [
        f"{prefix}-{strategy}"
        for prefix in ("strategy", "constrained", "budget")
        for strategy in ("annealing", "genetic")
    ],
    "the scaling of several targets": ["data-targets", "proof-targets"],
    "derivatives that stop at a gap in the axis": ["recipe-axis_gap", "recipe-single"],
}
CHANGED_CASES = [name for names in CASES_BY_CAUSE.values() for name in names]

if __name__ == "__main__":
    results = {name: RECORDED_CASES[name].compute_result() for name in CHANGED_CASES}
    write_json({name: summarize_search(x) for name, x in results.items()}, CHANGED_SEARCHES_PATH)

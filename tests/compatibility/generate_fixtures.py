"""Write the fixtures of format version 1 and the recorded searches.

Run this only at the release that writes the format (commit 4f30422 for version 1), from the
repository root with both plugins installed:

    python -m tests.compatibility.generate_fixtures

Files written by later code would no longer test compatibility. A new format version gets its own
directory, and the existing directories stay unchanged.
"""

import json
import shutil

from tests.compatibility import cases, snapshots


def write_json(entries, path):
    """Write a JSON object with one entry on each line."""
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def write_fixtures(directory):
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    expected = {}
    for name, case in (cases.STORED_CASES | {"lambda": cases.LAMBDA_CASE}).items():
        result = case.compute_result()
        result.save(directory / f"{name}.fsearch")
        expected[name] = snapshots.summarize_result(result, case.data["X"])
    del expected["lambda"]["search"]  # The repr of a lambda contains a memory address.

    case = cases.CHECKPOINT_CASE
    result = case.method.run(**case.data, checkpoint=directory / "search.journal", progress=False)
    expected["checkpoint"] = snapshots.summarize_search(result)
    expected["store"] = snapshots.summarize_runs(cases.run_benchmark(directory / "store"))
    write_json(expected, directory / "expected.json")


def record_searches(path):
    summaries = {
        name: snapshots.summarize_search(case.compute_result())
        for name, case in cases.RECORDED_CASES.items()
    }
    write_json(summaries, path)


if __name__ == "__main__":
    write_fixtures(cases.FIXTURE_DIRECTORY)
    record_searches(cases.RECORDED_SEARCHES_PATH)

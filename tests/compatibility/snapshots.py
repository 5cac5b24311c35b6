"""JSON-compatible snapshots of results, and readers of the formats in docs/storage.md."""

import json
import re
import zipfile
import zlib

import numpy as np

import fsearch as fs

# A released Derivative or FillGaps loads with axis=None, which its repr then shows.
MIGRATED_PATTERN = re.compile(r"(Derivative\(|FillGaps\()axis=None(?:, )?")
BENCHMARK_COLUMNS = [
    *("dataset", "method", "seed", "fold_seed", "status", "objective", "direction", "score"),
    *("size", "subset", "names", "n_evaluations", "n_failed", "stop_reason", "optimal"),
    *("optimum", "reached", "evaluations_to_target", "metric", "held_out"),
]


def summarize_search(result):
    return {
        "subset": [int(index) for index in result.subset],
        "score": float(result.score),
        "n_evaluations": int(result.n_evaluations),
    }


def summarize_result(result, X):
    """Return the recorded values of `result` and its output for the first four rows of `X`."""
    summary = summarize_search(result) | {
        "names": list(result.names),
        "search": MIGRATED_PATTERN.sub(r"\1", " ".join(repr(result.search).split())),
        "n_failed": int(result.n_failed),
        "stop_reason": result.stop_reason,
        "optimal": bool(result.optimal),
        "transform": np.asarray(result.transform(X[:4])).tolist(),
        "predictions": np.asarray(result.predict(X[:4])).tolist() if result.has_model else None,
    }
    if isinstance(result, fs.EnsembleResult):
        summary["weights"] = np.asarray(result.weights).tolist()
        summary["members"] = [summarize_search(member) for member in result.members]
    return json.loads(json.dumps(summary))


def summarize_runs(runs):
    table = runs.to_frame()[BENCHMARK_COLUMNS]
    return json.loads(table.to_json(orient="records", double_precision=15))


def read_manifest(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("manifest.json"))


def read_log(path):
    """Return the header and the records of a checkpoint or store file; verify each checksum."""
    header, *lines = path.read_text("utf-8").splitlines()
    records = []
    for line in filter(None, lines):
        checksum, text = line.split(" ", 1)
        assert int(checksum, 16) == zlib.crc32(text.encode())
        records.append(json.loads(text))
    return header, records


def collect_schema(value, path=""):
    """Return the path of every key, tag and stored class name in an encoded value.

    The parameter names of third-party classes are omitted, as they change between releases.
    """
    match value:
        case {"dict": pairs}:
            children = [(f"{path}/{key}", item) for key, item in pairs]
        case {"code": [name, {"dict": pairs}]} if not name.startswith("fsearch"):
            nested = [item for _, item in pairs if '"code"' in json.dumps(item)]
            children = [(f"{path}/<{name}>", nested)]
        case {"code": [name, parameters]}:
            children = [(f"{path}/<{name}>", parameters)]
        case dict():
            children = [(f"{path}/{key}", item) for key, item in value.items()]
        case list():
            children = [(path, item) for item in value]
        case _:
            children = []
    return {path}.union(*(collect_schema(item, child_path) for child_path, item in children))

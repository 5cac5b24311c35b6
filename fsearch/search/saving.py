"""Builds and writes the record of a result. `storage.schema` describes the format.

The result classes import this module, so it types results and searches as `Any`.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..core.component import format_component
from ..core.objective import Objective
from ..data.estimators import clone_with_seed
from ..data.samples import Samples
from ..data.table import Table
from ..storage.component_specs import build_spec
from ..storage.container import write_container
from ..storage.fingerprint import compute_fingerprint
from ..storage.json_codec import is_storable
from ..storage.placeholders import Placeholder
from ..storage.schema import Record, build_problem_record, build_samples_record
from ..utils.files import FilePath
from .history import BestBySize
from .redaction import redact_result

_MAX_VERIFICATION_ROWS = 32


def write_record(record: Record, path: FilePath) -> Path:
    """Write `record` to `path` atomically, and return the expanded path."""
    output_path = Path(path).expanduser()
    write_container(record, output_path)
    return output_path


def build_result_record(result: Any) -> Record:
    """Return the record of a `Result`."""
    result = redact_result(result)
    return {
        "samples": build_samples_record(result.samples),
        "search": _build_search_record(result.search),
        **_build_run_record(result),
    }


def build_ensemble_record(result: Any) -> Record:
    """Return the record of an `EnsembleResult`."""
    result = redact_result(result)
    ensemble, member_records = result.search, []
    fingerprints = np.array([_fingerprint_components(search) for search in ensemble.searches])
    for member in result.members:
        shares_samples = member.samples is result.samples
        match_counts = (fingerprints == _fingerprint_components(member.search)).sum(axis=1)
        context = {
            "search": _build_search_record(member.search),
            "samples": None if shares_samples else build_samples_record(member.samples),
            # The index of the search, among those passed to `load`, that has this member's code.
            "origin": int(match_counts.argmax()),
        }
        member_records.append(context | _build_run_record(member))
    return {
        "samples": build_samples_record(result.samples),
        "searches": [_build_search_record(search) for search in ensemble.searches],
        "limits": {
            "power": ensemble.power,
            "keep": ensemble.keep,
            "single": ensemble.single,
            "resample": ensemble.resample,
            "max_evaluations": ensemble.max_evaluations,
            "max_seconds": ensemble.max_seconds,
            "random_state": ensemble.random_state,
            "fold_seed": ensemble.fold_seed,
        },
        "findings": {
            "weights": result.weights,
            "n_evaluations": result.n_evaluations,
            "n_failed": result.n_failed,
            "stop_reason": result.stop_reason,
            "seconds": result.seconds,
        },
        "members": member_records,
    }


def select_verification_rows(samples: Samples) -> Table:
    """Return the rows whose predictions are stored, to detect a model that refits differently."""
    rows = np.linspace(0, len(samples.y) - 1, _MAX_VERIFICATION_ROWS).astype(np.int64)
    return samples.table.take_rows(np.unique(rows))


def _build_component_record(component: Any) -> Record | None:
    if component is None:
        return None
    if isinstance(component, Placeholder):
        return component.record
    record = {"settings": build_spec(component), "text": format_component(component)}
    if isinstance(component, Objective):
        record |= {"label": component.label, "direction": component.direction}
    return record


def _get_components(search: Any) -> dict[str, Any]:
    return {
        "space": search.space,
        "objective": search.objective,
        "strategy": search.strategy,
        "preprocess": search.preprocess,
    }


def _fingerprint_components(search: Any) -> list[str]:
    return [compute_fingerprint(value, warn=False) for value in _get_components(search).values()]


def _build_search_record(search: Any) -> Record:
    components = _get_components(search)
    return {
        "parts": {key: _build_component_record(value) for key, value in components.items()},
        "limits": {
            "min_size": search.min_size,
            "max_size": search.max_size,
            "include": search.include,
            "exclude": search.exclude,
            "max_evaluations": search.max_evaluations,
            "max_seconds": search.max_seconds,
            "random_state": search.random_state,
            "fold_seed": search.fold_seed,
        },
    }


def _build_best_by_size_record(entries: BestBySize) -> Record:
    return {"sizes": entries.sizes, "scores": entries.scores, "bits": entries.bits}


def _build_run_record(result: Any) -> Record:
    """Return the keys that a result file and an ensemble member have in common."""
    record: Record = {
        "findings": {
            "subset": result.subset,
            "names": result.names,
            "score": result.score,
            "label": result.label,
            "direction": result.direction,
            "n_evaluations": result.n_evaluations,
            "n_failed": result.n_failed,
            "stop_reason": result.stop_reason,
            "optimal": result.optimal,
            "bound": result.bound,
            "seconds": result.seconds,
            "engine": result.engine,
            "notes": result.notes,
            "n_replayed": result.n_replayed,
        },
        "records": {
            "best_by_size": _build_best_by_size_record(result.best_by_size),
            "explored": _build_best_by_size_record(result.explored),
            "path": {
                "scores": result.path.scores,
                "n_evaluations": result.path.n_evaluations,
                "seconds": result.path.seconds,
                "bits": result.path.bits,
            },
        },
        "problem": build_problem_record(result.problem),
        "estimator": _build_component_record(result.estimator),
        "details": {},
        "model": None,
        "predictions": None,
    }
    # A missing model or a failed fit must not prevent saving.
    with suppress(Exception):
        record["details"] = {key: item for key, item in result.details.items() if is_storable(item)}
    with suppress(Exception):
        # Not the fitted model: fitting advances a RandomState among its parameters.
        if result.estimator is None:
            model = result.unfitted_model
        else:
            model = clone_with_seed(result.estimator, result.problem.seed)
        record["model"] = _build_component_record(model)
        record["predictions"] = np.asarray(result.predict(select_verification_rows(result.samples)))
    return record

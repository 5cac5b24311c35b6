"""Loads a saved result, refits its models and verifies them against the stored outputs."""

import warnings
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ..core.problem import Problem
from ..data.samples import Samples
from ..storage.allowlist import UnresolvedReferenceError
from ..storage.component_specs import instantiate_spec
from ..storage.container import make_corrupt_file_error, read_container
from ..storage.placeholders import PLACEHOLDER_TYPES, Placeholder
from ..storage.schema import Record, parse_problem_record, parse_samples_record, parse_table_record
from ..storage.versions import get_versions
from ..utils.errors import InputError
from ..utils.files import FilePath
from .base import Method
from .ensemble import Ensemble
from .ensemble_result import EnsembleResult
from .history import BestBySize, SearchPath
from .result import Result
from .saving import select_verification_rows
from .search import Search

_RELATIVE_TOLERANCE = 1e-6


def load(path: FilePath, *, search: Search | Ensemble | None = None) -> Any:
    """Read a file that `Result.save` or `EnsembleResult.save` wrote.

    The file contains parameters and samples, and no code. The preprocessing, the space and the
    model are refitted, with a warning if their outputs differ from the stored ones.

    Parameters
    ----------
    path : str or path-like
        The file to read.
    search : Search or Ensemble, optional
        The original search. It supplies the components that the file stores only by name, such as
        a lambda. Without it the result still loads, and only operations that need those
        components raise `InputError`.

    Returns
    -------
    Result or EnsembleResult
        The result that was saved.
    """
    record, stored_versions = read_container(Path(path).expanduser())
    try:
        samples = parse_samples_record(record["samples"])
        if "members" in record:
            result = _parse_ensemble(record, search, samples)
            pairs = list(zip(result.members, record["members"], strict=True))
        else:
            (original,) = _get_original_searches(search, 1)
            result = _parse_result(record, _parse_search(record["search"], original), samples)
            pairs = [(result, record)]
    except (LookupError, TypeError, AttributeError) as error:
        raise make_corrupt_file_error(path, error) from error
    if not all(_matches_stored_outputs(*pair) for pair in pairs):
        changes = [
            f"{name} {version} is now {get_versions()[name]}"
            for name, version in stored_versions.items()
            if get_versions().get(name, version) != version
        ]
        warnings.warn(
            f"Refitted from {path}, the result does not predict or transform as it did when saved: "
            f"{'; '.join(changes) or 'the code of a component has changed'}. Restore the previous "
            "code, or validate the model again.",
            stacklevel=2,
        )
    return result


def _get_original_searches(method: Any, count: int) -> tuple[Any, ...]:
    if method is None:
        return (None,) * count
    searches = method.members if isinstance(method, Method) else ()
    if len(searches) != count or not all(isinstance(item, Search) for item in searches):
        raise InputError(
            f"search must be the Search or Ensemble that produced the result, which had {count} "
            f"search{'es' * (count > 1)}."
        )
    return searches


def _parse_component(
    record: Record | None, placeholder_type: type[Placeholder] = Placeholder, original: Any = None
) -> Any:
    """Return the stored component; if its code is unavailable, `original` or a placeholder."""
    if record is None:
        return None
    try:
        return instantiate_spec(record["settings"])
    except UnresolvedReferenceError as error:
        if original is not None:
            return original
        # User code is often unavailable, but a name in fsearch indicates a version mismatch.
        if error.name.startswith(("fsearch:", "fsearch.")):
            warnings.warn(
                f"This fsearch cannot restore {record['text']}: {error}. Install the version that "
                "saved the file, or pass the original search: fs.load(path, search=search).",
                skip_file_prefixes=(str(Path(__file__).parent),),
            )
        return placeholder_type(record, str(error))


def _parse_search(record: Record, original: Search | None) -> Search:
    components = {
        key: _parse_component(record["parts"][key], placeholder_type, getattr(original, key, None))
        for key, placeholder_type in PLACEHOLDER_TYPES.items()
    }
    limits = record["limits"]
    return Search(
        space=components["space"],
        objective=components["objective"],
        strategy=components["strategy"],
        preprocess=components["preprocess"],
        min_size=limits["min_size"],
        max_size=limits["max_size"],
        include=limits["include"],
        exclude=limits["exclude"],
        max_evaluations=limits["max_evaluations"],
        max_seconds=limits["max_seconds"],
        random_state=limits["random_state"],
        fold_seed=limits["fold_seed"],
    )


def _restore_problem(record: Record, search: Search, samples: Samples) -> Problem:
    """Return the refitted problem if it has the stored units, or else the stored problem."""
    stored_units, preprocess = record["units"], search.preprocess
    try:
        problem = Problem.from_samples(samples, search.space, preprocess, (), record["seed"])
        has_same_offsets = np.array_equal(problem.units.offsets, stored_units["offsets"])
        sources: Any = problem.units.sources
        if has_same_offsets and np.array_equal(sources, stored_units["sources"]):
            units = attrs.evolve(problem.units, names=stored_units["names"])
            return attrs.evolve(problem, units=units, excluded=record["excluded"])
        cause = "refitting gives different units"
    except Exception as error:
        cause = f"refitting fails ({error})"
    placeholder = next(
        (item for item in (preprocess, search.space) if isinstance(item, Placeholder)),
        Placeholder({"text": "its preprocessing and space"}, cause),
    )
    preprocess = None if preprocess is None else placeholder
    return parse_problem_record(record, samples, preprocess, placeholder)


def _parse_best_by_size(record: Record) -> BestBySize:
    return BestBySize(record["sizes"], record["scores"], record["bits"])


def _parse_result(record: Record, search: Search, samples: Samples) -> Result:
    findings, path = record["findings"], record["records"]["path"]
    model = _parse_component(record["model"])
    return Result(
        subset=findings["subset"],
        names=findings["names"],
        score=findings["score"],
        label=findings["label"],
        direction=findings["direction"],
        n_evaluations=findings["n_evaluations"],
        n_failed=findings["n_failed"],
        stop_reason=findings["stop_reason"],
        optimal=findings["optimal"],
        bound=findings["bound"],
        seconds=findings["seconds"],
        engine=findings["engine"],
        notes=findings["notes"],
        n_replayed=findings["n_replayed"],
        best_by_size=_parse_best_by_size(record["records"]["best_by_size"]),
        explored=_parse_best_by_size(record["records"]["explored"]),
        path=SearchPath(path["scores"], path["n_evaluations"], path["seconds"], path["bits"]),
        search=search,
        problem=_restore_problem(record["problem"], search, samples),
        estimator=_parse_component(record["estimator"]),
        # With these two, the result works even if the objective is a placeholder.
        stored_details=record["details"],
        stored_model=None if isinstance(model, Placeholder) else model,
    )


def _parse_ensemble(record: Record, original: Any, samples: Samples) -> Any:
    originals = _get_original_searches(original, len(record["searches"]))
    limits, findings = record["limits"], record["findings"]
    ensemble = Ensemble(
        [_parse_search(*pair) for pair in zip(record["searches"], originals, strict=True)],
        power=limits["power"],
        keep=limits["keep"],
        single=limits["single"],
        resample=limits["resample"],
        max_evaluations=limits["max_evaluations"],
        max_seconds=limits["max_seconds"],
        random_state=limits["random_state"],
        fold_seed=limits["fold_seed"],
    )
    members = tuple(
        _parse_result(
            member,
            _parse_search(member["search"], originals[member["origin"]]),
            samples if member["samples"] is None else parse_samples_record(member["samples"]),
        )
        for member in record["members"]
    )
    return EnsembleResult(
        members=members,
        weights=findings["weights"],
        n_evaluations=findings["n_evaluations"],
        n_failed=findings["n_failed"],
        stop_reason=findings["stop_reason"],
        seconds=findings["seconds"],
        search=ensemble,
        samples=samples,
    )


def _matches_stored_outputs(result: Result, record: Record) -> bool:
    problem, extracted = result.problem, record["problem"]["extracted"]
    if table_record := extracted or record["problem"]["preprocessed"]:
        actual = problem.table if extracted else problem.preprocessed
        expected = parse_table_record(table_record)
        columns = problem.units.columns(result.subset) if extracted else ...
        if not _are_close(actual.values.T[columns], expected.values.T[columns]):
            return False
    if record["predictions"] is None:
        return True
    try:
        predictions = np.asarray(result.predict(select_verification_rows(result.samples)))
    except Exception:
        return True  # `predict` raises the same error, so it cannot return wrong values
    return _are_close(predictions, record["predictions"])


def _are_close(actual: np.ndarray, expected: np.ndarray) -> bool:
    if actual.shape != expected.shape or expected.dtype.kind != "f" or actual.dtype.kind != "f":
        return np.array_equal(actual, expected)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return np.allclose(actual, expected, rtol=0, atol=_RELATIVE_TOLERANCE * scale, equal_nan=True)

"""A directory of finished runs, keyed by fingerprints of their data, parameters and code."""

import secrets
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ..storage.fingerprint import compute_fingerprint
from ..storage.json_codec import UnsupportedValueError, decode_value, encode_value
from ..storage.record_log import RecordLog, read_records
from ..utils.errors import InputError
from ..utils.files import FilePath
from .plan import Job, Plan
from .scoring import find_objective_scoring
from .trial import Trial


class Store(ExitStack):
    """Each benchmark appends to a separate file and reads all files, so no lock is needed."""

    def __init__(self, directory: FilePath, plan: Plan) -> None:
        super().__init__()
        self._directory = Path(directory).expanduser()
        if self._directory.exists() and not self._directory.is_dir():
            raise InputError(f"store must be a directory, but {directory} is a file.")
        self._log: RecordLog | None = None
        # Fingerprint before any run, since a run may mutate state that a component reads.
        self._method_fingerprints = {
            name: compute_fingerprint(method, plan.estimator)
            for name, method in plan.methods.items()
        }
        self._data_fingerprints = {
            name: compute_fingerprint(samples) for name, samples in plan.samples.items()
        }
        self._fold_fingerprints = {
            name: compute_fingerprint(
                folds, plan.scoring, find_objective_scoring(plan.methods.values())
            )
            for name, folds in plan.folds.items()
        }

    def load_trials(self, jobs: list[Job]) -> dict[Job, Trial]:
        """Return the stored trials of `jobs`, and open a log for writing if any is missing."""
        jobs_by_key: dict[str, list[Job]] = {}
        for job in jobs:
            jobs_by_key.setdefault(self._make_key(job), []).append(job)
        trials = {}
        for path in sorted(self._directory.glob("*.runs")):
            for key, record in read_records(path, "runs"):
                for job in jobs_by_key.pop(key, ()):
                    trials[job] = _decode_trial(record)
        if jobs_by_key and self._log is None:
            path = self._directory / f"{secrets.token_hex(8)}.runs"
            self._log = self.enter_context(RecordLog(path, "runs"))
        return trials

    def add_trial(self, job: Job, trial: Trial) -> None:
        """Store a trial unless it has an error, which may be transient."""
        if not trial.cause:
            assert self._log is not None
            self._log.append([self._make_key(job), _encode_trial(trial)])

    def _make_key(self, job: Job) -> str:
        kind = (
            "proof"
            if job.is_proof
            else self._fold_fingerprints.get((job.dataset, job.fold_seed), "search")
        )
        parts = (
            self._data_fingerprints[job.dataset],
            self._method_fingerprints[job.method],
            kind,
            job.seed,
            job.fold_seed,
        )
        return "-".join(map(str, parts))


def _encode_trial(trial: Trial) -> dict[str, Any]:
    """Return the stored record. Its keys are part of the file format and must not change."""
    values = {
        "status": trial.status,
        "cause": trial.cause,
        "objective": trial.objective,
        "direction": trial.direction,
        "score": trial.score,
        "subset": trial.subset,
        "names": trial.names,
        "n_evaluations": trial.n_evaluations,
        "n_failed": trial.n_failed,
        "stop_reason": trial.stop_reason,
        "optimal": trial.optimal,
        "held_out": trial.held_out,
        "metric": trial.metric,
        "seconds": trial.seconds,
        "path": trial.path.ravel().tolist(),
    }
    try:
        return {key: encode_value(value, _reject_array) for key, value in values.items()}
    except UnsupportedValueError:
        return _encode_trial(attrs.evolve(trial, names=tuple(map(str, trial.names))))


def _decode_trial(record: dict[str, Any]) -> Trial:
    values = {key: decode_value(value, _reject_array) for key, value in record.items()}
    return Trial(
        status=values["status"],
        cause=values["cause"],
        objective=values["objective"],
        direction=values["direction"],
        score=values["score"],
        subset=values["subset"],
        names=values["names"],
        n_evaluations=values["n_evaluations"],
        n_failed=values["n_failed"],
        stop_reason=values["stop_reason"],
        optimal=values["optimal"],
        held_out=values["held_out"],
        metric=values["metric"],
        seconds=values["seconds"],
        path=np.reshape(values["path"], (-1, 3)),
    )


def _reject_array(array: Any) -> Any:
    raise UnsupportedValueError("A stored run cannot contain an array.")

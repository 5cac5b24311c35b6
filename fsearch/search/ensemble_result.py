"""The result of an ensemble."""

# The attributes that BaseResult declares are frozen fields in Result, and derived here.
# mypy: disable-error-code="override"

from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..core.component import format_component
from ..core.objective import Direction
from ..data.samples import Samples
from ..data.table import Table
from ..utils.errors import InputError, format_items
from .base import BaseResult, StopReason
from .ensemble_prediction import MemberPredictor
from .result import Result
from .saving import build_ensemble_record


@attrs.frozen(eq=False, slots=False, repr=False, kw_only=True)
class EnsembleResult(BaseResult):
    """The outcome of `Ensemble.run`. It has every attribute of `BaseResult`.

    Its units are the columns of X. `predict` uses every member; `subset`, `names`, `support` and
    `transform` describe the consensus.
    """

    members: tuple[Result, ...]
    weights: tuple[float, ...]
    n_evaluations: int
    n_failed: int
    stop_reason: StopReason
    seconds: float
    search: Any
    samples: Samples

    optimal, bound, is_ensemble = False, None, True

    @property
    def column_table(self) -> Table:
        return self.samples.table

    @property
    def score(self) -> float:
        """The weighted mean of the members' search scores; NaN if they are of several kinds."""
        if len({member.label for member in self.members}) > 1:
            return np.nan
        return float(np.dot(self.weights, [member.score for member in self.members]))

    @property
    def n_replayed(self) -> int:
        return sum(member.n_replayed for member in self.members)

    @property
    def label(self) -> str:
        return " and ".join(dict.fromkeys(member.label for member in self.members))

    @property
    def direction(self) -> Direction:
        return self.members[0].direction

    @property
    def engine(self) -> str:
        return " and ".join(dict.fromkeys(member.engine for member in self.members))

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(note for member in self.members for note in member.notes))

    @property
    def unit_names(self) -> tuple[Any, ...]:
        return self.samples.table.names

    @property
    def axis(self) -> np.ndarray | None:
        axes = (member.axis for member in self.members)
        return next(
            (axis for axis in axes if axis is not None and len(axis) == len(self.unit_names)), None
        )

    @property
    def support(self) -> np.ndarray:
        """The consensus: the columns with at least half of the highest frequency."""
        frequency = self.frequency.to_numpy()
        return frequency >= frequency.max() / 2 - 1e-12

    @property
    def subset(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(self.support).tolist())

    @property
    def names(self) -> tuple[Any, ...]:
        return tuple(self.unit_names[column] for column in self.subset)

    @property
    def feature_names(self) -> tuple[Any, ...]:
        return self.names

    @property
    def has_model(self) -> bool:
        return all(member.has_model for member in self.members)

    def with_model(self, estimator: Any) -> EnsembleResult:
        return attrs.evolve(
            self, members=tuple(member.with_model(estimator) for member in self.members)
        )

    def select_features(self, X: Any) -> Table:
        return self.samples.table.align_columns(X).take(np.array(self.subset))

    def predict(self, X: Any) -> np.ndarray:
        table = self._align_columns(X)
        if not hasattr(self.members[0].model, "classes_"):
            return self._predictor.predict_mean(table)
        classes = np.unique(self.samples.y)
        if all(hasattr(member.model, "predict_proba") for member in self.members):
            return classes[self.predict_proba(table).argmax(axis=1)]
        votes = np.sum(
            [
                weight * (member.predict_preprocessed(inputs)[..., None] == classes)
                for member, weight, inputs in self._predictor.iterate_inputs(table)
            ],
            axis=0,
        )
        return classes[votes.argmax(axis=-1)]

    @cached_property
    def _predictor(self) -> MemberPredictor:
        return MemberPredictor(self.members, self.weights)

    def _align_columns(self, X: Any) -> Table:
        """Convert `X`, without a copy if its columns are already in the training order."""
        table = self.samples.table
        if isinstance(X, np.ndarray) or (
            isinstance(X, pd.DataFrame) and X.columns.equals(table.labels)
        ):
            X = Table.from_data(X, copy=False)
        return table.align_columns(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        table = self._align_columns(X)
        classes = np.unique(self.samples.y)
        probabilities = np.zeros((table.shape[0], len(classes)))
        for member, weight, inputs in self._predictor.iterate_inputs(table):
            if not hasattr(member.model, "predict_proba"):
                raise InputError(
                    f"{type(member.model).__name__} gives no probabilities. Use predict."
                )
            probabilities[:, np.searchsorted(classes, member.model.classes_)] += (
                weight * member.predict_preprocessed(inputs, "predict_proba")
            )
        return probabilities

    def decision_function(self, X: Any) -> np.ndarray:
        if len({tuple(member.model.classes_) for member in self.members}) > 1:
            raise InputError(
                "Some members were fitted to only part of the classes. Increase resample, or use "
                "predict."
            )
        table = self._align_columns(X)
        decisions = [
            weight * member.predict_preprocessed(inputs, "decision_function")
            for member, weight, inputs in self._predictor.iterate_inputs(table)
        ]
        return np.sum(decisions, axis=0)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each member.

        Returns
        -------
        DataFrame
            The columns are weight, score, space, preprocess and names.
        """
        rows = [
            (
                weight,
                member.score,
                format_component(member.search.space),
                format_component(member.search.preprocess),
                member.names,
            )
            for member, weight in zip(self.members, self.weights, strict=True)
        ]
        return pd.DataFrame(rows, columns=["weight", "score", "space", "preprocess", "names"])

    def to_record(self) -> dict[str, Any]:
        return build_ensemble_record(self)

    def __repr__(self) -> str:
        return self._format_summary(
            f"EnsembleResult: {len(self.members)} members, {self.stop_reason}",
            f"consensus: {len(self.subset)} of {len(self.unit_names)} columns: "
            f"{format_items(self.names, max_count=12)}",
        )

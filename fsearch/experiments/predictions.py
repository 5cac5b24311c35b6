"""Every held-out prediction of an assessment, pooled over its folds."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..data.samples import Samples
from ..utils.errors import InputError
from ..utils.messages import Parameter
from .holdout import FoldOutcome
from .metrics import compute_metrics
from .scoring import Metric, Responses


@attrs.frozen(eq=False, repr=False, kw_only=True)
class HeldOutPredictions:
    """Arrays with one item per prediction. A row that is held out twice has two items."""

    n_rows: int
    rows: np.ndarray
    folds: np.ndarray
    groups: np.ndarray | None
    weights: np.ndarray
    measured: np.ndarray
    responses: Responses
    baseline_responses: Responses | None
    classes: bool
    test_train_ratio: float = 0.0
    # Where neighbouring rows are dependent: their order, and the nearest training target.
    sequence: np.ndarray | None = None
    naive: np.ndarray | None = None

    @property
    def predicted(self) -> np.ndarray:
        return self.responses.predictions

    @property
    def baseline(self) -> np.ndarray | None:
        return None if self.baseline_responses is None else self.baseline_responses.predictions

    @classmethod
    def from_outcomes(
        cls, samples: Samples, test_indices: Sequence[np.ndarray], outcomes: Sequence[FoldOutcome]
    ) -> HeldOutPredictions:
        """Pool the fold outcomes. `test_indices` has each fold's test rows in `samples`."""
        rows = np.concatenate(test_indices)
        baselines = [outcome.baseline for outcome in outcomes if outcome.baseline is not None]
        weights = samples.sample_weight
        return cls(
            n_rows=len(samples.y),
            rows=rows,
            folds=np.repeat(np.arange(len(test_indices)), [len(test) for test in test_indices]),
            groups=None if samples.groups is None else samples.groups[rows],
            weights=np.ones(len(rows)) if weights is None else weights[rows],
            measured=samples.y[rows],
            responses=_pool_responses([outcome.responses for outcome in outcomes], samples.y),
            baseline_responses=_pool_responses(baselines, samples.y)
            if len(baselines) == len(outcomes)
            else None,
            classes=outcomes[0].classes,
        )

    def compute_scores(self, predicted: np.ndarray | None = None) -> dict[str, float]:
        """Return the pooled metrics of `predicted`, by default the method's predictions."""
        predicted = self.predicted if predicted is None else predicted
        return compute_metrics(
            self.measured, predicted, self.weights, classes=self.classes, rows=self.rows
        )

    def compute_metric(
        self, metric: Metric, index: Any = slice(None), *, baseline: bool = False
    ) -> float:
        """Return the metric of the indexed predictions; NaN where it is undefined for them."""
        responses = self.baseline_responses if baseline else self.responses
        if responses is None:
            return np.nan
        try:
            return metric.compute(self.measured[index], responses.take(index), self.weights[index])
        except AttributeError as error:
            raise InputError(
                t"{Parameter('scoring', metric.name)} does not suit this model: {error}"
            ) from error
        except ValueError, ZeroDivisionError:  # For example, AUC of rows with one class.
            return np.nan

    def aggregate_by_row(self, predicted: np.ndarray, *, classes: bool) -> np.ndarray:
        """Return each row's mean or majority prediction, or a missing value if it has none."""
        tested_rows, codes = np.unique(self.rows, return_inverse=True)
        aggregated = _aggregate_by_code(predicted, codes, classes)
        if len(tested_rows) == self.n_rows:
            return aggregated
        missing = None if classes else np.nan
        filled = np.full((self.n_rows, *aggregated.shape[1:]), missing)
        filled[tested_rows] = aggregated
        return filled

    def aggregate_by_specimen(self) -> HeldOutPredictions:
        """Aggregate each specimen's replicates within each fold, so that rows are specimens."""
        assert self.groups is not None
        order = np.argsort(self.rows, kind="stable")
        specimens = np.empty(len(order), dtype=np.int64)
        specimens[order], labels = pd.factorize(self.groups[order])
        keys = self.folds * len(labels) + specimens
        _, first_indices, codes = np.unique(keys, return_index=True, return_inverse=True)
        # If all replicates of a specimen have weight 0, average them with equal weights.
        weights = np.where(np.bincount(codes, self.weights)[codes] > 0, self.weights, 1.0)

        def aggregate(name: str, values: np.ndarray) -> np.ndarray:
            return _aggregate_by_code(
                values, codes, self.classes and name == "predictions", weights
            )

        return HeldOutPredictions(
            n_rows=len(labels),
            rows=specimens[first_indices],
            folds=self.folds[first_indices],
            groups=self.groups[first_indices],
            weights=_aggregate_by_code(self.weights, codes, classes=False),
            measured=aggregate("predictions", self.measured),
            responses=self.responses.map_arrays(aggregate),
            baseline_responses=self.baseline_responses
            and self.baseline_responses.map_arrays(aggregate),
            test_train_ratio=self.test_train_ratio,
            sequence=None if self.sequence is None else self.sequence[first_indices],
            naive=None if self.naive is None else aggregate("predictions", self.naive),
            classes=self.classes,
        )

    def to_frame(self, targets: Sequence[Any]) -> pd.DataFrame:
        """Return a row per prediction and target, in sample order."""
        frames = []
        for target_index, target in enumerate(targets):
            columns: dict[str, Any] = {"row": self.rows, "fold": self.folds}
            if self.groups is not None:
                columns["group"] = self.groups
            if (self.weights != 1).any():
                columns["weight"] = self.weights
            if len(targets) > 1:
                columns["target"] = target
            for name in ("measured", "predicted", "baseline"):
                if (values := getattr(self, name)) is not None:
                    columns[name] = values.reshape(len(values), -1)[:, target_index]
            if (probabilities := self.responses.probabilities) is not None:
                labels = map("probability_{}".format, np.asarray(self.responses.classes))
                columns |= dict(zip(labels, probabilities.T, strict=True))
            frames.append(pd.DataFrame(columns))
        return pd.concat(frames).sort_values("row", kind="stable", ignore_index=True)


def _pool_responses(parts: Sequence[Responses], y: np.ndarray) -> Responses:
    """Concatenate the folds' responses, with a column for each class of any fold."""
    if parts[0].classes is not None:
        classes = np.unique(np.concatenate([y, *(np.asarray(part.classes) for part in parts)]))
        parts = [_add_absent_classes(part, classes) for part in parts]
    return parts[0].map_arrays(lambda _, *arrays: np.concatenate(arrays), *parts[1:])


def _add_absent_classes(responses: Responses, classes: np.ndarray) -> Responses:
    columns = np.searchsorted(classes, np.asarray(responses.classes))

    def widen(name: str, values: np.ndarray) -> np.ndarray:
        if name == "predictions":
            return values
        widened = np.full(
            (len(values), len(classes)), 0.0 if name == "probabilities" else values.min()
        )
        widened[:, columns] = values
        return widened

    return attrs.evolve(responses.map_arrays(widen), classes=classes)


def _aggregate_by_code(
    values: np.ndarray, codes: np.ndarray, classes: bool, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return the mean for each code, or the most frequent class (the first, in a tie)."""
    if values.ndim > 1:
        return np.column_stack(
            [_aggregate_by_code(column, codes, classes, weights) for column in values.T]
        )
    weights = np.ones(len(codes)) if weights is None else weights
    if not classes:
        return np.bincount(codes, weights * values) / np.bincount(codes, weights)
    labels, votes = np.unique(values, return_inverse=True)
    counts = np.zeros((codes.max() + 1, len(labels)))
    np.add.at(counts, (codes, votes), weights)
    return labels[counts.argmax(axis=1)]

"""The result of one search, with the model that predicts from it."""

import copy
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..core.objective import Direction, get_cost_sign
from ..core.problem import Problem
from ..core.scorer import Scorer
from ..data.estimators import clone_with_seed, prepare_input
from ..data.fitting import fit_model
from ..data.missing_values import locate_missing_values
from ..data.samples import Samples
from ..data.spectral_axis import parse_axis
from ..data.table import Table
from ..utils.errors import InputError, format_items
from .base import BaseResult, StopReason
from .history import BestBySize, SearchPath
from .saving import build_result_record


@attrs.frozen(eq=False, slots=False, repr=False, kw_only=True)
class Result(BaseResult):
    """The outcome of `Search.run`. It also has every attribute of `BaseResult`.

    Attributes
    ----------
    best_by_size : mapping
        For each allowed size that was scored, the best entry, with `subset` and `score`.
    explored : mapping
        The same, including the sizes outside the limits that the strategy visited.
    path : sequence
        Each new best, with `subset`, `score`, `n_evaluations` and `seconds`.
    problem : Problem
        The fitted preprocessing and units.
    estimator : scikit-learn estimator or None
        The model passed to `with_model`.
    """

    subset: tuple[int, ...]
    names: tuple[Any, ...]
    score: float
    label: str
    direction: Direction
    best_by_size: BestBySize
    explored: BestBySize
    path: SearchPath
    n_evaluations: int
    n_failed: int
    stop_reason: StopReason
    optimal: bool
    bound: float | None
    seconds: float
    engine: str
    notes: tuple[str, ...]
    search: Any
    problem: Problem
    estimator: Any = None
    n_replayed: int = 0
    # The objective's output for `subset`, where the run or a saved file already supplied it.
    _tuned_model: Any = None
    _stored_model: Any = None
    _stored_details: dict[str, Any] | None = None
    weights = (1.0,)

    @property
    def members(self) -> tuple[Result, ...]:  # type: ignore[override]
        return (self,)

    @property
    def column_table(self) -> Table:
        return self.problem.preprocessed

    @property
    def samples(self) -> Samples:  # type: ignore[override]
        return self.problem.samples

    @property
    def unit_names(self) -> tuple[Any, ...]:
        return self.problem.units.names

    @property
    def support(self) -> np.ndarray | None:
        units = self.problem.units
        if units.sources is None:
            return None
        mask = np.zeros(self.problem.preprocessed.shape[1], dtype=bool)
        mask[units.sources[self._columns]] = True
        return mask

    @property
    def axis(self) -> np.ndarray | None:
        space_axis, table = self.problem.units.axis, self.problem.preprocessed
        return (
            parse_axis(table.names)
            if space_axis is None and table.labels is not None
            else space_axis
        )

    @property
    def feature_names(self) -> tuple[Any, ...]:
        return self.problem.table.take(self._columns).names

    @cached_property
    def details(self) -> dict[str, Any]:
        """What the objective reports about the selected subset, such as fold scores."""
        if self._stored_details is not None:
            return self._stored_details
        return self._bind_scorer().details(np.array(self.subset))

    @cached_property
    def model(self) -> Any:
        """The model, fitted to the selected columns of all training rows."""
        problem = self.problem
        if self.estimator is not None:
            model = clone_with_seed(self.estimator, problem.seed)
        else:
            model = copy.deepcopy(self.unfitted_model)
        if model is None:
            raise InputError(
                f"{self.label} has no model to predict with. Use result.with_model(estimator), "
                "or fit your own on result.transform(X)."
            )
        selected = prepare_input(model, problem.table.take(self._columns))
        return fit_model(model, selected, problem.y.copy(), problem.sample_weight)

    @property
    def has_model(self) -> bool:
        return self.estimator is not None or self.unfitted_model is not None

    @cached_property
    def unfitted_model(self) -> Any:
        """The objective's model for the selected subset, or None if it has none."""
        for model in (self._stored_model, self._tuned_model):
            if model is not None:
                return model
        return self._bind_scorer().model(np.array(self.subset))

    def with_model(self, estimator: Any) -> Result:
        return attrs.evolve(self, estimator=estimator)

    def of_size(self, size: int) -> Result:
        """Return the same run with its best subset of one size selected.

        Parameters
        ----------
        size : int
            A key of `best_by_size`.

        Returns
        -------
        Result
            A copy of this result.
        """
        if size not in self.best_by_size:
            raise InputError(
                f"The search has no subset of size {size}. It has the sizes "
                f"{format_items(self.best_by_size)}."
            )
        entry = self.best_by_size[size]
        return attrs.evolve(
            self,
            subset=entry.subset,
            names=tuple(self.unit_names[unit] for unit in entry.subset),
            score=entry.score,
            optimal=self.optimal and entry.subset == self.subset,
            tuned_model=None,
            stored_model=None,
            stored_details=None,
        )

    def within_one_standard_error(self) -> Result:
        """Select the smallest size whose score is within one standard error of this subset's.

        The standard error is that of the mean of the selected subset's fold scores.

        Returns
        -------
        Result
            A copy of this result.
        """
        fold_scores = np.array(self.details.get("fold_scores", ()))
        fold_scores = fold_scores[np.isfinite(fold_scores)]
        if len(fold_scores) < 2:
            raise InputError(
                f"{self.label} has no fold scores to take a standard error of. Use CVRMSE or "
                "CVScore with two folds or more."
            )
        losses = get_cost_sign(self.search.objective) * (self.best_by_size.scores - self.score)
        within_error_mask = losses <= fold_scores.std(ddof=1) / np.sqrt(len(fold_scores))
        return self.of_size(
            int(self.best_by_size.sizes[within_error_mask].min(initial=len(self.subset)))
        )

    def predict(self, X: Any) -> np.ndarray:
        return self.predict_preprocessed(self.problem.preprocess_samples(X))

    def predict_preprocessed(self, table: Table, method: str = "predict") -> np.ndarray:
        """Call the model's `method` on the output of ``problem.preprocess_samples``."""
        model = self.model
        with locate_missing_values(table):
            selected = self.problem.units.transform(table, self._columns)
        with locate_missing_values(selected):
            return getattr(model, method)(prepare_input(model, selected))

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.predict_preprocessed(self.problem.preprocess_samples(X), "predict_proba")

    def decision_function(self, X: Any) -> np.ndarray:
        return self.predict_preprocessed(self.problem.preprocess_samples(X), "decision_function")

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each size in `best_by_size`.

        Returns
        -------
        DataFrame
            The columns are size, score, subset, names and chosen.
        """
        rows = [
            (
                size,
                entry.score,
                entry.subset,
                tuple(self.unit_names[unit] for unit in entry.subset),
                entry.subset == self.subset,
            )
            for size, entry in self.best_by_size.items()
        ]
        return pd.DataFrame(rows, columns=["size", "score", "subset", "names", "chosen"])

    def to_record(self) -> dict[str, Any]:
        return build_result_record(self)

    @cached_property
    def _columns(self) -> np.ndarray:
        return self.problem.units.columns(self.subset)

    def select_features(self, X: Any) -> Table:
        return self.problem.units.transform(self.problem.preprocess_samples(X), self._columns)

    def _bind_scorer(self) -> Scorer:
        # Not cached: a scorer's working memory can be many times that of the data.
        return self.search.objective.bind(self.problem)

    def __repr__(self) -> str:
        status: str = "proven optimal" if self.optimal else self.stop_reason
        if self.gap is not None and not self.optimal:
            status += f", at most {self.gap:.4g} from the optimum"
        return self._format_summary(
            f"Result: {len(self.subset)} of {len(self.unit_names)} units, {status}",
            f"chosen: {format_items(self.names, max_count=20)}",
        )

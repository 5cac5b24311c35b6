"""The base types of methods and of their results."""

import warnings
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from ..core.component import Component, format_component
from ..core.objective import Direction
from ..core.registry import get_registry
from ..data.samples import Samples
from ..data.table import Table, to_pandas
from ..utils.csv_export import write_csv
from ..utils.errors import InputError, InterruptedWarning, SearchInterrupted
from ..utils.files import FilePath
from .saving import write_record

StopReason = Literal["finished", "budget", "interrupted"]


class Reportable(ABC):
    """An object with an HTML report, whose renderer is registered and imported on first use."""

    __slots__ = ()

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """Return the main table."""

    def report(self, path: FilePath) -> Path:
        """Write one self-contained HTML page.

        Parameters
        ----------
        path : path
            The file to write.

        Returns
        -------
        Path
            The file that was written.
        """
        return get_registry().get_renderer(self).write_report(self, path)

    def to_csv(self, path: FilePath) -> Path:
        """Write `to_frame()` as CSV, with text escaped so that no spreadsheet runs it.

        Parameters
        ----------
        path : path
            The file to write.

        Returns
        -------
        Path
            The file that was written.
        """
        return write_csv(self.to_frame(), path)

    def _repr_html_(self) -> str:
        return get_registry().get_renderer(self).render_notebook_html(self)


class Method(Component, ABC):
    """A complete selection procedure: the base type of `Search` and `Ensemble`."""

    __slots__ = ()
    max_evaluations: int | None
    max_seconds: float | None
    random_state: int | None
    fold_seed: int | None

    @property
    @abstractmethod
    def members(self) -> tuple[Any, ...]:
        """The searches that the method runs; for a `Search`, only itself."""

    def run(
        self,
        X: Any,
        y: Any,
        *,
        groups: Any = None,
        sample_weight: Any = None,
        n_jobs: int | None = None,
        checkpoint: FilePath | None = None,
        progress: bool = True,
        on_interrupt: Literal["raise", "return"] = "raise",
    ) -> Any:
        """Select features from these rows.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The features.
        y : array of shape (n_samples,) or (n_samples, n_targets)
            The target.
        groups : array of shape (n_samples,), optional
            Each row's specimen. Rows of one group stay on one side of every split.
        sample_weight : array of shape (n_samples,), optional
            Row weights, for both fit and score.
        n_jobs : int, optional
            Workers for slow batches, as in joblib. The result does not depend on it.
        checkpoint : path, optional
            A journal of scores, from which the same call resumes after the process is killed.
            An ensemble appends each member's index to the path.
        progress : bool
            Show a progress bar, in a terminal or notebook, once the run has taken a second.
        on_interrupt : {"raise", "return"}
            On Ctrl-C, raise `SearchInterrupted`, whose `result` is the best selection so far, or
            return that result with a warning.

        Returns
        -------
        Result or EnsembleResult
            The selection, with the model that predicts from it.
        """
        if on_interrupt not in ("raise", "return"):
            raise InputError(f"on_interrupt must be 'raise' or 'return', got {on_interrupt!r}.")
        samples = Samples.from_arrays(X, y, groups, sample_weight)
        try:
            return self.run_samples(
                samples, n_jobs=n_jobs, checkpoint=checkpoint, progress=progress
            )
        except SearchInterrupted as interrupt:
            # A search nested in the preprocessing has other samples.
            if on_interrupt == "raise" or interrupt.result.samples is not samples:
                raise
            text = "The search was interrupted; this is its best subset so far."
            warnings.warn(text, InterruptedWarning, stacklevel=2)
            return interrupt.result

    @abstractmethod
    def run_samples(
        self,
        samples: Samples,
        *,
        n_jobs: int | None = None,
        checkpoint: FilePath | None = None,
        progress: bool = False,
    ) -> BaseResult:
        """Run on validated samples, which many runs can share."""

    @abstractmethod
    def baseline(
        self, X: Any, y: Any, *, groups: Any = None, sample_weight: Any = None
    ) -> BaseResult:
        """Return the result of the method without selection."""

    def __repr__(self) -> str:
        return format_component(self)


class BaseResult(Reportable):
    """The outcome of `Method.run`: the base type of `Result` and `EnsembleResult`.

    Attributes
    ----------
    search : Search or Ensemble
        The method, with the seed that it used.
    subset : tuple of int
        The selected units, ascending.
    names : tuple
        The names of the selected units.
    score : float
        The objective's value, in its own units and sign. It is optimistically biased by the
        search, so it is not a prediction error: `assess` estimates that.
    label : str
        The objective's display name.
    direction : {"minimize", "maximize"}
        The objective's direction.
    n_evaluations, n_failed : int
        The number of subsets scored, and of those that raised or had no finite score.
    n_replayed : int
        The number of scores read from a checkpoint, whose time is not in `seconds`.
    stop_reason : {"finished", "budget", "interrupted"}
        Why the search ended.
    optimal : bool
        True only when it is proven that no allowed subset is better.
    bound : float or None
        A bound on the score of every allowed subset, where an exhaustive search established one.
    seconds : float
        The wall time of the run.
    engine : str
        The computation that scored the subsets: a fast path's name, or "plain".
    notes : tuple of str
        How the data was treated, and the cause of the first failure.
    members : tuple of Result
        The results that predict together; for a `Result`, only itself.
    weights : tuple of float
        The weight of each member. They sum to one.
    samples : Samples
        The result's own copy of the training data.
    """

    search: Any
    subset: tuple[int, ...]
    names: tuple[Any, ...]
    score: float
    label: str
    direction: Direction
    n_evaluations: int
    n_failed: int
    n_replayed: int
    stop_reason: StopReason
    optimal: bool
    bound: float | None
    seconds: float
    engine: str
    notes: tuple[str, ...]
    members: tuple[Any, ...]
    weights: tuple[float, ...]
    samples: Samples
    is_ensemble = False

    @property
    def gap(self) -> float | None:
        """The distance from `score` to `bound`, where there is a bound."""
        return None if self.bound is None else abs(self.score - self.bound)

    @property
    @abstractmethod
    def column_table(self) -> Table:
        """The table whose columns `support` masks."""

    @property
    @abstractmethod
    def support(self) -> np.ndarray | None:
        """A mask of the selected columns; None for extracted units."""

    @property
    @abstractmethod
    def axis(self) -> np.ndarray | None:
        """The spectral position of each column that `support` covers, where there is one."""

    @property
    @abstractmethod
    def unit_names(self) -> tuple[Any, ...]:
        """The names of all units, selected or not."""

    @property
    @abstractmethod
    def feature_names(self) -> tuple[Any, ...]:
        """The names of the columns that `transform` returns."""

    @property
    @abstractmethod
    def has_model(self) -> bool:
        """Whether there is a model to predict with."""

    @cached_property
    def frequency(self) -> pd.Series:
        """For each column, the weighted fraction of the members that use it.

        A member with extracted units, or with preprocessing that creates columns, uses them all.
        """
        frequency = pd.Series(0.0, index=pd.Index(self.column_table.names), name="frequency")
        for member, weight in zip(self.members, self.weights, strict=True):
            used_mask = frequency.index.isin(member.feature_names)
            keeps_columns = member.support is not None and used_mask.sum() == member.support.sum()
            frequency += weight * (used_mask if keeps_columns else 1.0)
        return frequency

    @abstractmethod
    def with_model(self, estimator: Any) -> Self:
        """Return the same selection with another model.

        Parameters
        ----------
        estimator : scikit-learn estimator
            The model to predict with. A copy is fitted to the selected features.

        Returns
        -------
        Result or EnsembleResult
            A copy of this result.
        """

    @abstractmethod
    def select_features(self, X: Any) -> Table:
        """Return `transform` as a Table."""

    def transform(self, X: Any) -> Any:
        """Return the selected columns or components of new samples.

        An ensemble returns its consensus columns, without any member's preprocessing.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            New samples. A frame's columns are matched by label.

        Returns
        -------
        DataFrame or ndarray of shape (n_samples, n_selected)
            A frame if X is one.
        """
        return convert_like_input(self.select_features(X), X)

    @abstractmethod
    def predict(self, X: Any) -> np.ndarray:
        """Predict new samples, applying the fitted preprocessing and space.

        An ensemble returns the weighted mean of its members, or for classes their weighted vote.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            New samples. A frame's columns are matched by label.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            The predictions.
        """

    @abstractmethod
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class probabilities of new samples, for a model that has them.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            New samples. A frame's columns are matched by label.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, with the classes in ascending order.
        """

    @abstractmethod
    def decision_function(self, X: Any) -> np.ndarray:
        """Return the decision function of new samples, for a classifier that has one.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            New samples. A frame's columns are matched by label.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            The decision values; for an ensemble, their weighted mean.
        """

    @abstractmethod
    def to_record(self) -> dict[str, Any]:
        """Return the record that `save` writes."""

    def save(self, path: FilePath) -> Path:
        """Write the result, with all that `predict` needs, to one file that contains no pickle.

        Parameters
        ----------
        path : path
            The file to write. An existing file is replaced only once the new one is complete.

        Returns
        -------
        Path
            The file that was written, which `fsearch.load` reads.
        """
        return write_record(self.to_record(), path)

    def _format_summary(self, *first_lines: str) -> str:
        failed = f" ({self.n_failed:,} failed)" if self.n_failed else ""
        lines = [
            *first_lines,
            f"{self.label}: {self.score:.6g} (a search score; fs.assess gives the error on new "
            "samples)",
            f"{self.n_evaluations:,} subsets scored{failed} in {self.seconds:.3g} s; engine: "
            f"{self.engine}",
            *self.notes,
        ]
        return "\n  ".join(lines)


def convert_like_input(table: Table, X: Any) -> Any:
    """Return the table as a frame with X's index if X is a frame, or else as an array."""
    X = to_pandas(X)
    return table.to_frame().set_axis(X.index) if isinstance(X, pd.DataFrame) else table.to_array()

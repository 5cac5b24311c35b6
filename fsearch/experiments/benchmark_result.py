"""The return type of `benchmark`."""

from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd

from ..search.base import Reportable
from ..storage.versions import get_versions
from .summary import run_paired_tests, summarize_runs

_RUN_COLUMNS = ["dataset", "method", "seed", "fold_seed", "problem", "objective", "direction"]


@attrs.frozen(eq=False, repr=False)
class Runs(Reportable):
    """The runs of a benchmark.

    Attributes
    ----------
    paths : tuple of ndarray
        For each row of `to_frame`, a row of (evaluations, seconds, score) per improvement.
    methods : dict
        The methods by name, with the benchmark's budget.
    notes : tuple of str
        The replicates that were detected, and any folds that follow the row order.
    n_planned, n_reused : int
        The number of runs requested, and the number loaded from the store.
    stop_reason : {"finished", "interrupted"}
        Why the benchmark ended.
    """

    _table: pd.DataFrame
    paths: tuple[np.ndarray, ...]
    methods: dict[Any, Any] = attrs.field(kw_only=True)
    notes: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    n_planned: int = attrs.field(kw_only=True)
    n_reused: int = attrs.field(kw_only=True)
    stop_reason: Literal["finished", "interrupted"] = attrs.field(kw_only=True)

    @property
    def versions(self) -> dict[str, str]:
        """The versions of Python and the libraries."""
        return dict(get_versions())

    def __len__(self) -> int:
        return len(self._table)

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the runs. Only `seconds` differs between repeats of a benchmark.

        Returns
        -------
        DataFrame
            A row per run. `status` is "ok", "failed" or "skipped", with a `cause`. Rows of one
            `problem` search the same subsets under the same scores. Its `target` is the proven
            `optimum`, or else the best score of any run; `gap` is the distance from the optimum.
            `held_out` is the value of `metric`.
        """
        return self._table.copy()

    def summary(self) -> pd.DataFrame:
        """Aggregate the runs over seeds.

        Returns
        -------
        DataFrame
            A row per data set and method: counts, means, success rate and ranks.
            `evaluations_to_target` is the expected cost of reaching the target with restarts: the
            evaluations until then, including unsuccessful runs, over the number of successes.
        """
        return summarize_runs(self._table)

    def compare(
        self,
        on: Literal["score", "held_out"] | None = None,
        over: Literal["seeds", "datasets"] = "seeds",
    ) -> pd.DataFrame:
        """Run a Wilcoxon signed-rank test for each pair of methods, with Holm's correction.

        Pairs of runs with identical results count once.

        Parameters
        ----------
        on : {"score", "held_out"}, optional
            By default the held-out metric, if there is one. Scores are compared only within a
            problem.
        over : {"seeds", "datasets"}
            What is paired: the runs of one data set, or each data set's mean.

        Returns
        -------
        DataFrame
            A row per pair: `wins`, `ties`, `losses`, the mean `difference`, `p` and `p_holm`.
        """
        if on is None:
            on = "held_out" if self._table["held_out"].notna().any() else "score"
        return run_paired_tests(self._table, on, over)

    def curves(self) -> pd.DataFrame:
        """Tabulate the improvements of each run, for anytime curves.

        Returns
        -------
        DataFrame
            A row per improvement of the best score. `run` is the row index in `to_frame`.
        """
        rows = np.repeat(np.arange(len(self)), [len(path) for path in self.paths])
        evaluations, seconds, scores = np.concatenate([np.empty((0, 3)), *self.paths]).T
        steps = (
            self._table[[*_RUN_COLUMNS, "optimum", "target"]].iloc[rows].reset_index(names="run")
        )
        return steps.assign(
            n_evaluations=evaluations.astype(np.int64), seconds=seconds, score=scores
        )

    def __repr__(self) -> str:
        table = self._table
        counts = [f"{count:,} {status}" for status, count in table["status"].value_counts().items()]
        if self.n_reused:
            counts.append(f"{self.n_reused:,} from the store")
        if self.stop_reason == "interrupted":
            counts.append(f"interrupted with {self.n_planned - len(self):,} remaining")
        lines = [f"Runs: {', '.join(counts)}"]
        if len(self):
            columns = ["dataset", "method", "score", "gap", "success_rate", "evaluations_to_target"]
            columns += ["metric", "held_out", "seconds"]
            summary = self.summary()[columns].dropna(axis=1, how="all")
            lines.append(summary.to_string(index=False, max_rows=40, float_format="{:.5g}".format))
        causes = table[table["cause"] != ""].drop_duplicates(["dataset", "method"])
        for row in causes.head(5).itertuples():
            lines.append(f"{row.method} on {row.dataset} ({row.status}): {row.cause}")
        return "\n".join([*lines, *self.notes])

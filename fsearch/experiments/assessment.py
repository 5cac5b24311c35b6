"""The return type of `assess`."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..data.spectral_axis import parse_axis
from ..objectives.cross_validated import CVRMSE
from ..search.base import Method, Reportable
from ..utils.errors import InputError
from .design import ValidationDesign
from .holdout import FoldOutcome, fit_method
from .metrics import compute_confusion, compute_metrics_by_target
from .predictions import HeldOutPredictions
from .scoring import get_metric_label
from .stability import compute_frequency, compute_stability
from .verdict import compute_difference_interval, measure_skill


def _make_metric_property(name: str, source: str = "scores") -> Any:
    def get_metric(self: Assessment) -> float:
        metrics = getattr(self, source)
        if name not in metrics:
            raise AttributeError(f"This assessment has no {name}. It has {', '.join(metrics)}.")
        return metrics[name]

    return property(get_metric, doc=f"``{source}[{name!r}]``.")


@attrs.frozen(eq=False, slots=False, repr=False, kw_only=True)
class Assessment(Reportable):
    """The performance of a method on held-out samples. The metrics pool all held-out predictions.

    Attributes
    ----------
    rmse, r2, bias, sep, rpd : float
        Bias is the mean of predicted minus measured, SEP the standard deviation of those
        residuals, and RPD the standard deviation of the measured values over SEP. With several
        targets RMSE and SEP are root mean squares over them, and the others means.
    accuracy, balanced_accuracy, f1, kappa : float
        The metrics of a classifier, which has none of the above. F1 is the macro average.
    baseline_rmse, baseline_r2, baseline_accuracy : float
        The metrics of the baseline, on the same folds; NaN without a baseline.
    targets : tuple
        The name of each target.
    seconds : float
        The wall-clock duration of the assessment.
    notes : tuple of str
        Notes on how the data was treated, one of each kind.
    """

    validation: ValidationDesign
    targets: tuple[Any, ...]
    held_out: HeldOutPredictions
    outcomes: tuple[FoldOutcome, ...]
    seconds: float
    notes: tuple[str, ...]
    n_jobs: int | None = None
    full_fit: Any = None
    is_per_specimen: bool = False

    rmse = _make_metric_property("rmse")
    r2 = _make_metric_property("r2")
    bias = _make_metric_property("bias")
    sep = _make_metric_property("sep")
    rpd = _make_metric_property("rpd")
    accuracy = _make_metric_property("accuracy")
    balanced_accuracy = _make_metric_property("balanced_accuracy")
    f1 = _make_metric_property("f1")
    kappa = _make_metric_property("kappa")
    baseline_rmse = _make_metric_property("rmse", "baseline_scores")
    baseline_r2 = _make_metric_property("r2", "baseline_scores")
    baseline_accuracy = _make_metric_property("accuracy", "baseline_scores")

    @property
    def method(self) -> Any:
        """The assessed method."""
        return self.validation.method

    @cached_property
    def result(self) -> Any:
        """The final model: the method fitted to all training rows, on first access."""
        if self.full_fit is not None:
            return self.full_fit
        design = self.validation
        return fit_method(
            self.method, design.samples, design.estimator, seed=design.seed, n_jobs=self.n_jobs
        )

    @property
    def has_test_set(self) -> bool:
        """Whether a fixed test set was used instead of outer folds."""
        return self.validation.test is not None

    @property
    def has_classes(self) -> bool:
        """Whether the model is a classifier."""
        return self.held_out.classes

    @property
    def has_baseline(self) -> bool:
        """Whether every fold has baseline predictions."""
        return self.held_out.baseline is not None

    @property
    def metric(self) -> str:
        """The name of the primary metric, which `difference` and `interval` refer to."""
        return self.validation.metric.name

    @cached_property
    def score(self) -> float:
        """The held-out value of `metric`."""
        return self.held_out.compute_metric(self.validation.metric)

    @cached_property
    def baseline_score(self) -> float:
        """The baseline's held-out value of `metric`; NaN without a baseline."""
        return self.held_out.compute_metric(self.validation.metric, baseline=True)

    @property
    def baseline_name(self) -> str:
        """What the method is compared with; empty without a baseline."""
        names = dict.fromkeys(outcome.baseline_name for outcome in self.outcomes)
        return " or ".join(names) if self.has_baseline else ""

    @cached_property
    def scores(self) -> dict[str, float]:
        """The held-out metrics, by name."""
        return self.held_out.compute_scores() | {self.metric: self.score}

    @cached_property
    def baseline_scores(self) -> dict[str, float]:
        """The held-out metrics without selection, by name."""
        if not self.has_baseline:
            return dict.fromkeys(self.scores, np.nan)
        return self.held_out.compute_scores(self.held_out.baseline) | {
            self.metric: self.baseline_score
        }

    @property
    def difference(self) -> float:
        """`score` minus `baseline_score`."""
        return self.score - self.baseline_score

    @cached_property
    def interval(self) -> tuple[float, float]:
        """A paired 95% interval for `difference`, widened for variation in the training set."""
        return compute_difference_interval(self.held_out, self.validation.metric)

    @property
    def search_score(self) -> float:
        """The mean search score of the outer folds."""
        return float(np.mean([outcome.search_score for outcome in self.outcomes]))

    @property
    def optimism(self) -> float:
        """The optimistic bias of `search_score`; NaN if no held-out metric is comparable."""
        searches = self.method.members if isinstance(self.method, Method) else ()
        if not searches or self.validation.estimator is not None or self.is_per_specimen:
            return np.nan
        if all(isinstance(search.objective, CVRMSE) for search in searches):
            is_comparable = not self.has_classes and len(self.targets) == 1
            return self.rmse - self.search_score if is_comparable else np.nan
        return self.search_score - float(
            np.mean([outcome.objective_test_score for outcome in self.outcomes])
        )

    @property
    def predictions(self) -> np.ndarray:
        """A held-out prediction for each row, in order: the mean, or vote, of any repeats."""
        return self.held_out.aggregate_by_row(self.held_out.predicted, classes=self.has_classes)

    @property
    def probabilities(self) -> pd.DataFrame | None:
        """The held-out probability of each class for each row, or None if the model has none."""
        responses = self.held_out.responses
        if responses.probabilities is None:
            return None
        by_row = self.held_out.aggregate_by_row(responses.probabilities, classes=False)
        return pd.DataFrame(by_row, columns=responses.classes)

    @property
    def baseline_predictions(self) -> np.ndarray | None:
        """The same as `predictions` without selection, or None without a baseline."""
        baseline = self.held_out.baseline
        return (
            None
            if baseline is None
            else self.held_out.aggregate_by_row(baseline, classes=self.has_classes)
        )

    @cached_property
    def frequency(self) -> pd.Series:
        """For each column or extracted component, the fraction of outer folds that select it."""
        return compute_frequency([outcome.selection for outcome in self.outcomes])

    @property
    def axis(self) -> np.ndarray | None:
        """The wavelength of each item of `frequency`, or None without a spectral axis."""
        first_selection, names = self.outcomes[0].selection, self.frequency.index
        if first_selection.axis is None or first_selection.usage.index.equals(names):
            return first_selection.axis
        return parse_axis(list(names))

    @cached_property
    def stability(self) -> float:
        """1 if all folds select the same subset, and about 0 at chance-level agreement."""
        return compute_stability([outcome.selection for outcome in self.outcomes])

    @property
    def confusion(self) -> pd.DataFrame:
        """Held-out counts, with a row for each true class and a column for each predicted one."""
        held_out = self.held_out
        if not self.has_classes or len(self.targets) > 1:
            raise AttributeError("confusion requires a classifier and a single target.")
        return compute_confusion(held_out.measured, held_out.predicted, held_out.weights)

    def per_specimen(self) -> Assessment:
        """Aggregate the predictions of each group, by mean or majority vote.

        Returns
        -------
        Assessment
            A copy with one prediction per specimen and fold.
        """
        if self.held_out.groups is None:
            raise InputError("There are no specimens to average over. Pass groups= to assess.")
        return attrs.evolve(
            self,
            held_out=self.held_out.aggregate_by_specimen(),
            is_per_specimen=True,
            full_fit=vars(self).get("result", self.full_fit),
        )

    def by_target(self) -> pd.DataFrame:
        """Compute the metrics of each target separately.

        Returns
        -------
        DataFrame
            A row per target, and a column per metric of the method and of the baseline.
        """
        held_out = self.held_out
        frames = []
        for prefix, predicted in (("", held_out.predicted), ("baseline_", held_out.baseline)):
            if predicted is not None:
                metrics = compute_metrics_by_target(
                    held_out.measured,
                    predicted,
                    held_out.weights,
                    classes=held_out.classes,
                    rows=held_out.rows,
                )
                frames.append(pd.DataFrame(metrics).add_prefix(prefix))
        return pd.concat(frames, axis=1).set_axis(pd.Index(self.targets, name="target"))

    def by_class(self) -> pd.DataFrame:
        """Compute each class's metrics against all other classes.

        Returns
        -------
        DataFrame
            A row per class, with its held-out count, sensitivity and specificity.
        """
        confusion = self.confusion
        hits, counts = np.diag(confusion), confusion.sum(axis=1).rename_axis("class")
        false_positive_rate = (confusion.sum(axis=0).to_numpy() - hits) / (counts.sum() - counts)
        return pd.DataFrame(
            {"count": counts, "sensitivity": hits / counts, "specificity": 1 - false_positive_rate}
        )

    def by_fold(self) -> pd.DataFrame:
        """Tabulate the outer folds.

        Returns
        -------
        DataFrame
            A row per fold, with its primary metric, search score and selected names.
        """
        held_out, folds = self.held_out, self.held_out.folds
        frame = pd.DataFrame({"n_test": np.bincount(folds)}).rename_axis("fold")
        for prefix in ("", "baseline_")[: 1 + self.has_baseline]:
            frame[prefix + self.metric] = [
                held_out.compute_metric(
                    self.validation.metric, folds == fold, baseline=bool(prefix)
                )
                for fold in frame.index
            ]
        return frame.assign(
            search_score=[outcome.search_score for outcome in self.outcomes],
            size=[len(outcome.selection.names) for outcome in self.outcomes],
            names=[outcome.selection.names for outcome in self.outcomes],
            stop_reason=[outcome.stop_reason for outcome in self.outcomes],
        )

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the held-out predictions.

        Returns
        -------
        DataFrame
            A row per prediction and target: row, fold, measured, predicted and baseline.
        """
        return self.held_out.to_frame(self.targets)

    def to_dict(self) -> dict[str, Any]:
        """Convert the metrics to JSON-compatible values.

        Returns
        -------
        dict
            The metrics, interval, counts, seed and notes. An undefined metric is None.
        """
        metrics = {
            **self.scores,
            **{f"baseline_{name}": value for name, value in self.baseline_scores.items()},
            "score": self.score,
            "baseline_score": self.baseline_score,
            "difference": self.difference,
            "search_score": self.search_score,
            "optimism": self.optimism,
            "stability": self.stability,
        }
        return {
            **{name: value if np.isfinite(value) else None for name, value in metrics.items()},
            "interval": list(self.interval) if np.isfinite(self.interval).all() else None,
            "n_folds": len(self.outcomes),
            "n_held_out": len(np.unique(self.held_out.rows)),
            "seed": self.validation.seed,
            "metric": self.metric,
            "baseline": self.baseline_name or None,
            "has_skill": self.has_skill,
            "verdict": self.verdict,
            "notes": list(self.notes),
        }

    @property
    def design(self) -> str:
        """A description of the validation design, such as the sample and fold counts."""
        held_out = self.held_out
        count = (
            f"{len(np.unique(held_out.rows))} {'specimens' if self.is_per_specimen else 'samples'}"
        )
        if held_out.groups is not None and not self.is_per_specimen:
            count += f" of {len(pd.unique(held_out.groups))} specimens"
        if self.has_test_set:
            return f"a test set of {count}"
        outer, order = self.validation.outer, ""
        if outer is not None and outer.sequence is not None:
            order = ", forward in time" if outer.is_forward else " of contiguous rows"
        return f"{count} held out in {len(self.outcomes)} outer folds{order}"

    @cached_property
    def _skill(self) -> tuple[bool, bool]:
        return measure_skill(self.held_out, self.validation.metric)

    @property
    def has_skill(self) -> bool:
        """Whether the held-out predictions are significantly better than chance."""
        return self._skill[1]

    @property
    def verdict(self) -> str:
        """A one-sentence conclusion from the metrics and the interval."""
        if not self._skill[0]:
            reference = "guessing" if self.has_classes else "their mean would"
            return f"No skill: the method predicts the held-out samples no better than {reference}."
        if not self.has_skill:
            reference = (
                "chance" if self.held_out.naive is None else "a copy of the nearest training target"
            )
            return f"No skill shown: these data cannot tell the predictions from {reference}."
        low, high = self.interval
        if np.isnan(low) and self.has_baseline:
            return (
                f"The method has skill. {get_metric_label(self.metric)} is undefined for some "
                "held-out rows, as when a class is absent or a prediction is outside its domain; "
                "choose another metric to compare with the baseline."
            )
        if np.isnan(low):
            return "The method has skill. There is no comparison with a baseline."
        if low <= 0 <= high:
            return "These data show no clear difference between selection and the baseline."
        is_better = self.validation.metric.sign * low < 0
        return f"Selection predicts {'better' if is_better else 'worse'} than the baseline."

    def __repr__(self) -> str:
        lines = [f"Assessment: {self.design}", f"with selection: {_format_metrics(self.scores)}"]
        if self.has_baseline:
            low, high = self.interval
            lines += [
                f"baseline:       {_format_metrics(self.baseline_scores)} ({self.baseline_name})",
                f"difference in {get_metric_label(self.metric)}: {self.difference:+.3g} "
                f"(95% interval {low:+.3g} to {high:+.3g})",
            ]
        if np.isfinite(self.optimism):
            lines.append(f"search score: {self.search_score:.4g} (optimism {self.optimism:+.3g})")
        if np.isfinite(self.stability):
            lines.append(f"stability of the selection: {self.stability:.2f}")
        if len(self.targets) > 1:
            lines.append(f"The metrics pool {len(self.targets)} targets; by_target() gives each.")
        return "\n  ".join([*lines, self.verdict, *self.notes])


def _format_metrics(scores: dict[str, float]) -> str:
    return ", ".join(f"{get_metric_label(name)} {value:.4g}" for name, value in scores.items())

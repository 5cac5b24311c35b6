"""Wrapper objectives: the cross-validated performance of a model."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from sklearn.base import is_classifier

from ..core.objective import Objective
from ..core.problem import Problem
from ..core.scorer import Scorer
from ..core.validators import make_method_validator
from ..core.wrappers import Wrapper
from ..data.estimators import clone_with_seed
from ..data.folds import Fold, draw_folds, normalize_cv
from ..models import PLS, PLSDA, LeastSquares
from ..models.plsda import encode_indicators
from ..models.scaled_targets import ScaledTargetRegressor
from ..runner.batch import Batch
from ..utils.errors import InputError
from .targets import is_scale_equivariant, scale_targets
from .validation.metrics import ErrorMetric, build_metric
from .validation.refit import Validation
from .validation.scorer import ValidatedScorer

_ESTIMATOR_DESCRIPTION = "a scikit-learn estimator, such as fs.PLS() or Ridge()"


@attrs.frozen
class CVRMSE(Objective):
    """The cross-validated root mean squared error, pooled over folds and targets.

    Several targets are scaled to their mean variance, so their units do not affect the selection.

    Parameters
    ----------
    estimator : scikit-learn regressor or pipeline, optional
        Least squares with an intercept by default. With `PLS`, a subset is scored at its best
        component count. `PLSDA` is the only supported classifier.
    cv : int, splitter or iterable of (train, test) indices, default=5
        As in scikit-learn: an integer gives unshuffled folds. A group is never split across folds.

    Attributes
    ----------
    direction : str
        "minimize".
    """

    direction = "minimize"

    estimator: Any = attrs.field(
        default=None, validator=make_method_validator("fit", _ESTIMATOR_DESCRIPTION, optional=True)
    )
    cv: Any = attrs.field(default=5, converter=normalize_cv)

    def bind(self, problem: Problem) -> Scorer:
        """Return the scorer of this objective for `problem`.

        Parameters
        ----------
        problem : Problem
            The data and its units.

        Returns
        -------
        Scorer
            Computes the scores of subsets.
        """
        estimator = (
            LeastSquares()
            if self.estimator is None
            else clone_with_seed(self.estimator, problem.seed)
        )
        if type(estimator) is PLSDA:
            return _PLSDAScorer(CVRMSE(PLS(estimator.max_components), self.cv), problem)
        if self.estimator is not None and is_classifier(estimator):
            raise InputError(
                f"CVRMSE needs a regressor, but {type(estimator).__name__} is a classifier. Use "
                "CVScore."
            )
        folds = _draw_problem_folds(self.cv, problem, classes=False)
        scaled = scale_targets(problem)
        scorer_class = ValidatedScorer if scaled is problem else _ScaledTargetScorer
        return scorer_class(
            Validation(estimator, scaled, folds, ErrorMetric.create_pooled_rmse(scaled, folds))
        )


class _ScaledTargetScorer(ValidatedScorer):
    """A scorer of scaled targets, whose model predicts them in their original units."""

    def model(self, subset: np.ndarray) -> Any:
        model = super().model(subset)
        return model if is_scale_equivariant(model) else ScaledTargetRegressor(model)


class _PLSDAScorer(Wrapper):
    """PLS regression of the class indicators, on folds stratified by class."""

    def __init__(self, objective: CVRMSE, problem: Problem) -> None:
        problem.require_one_target("PLSDA")
        folds = _draw_problem_folds(objective.cv, problem, classes=True)
        samples = attrs.evolve(problem.samples, y=encode_indicators(problem.y)[1])
        indicator_problem = attrs.evolve(problem, samples=samples)
        metric = ErrorMetric.create_pooled_rmse(indicator_problem, folds)
        super().__init__(
            ValidatedScorer(Validation(objective.estimator, indicator_problem, folds, metric))
        )

    def answer(self, batch: Batch) -> np.ndarray:
        return batch.put_to(self.inner)

    def model(self, subset: np.ndarray) -> PLSDA:
        return PLSDA(self.inner.model(subset).max_components)


@attrs.frozen
class CVScore(Objective):
    """The mean of a scikit-learn scorer over cross-validation folds. Higher is better.

    Several numeric targets are scaled to their mean variance, as in `CVRMSE`.

    Parameters
    ----------
    estimator : scikit-learn estimator or pipeline
        The model to cross-validate.
    scoring : str or scorer, optional
        A scikit-learn scorer or its name. The estimator's ``score`` method by default.
    cv : int, splitter or iterable of (train, test) indices, default=5
        As in scikit-learn: an integer gives unshuffled folds, stratified for a classifier. A group
        is never split across folds.

    Attributes
    ----------
    direction : str
        "maximize".
    label : str
        The name of the score in tables and plots.
    """

    direction = "maximize"

    estimator: Any = attrs.field(validator=make_method_validator("fit", _ESTIMATOR_DESCRIPTION))
    scoring: Any = None
    cv: Any = attrs.field(default=5, converter=normalize_cv)

    @property
    def label(self) -> str:
        return f"CV {self.scoring}" if isinstance(self.scoring, str) else "CVScore"

    def bind(self, problem: Problem) -> Scorer:
        """Return the scorer of this objective for `problem`.

        Parameters
        ----------
        problem : Problem
            The data and its units.

        Returns
        -------
        Scorer
            Computes the scores of subsets.
        """
        estimator = clone_with_seed(self.estimator, problem.seed)
        folds = _draw_problem_folds(self.cv, problem, classes=is_classifier(estimator))
        scaled = problem if is_classifier(estimator) else scale_targets(problem)
        scorer_class = ValidatedScorer if scaled is problem else _ScaledTargetScorer
        metric = build_metric(self.scoring, estimator, scaled, folds)
        return scorer_class(Validation(estimator, scaled, folds, metric))


def _draw_problem_folds(cv: Any, problem: Problem, *, classes: bool) -> Sequence[Fold]:
    return draw_folds(
        cv, problem.y, problem.groups, problem.seed, classes=classes, table=problem.preprocessed
    )

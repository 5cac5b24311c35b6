"""Makes the scores of several targets independent of their units."""

from typing import Any

import attrs

from ..core.problem import Problem
from ..statistics.centring import compute_target_scales

# Regressors whose predictions of one target do not depend on the scale of any target.
_SCALE_EQUIVARIANT = {"LeastSquares", "LinearRegression", "Ridge", "KNeighborsRegressor"}


def scale_targets(problem: Problem) -> Problem:
    """Return `problem` with numeric targets of equal variance; itself if there is one target."""
    if problem.y.ndim == 1 or problem.y.dtype.kind not in "fiub":
        return problem
    targets = problem.y.astype(float)
    scaled = targets * compute_target_scales(targets, problem.sample_weight)
    return attrs.evolve(problem, samples=attrs.evolve(problem.samples, y=scaled))


def is_scale_equivariant(estimator: Any) -> bool:
    """Return whether scaling a target is known to scale only that target's predictions."""
    if hasattr(estimator, "steps"):
        *transformers, final_step = (step for _, step in estimator.steps)
        is_unsupervised = all(type(step).__name__ == "StandardScaler" for step in transformers)
        return is_unsupervised and is_scale_equivariant(final_step)
    return type(estimator).__name__ in _SCALE_EQUIVARIANT

"""The fast path for a pipeline of a StandardScaler and an estimator that has a fast path."""

from typing import Any

from sklearn.preprocessing import StandardScaler

from ..core.registry import get_registry
from ..core.scorer import Scorer
from ..utils.introspection import get_signature
from .validation.refit import Validation


def build_scaled_pipeline_scorer(pipeline: Any, validation: Validation) -> Scorer | None:
    """Return the fast scorer of the final step, or None if its builder has no `scaled` option."""
    *transformers, estimator = (step for _, step in pipeline.steps)
    build_scorer = get_registry().get_fast_path(estimator)
    if build_scorer is None or "scaled" not in get_signature(build_scorer).parameters:
        return None
    if not transformers:
        return build_scorer(estimator, validation)
    scaler = transformers[0]
    is_standard_scaler = (
        len(transformers) == 1
        and type(scaler) is StandardScaler
        and scaler.with_mean
        and scaler.with_std
    )
    if not is_standard_scaler or _has_fill_values(validation):
        return None
    return build_scorer(estimator, validation, scaled=True)


def _has_fill_values(validation: Validation) -> bool:
    """Return whether zero-weight rows are so large that the unweighted scaler loses precision."""
    weights = validation.problem.sample_weight
    if weights is None or weights.all():
        return False
    magnitudes = abs(validation.problem.numbers("StandardScaler"))
    return bool((magnitudes.max(axis=0) > 1e6 * magnitudes[weights > 0].max(axis=0)).any())

"""The input that a search accepts, derived from its parameters, for scikit-learn's tags."""

from typing import Any

from sklearn.utils import get_tags

from ..core.objective import FunctionObjective, Objective
from ..core.parameters import iterate_nested_parameters
from ..models import LeastSquares
from ..objectives.cross_validated import CVRMSE
from ..objectives.rss import RSS
from ..preprocessing.spectral import FillGaps
from ..search.base import Method
from ..search.search import Search
from ..spaces.columns import Columns
from ..spaces.wavelengths import Wavelengths
from ..statistics.discrete import Treatment


def get_members(method: Any) -> tuple[Search, ...]:
    """Return the searches of a method; none for a value that `fit` will reject."""
    return method.members if isinstance(method, Method) else ()


def get_models(method: Any) -> list[Any]:
    """Return the estimators that the objectives cross-validate."""
    objectives = [part for search in get_members(method) for part in _get_leaf_objectives(search)]
    return [_get_model(objective) for objective in objectives if hasattr(objective, "estimator")]


def has_imputer(search: Search) -> bool:
    """Return whether the preprocessing holds an imputer."""
    return _contains_imputer(search.preprocess)


def accepts_missing_values(search: Search) -> bool:
    """Return whether X may hold NaN."""
    if has_imputer(search):
        return True
    if search.preprocess is not None and not model_accepts_missing_values(search.preprocess):
        return False
    if not isinstance(search.space, Columns | Wavelengths):
        return False
    return all(
        model_accepts_missing_values(_get_model(objective))
        if hasattr(objective, "estimator")
        else isinstance(objective, Treatment | FunctionObjective)
        for objective in _get_leaf_objectives(search)
    )


def model_accepts_missing_values(estimator: Any) -> bool:
    """Return whether an estimator accepts NaN. A pipeline's own tag does not say."""
    if _contains_imputer(estimator):
        return True
    if hasattr(estimator, "steps"):
        steps = [step for _, step in estimator.steps if hasattr(step, "fit")]
        return all(map(model_accepts_missing_values, steps))
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.allow_nan


def accepts_categories(search: Search) -> bool:
    """Return whether the objective itself understands columns of categories."""
    if search.preprocess is not None or not isinstance(search.space, Columns):
        return False
    return all(isinstance(objective, Treatment) for objective in _get_leaf_objectives(search))


def accepts_multiple_targets(search: Search) -> bool:
    """Return whether y may have several columns."""
    return all(
        isinstance(objective, CVRMSE | RSS)
        and model_accepts_multiple_targets(_get_model(objective))
        for objective in _get_leaf_objectives(search)
    )


def model_accepts_multiple_targets(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).target_tags.multi_output


def _get_leaf_objectives(search: Search) -> list[Objective]:
    """Return the objectives that read the data, without those that only combine others."""
    return [part for part in _find_instances(search.objective) if len(_find_instances(part)) == 1]


def _find_instances(value: Any, cls: type = Objective) -> list[Any]:
    parts = [value, *(part for _, part in iterate_nested_parameters(value))]
    return [part for part in parts if isinstance(part, cls)]


def _get_model(objective: Objective) -> Any:
    estimator = getattr(objective, "estimator", None)
    return LeastSquares() if estimator is None else estimator


def _contains_imputer(estimator: Any) -> bool:
    # The tag allow_nan does not distinguish removing NaN from passing it on, as scalers do.
    return any(
        "Imputer" in type(part).__name__ or isinstance(part, FillGaps)
        for part in _find_instances(estimator, object)
    )

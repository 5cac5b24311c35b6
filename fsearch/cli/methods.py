"""Construction of a method from options, with data-dependent defaults."""

from typing import Any

import attrs
from sklearn.base import is_classifier

import fsearch as fs

from ..core.registry import KINDS
from ..data.samples import Samples
from ..experiments.defaults import has_model, make_default_model
from ..experiments.holdout import check_method
from ..search.base import Method
from ..statistics.discrete import Treatment
from .expressions import parse_expression
from .folds import configure_inner_folds, get_min_training_size

COMPONENT_OPTIONS = ("space", "objective", "strategy", "preprocess")
# These count or name units, which differ between the members of a recipe.
CONSTRAINT_OPTIONS = ("min_size", "max_size", "include", "exclude")
BUDGET_OPTIONS = ("max_evaluations", "max_seconds")


def parse_components(parameters: dict[str, Any], prefix: str) -> dict[str, Any]:
    """Return `parameters` with component expressions parsed. Errors cite `prefix` + name."""
    return {
        name: parse_expression(value, prefix + name, name if name in KINDS else None)
        if name in (*COMPONENT_OPTIONS, "ranker", "estimator", "cv") and isinstance(value, str)
        else value
        for name, value in parameters.items()
    }


def build_method(
    data: fs.Dataset, samples: Samples, parameters: dict[str, Any], *, single: bool, outer_cv: Any
) -> fs.Search | fs.Ensemble:
    """Return the recommended method, or a `Search` if a component or constraint is specified.

    Parameters
    ----------
    parameters : dict
        Arguments of `Search`.
    outer_cv : int, splitter or None
        Default inner folds must fit into the training rows of these folds.
    """
    if parameters.keys().isdisjoint(COMPONENT_OPTIONS + CONSTRAINT_OPTIONS):
        method = attrs.evolve(fs.recipes.for_data(data.X, data.y, single=single), **parameters)
    else:
        arguments = (
            parameters
            if "objective" in parameters
            else _get_default_scoring(data, parameters) | parameters
        )
        strategy = fs.BestFirst() if isinstance(arguments["objective"], Treatment) else fs.Forward()
        method = fs.Search(**arguments | {"strategy": arguments.get("strategy", strategy)})
    max_folds = get_min_training_size(outer_cv, [samples])
    return configure_inner_folds(
        method, [samples], max_folds, uses_default_folds="objective" not in parameters
    )


def _get_default_scoring(data: fs.Dataset, parameters: dict[str, Any]) -> dict[str, Any]:
    """Return the recommended objective and the preprocessing that it requires."""
    recommended = fs.recipes.for_data(data.X, data.y)
    if isinstance(recommended, fs.Search):
        return {"objective": recommended.objective, "preprocess": recommended.preprocess}
    objective: Any = recommended.members[0].objective
    is_extracted = not isinstance(
        parameters.get("space", fs.Columns()), fs.Columns | fs.Wavelengths
    )
    if is_extracted and not is_classifier(objective.estimator):
        objective = attrs.evolve(objective, estimator=None)  # least squares for few features
    return {"objective": objective, "preprocess": recommended.members[0].preprocess}


def select_estimator(method: Method, samples: Samples, requested: Any = None) -> tuple[Any, str]:
    """Return the prediction model and its description; None if the objective provides a model."""
    check_method(method, requested)
    if requested is not None:
        return requested, repr(requested)
    search = method.members[0]
    if has_model(search, samples):
        return None, ""
    estimator, name = make_default_model(search.build_problem(samples), search.objective)
    return estimator, f"{name}, as {search.objective.label} has none (--estimator sets another)"

"""Passes the spectral axis to the steps of a pipeline, which otherwise exchange bare arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .spectral_axis import parse_axis
from .table import Table


class AxisMixin:
    """A transformer whose `axis` parameter, if "auto", is set to the positions of its input."""

    axis: Any


def bind_axis(
    estimator: Any,
    table: Table,
    axis: Sequence[float] | None,
    transform: Callable[[Any, Table], Table],
) -> None:
    """Set, in place, the axis of each `AxisMixin` in the unfitted `estimator`.

    `axis` overrides the labels of `table`. `transform` returns the output of a fitted copy of a
    step, whose labels show which columns reach the next step.
    """
    if not _needs_axis(estimator):
        return
    if axis is None or len(axis) != table.shape[1]:
        parsed_axis = None if table.labels is None else parse_axis(table.names)
        if parsed_axis is None or len(np.unique(parsed_axis)) < len(parsed_axis):
            return
        axis = parsed_axis.tolist()
    _bind_positions(estimator, table, dict(zip(table.names, axis, strict=True)), transform)


def _needs_axis(estimator: Any) -> bool:
    return any(
        isinstance(part, AxisMixin) and isinstance(part.axis, str)
        for part in (estimator, *getattr(estimator, "get_params", dict)().values())
    )


def _bind_positions(
    estimator: Any,
    table: Table,
    position_by_name: dict[Any, float],
    transform: Callable[[Any, Table], Table],
) -> None:
    from sklearn.base import OneToOneFeatureMixin

    if not _needs_axis(estimator):
        return
    if isinstance(estimator, AxisMixin):
        if estimator.axis == "auto" and all(name in position_by_name for name in table.names):
            estimator.axis = tuple(position_by_name[name] for name in table.names)
    elif hasattr(estimator, "steps"):
        steps = [step for _, step in estimator.steps if hasattr(step, "fit")]
        *prefix, last_step = steps[: max(i for i, s in enumerate(steps) if _needs_axis(s)) + 1]
        keeps_columns = all(isinstance(step, OneToOneFeatureMixin) for step in prefix)
        for step in prefix:
            _bind_positions(step, table, position_by_name, transform)
            if not keeps_columns:
                table = transform(step, table)
                if table.labels is None and table.shape[1] != len(position_by_name):
                    return
        _bind_positions(last_step, table, position_by_name, transform)
    elif hasattr(estimator, "transformers"):
        for _, branch, columns in estimator.transformers:
            if _needs_axis(branch):
                branch_table = table.take(_resolve_columns(columns, table))
                _bind_positions(branch, branch_table, position_by_name, transform)
    else:
        branches = [branch for _, branch in getattr(estimator, "transformer_list", ())]
        for branch in branches or estimator.get_params(deep=False).values():
            _bind_positions(branch, table, position_by_name, transform)


def _resolve_columns(columns: Any, table: Table) -> np.ndarray:
    """Return the indices that a `ColumnTransformer` selects with `columns`."""
    from sklearn.utils import _safe_indexing

    if callable(columns):
        columns = columns(table.to_frame())
    indices = pd.DataFrame([range(table.shape[1])], columns=table.labels)
    return np.ravel(_safe_indexing(indices, columns, axis=1))

"""Removes the values of excluded columns from a result before it is saved."""

from contextlib import suppress
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..core.problem import Problem
from ..data.samples import Samples
from ..data.table import Table


def redact_result(result: Any) -> Any:
    """Return `result` without the excluded columns' values, unless its features depend on them."""
    labels = set.intersection(*map(_get_excluded_labels, result.members))
    if result.is_ensemble:  # A consensus model does not repeat its searches' `exclude`.
        excluded_names = (set(search.exclude) for search in result.search.searches)
        labels |= {name for name in set.intersection(*excluded_names) if isinstance(name, str)}
    labels &= set(result.samples.table.names)
    if not labels:
        return result
    samples = _redact_samples(result.samples, labels)
    # A refit that fails or differs shows that the values are needed.
    with suppress(Exception):
        members = tuple(
            _refit_member(
                member,
                samples
                if member.samples is result.samples
                else _redact_samples(member.samples, labels),
                labels,
            )
            for member in result.members
        )
        if result.is_ensemble:
            return attrs.evolve(result, members=members, samples=samples)
        return members[0]
    return result


def _get_excluded_labels(result: Any) -> set[Any]:
    problem = result.problem
    if problem.units.sources is None:
        return set()
    columns = problem.units.sources[~problem.active_column_mask]
    # A ColumnTransformer prefixes the label with the name of its step.
    labels = {problem.preprocessed.names[column] for column in columns}
    return labels | {label.partition("__")[2] for label in labels if isinstance(label, str)}


def _redact_samples(samples: Samples, labels: set[Any]) -> Samples:
    table, groups = samples.table, samples.groups
    frame = table.to_frame()
    for column, label in enumerate(table.names):
        if label in labels:
            if groups is not None and np.array_equal(groups, frame.iloc[:, column]):
                groups = np.unique(groups, return_inverse=True)[1]  # The same order and folds.
            fill_value = np.nan if table.numeric_column_mask[column] else ""
            frame.isetitem(column, pd.Series(fill_value, index=frame.index))
    redacted = attrs.evolve(Table.from_data(frame), axis_unit=table.axis_unit)
    return attrs.evolve(samples, table=redacted, groups=groups)


def _refit_member(result: Any, samples: Samples, labels: set[Any]) -> Any:
    """Return `result` on `samples`, or raise `ValueError` if its features would differ."""
    original, search = result.problem, result.search
    problem = Problem.from_samples(samples, search.space, search.preprocess, (), original.seed)
    redacted_units = np.flatnonzero([name in labels for name in original.units.names])
    problem = attrs.evolve(problem, excluded=np.union1d(original.excluded, redacted_units))
    retained_mask = np.array([name not in labels for name in original.table.names])
    columns = np.flatnonzero(original.active_column_mask & retained_mask)
    expected = original.table.to_frame(columns)
    from_new_samples = problem.units.transform(
        problem.preprocess_samples(original.samples.table), columns
    )
    if not (
        problem.units.names == original.units.names
        and labels.isdisjoint(result.feature_names)
        and problem.table.to_frame(columns).equals(expected)
        and from_new_samples.to_frame().equals(expected)
    ):
        raise ValueError("The features depend on the excluded columns.")
    return attrs.evolve(result, problem=problem)

"""The columns of X, singly or in groups."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from ..core.space import Space, Units
from ..data.labels import resolve_indices, to_tuple
from ..data.table import Table
from ..utils.errors import InputError, format_items


def _normalize_groups(groups: Any) -> Any:
    if groups is None:
        return None
    if isinstance(groups, Mapping):
        return {name: to_tuple(members) for name, members in groups.items()}
    return tuple(group if np.isscalar(group) else to_tuple(group) for group in to_tuple(groups))


@attrs.frozen
class Columns(Space):
    """A space with one unit per column, or per group of columns.

    Parameters
    ----------
    groups : mapping, list of lists, or list of labels, optional
        Columns that are selected together: ``{"name": [columns]}``, ``[[columns], ...]``, or one
        group label per column. A column is an index or a name. Groups are indexed in input
        order, followed by one unit per ungrouped column.
    """

    groups: Any = attrs.field(default=None, converter=_normalize_groups, hash=False)

    def fit(self, table: Table, y: np.ndarray, seed: int) -> Units:
        if self.groups is None:
            return Units.of_columns(table)
        names, members = self._resolve_groups(table)
        if not all(map(len, members)):
            raise InputError("Columns: a group is empty. Add a column or remove the group.")
        group_counts = np.bincount(
            [column for group in members for column in group], minlength=table.shape[1]
        )
        if (group_counts > 1).any():
            overlapping = [table.names[column] for column in np.flatnonzero(group_counts > 1)]
            raise InputError(
                f"Columns: {format_items(overlapping)} is in two groups. Groups may not overlap."
            )
        ungrouped = np.flatnonzero(group_counts == 0)
        names += [table.names[column] for column in ungrouped]
        return Units.of_columns(table, [*members, *ungrouped[:, None]], names)

    def _resolve_groups(self, table: Table) -> tuple[list[Any], list[Any]]:
        if isinstance(self.groups, dict):
            return list(self.groups), [
                resolve_indices(group, table.names, "groups") for group in self.groups.values()
            ]
        if any(isinstance(group, tuple) for group in self.groups):
            members = [
                resolve_indices(to_tuple(group), table.names, "groups") for group in self.groups
            ]
            return [
                "+".join(str(table.names[column]) for column in group) for group in members
            ], members
        if len(self.groups) != table.shape[1]:
            raise InputError(
                f"Columns: groups has {len(self.groups)} labels for {table.shape[1]} columns. Pass "
                "a label for each column, or lists of columns. Pass row groups to run()."
            )
        by_label: dict[Any, list[int]] = {}
        for column, label in enumerate(self.groups):
            by_label.setdefault(label, []).append(column)
        return list(by_label), list(by_label.values())

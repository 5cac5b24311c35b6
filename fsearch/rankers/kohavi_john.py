"""Strong relevance, weak relevance and irrelevance in discrete data."""

from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from ..core.problem import Problem
from ..core.registry import to_space
from ..data.samples import Samples
from ..statistics.discrete import MAX_CATEGORIES, Treatment
from ..utils.errors import InputError, format_items

_MAX_SUBSETS = 1 << 15


def relevance(
    X: Any,
    y: Any,
    *,
    space: Any = "Columns",
    treatment: Treatment | None = None,
    sample_weight: Any = None,
) -> pd.Series:
    """Classify each unit as strongly relevant, weakly relevant or irrelevant.

    Following Kohavi and John, a unit is strongly relevant if the class depends on it conditionally
    on all other units, weakly relevant if it does so only conditionally on a proper (possibly
    empty) subset of them, and otherwise irrelevant. The result is exact for the empirical
    distribution. There is no significance test, so in a random sample nearly every non-constant
    column is at least weakly relevant.

    Proving irrelevance can require every subset of the other units. `InputError` is raised if a
    unit is undecided after 32,768 subsets, which cannot happen with at most 16 units.

    Parameters
    ----------
    X : array or frame of shape (n_samples, n_features)
        The features.
    y : array of shape (n_samples,)
        The class labels.
    space : Space or registered name, default="Columns"
        Defines the units. The columns of a unit are treated as one joint variable.
    treatment : Treatment, optional
        By default each distinct value is a category, and continuous columns raise `InputError`.
        ``Treatment()`` discretizes them by the MDL rule.
    sample_weight : array of shape (n_samples,), optional
        Frequency weights.

    Returns
    -------
    Series
        "strongly relevant", "weakly relevant" or "irrelevant", indexed by unit name.

    Examples
    --------
    >>> import fsearch as fs
    >>> data = fs.datasets.make_xor()
    >>> fs.relevance(data.X, data.y)[["x1", "x2", "x5"]].tolist()
    ['strongly relevant', 'weakly relevant', 'irrelevant']
    """
    problem = Problem.from_samples(Samples.from_arrays(X, y, None, sample_weight), to_space(space))
    problem.require_one_target("relevance")
    if treatment is None:
        _check_discrete_columns(problem)
    data = (treatment or Treatment(categorical="all")).discretize(problem)
    rows = np.flatnonzero(data.weights)
    classes, weights = data.classes[rows], data.weights[rows]
    constant_codes = np.zeros(len(rows), dtype=np.int64)
    units = [
        reduce(_combine_codes, data.codes[problem.units.columns([unit])][:, rows], constant_codes)
        for unit in range(problem.n_units)
    ]
    names, labels = problem.units.names, []
    prefix = constant_codes
    for index, (unit, suffix) in enumerate(
        zip(units, _combine_suffixes(units, constant_codes)[1:], strict=True)
    ):
        if _compute_dependence_mask(unit, classes, _combine_codes(prefix, suffix), weights).any():
            labels.append("strongly relevant")
        elif _is_weakly_relevant(
            unit, units[:index] + units[index + 1 :], classes, weights, names[index]
        ):
            labels.append("weakly relevant")
        else:
            labels.append("irrelevant")
        prefix = _combine_codes(prefix, unit)
    return pd.Series(labels, index=list(names), name="relevance")


def _check_discrete_columns(problem: Problem) -> None:
    table = problem.table
    continuous = [
        name
        for name, column in zip(table.names, table.values.T, strict=True)
        if (column > np.floor(column)).any() and pd.Series(column).nunique() > MAX_CATEGORIES
    ]
    if continuous:
        raise InputError(
            f"relevance needs discrete data, but the columns {format_items(continuous)} are "
            "continuous. Bin them, or pass treatment=fs.Treatment() for MDL discretization."
        )


def _combine_codes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return a zero-based code for each distinct pair of codes."""
    return pd.factorize(first.astype(np.int64, copy=False) * (int(second.max()) + 1) + second)[0]


def _combine_suffixes(units: list[np.ndarray], initial_codes: np.ndarray) -> list[np.ndarray]:
    """Return the joint codes of `initial_codes` and ``units[index:]`` for each index."""
    return list(accumulate(reversed(units), _combine_codes, initial=initial_codes))[::-1]


def _compute_dependence_mask(
    first: np.ndarray, second: np.ndarray, patterns: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return for each row whether `first` and `second` are dependent within its pattern."""
    with_first = _combine_codes(patterns, first)
    with_second, with_both = _combine_codes(patterns, second), _combine_codes(with_first, second)
    cells = (patterns, with_first, with_second, with_both)
    total, left, right, joint = (np.bincount(codes, weights)[codes] for codes in cells)
    unequal = np.abs(joint * total - left * right) > 1e-12 * left * right
    return np.bincount(patterns, unequal)[patterns] > 0


def _is_weakly_relevant(
    unit: np.ndarray, others: list[np.ndarray], classes: np.ndarray, weights: np.ndarray, name: Any
) -> bool:
    """Return whether `unit` and the class are dependent conditionally on a subset of `others`."""
    if not unit.any():
        return False
    rows, patterns = np.arange(len(unit)), np.zeros(len(unit), dtype=np.int64)
    if _compute_dependence_mask(unit, classes, patterns, weights).any():
        return True
    # Branching first on the units that depend on `unit` allows earlier pruning.
    others = sorted(
        others, key=lambda other: not _compute_dependence_mask(unit, other, patterns, weights).any()
    )
    suffixes = _combine_suffixes(others, classes)
    # An entry represents the subsets that extend `patterns` by units in `others[position:]`.
    stack = [(0, rows, patterns)]
    n_subsets = 0
    while stack:
        position, rows, patterns = stack.pop()
        if position == len(others):
            continue
        # Prune patterns that have a single class, or in which `unit` is jointly independent
        # of the class and all remaining units: refining them cannot reveal a dependence.
        undecided_mask = _compute_dependence_mask(
            classes[rows], classes[rows], patterns, weights[rows]
        )
        undecided_mask &= _compute_dependence_mask(
            unit[rows], suffixes[position][rows], patterns, weights[rows]
        )
        rows, patterns = rows[undecided_mask], patterns[undecided_mask]
        if not len(rows):
            continue
        refined = _combine_codes(patterns, others[position][rows])
        if _compute_dependence_mask(unit[rows], classes[rows], refined, weights[rows]).any():
            return True
        n_subsets += 1
        if n_subsets > _MAX_SUBSETS:
            raise InputError(
                f"relevance could not classify {name!r} within {_MAX_SUBSETS:,} subsets of the "
                f"other {len(others)} units. Pass fewer columns: up to 16 always succeed."
            )
        stack.append((position + 1, rows, patterns))
        if refined.max() + 1 > len(np.unique(patterns)):
            stack.append((position + 1, rows, refined))
    return False

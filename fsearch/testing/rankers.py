"""Conformance checks for rankers."""

from typing import Any

import numpy as np

from ..core.problem import Problem
from ..core.ranker import Ranker
from ..core.registry import as_ranker
from ..data.samples import Samples
from ..spaces.columns import Columns
from .common import (
    assert_true,
    assert_unchanged,
    check_immutability,
    check_inputs_unchanged,
    check_reproducibility,
    check_rule,
    make_isolated_problem,
    resolve_samples,
    sample_data,
)


def check_ranker(ranker: Any, X: Any = None, y: Any = None, *, supervised: bool = True) -> None:
    """Check that a ranker satisfies its contract.

    It must return one score per unit of any subset, including multi-column units, and must not
    read excluded units. It must rank an informative unit above noise and constants, must not
    modify its inputs, must be reproducible and must run in a worker process.

    Parameters
    ----------
    ranker : Ranker or registered name
        The component to check.
    X, y : array-like, optional
        `sample_data()` by default.
    supervised : bool
        Pass False for a ranker that ignores the target, to skip the informative-unit check.

    Raises
    ------
    ConformanceError
        If a rule is violated.

    Examples
    --------
    >>> import fsearch as fs
    >>> fs.testing.check_ranker(fs.Pearson())
    """
    ranker, samples = as_ranker(ranker), resolve_samples(X, y)
    n_columns = samples.table.shape[1]
    check_immutability(ranker)
    with check_rule(ranker, "one score is returned per unit"):
        for space in (Columns(), Columns(groups=np.arange(n_columns) // 3)):
            problem = make_isolated_problem(samples, space)
            units = np.arange(problem.n_units)
            for subset in (units, units[::2], units[-1:]):
                _compute_scores(ranker, problem, subset.copy())
    problem, units = make_isolated_problem(samples), np.arange(n_columns)
    check_inputs_unchanged(ranker, problem, lambda: _compute_scores(ranker, problem, units))
    check_reproducibility(
        ranker, lambda: _compute_scores(ranker, make_isolated_problem(samples), units)
    )
    with check_rule(ranker, "excluded units are not read"):
        frame = samples.table.to_frame()
        frame["excluded"] = np.nan
        samples_with_nan = Samples.from_arrays(frame.rename(columns=str), samples.y)
        _compute_scores(ranker, make_isolated_problem(samples_with_nan, exclude=[n_columns]), units)
    if supervised:
        with check_rule(ranker, "higher is better"):
            _assert_informative_unit_first(ranker, classes=len(set(samples.y.flat)) <= 10)


def _compute_scores(ranker: Ranker, problem: Problem, subset: np.ndarray) -> np.ndarray:
    subset_copy = subset.copy()
    scores = np.asarray(ranker.scores(problem, subset_copy), dtype=np.float64)
    assert_unchanged(subset, subset_copy)
    assert_true(
        scores.shape == subset.shape,
        f"got shape {scores.shape} for {len(subset)} units. problem.units.averages turns "
        "scores of columns into scores of units.",
    )
    assert_true(not np.isnan(scores).all(), "every score is NaN.")
    return scores


def _assert_informative_unit_first(ranker: Ranker, classes: bool) -> None:
    data = sample_data(classes=classes)
    X = np.column_stack([data.X, np.full(len(data.y), 0.1)])
    problem = make_isolated_problem(Samples.from_arrays(X, data.y))
    # Columns 2 and 5 are both informative, so 5 is omitted; 8 is the constant.
    for subset in (np.array([0, 1, 2, 3, 4, 8]), np.array([2, 6, 7])):
        top_unit = subset[np.nanargmax(_compute_scores(ranker, problem, subset))]
        assert_true(top_unit == 2, f"in {subset}, expected unit 2 to rank first, got {top_unit}.")

"""Conformance checks for spaces."""

from typing import Any

import numpy as np

from ..core.registry import to_space
from ..core.space import Units
from ..data.table import Table
from .common import (
    assert_close,
    assert_true,
    call_in_worker,
    check_immutability,
    check_inputs_unchanged,
    check_reproducibility,
    check_rule,
    make_isolated_problem,
    resolve_samples,
)


def check_space(space: Any, X: Any = None, y: Any = None, *, rtol: float = 1e-6) -> None:
    """Check that a space satisfies its contract.

    Its units must be well formed and uniquely named. New rows must be transformed like the training
    rows and independently of each other; otherwise predictions are wrong and held-out errors are
    optimistically biased. The space must not modify its inputs, must be reproducible and must run
    in a worker process.

    Parameters
    ----------
    space : Space or registered name
        The component to check.
    X, y : array-like, optional
        `sample_data()` by default, which has eight columns.
    rtol : float
        Relative tolerance between the transformed training rows and the fitted columns.

    Raises
    ------
    ConformanceError
        If a rule is violated.

    Examples
    --------
    >>> import fsearch as fs
    >>> fs.testing.check_space(fs.PrincipalComponents(4))
    """
    space, samples = to_space(space), resolve_samples(X, y)
    check_immutability(space)
    problem = make_isolated_problem(samples)
    table = problem.table
    check_inputs_unchanged(space, problem, lambda: space.fit(table, problem.y, 0))
    with check_rule(space, "its units are well formed"):
        units = space.fit(table, problem.y, 0)
        _assert_valid_units(units, table)
    check_reproducibility(space, lambda: make_isolated_problem(samples, space).table.values)
    check_inputs_unchanged(space, problem, lambda: units.transform(table))
    with check_rule(space, "new rows are transformed as the fitted ones were"):
        transformed = units.transform(table).values
        assert_close(transformed, units.table.values, "a fitted row became", rtol)
    with check_rule(space, "a new row's columns depend on that row alone"):
        for rows in (np.arange(len(transformed))[::-3], np.array([0])):
            partial = units.transform(table.take_rows(rows)).values
            assert_close(partial, transformed[rows], "among other rows it became", rtol)
    with check_rule(space, "runs in a worker process"):
        worker_values = call_in_worker(lambda: units.transform(table).values)
        assert_close(worker_values, transformed, "its units returned", rtol)


def _assert_valid_units(units: Units, table: Table) -> None:
    assert_true(isinstance(units, Units), f"fit returned a {type(units).__name__}, not fs.Units.")
    (n_rows, n_columns), n_units = units.table.shape, len(units.offsets) - 1
    assert_true(n_rows == table.shape[0], f"{table.shape[0]} rows became {n_rows}.")
    assert_true(len(units) == n_units > 0, f"there are {len(units)} names for {n_units} units.")
    assert_true(len(set(units.names)) == n_units, "unit names are not unique.")
    assert_true(
        units.offsets[0] == 0 and units.offsets[-1] == n_columns and (units.widths > 0).all(),
        "every unit needs a column, and every column a unit.",
    )
    if units.sources is None:
        finite = units.table.finite_column_mask[units.table.numeric_column_mask].all()
        assert_true(
            finite or not table.finite_column_mask.all(), "finite data produced NaN or infinity."
        )
    else:
        assert_true(len(set(units.sources)) == n_columns, "an input column is in two units.")

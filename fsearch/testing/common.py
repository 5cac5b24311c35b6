"""Checks and sample data shared by all component types."""

import copy
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import attrs
import numpy as np

from ..core.component import format_component
from ..core.problem import Problem
from ..core.registry import to_space
from ..data.dataset import Dataset
from ..data.samples import Samples
from ..utils.errors import InputError
from ..utils.pickling import serialize_for_worker


class ConformanceError(AssertionError):
    """A component violates its contract. The message names the rule and the observed values."""


class RuleViolation(Exception):
    """A failed assertion, which `check_rule` converts to a `ConformanceError`."""


def sample_data(*, classes: bool = False) -> Dataset:
    """Return 60 rows of 8 correlated columns, with a target that depends on columns 2 and 5.

    Parameters
    ----------
    classes : bool
        Binarize the target at its median.

    Returns
    -------
    Dataset
        The same data on every call. Column 2 has the larger effect.
    """
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 8)) + 0.4 * rng.normal(size=(60, 1))
    y = 2 * X[:, 2] + X[:, 5] + 0.3 * rng.normal(size=60)
    X = X * np.linspace(0.8, 1.5, 8) + np.arange(8)
    return Dataset(X, (y > np.median(y)).astype(int) if classes else y)


def resolve_samples(X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Samples:
    """Return the arguments as `Samples`, defaulting to `sample_data()`."""
    if (X is None) != (y is None):
        raise InputError("Pass both X and y, or neither to use fs.testing.sample_data().")
    if X is None:
        data = sample_data()
        X, y = data.X, data.y
    return Samples.from_arrays(X, y, groups, sample_weight)


def make_isolated_problem(samples: Samples, space: Any = "Columns", exclude: Any = ()) -> Problem:
    """Return a problem on a deep copy of `samples`, to isolate the checks from each other."""
    return Problem.from_samples(copy.deepcopy(samples), to_space(space), exclude=exclude)


@contextmanager
def check_rule(component: Any, statement: str) -> Iterator[None]:
    """Convert any exception in the block to a `ConformanceError` that quotes `statement`."""
    heading = f'{format_component(component)} violates the rule "{statement}"'
    try:
        yield
    except RuleViolation as details:
        raise ConformanceError(f"{heading}: {details}") from None
    except Exception as error:
        raise ConformanceError(f"{heading}: {type(error).__name__}: {error}") from error


def assert_true(condition: Any, details: str) -> None:
    if not condition:
        raise RuleViolation(details)


def assert_close(actual: Any, expected: Any, label: str, rtol: float = 1e-9) -> None:
    """Assert equality within `rtol`, with an absolute tolerance scaled to the largest value."""
    actual, expected = np.asarray(actual, dtype=np.float64), np.asarray(expected, dtype=np.float64)
    assert_true(
        actual.shape == expected.shape, f"{label}: shape {actual.shape}, not {expected.shape}."
    )
    max_magnitude = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    is_close = np.isclose(actual, expected, rtol, 1e-3 * rtol * max_magnitude, equal_nan=True)
    if not is_close.all():
        raise RuleViolation(
            f"{label}: {actual[~is_close][0]:.12g}, not {expected[~is_close][0]:.12g}."
        )


def check_immutability(component: Any) -> None:
    with check_rule(component, "parameters are immutable"):
        hint = "Decorate the class with @attrs.frozen, and keep data in the scorer or in locals."
        assert_true(attrs.has(type(component)), hint)
        try:
            copy.copy(component).anything = None
        except attrs.exceptions.FrozenInstanceError:
            attrs.evolve(component)
        except AttributeError:
            raise RuleViolation(hint) from None
        else:
            raise RuleViolation(hint)


def check_inputs_unchanged(component: Any, problem: Problem, operation: Callable[[], Any]) -> None:
    def get_arrays() -> list[Any]:
        tables = [problem.samples.table.values, problem.table.values]
        return [*tables, problem.y, problem.groups, problem.sample_weight]

    with check_rule(component, "inputs are not modified"):
        before = copy.deepcopy(get_arrays())
        operation()
        assert_unchanged(before, get_arrays())


def assert_unchanged(before: Any, after: Any) -> None:
    try:
        np.testing.assert_equal(after, before)
    except AssertionError:
        raise RuleViolation("an input array was modified in place. Modify a copy.") from None


def check_reproducibility(component: Any, compute: Callable[[], Any]) -> None:
    """Check that `compute` returns the same values on every call and in a worker process."""
    with check_rule(component, "results are reproducible"):
        first = compute()
        for _ in range(2):
            assert_close(compute(), first, "another run returned")
    with check_rule(component, "runs in a worker process"):
        assert_close(call_in_worker(compute), first, "the worker returned", rtol=1e-6)


def call_in_worker(compute: Callable[[], Any]) -> Any:
    """Call `compute` in a worker process, as `n_jobs` does."""
    from joblib import Parallel, delayed

    call = delayed(lambda pickled: pickle.loads(pickled)())
    return Parallel(n_jobs=2, backend="loky")([call(serialize_for_worker(compute))])[0]

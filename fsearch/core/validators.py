"""attrs validators for component parameters."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import attrs

from ..utils.errors import InputError

Validator = Callable[[Any, attrs.Attribute, Any], None]


def _make_validator(is_valid: Callable[[Any], bool], expected: str, optional: bool) -> Validator:
    def validate(owner: Any, field: attrs.Attribute, value: Any) -> None:
        if not ((optional and value is None) or is_valid(value)):
            raise InputError(
                f"{type(owner).__name__}: {field.name} must be {expected}"
                f"{' or None' if optional else ''}, not {value!r}.",
                parameters=[field.name],
            )

    return validate


def whole(minimum: int, *, optional: bool = False) -> Validator:
    """Return a validator for an integer parameter.

    Parameters
    ----------
    minimum : int
        The smallest valid value.
    optional : bool
        Also accept None.

    Returns
    -------
    callable
        An attrs validator that raises `InputError`.
    """
    return _make_validator(
        lambda value: isinstance(value, Integral) and int(value) >= minimum,
        f"an integer >= {minimum}",
        optional,
    )


def number(minimum: float, maximum: float = float("inf"), *, optional: bool = False) -> Validator:
    """Return a validator for a real parameter.

    Parameters
    ----------
    minimum, maximum : float
        The inclusive limits.
    optional : bool
        Also accept None.

    Returns
    -------
    callable
        An attrs validator that raises `InputError`.
    """
    return _make_validator(
        lambda value: isinstance(value, Real) and minimum <= float(value) <= maximum,
        f"a number from {minimum} to {maximum}",
        optional,
    )


def one_of(*choices: object) -> Validator:
    """Return a validator for an enumerated parameter.

    Parameters
    ----------
    *choices : object
        The valid values.

    Returns
    -------
    callable
        An attrs validator that raises `InputError`.
    """
    return _make_validator(choices.__contains__, " or ".join(map(repr, choices)), False)


def make_method_validator(method: str, description: str, *, optional: bool = False) -> Validator:
    """Return a validator for an instance, not a class, that has this method."""
    return _make_validator(
        lambda value: hasattr(value, method) and not isinstance(value, type),
        f"an instance of {description}",
        optional,
    )

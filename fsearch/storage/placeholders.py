"""Placeholders for the components of a loaded search whose code is unavailable."""

from typing import Any, NoReturn

from ..core.objective import Objective
from ..core.space import Space
from ..core.strategy import Strategy
from ..utils.errors import InputError


class Placeholder:
    """Has the repr and the record of the original component, and raises `InputError` on use."""

    def __init__(self, record: dict[str, Any], cause: str) -> None:
        self.record, self.cause = record, cause

    def __repr__(self) -> str:
        return str(self.record["text"])

    def _raise_unavailable(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise InputError(
            f"This operation needs {self!r}, which cannot be restored from the saved file: "
            f"{self.cause}. Install or import its dependencies, or pass the original search: "
            "fs.load(path, search=search)."
        )

    fit = fit_transform = transform = bind = search = __sklearn_clone__ = _raise_unavailable


class SpacePlaceholder(Placeholder, Space):
    __slots__ = ()


class StrategyPlaceholder(Placeholder, Strategy):
    __slots__ = ()


class ObjectivePlaceholder(Placeholder, Objective):
    __slots__ = ()

    @property
    def label(self) -> str:
        return str(self.record["label"])

    @property
    def direction(self) -> Any:  # type: ignore[override]
        return self.record["direction"]


PLACEHOLDER_TYPES: dict[str, type[Placeholder]] = {
    "space": SpacePlaceholder,
    "objective": ObjectivePlaceholder,
    "strategy": StrategyPlaceholder,
    "preprocess": Placeholder,
}

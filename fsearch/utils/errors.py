"""The errors that fsearch raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches
from string.templatelib import Template
from typing import Any

from .messages import Message, Parameter


class InputError(ValueError):
    """Data or parameters that cannot be used. The message names the cause and the fix.

    Parameters
    ----------
    message : str or Template
        What is wrong, and how to fix it.
    parameters : iterable of str, optional
        The names of the arguments at fault, besides those that `message` refers to.

    Attributes
    ----------
    message : str
        The text of the error.
    parameters : tuple of str
        The names of the arguments at fault.
    """

    def __init__(self, message: str | Template = "", *, parameters: Iterable[str] = ()) -> None:
        self.message = Message(message)
        referenced = [part.name for part in self.message.parts if isinstance(part, Parameter)]
        self.parameters = tuple(dict.fromkeys([*parameters, *referenced]))
        super().__init__(self.message)


class PluginError(InputError):
    """A plugin that is needed cannot be loaded, or two of them claim one name."""


class NoFeasibleSubsetError(InputError):
    """A search ran, but scored no allowed subset."""


class SearchInterrupted(KeyboardInterrupt):
    """Ctrl-C ended a search.

    Parameters
    ----------
    result : Result or EnsembleResult
        The best selection so far, available as the attribute `result`.
    """

    def __init__(self, result: Any) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return "The search was interrupted; .result is its best subset so far."


class InterruptedWarning(UserWarning):
    """Ctrl-C ended the work early, and the result is partial."""


def format_items(items: Iterable[object], max_count: int = 8) -> str:
    """The first few items, for a message."""
    shown = [repr(item) for item in items]
    rest = f" and {len(shown) - max_count} more" if len(shown) > max_count else ""
    return ", ".join(shown[:max_count]) + rest


def suggest_names(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the known names nearest to an unknown one."""
    by_text = {str(item).casefold(): item for item in known}
    nearest = get_close_matches(str(name).casefold(), by_text)
    if nearest:
        return f"Did you mean {' or '.join(repr(by_text[text]) for text in nearest)}?"
    return f"Choose from {format_items(by_text.values(), max_count=16)}."

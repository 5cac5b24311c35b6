"""Text for users that keeps its structure, so that no caller has to parse it."""

from collections.abc import Callable, Iterable
from string.templatelib import Template, convert
from typing import Any, NamedTuple, Self


class Parameter(NamedTuple):
    """A reference to a keyword argument, which each interface spells in its own way.

    Python shows ``Parameter("max_size", 3)`` as ``max_size=3`` and ``Parameter("sheet")`` as
    ``sheet=``. The command line shows ``--max-size 3`` and ``--sheet``.
    """

    name: str
    value: Any = ...

    def __str__(self) -> str:
        return f"{self.name}={'' if self.value is ... else repr(self.value)}"


class Message(str):
    """A string that remembers the `Parameter` references in the template that it was built from.

    An interpolated `Message`, template or `InputError` keeps its own references.
    """

    parts: tuple[str | Parameter, ...]

    def __new__(cls, text: str | Template = "") -> Self:
        parts = _flatten_parts(text)
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message

    def render(self, format_parameter: Callable[[Parameter], str]) -> str:
        """Return the text with each parameter reference spelled by `format_parameter`."""
        return "".join(
            format_parameter(part) if isinstance(part, Parameter) else part for part in self.parts
        )


class Note(Message):
    """A sentence on how data was treated. Notes of one kind share a `code`, whatever the values."""

    code: str

    def __new__(cls, text: str | Template = "", code: str = "") -> Self:
        note = super().__new__(cls, text)
        note.code = code or str(note)
        return note


def get_note_code(note: str) -> str:
    """Return the code of a note. A plugin's note or a loaded one is its own code."""
    return note.code if isinstance(note, Note) else note


def deduplicate_notes(notes: Iterable[str]) -> tuple[str, ...]:
    """Return the first note of each code."""
    notes_by_code: dict[str, str] = {}
    for note in notes:
        notes_by_code.setdefault(get_note_code(note), note)
    return tuple(notes_by_code.values())


def _flatten_parts(value: Any, format_spec: str = "") -> tuple[str | Parameter, ...]:
    if isinstance(value, Exception) and len(value.args) == 1 and isinstance(value.args[0], Message):
        value = value.args[0]
    if isinstance(value, Message):
        return value.parts
    if isinstance(value, Parameter):
        return (value,)
    if not isinstance(value, Template):
        return (format(value, format_spec),)
    parts: list[str | Parameter] = []
    for item in value:
        if isinstance(item, str):
            parts.append(item)
        else:
            parts += _flatten_parts(convert(item.value, item.conversion), item.format_spec)
    return tuple(parts)

"""Resolution of user-supplied column names against a file's headers."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ..data.spectral_axis import parse_axis_label
from ..utils.errors import InputError, format_items, suggest_names
from ..utils.messages import Message, Parameter
from .errors import ColumnNotFoundError

Name = str | int | float
Names = Name | Iterable[Name] | None

# The placeholders that pandas, R and readr generate for a missing header.
_UNNAMED_PATTERN = re.compile(r"|unnamed:? ?\d+(\.\d+)?|\.\.\.\d+|row\.?names")
_AXIS_TITLE_PATTERN = re.compile(r"(wave ?(length|number)s?|raman shift|nm|cm-1)\b.*")
_ID_PATTERN = re.compile(
    r"(.+[ .-])?id|(sample|specimen)s?[ .-]?(id|name|number|no\.?|nr\.?|code|#)?"
)


@lru_cache(maxsize=8192, typed=True)
def normalize_header(name: object) -> str:
    """Return `name` case-folded, with normalized whitespace and no trailing colon."""
    return " ".join(str(name).casefold().replace("_", " ").split()).rstrip(":")


def is_axis_title(name: str) -> bool:
    """Return whether a header denotes a column of wavelengths or wavenumbers."""
    return _AXIS_TITLE_PATTERN.fullmatch(normalize_header(name)) is not None


@lru_cache(maxsize=8192)
def is_unnamed(name: str) -> bool:
    """Return whether a header is empty or a generated placeholder."""
    return _UNNAMED_PATTERN.fullmatch(normalize_header(name)) is not None


@lru_cache(maxsize=8192)
def is_id_header(name: str) -> bool:
    """Return whether a header denotes sample IDs."""
    return bool(_ID_PATTERN.fullmatch(normalize_header(name)) or re.search("[a-z]I[Dd]$", name))


def split_words(name: str) -> list[str]:
    """Return the lowercase words of a header, in snake case, camel case or plain text."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def to_list(names: Names) -> list[Name]:
    """Convert None, one name or an iterable of names to a list."""
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


class HeaderIndex:
    """A file's headers, matched exactly, then case-insensitively, then by wavelength."""

    def __init__(self, headers: Sequence[str], source: str) -> None:
        self._headers = list(headers)
        self._exact = set(headers)
        self._source = source
        self._normalized: dict[str | float, list[str]] = {}
        for header in self._headers:
            self._normalized.setdefault(normalize_header(header), []).append(header)
            if axis_label := parse_axis_label(header):
                self._normalized.setdefault(axis_label[1], []).append(header)

    def __contains__(self, name: Name) -> bool:
        return bool(self._find_matches(name))

    def resolve_name(self, name: Name, parameter_name: str) -> str:
        """Return the header that `name` matches, or raise an error that cites `parameter_name`."""
        matches = self._find_matches(name)
        if len(matches) > 1:
            raise InputError(
                t"{Parameter(parameter_name, name)} matches {format_items(matches)} in "
                t"{self._source}. Specify one exactly."
            )
        if not matches:
            hint = Message(
                t"{suggest_names(name, self._headers)} If those are not its headers, set "
                t"{Parameter('header_row')}, {Parameter('separator')} or {Parameter('transpose')}."
            )
            message = (
                t"{self._source} has no column {name!r} for {Parameter(parameter_name)}. {hint}"
            )
            raise ColumnNotFoundError(message, name, hint)
        return matches[0]

    def resolve_names(self, names: Names, parameter_name: str) -> list[str]:
        """Return the distinct headers that names and ``first:last`` ranges match."""
        resolved = []
        for name in to_list(names):
            endpoints = str(name).split(":")
            if name in self or len(endpoints) != 2:
                resolved.append(self.resolve_name(name, parameter_name))
            else:
                first, last = sorted(
                    self._headers.index(self.resolve_name(endpoint, parameter_name))
                    for endpoint in endpoints
                )
                resolved.extend(self._headers[first : last + 1])
        return list(dict.fromkeys(resolved))

    def _find_matches(self, name: Name) -> list[str]:
        if str(name) in self._exact:
            return [str(name)]
        if normalize_header(name) in self._normalized:
            return self._normalized[normalize_header(name)]
        match parse_axis_label(name):
            case ("", position, ""):
                return self._normalized.get(position, [])
        return []

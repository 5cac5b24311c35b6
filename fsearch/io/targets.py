"""Whether a target is classes, and the unification of their spellings."""

import unicodedata

import pandas as pd

from ..utils.errors import InputError, format_items
from ..utils.messages import Note, Parameter
from .headers import split_words
from .sheet import downcast_to_integer

_CLASS_WORDS = frozenset(
    {"class", "classes", "label", "category", "species", "type", "group", "cluster", "code"}
    | {"cultivar", "variety", "origin", "diagnosis", "digit", "klasse", "classe", "clase"}
)
_QUANTITY_WORDS = frozenset({"n", "count", "number", "size", "richness", "score", "age", "per"})
_MAX_CLASSES = 30
_MIN_ROWS_PER_CLASS = 5
_INITIALS = frozenset("yntfm")  # yes, no, true, false, female, male


def convert_target(y: pd.Series, target_type: str | None, notes: list[str]) -> pd.Series:
    """Return one target, with a categorical dtype if its numbers are class codes."""
    if target_type == "numeric":
        numbers = pd.to_numeric(y.astype(object), errors="coerce")
        if numbers.hasnans:
            raise InputError(
                t"{Parameter('target_type', 'numeric')} requires numbers, but {y.name!r} "
                t"contains {y[numbers.isna()].iloc[0]!r}."
            )
        return numbers
    if isinstance(y.dtype, pd.CategoricalDtype):  # declared by the file or by text=
        return y.cat.remove_unused_categories()
    if y.dtype.kind not in "fiu":
        return y if y.dtype.kind == "b" else _unify_spellings(y, notes)
    codes = downcast_to_integer(y)
    if target_type == "classes":
        return codes.astype("category")
    if codes.dtype.kind == "f" or len(counts := codes.value_counts()) < 2 or counts.median() < 2:
        return y
    words = split_words(str(y.name))
    summary = f"{y.name!r} has {len(counts)} integer values, which are treated as"
    if _QUANTITY_WORDS.isdisjoint(words) and not _CLASS_WORDS.isdisjoint(words):
        text = t"{summary} classes. {Parameter('target_type', 'numeric')} makes them numbers."
        notes.append(Note(text, code="target_type"))
        return codes.astype("category")
    if 2 < len(counts) <= _MAX_CLASSES and counts.median() >= _MIN_ROWS_PER_CLASS:
        text = t"{summary} numbers. If they are classes, set {Parameter('target_type', 'classes')}."
        notes.append(Note(text, code="target_type"))
    return y


def _unify_spellings(y: pd.Series, notes: list[str]) -> pd.Series:
    """Replace each label by the most frequent spelling of its class."""
    labels = y.value_counts().index
    are_initials = {label.casefold() for label in labels} <= _INITIALS and len(labels) > 2
    spellings: dict[str, str] = {}
    replacements = {}
    for label in labels:
        key = " ".join(unicodedata.normalize("NFC", label).split())
        # Case is meaningful in hId and hid, in the genotypes Aa and aa, and in single letters.
        has_ordinary_case = key in (key.upper(), key.title(), key.capitalize())
        if has_ordinary_case and (are_initials or len(set(key.lower())) > 1):
            key = key.lower()
        if spellings.setdefault(key, label) != label:
            replacements[label] = spellings[key]
    if not replacements or len(spellings) < 2:
        return y
    text = (
        t"Merged {format_items(replacements)} into "
        t"{format_items(dict.fromkeys(replacements.values()))}"
        t" as spellings of the same classes. {Parameter('text', y.name)} keeps them distinct."
    )
    notes.append(Note(text, code="class_spellings"))
    return y.replace(replacements)

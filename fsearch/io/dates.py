"""Detection and parsing of date columns."""

import re

import numpy as np
import pandas as pd

from ..utils.errors import InputError
from ..utils.messages import Note, Parameter
from .headers import split_words
from .sheet import Sheet, to_text

_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|(nov|dec)(ember)?)\.?"
)
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_DATE_PATTERN = re.compile(
    rf"({_WEEKDAY})?(\d{{4}}[-/.](\d\d?|{_MONTH})[-/.]\d\d?|(19|20)\d{{6}}(?=[ T])"
    rf"|\d\d?([-/.] ?\d\d?[-/.] ?|(st|nd|rd|th)?[-/. ]*{_MONTH}[-/., ]*)(\d\d){{1,2}}"
    rf"|{_MONTH}[ -](\d\d?(st|nd|rd|th)?,?[ -])?(\d\d){{1,2}}|(19|20)\d\d[-/](0[1-9]|1[0-2]))"
    r"(,?[ T].*)?",
    re.IGNORECASE,
)
_DAY_MONTH_PATTERN = r"^(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)\b,?"
_DATE_WORDS = frozenset(
    {"date", "dates", "datetime", "timestamp", "day", "when", "datum", "fecha", "dob"}
    | {"created", "updated", "measured", "sampled", "collected", "recorded", "taken", "joined"}
)
_SERIAL_RANGE = (10_000, 73_000)  # days since 1899-12-30: the years 1927 to 2099
_UNIX_RANGE = (3e8, 4e9)  # seconds since 1970
_PREVIEW_COUNT = 20
_MIN_DATE_FRACTION = 0.9


def contains_dates(column: pd.Series) -> bool:
    """Return whether a column holds dates: as text, as YYYYMMDD, or as serial numbers."""
    text = to_text(column.dropna().head(_PREVIEW_COUNT)).dropna()
    if text.empty:
        return False
    if _has_numbers(text):
        return _parse_numeric_dates(column) is not None
    match_mask = np.array([bool(_DATE_PATTERN.fullmatch(cell)) for cell in text])
    if match_mask.mean() < _MIN_DATE_FRACTION:
        return False
    return bool(_convert_dates(text.astype("str")).notna().mean() >= _MIN_DATE_FRACTION)


def has_date_header(header: str) -> bool:
    """Return whether a header denotes dates."""
    words = split_words(header)
    return "per" not in words and not _DATE_WORDS.isdisjoint(words)


def parse_times(
    sheet: Sheet, column: pd.Series, day_first: bool | None, notes: list[str]
) -> np.ndarray | None:
    """Return each row's date. An empty cell, as under a merged one, continues the cell above."""
    text, detail = to_text(column), ""
    if text.isna().all():
        return None
    times = _parse_numeric_dates(column) if _has_numbers(text) else None
    if times is None:
        times, detail = _parse_text_dates(sheet, text, day_first)
    if (invalid_mask := times.isna() & text.notna()).any():
        row = invalid_mask.idxmax()
        raise InputError(
            t"{sheet.format_location(row, str(column.name))}: {text[row]!r} is not a date. "
            t"Correct or clear that cell, or exclude the column with {Parameter('ignore')}."
        )
    if times.hasnans:
        detail += f"; {times.isna().sum()} rows without a date take that of the adjacent row"
    span = f"{times.min():%Y-%m-%d} to {times.max():%Y-%m-%d}"
    notes.append(Note(f"Dates: {column.name!r}, {span}{detail}.", code="times"))
    return times.ffill().bfill().to_numpy("datetime64[us]")


def _has_numbers(text: pd.Series) -> bool:
    return bool(pd.to_numeric(text.dropna().head(_PREVIEW_COUNT), errors="coerce").notna().all())


def _parse_numeric_dates(column: pd.Series) -> pd.Series | None:
    cells = to_text(column) if column.dtype.kind == "O" else column
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    if numbers.count() < cells.count():
        return None
    low, high = numbers.min(), numbers.max()
    if low >= 19000101 and high <= 21001231:
        times = pd.to_datetime(to_text(numbers), format="%Y%m%d", errors="coerce")
        return times if times.count() == numbers.count() else None
    if not has_date_header(str(column.name)):
        return None
    if _SERIAL_RANGE[0] <= low and high <= _SERIAL_RANGE[1]:
        return pd.to_datetime(numbers, unit="D", origin="1899-12-30").dt.round("s")
    for unit, scale in (("s", 1), ("ms", 1000)):
        if _UNIX_RANGE[0] <= low / scale and high / scale <= _UNIX_RANGE[1]:
            return pd.to_datetime(numbers, unit=unit)
    return None


def _parse_text_dates(
    sheet: Sheet, text: pd.Series, day_first: bool | None
) -> tuple[pd.Series, str]:
    """Parse dates with one day/month order for the whole column, and describe that order."""
    text = text.astype("str").str.replace(f"(?i)^{_WEEKDAY}", "", regex=True)
    if not text.str.match(_DAY_MONTH_PATTERN).any():
        return _convert_dates(text), ""
    parts = text.str.extract(_DAY_MONTH_PATTERN)

    def parse_in_order(is_day_first: bool) -> pd.Series:
        def format_iso(match: re.Match[str]) -> str:
            day, month = match.group(1, 3) if is_day_first else match.group(3, 1)
            century = "" if len(match[4]) == 4 else "20" if match[4] < "69" else "19"
            return f"{century}{match[4]}-{month:0>2}-{day:0>2}"

        is_valid = ~(parts[2 if is_day_first else 0].astype(float) > 12)
        iso_text = text.str.replace(_DAY_MONTH_PATTERN, format_iso, regex=True)
        return _convert_dates(iso_text.where(is_valid))

    orders = (True, False) if day_first is None else (day_first,)
    candidates = {order: parse_in_order(order) for order in orders}
    max_count = max(times.count() for times in candidates.values())
    fitting = [order for order in orders if candidates[order].count() == max_count]
    if len(fitting) == 1 or (parts[1].dropna() == ".").all():  # No locale writes MM.DD.YYYY.
        order = fitting[0]
    elif candidates[True].rank().equals(candidates[False].rank()):
        # The wrong order turns consecutive days or months into long intervals.
        order = min(fitting, key=lambda order: candidates[order].sort_values().diff().max())
    else:
        row = (candidates[True].dropna() != candidates[False].dropna()).idxmax()
        raise InputError(
            t"{sheet.format_location(row, str(text.name))}: {text[row]!r} may start with the "
            t"day or the month, which order the rows differently. Set "
            t"{Parameter('day_first', True)} or {Parameter('day_first', False)}."
        )
    return candidates[order], f", read with the {'day' if order else 'month'} first"


def _convert_dates(text: pd.Series) -> pd.Series:
    # pandas reads the 20 of Jan-20 as a day.
    text = text.str.replace(r"^([A-Za-z]+)[ -](\d\d)$", r"1 \1 \2", regex=True)
    return pd.to_datetime(text, format="mixed", errors="coerce", utc=True).dt.tz_localize(None)

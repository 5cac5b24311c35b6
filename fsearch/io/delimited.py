"""CSV, TSV and other delimited text."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from itertools import chain, islice
from pathlib import Path

import charset_normalizer
import pandas as pd

from ..utils.errors import InputError
from ..utils.messages import Message, Parameter
from .header_rows import find_extra_header_rows
from .headers import is_id_header, is_unnamed, normalize_header
from .limits import BYTES_PER_CELL, check_memory_for_file
from .number_parsing import MISSING_MARKERS, detect_decimal_mark, parse_number
from .sheet import PREVIEW_ROW_COUNT, Layout, Sheet, describe_header, find_header, get_trimmed_width

# Ties resolve to the first entry, because commas and spaces also occur inside cells.
_SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
_PREVIEW_BYTES = 100_000
# Without this restriction, cp1252 is misdetected as another single-byte encoding.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]


def detect_encoding(path: Path) -> str:
    """Return the name of the codec that decodes the whole file."""
    check_memory_for_file(path, 3 * path.stat().st_size)
    match = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=1).best()
    if match is None:
        raise InputError(
            t"{path.name} is not text in a common encoding. If it is text, "
            t"set {Parameter('encoding')}."
        )
    # utf-8-sig decodes UTF-8 with or without a byte order mark.
    return "utf-8-sig" if match.encoding == "utf_8" else match.encoding.replace("_", "-")


def read_delimited(path: Path, layout: Layout, encoding: str) -> Sheet:
    """Detect the dialect from the first lines, then parse the file once with pandas."""
    with path.open(encoding=encoding, newline="") as file:
        lines = file.readlines(_PREVIEW_BYTES)[:PREVIEW_ROW_COUNT]
        if len(lines) < PREVIEW_ROW_COUNT:
            lines += islice(file, 3)
    if lines:
        lines[0] = lines[0].removeprefix("\ufeff")
    separator = _resolve_separator(lines, layout.separator)
    rows = list(_parse_records(lines, separator))
    header_index = find_header(rows, layout, path.name)
    skipped_count, flags = find_extra_header_rows(rows[header_index:], layout)
    body_start = header_index + 1 + skipped_count
    body = [row for row in rows[body_start:] if get_trimmed_width(row)]
    if not body:
        raise InputError(f"{path.name} has no rows below its header.")
    header = _build_header(rows[header_index], body)
    decimal = layout.decimal or detect_decimal_mark(_sample_cells(body))
    cells_per_byte = sum(map(len, rows)) / sum(map(len, lines))
    check_memory_for_file(path, path.stat().st_size * cells_per_byte * BYTES_PER_CELL)

    # IDs are read as strings: 007 is not 7, and 1.10 is not 1.1.
    label_indices = [
        index
        for index, name in enumerate(header)
        if normalize_header(name) in layout.labels or is_id_header(name) or is_unnamed(name)
    ]

    def parse_body(**options: object) -> pd.DataFrame:
        # After a bare CR, pandas drops an empty first field, so Python translates those newlines.
        has_bare_cr = any(line.endswith("\r") for line in lines)
        with (
            warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning),
            path.open(encoding=encoding) if has_bare_cr else nullcontext(path) as source,
        ):
            return pd.read_csv(
                source,
                sep=r"\s+" if separator == " " else separator,
                decimal=decimal,
                encoding=encoding,
                compression=None,
                skiprows=body_start,
                header=None,
                names=range(len(header)),
                # This slows pandas by a sixth, and only quoted cells need it.
                skipinitialspace=any(" " in line for line in lines[body_start:]),
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=MISSING_MARKERS,
                converters=dict.fromkeys([0] if layout.transpose else label_indices, str),
                **options,
            )

    def check_widths() -> int:
        with path.open(encoding=encoding, newline="") as file:
            return _check_widths(
                _parse_records(file, separator), body_start, len(header), path.name
            )

    # pandas pads short rows and may parse long ones as indexed, so check for both.
    cells = None
    if all(len(row) <= len(header) for row in rows[body_start:]):
        with suppress(pd.errors.ParserError):
            cells = parse_body()
    if cells is None:
        if check_widths() > len(header):
            cells = parse_body(usecols=range(len(header)), index_col=False)
        else:
            cells = parse_body()
    elif cells.iloc[:, -1].isna().any() or len(header) - 1 in label_indices:
        check_widths()
    cells.columns = pd.Index(header)
    cells.index = pd.RangeIndex(body_start + 1, body_start + 1 + len(cells))
    description = Message(
        t"{encoding.removesuffix('-sig')} text, separator {separator!r}, "
        t"decimal {decimal!r}, {describe_header(header_index + 1, skipped_count)}"
    )
    return Sheet(cells, path.name, description, decimal, layout.decimal is not None, flags=flags)


def _parse_records(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _resolve_separator(lines: list[str], requested: str | None) -> str:
    if requested is not None:
        separator = "\t" if requested == r"\t" else _SEPARATORS.get(requested.lower(), requested)
        if len(separator) != 1:
            raise InputError(
                t"{Parameter('separator')} must be one character or one of "
                t"{', '.join(_SEPARATORS)}, got {requested!r}."
            )
        return separator

    unquoted = [re.sub(r'"[^"]*"', "x", line).strip(" \r\n") for line in lines]

    def score_separator(separator: str) -> int:
        """Return the largest total length of lines that split into the same field count."""
        length_by_width: Counter[int] = Counter()
        for line in unquoted:
            fields = line.split() if separator == " " else line.split(separator)
            length_by_width[len(fields)] += len(line)
        return max((size for width, size in length_by_width.items() if width > 1), default=0)

    scores = {separator: score_separator(separator) for separator in _SEPARATORS.values()}
    max_score = max(scores.values())
    return (
        next(mark for mark, score in scores.items() if score >= 0.6 * max_score)
        if max_score
        else ","
    )


def _build_header(row: list[str], body: list[list[str]]) -> list[str]:
    """Return the headers, with an empty one for R's row names and each unnamed last column."""
    name_count = get_trimmed_width(row)
    widths = [get_trimmed_width(cells) for cells in body]
    if len(row) == name_count and widths.count(name_count + 1) > len(body) / 2:
        first_cells = [cells[0].strip() for cells in body]
        has_measurements = any(parse_number(cell) and not cell.isdigit() for cell in first_cells)
        if len(set(first_cells)) == len(first_cells) and not has_measurements:
            row = ["", *row]
            name_count += 1
    return [cell.strip() for cell in row[: max(name_count, *widths)]]


def _sample_cells(rows: list[list[str]]) -> Iterator[str]:
    """Yield up to 3000 cells, sampled across the full row width."""
    return islice(chain.from_iterable(row[:: len(row) // 100 + 1] for row in rows), 3000)


def _check_widths(rows: Iterable[list[str]], body_start: int, width: int, source: str) -> int:
    """Raise if a row does not match the header width; return the maximum field count."""
    max_width = 0
    for row_number, row in enumerate(islice(rows, body_start, None), body_start + 1):
        max_width = max(max_width, len(row))
        trimmed_width = get_trimmed_width(row)
        if trimmed_width > width or (trimmed_width and len(row) < width):
            raise InputError(
                t"{source}, row {row_number}, has {len(row)} fields, but the header in "
                t"row {body_start} has {width}. Correct that row (it starts with "
                t"{row[0][:30]!r}), or set {Parameter('separator')} or "
                t"{Parameter('header_row')} if the layout was misdetected."
            )
    return max_width

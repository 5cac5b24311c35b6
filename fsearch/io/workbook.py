"""Excel and OpenDocument workbooks."""

import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.spectral_axis import parse_axis_label
from ..utils.errors import InputError, format_items, suggest_names
from ..utils.messages import Message, Parameter
from .header_rows import find_extra_header_rows
from .headers import is_axis_title, normalize_header
from .limits import check_memory_for_file
from .number_parsing import detect_decimal_mark
from .sheet import PREVIEW_ROW_COUNT, Layout, Sheet, describe_header, find_header, format_cell

Preview = list[list[str]]

_MIN_CHANNELS = 10


def read_workbook(path: Path, layout: Layout) -> Sheet:
    """Read the sheet that contains the features."""
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    check_memory_for_file(path, 10 * size)
    with (
        # pandas calls calamine through a deprecated API, which users cannot change.
        warnings.catch_warnings(action="ignore", category=DeprecationWarning),
        path.open("rb") as file,
        pd.ExcelFile(file, engine="calamine") as workbook,
    ):
        grids = pd.read_excel(workbook, None, header=None, dtype=object, na_filter=False)
    previews = {
        name: grid.head(PREVIEW_ROW_COUNT).map(format_cell).to_numpy().tolist()
        for name, grid in grids.items()
    }
    with_target = [
        name
        for name, rows in previews.items()
        if any(layout.targets & set(map(normalize_header, row)) for row in rows)
    ]
    if layout.sheet is None:
        name = _select_sheet(grids, previews, with_target, layout, path.name)
    else:
        name = _resolve_sheet_name(list(grids), layout.sheet, path.name)
    source = f"{path.name} (sheet {name!r})"
    header_index = find_header(previews[name], layout, source)
    skipped_count, flags = find_extra_header_rows(previews[name][header_index:], layout)
    cells = grids[name].iloc[header_index + 1 + skipped_count :]
    cells = cells.mask(cells == "").infer_objects()
    cells.columns = pd.Index(previews[name][header_index])
    cells.index += 1
    text_cells = (cell for cell in cells.head(20).to_numpy().flat if isinstance(cell, str))
    return Sheet(
        cells,
        source,
        Message(t"workbook, {describe_header(header_index + 1, skipped_count)}"),
        layout.decimal or detect_decimal_mark(text_cells),
        bool(layout.decimal),
        flags=flags,
        targets_sheet=with_target[0] if len(with_target) == 1 and name not in with_target else None,
    )


def _resolve_sheet_name(names: list[str], requested: str | int, source: str) -> str:
    by_name = [name for name in names if name.casefold() == str(requested).casefold()]
    by_number = [name for number, name in enumerate(names, 1) if str(number) == str(requested)]
    if not by_name and not by_number:
        raise InputError(f"{source} has no sheet {requested!r}. {suggest_names(requested, names)}")
    return (by_name or by_number)[0]


def _select_sheet(
    grids: dict[str, pd.DataFrame],
    previews: dict[str, Preview],
    with_target: list[str],
    layout: Layout,
    source: str,
) -> str:
    """Return the only sheet that can contain the features."""
    non_empty = [name for name, rows in previews.items() if rows]
    if not non_empty:
        raise InputError(f"{source} is empty.")
    names = with_target or non_empty
    if layout.needs_features and len(with_target) == 1 and not _has_axis(previews[names[0]]):
        # The other columns of the target's sheet may be further reference values.
        target_grid = grids[names[0]]
        names = [name for name in non_empty if _has_axis(previews[name])] or [
            name for name in non_empty if _may_contain_features(grids[name], target_grid)
        ]
    if len(names) > 1:
        raise InputError(
            t"{source} has data in the sheets {format_items(names)}. "
            t"Select the one with the features with {Parameter('sheet')}."
        )
    return names[0]


def _may_contain_features(grid: pd.DataFrame, target_grid: pd.DataFrame) -> bool:
    """Return whether `grid` matches the shape of `target_grid`, or has at least as many numbers."""
    if len(grid) == len(target_grid) and grid.shape[1] >= target_grid.shape[1]:
        return True
    return _count_numbers(grid) >= max(1, _count_numbers(target_grid))


def _count_numbers(grid: pd.DataFrame) -> int:
    return sum(type(cell) in (int, float) for cell in grid.to_numpy().flat)


def _has_axis(rows: Preview) -> bool:
    """Return whether one of the first rows is, or starts with the title of, a spectral axis."""
    for row in rows[:10]:
        steps = np.diff([label[1] for cell in row if (label := parse_axis_label(cell))])
        if len(steps) + 1 >= _MIN_CHANNELS and abs(np.sign(steps).mean()) > 0.9:
            return True
        if len(row) > _MIN_CHANNELS and any(map(is_axis_title, row[:2])):
            return True
    return False

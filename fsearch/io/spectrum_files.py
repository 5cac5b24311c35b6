"""Instrument files, and directories or glob patterns of single-spectrum files."""

import glob
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.registry import get_registry
from ..utils.errors import InputError, PluginError
from ..utils.memory import check_available_memory
from .spectrum_text import Spectra, may_be_spectrum, parse_text_spectrum, read_lines

_NUMERIC_SUFFIX = ".#"
_PLUGIN_FORMATS = {
    _NUMERIC_SUFFIX: "Bruker OPUS",
    ".spc": "GRAMS SPC",
    **dict.fromkeys([".jdx", ".dx", ".jcamp", ".jcm"], "JCAMP-DX"),
}
_SPECTRUM_TEXT_SUFFIXES = {".dpt", ".xy"}
_TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".asc", ".prn", ".tab", *_SPECTRUM_TEXT_SUFFIXES}
_IGNORED_NAME = re.compile(r"\.|~\$|(read_?me|licen[cs]e|notes)(\.|$)", re.IGNORECASE)
_OPUS_SIGNATURE = b"\n\n\xfe\xfe"
# A fraction of the channel spacing. It allows for the rounding of a text export.
_AXIS_TOLERANCE = 0.02


def is_spectrum_source(path: Path) -> bool:
    """Return whether `path` is a directory, a glob pattern or a spectrum file, and not a table."""
    if path.is_dir() or _is_pattern(path):
        return True
    if _get_suffix(path) == _NUMERIC_SUFFIX and path.is_file():
        # A table can have a numeric suffix too, as in "data.2024".
        with path.open("rb") as file:
            return _OPUS_SIGNATURE.startswith(file.read(len(_OPUS_SIGNATURE)))
    return _get_suffix(path) in _SPECTRUM_TEXT_SUFFIXES or _is_instrument_file(path)


def read_spectra(
    path: Path,
    *,
    skip: Collection[Path] = (),
    decimal: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Return one row per spectrum, indexed by sample ID, with the ascending axis as columns.

    `skip` lists files that are not spectra. ``attrs`` has "description" and "axis_unit".
    """
    paths = _remove_duplicate_exports(_list_files(path, skip))
    files: dict[Path, Spectra] = {}
    errors: dict[Path, InputError] = {}
    for file in paths:
        try:
            files[file] = _read_file(file, decimal, encoding)
        except InputError as error:
            if _is_instrument_file(file) or _get_suffix(file) in _SPECTRUM_TEXT_SUFFIXES:
                raise
            errors[file] = error
    if not files:
        raise next(iter(errors.values()), InputError(f"No spectrum files were found in {path}."))
    reference = _select_reference_file(files)
    errors |= _find_inconsistent_files(files, reference)
    suffixes = {_get_suffix(file) for file in files if file not in errors}
    sample_ids = {_normalize_id(name) for file in paths for name in (file.stem, file.name)}
    for file, failure in errors.items():
        is_expected_spectrum = (
            file in files
            or _get_suffix(file) in suffixes
            or may_be_spectrum(read_lines(file, encoding))
        )
        if is_expected_spectrum and not _is_sample_table(file, reference, sample_ids, encoding):
            raise failure
        files.pop(file, None)
    return _build_frame(files, files[reference].axis, [file.name for file in errors])


def _is_pattern(path: Path) -> bool:
    return glob.escape(str(path)) != str(path) and not path.exists()


def _get_suffix(path: Path) -> str:
    return _NUMERIC_SUFFIX if path.suffix[1:].isdecimal() else path.suffix.lower()


def _has_reader(path: Path) -> bool:
    return get_registry().get_reader(_get_suffix(path)) is not None


def _is_instrument_file(path: Path) -> bool:
    return _get_suffix(path) in _PLUGIN_FORMATS or _has_reader(path)


def _list_files(path: Path, skip: Collection[Path]) -> list[Path]:
    if path.is_dir():
        paths = list(path.iterdir())
    elif _is_pattern(path):
        # An existing directory is literal, even if its name has brackets.
        root = next(parent for parent in path.parents if parent.is_dir())
        paths = list(root.glob(str(path.relative_to(root)), case_sensitive=False))
    elif path.exists():
        return [path]
    else:
        raise InputError(f"The file {path} does not exist.")
    skipped = {file.resolve() for file in skip}
    paths = [
        file
        for file in paths
        if not _IGNORED_NAME.match(file.name)
        and (
            _get_suffix(file) in {*_TEXT_SUFFIXES, path.suffix.lower()} or _is_instrument_file(file)
        )
        and not file.is_dir()
        and file.resolve() not in skipped
    ]
    # Natural order: s2 precedes s10.
    return sorted(
        paths, key=lambda file: (re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)), file)
    )


def _remove_duplicate_exports(paths: list[Path]) -> list[Path]:
    """Keep the instrument file x.0 or, without its reader, its export x.dpt or x.0.dpt."""
    originals = dict.fromkeys(filter(_is_instrument_file, paths))
    exports = {file.with_suffix(""): file for file in paths if file not in originals}
    stem_counts = Counter(file.with_suffix("") for file in originals)
    replaced, export_stems = set(), set()
    for file in originals:
        stem = file.with_suffix("")
        if _has_reader(file):
            export_stems |= {file, stem}
        elif file in exports or (stem in exports and stem_counts[stem] == 1):
            replaced.add(file)
    return [
        file
        for file in paths
        if file not in replaced and (file in originals or file.with_suffix("") not in export_stems)
    ]


def _read_file(path: Path, decimal: str | None, encoding: str | None) -> Spectra:
    suffix = _get_suffix(path)
    reader = get_registry().get_reader(suffix)
    if reader is None and suffix in _PLUGIN_FORMATS:
        failures = get_registry().load_errors.items()
        raise PluginError(
            f"Reading {path.name} ({_PLUGIN_FORMATS[suffix]}) requires the plugin "
            "fsearch-instruments. In the fsearch source directory, run: "
            "pip install ./plugins/fsearch-instruments"
            + "".join(f"\nThe plugin {name} could not be loaded: {why}." for name, why in failures)
        )
    try:
        if reader is None:
            return _sort_axis(parse_text_spectrum(read_lines(path, encoding), decimal))
        frame = reader(path)
        return _sort_axis(
            Spectra(
                frame.columns.to_numpy(float),
                frame.to_numpy(float),
                frame.attrs.get("format", suffix),
                frame.attrs.get("axis_unit"),
                frame.attrs.get("quantity"),
            )
        )
    # Third-party parsers raise arbitrary exception types for corrupt input.
    except Exception as error:
        cause = f"the field {error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            t"{path} cannot be read as a spectrum: {cause}. If it is truncated or corrupt, export "
            t"it again. Otherwise move it, or pass a glob pattern that excludes it."
        ) from error


def _sort_axis(spectra: Spectra) -> Spectra:
    if len(spectra.axis) < 2 or not len(spectra.values):
        raise ValueError("it has fewer than 2 points")
    if spectra.axis[0] > spectra.axis[-1]:
        spectra = spectra._replace(axis=spectra.axis[::-1], values=spectra.values[:, ::-1])
    if not (np.isfinite(spectra.axis).all() and (np.diff(spectra.axis) > 0).all()):
        raise ValueError("its axis is not strictly ascending or descending")
    return spectra


def _select_reference_file(files: dict[Path, Spectra]) -> Path:
    """Return a file on the most common axis, so that errors name the outlier."""
    keys = {
        file: (len(spectra.axis), f"{spectra.axis[0]:.5g}", f"{spectra.axis[-1]:.5g}")
        for file, spectra in files.items()
    }
    counts = Counter(keys.values())
    return max(files, key=lambda file: (counts[keys[file]], keys[file][0]))


def _find_inconsistent_files(files: dict[Path, Spectra], reference: Path) -> dict[Path, InputError]:
    expected = files[reference]
    tolerance = _AXIS_TOLERANCE * np.gradient(expected.axis)
    terminated_count = sum(not spectra.is_unterminated for spectra in files.values())
    labels = {
        field: Counter(filter(None, (getattr(spectra, field) for spectra in files.values())))
        for field in ("axis_unit", "quantity")
    }
    errors = {}
    for file, spectra in files.items():
        axis = spectra.axis
        if len(axis) != len(expected.axis) or (abs(axis - expected.axis) > tolerance).any():
            errors[file] = InputError(
                f"{file} is truncated or on another axis: it has {_format_axis(axis)}, and "
                f"{reference.name} has {_format_axis(expected.axis)}. Export it again on the same "
                "axis, or read it separately."
            )
        elif spectra.is_unterminated and 2 * terminated_count >= len(files):
            errors[file] = InputError(
                f"{file} appears truncated: unlike the other files, it has no line break after "
                "its last value. Export it again or, if that value is complete, add a line break."
            )
        for field, counts in labels.items():
            if (label := getattr(spectra, field)) and label != (
                mode := counts.most_common(1)[0][0]
            ):
                errors[file] = InputError(
                    f"{file} is in {label}, but other files are in {mode}. Convert it, or read "
                    "it separately."
                )
    return errors


def _format_axis(axis: np.ndarray) -> str:
    return f"{len(axis):,} points from {axis[0]:.8g} to {axis[-1]:.8g}"


def _normalize_id(text: str) -> str:
    return text.strip().casefold().lstrip("0")


def _is_sample_table(path: Path, reference: Path, ids: set[str], encoding: str | None) -> bool:
    """Return whether a file lists the samples, as a reference sheet or a prediction table does."""
    # Numeric sample IDs can coincide with a spectrum's axis, so the file name and the header
    # must also differ from a spectrum's.
    has_sample_name = re.sub(r"\d+", "0", path.stem) == re.sub(r"\d+", "0", reference.stem)
    if has_sample_name or _is_instrument_file(path):
        return False
    header, *rows = read_lines(path, encoding)
    if not re.search(r"[^\W\d_]{2}|^\W*[a-df-z]", header, re.IGNORECASE):
        return False
    if not _is_instrument_file(reference) and header == read_lines(reference, encoding)[0]:
        return False
    ids = ids - {"", _normalize_id(path.stem), _normalize_id(path.name)}
    cells = {
        _normalize_id(cell) for row in rows for cell in [*re.split(r"[,;\t|]", row), *row.split()]
    }
    # `ids` has two entries per file.
    return len(cells & ids) >= max(1, min(len(rows), len(ids) // 2) // 2)


def _build_frame(files: dict[Path, Spectra], axis: np.ndarray, ignored: list[str]) -> pd.DataFrame:
    stem_counts = Counter(file.stem for file in files)
    name_counts = Counter(file.name for file in files)
    ids = []
    for file, spectra in files.items():
        name = file.stem if stem_counts[file.stem] == 1 else file.name
        if name_counts[file.name] > 1:
            name = f"{file.parent.name}/{file.stem}"
        row_count = len(spectra.values)
        ids += [name] if row_count == 1 else [f"{name}_{row + 1}" for row in range(row_count)]
    index = pd.Index(ids)
    if index.has_duplicates:
        duplicate = index[index.duplicated()][0]
        raise InputError(f"Two spectra have the sample ID {duplicate!r}. Rename one of the files.")
    check_available_memory(8 * len(ids) * len(axis), "Reading the spectra", "Read fewer files")
    values = np.concatenate([spectra.values for spectra in files.values()])
    frame = pd.DataFrame(values, index=index, columns=axis, copy=False)
    format_counts = Counter(
        " ".join(filter(None, [spectra.format_name, spectra.quantity]))
        for spectra in files.values()
    )
    description = " and ".join(
        f"{count:,} {name} file{'s' * (count != 1)}" for name, count in format_counts.items()
    )
    if ignored:
        description += f" (not spectra: {', '.join(ignored[:5])}{', ...' * (len(ignored) > 5)})"
    units = (spectra.axis_unit for spectra in files.values())
    frame.attrs = {"description": description, "axis_unit": next(filter(None, units), None)}
    return frame

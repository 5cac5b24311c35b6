"""The readers. Each adds the integrity checks that its parsing library omits."""

import contextlib
import io
import re
import struct
from collections import Counter
from pathlib import Path

import brukeropus
import jcamp
import numpy as np
import pandas as pd
import spcfile

# Result blocks by the "plf" parameter, which records the result that the operator chose.
_OPUS_RESULT_KEYS = {"AB": "a", "TR": "t", "RFL": "r", "LRF": "logr", "KM": "km", "ATR": "atr"}
# In order of preference.
_OPUS_QUANTITIES = {
    "a": "absorbance",
    "logr": "log(1/R)",
    "atr": "ATR",
    "km": "Kubelka-Munk",
    "r": "reflectance",
    "t": "transmittance",
    "ra": "Raman",
    "e": "emission",
    "pas": "photoacoustic",
    "sm": "single-channel",
}
_SPC_AXIS_UNITS = {1: "cm-1", 2: "um", 3: "nm", 13: "cm-1"}
_SPC_QUANTITIES = {
    2: "absorbance",
    3: "Kubelka-Munk",
    10: "log(1/R)",
    128: "transmittance",
    129: "reflectance",
}
_JCAMP_AXIS_UNITS = {
    "1/cm": "cm-1",
    "cm-1": "cm-1",
    "nanometers": "nm",
    "nm": "nm",
    "micrometers": "um",
}
_DUPLICATE = re.compile(r"([@%A-Ra-r][\d.]*)([S-Zs])(\d{0,6})")
_COMPRESSED_ROW = re.compile(r"[-+]?[\d.]+ *[@A-Ia-i][\d.]*[@%A-Za-s][\d.@%A-Za-s]*$")


def read_opus(path: Path) -> pd.DataFrame:
    """Read the latest result block of a Bruker OPUS file."""
    opus = brukeropus.read_opus(str(path))
    if not opus:
        raise ValueError("it has no OPUS signature")
    _check_size(path, max(block["start"] + block["size"] for block in opus.directory.toc))
    if any(block.is_data() or block.is_data_status() for block in opus.parse_error_blocks):
        raise ValueError("a data block is corrupt")
    result_key = _OPUS_RESULT_KEYS.get(opus.plf, "")
    keys = [key for key in [result_key, *_OPUS_QUANTITIES] if key in opus.all_data_keys]
    if not keys:
        raise ValueError(f"it has no spectrum block, only {opus.all_data_keys}")
    # Falling back to an older block would silently return other values.
    if any(block.get_data_key() in (result_key, keys[0]) for block in opus.unmatched_data_blocks):
        raise ValueError("the result block does not match its parameters")
    block = getattr(opus, keys[0])
    unit = {"WN": "cm-1", "MI": "um", "NM": "nm"}.get(block.params.dxu)
    return _build_frame([(block.x, block.y)], "OPUS", unit, _OPUS_QUANTITIES[keys[0]])


def read_spc(path: Path) -> pd.DataFrame:
    """Read every subfile of a GRAMS SPC file."""
    with path.open("rb") as file:
        header = file.read(8)
        byte_order = ">" if header[1:2] == b"L" else "<"
        # spcfile allocates the axis before it reads any data. Flag 64 redefines the point count.
        if len(header) == 8 and header[1] in b"KL" and not header[0] & 64:
            _check_size(path, 2 * struct.unpack_from(f"{byte_order}I", header, 4)[0])
        spc = spcfile.SPCFile(path)
        if log_offset := spc.header["log_offset"]:
            _check_size(path, log_offset + 4)
            file.seek(log_offset)
            _check_size(path, log_offset + struct.unpack(f"{byte_order}I", file.read(4))[0])
    return _build_frame(
        [(subfile.x, subfile.y) for subfile in spc],
        "SPC",
        _SPC_AXIS_UNITS.get(spc.header["x_unit_code"]),
        _SPC_QUANTITIES.get(spc.header["y_unit_code"]),
    )


def read_jcamp(path: Path) -> pd.DataFrame:
    """Read every spectrum block of a JCAMP-DX file."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    lines = [line.partition("$$")[0].strip() for line in text.rstrip("\x1a\0").splitlines()]
    labels = Counter(re.findall(r"^##(TITLE|END)\s*=", "\n".join(lines).upper(), re.MULTILINE))
    if labels["END"] < max(1, labels["TITLE"]):
        raise ValueError("it ends before ##END=")
    # jcamp prints failed checks and does not raise. Its X check has false positives.
    with contextlib.redirect_stdout(io.StringIO()) as output:
        document = jcamp.read(_expand_duplicates(lines))
    if "Y-Check failed" in output.getvalue():
        raise ValueError("a checksum of its compressed values does not match")
    blocks = [
        block
        for block in document.get("children", [document])
        if "xydata" in block or "xypoints" in block
    ]
    if not blocks:
        raise ValueError("it has no ##XYDATA or ##XYPOINTS block")
    for block in blocks:
        if len(block["y"]) != block.get("npoints", len(block["x"])):
            raise ValueError(f"it has {len(block['y'])} values, but NPOINTS={block.get('npoints')}")
    units = {tuple(str(block.get(key)).lower() for key in ("xunits", "yunits")) for block in blocks}
    if len(units) > 1:
        raise ValueError(f"its blocks have different units: {sorted(units)}")
    x_unit, y_unit = units.pop()
    return _build_frame(
        [(block["x"], block["y"]) for block in blocks],
        "JCAMP-DX",
        _JCAMP_AXIS_UNITS.get(x_unit),
        y_unit if y_unit in _OPUS_QUANTITIES.values() else None,
    )


def _expand_duplicates(lines: list[str]) -> list[str]:
    """Expand DUP counts, which jcamp decodes only with one digit and after a difference."""
    expanded, is_data = [], False
    for line in lines:
        if line.startswith("##"):
            is_data = "(X++(Y..Y))" in line
        elif is_data:
            expanded.append(_DUPLICATE.sub(_repeat_value, line))
            continue
        expanded.append(line)
    # In a compressed block, "450E12" is the X value 450 and the Y value 512.
    if any(_COMPRESSED_ROW.match(line) for line in expanded):
        return [re.sub(r"^([-+]?[\d.]+)(?=[Ee])", r"\1 ", line) for line in expanded]
    return expanded


def _repeat_value(match: re.Match[str]) -> str:
    value, leading_digit, other_digits = match.groups()
    return value * int(f"{'STUVWXYZs'.index(leading_digit) + 1}{other_digits}")


def _check_size(path: Path, required_bytes: int) -> None:
    if (size := path.stat().st_size) < required_bytes:
        raise ValueError(f"it has {size:,} bytes, but its header requires {required_bytes:,}")


def _build_frame(
    spectra: list[tuple[np.ndarray, np.ndarray]],
    format_name: str,
    axis_unit: str | None,
    quantity: str | None,
) -> pd.DataFrame:
    axis = spectra[0][0]
    for number, (other_axis, _) in enumerate(spectra, 1):
        if not np.array_equal(other_axis, axis):
            raise ValueError(f"spectrum {number} is on another axis than spectrum 1")
    if axis_unit == "um":
        axis, axis_unit = axis * 1000, "nm"
    frame = pd.DataFrame(np.vstack([values for _, values in spectra]), columns=axis, dtype=float)
    frame.attrs = {"format": format_name, "axis_unit": axis_unit, "quantity": quantity}
    return frame

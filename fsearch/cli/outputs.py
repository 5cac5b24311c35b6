"""The files that the commands write."""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import click
import pandas as pd

from ..utils.files import replace_atomically
from .console import print_line
from .paths import STDOUT


@contextmanager
def reserve_stdout_for_json(outputs: Mapping[str, Path]) -> Iterator[None]:
    """Under ``--json -``, send all other printing to stderr."""
    if outputs.get("--json") != STDOUT:
        yield
        return
    click.get_current_context().meta["stdout"] = sys.stdout
    with redirect_stdout(sys.stderr):
        yield


def write_json(content: Any, path: Path) -> None:
    """Write strict JSON, with null for non-finite numbers."""
    sanitized = json.loads(
        json.dumps(content, default=_to_json_compatible), parse_constant=lambda _: None
    )
    text = json.dumps(sanitized, indent=2)
    if path == STDOUT:
        with redirect_stdout(click.get_current_context().meta["stdout"]):
            print_line(text)
        return
    with replace_atomically(path) as file:
        file.write(f"{text}\n".encode())


def _to_json_compatible(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return value.to_dict("records")
    if value is pd.NA:
        return None
    return value.tolist() if hasattr(value, "tolist") else str(value)


def write_output(option: str, content: Any, path: Path, *, replace: bool = True) -> None:
    """Write the output of `option`, and print its path.

    Partial results use ``replace=False``, so that they never overwrite an existing file.
    """
    if not replace and path.exists():
        print_line(f"Did not overwrite {path}, because the run did not finish.")
        return
    if option == "--json":
        write_json(content, path)
    elif option == "--report":
        content.report(path)
    elif option == "--save":
        content.save(path)
    else:
        from ..utils.csv_export import write_csv

        write_csv(content, path)
    if path != STDOUT:
        print_line(f"Wrote {path}")


def get_sample_ids(X: pd.DataFrame) -> pd.Series:
    """Return the sample IDs, or 1-based row numbers if the file has none."""
    if isinstance(X.index, pd.RangeIndex):
        return pd.Series(range(1, len(X) + 1), name="sample")
    return pd.Series(X.index, name="sample")

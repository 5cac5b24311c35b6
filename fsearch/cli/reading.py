"""`read_table` with the command line's options."""

from pathlib import Path
from typing import Any

from ..data.dataset import Dataset
from ..io import read_table
from ..utils.errors import InputError
from .console import print_line, render_message
from .options import READER_OPTIONS, get_specified_options


def read_dataset(path: Path, options: dict[str, Any], *, err: bool = False) -> Dataset:
    """Read a table and print its notes, to stderr if `err` is true."""
    parameters = get_specified_options(options, READER_OPTIONS)
    if options.get("no_groups"):
        if "groups" in parameters:
            raise InputError("--groups and --no-groups conflict. Specify only one.")
        parameters["groups"] = False
    data = read_table(path, **parameters)
    for note in data.notes:
        print_line(render_message(note), err=err)
    return data

"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]

READER_OPTIONS = (
    "target",
    "groups",
    "features",
    "ignore",
    "text",
    "id",
    "targets_file",
    "sheet",
    "transpose",
    "separator",
    "decimal",
    "encoding",
    "header_row",
    "skip_rows",
    "split_column",
    "target_type",
    "day_first",
)
DEFAULT_REPORT_PATH = Path("\0")  # sentinel for --report without a value


class UserPath(click.ParamType):
    """A path with ``~`` expanded, which a shell does not expand in ``--json=~/a.json``."""

    name = "file"

    def convert(self, value: Any, param: Any, ctx: Any) -> Path:
        return Path(value).expanduser()


FILE = UserPath()


def _combine_options(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _make_name_option(flag: str, help: str, **parameters: Any) -> Decorator:
    return click.option(flag, metavar="NAME", multiple=True, help=help, **parameters)


def make_component_option(flag: str, help: str) -> Decorator:
    return click.option(flag, metavar="SPEC", help=help)


def make_output_option(flag: str, help: str) -> Decorator:
    return click.option(flag, type=FILE, help=help)


def _make_count_option(flag: str, help: str) -> Decorator:
    return click.option(flag, type=click.IntRange(min=1), metavar="N", help=help)


layout = _combine_options(
    click.option("--id", metavar="NAME", help="The column of sample IDs."),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet, by name or from 1."),
    click.option(
        "--transpose/--no-transpose", default=None, help="Each sample is a column, or a row."
    ),
    click.option("--separator", help="A character, or tab, semicolon, bar, comma or space."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--encoding", help="Such as cp1251."),
    _make_count_option("--header-row", "The row of the headers, from 1."),
    click.option(
        "--skip-rows",
        type=click.IntRange(min=0),
        metavar="N",
        help="Rows to skip below the headers.",
    ),
)
table = _combine_options(
    click.argument("file", type=FILE),
    _make_name_option("--target", "The column to predict. Repeat it for several.", required=True),
    click.option("--groups", metavar="NAME", help="The column that names each row's specimen."),
    click.option(
        "--no-groups", is_flag=True, help="The rows are independent: detect no replicates."
    ),
    click.option("--split-column", metavar="NAME", help="The column that marks the test rows."),
    click.option(
        "--target-type",
        type=click.Choice(["classes", "numeric"]),
        help="Whether a target of numbers holds class codes.",
    ),
    click.option(
        "--day-first/--no-day-first", default=None, help="01/02/2024 is in February, or in January."
    ),
    _make_name_option("--features", "Use only this column, or range FIRST:LAST. Repeatable."),
    _make_name_option("--ignore", "Exclude this column, or range FIRST:LAST. Repeatable."),
    _make_name_option("--text", "Read this column as strings, even if it is numeric. Repeatable."),
    click.option("--targets-file", type=FILE, help="A second file with the target, joined by ID."),
    layout,
)
space = make_component_option("--space", 'The search space, such as "Wavelengths(n_bands=20)".')
preprocess = make_component_option("--preprocess", "A transformer for whole rows, such as SNV.")
single = click.option(
    "--single", is_flag=True, help="Recommend one set of bands instead of an ensemble."
)
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="The random seed, also for the folds; 0 by default.",
)
jobs = click.option(
    "--jobs", type=int, default=-1, metavar="N", help="Cores to use; all available by default."
)
method = _combine_options(
    single,
    space,
    make_component_option("--objective", 'The subset score, such as "CVRMSE(PLS(10), cv=10)".'),
    make_component_option("--strategy", 'The search strategy, such as "GreedySwap(15, 500)".'),
    preprocess,
    _make_count_option("--min-size", "The minimum number of units."),
    _make_count_option("--max-size", "The maximum number of units."),
    _make_name_option("--include", "A unit that every subset must contain. Repeatable."),
    _make_name_option("--exclude", "A unit that no subset may contain. Repeatable."),
    _make_count_option("--max-evaluations", "The maximum number of evaluations per search."),
    click.option(
        "--max-seconds",
        type=click.FloatRange(min=0),
        metavar="S",
        help="The time limit per search; the nested estimate runs one search per fold.",
    ),
    seed,
)
json = make_output_option("--json", "Write the metrics as JSON; - prints it.")
report = click.option(
    "--report",
    type=FILE,
    is_flag=False,
    flag_value=DEFAULT_REPORT_PATH,
    metavar="[FILE]",
    help="Write an HTML report; by default NAME-report.html.",
)
results = _combine_options(
    json,
    make_output_option("--csv", "Write the selected features as CSV."),
    make_output_option("--predictions", "Write the held-out predictions as CSV."),
    report,
    make_output_option("--save", "Save the result for `fsearch predict`."),
)


def get_specified_options(options: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """Return the options among `names` that the user specified."""
    return {name: options[name] for name in names if options.get(name) not in (None, ())}


def get_output_paths(options: dict[str, Any], stem: str) -> dict[str, Path]:
    """Return the output path of each option. `stem` determines the default report name."""
    paths = get_specified_options(
        options, ("json", "csv", "predictions", "report", "save", "output")
    )
    if paths.get("report") == DEFAULT_REPORT_PATH:
        paths["report"] = Path(f"{stem}-report.html")
    return {f"--{name}": path for name, path in paths.items()}

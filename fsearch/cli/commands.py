"""The commands, with their options and help text."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from . import options
from .console import ErrorHandlingGroup


@contextmanager
def _suspend_gc() -> Iterator[None]:
    """Suspend garbage collection during imports, where it takes a fifth of a short run."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@click.group(cls=ErrorHandlingGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fsearch-core")
@click.option("--debug", is_flag=True, help="Show the traceback of an error.")
def main(debug: bool) -> None:
    """Choose wavelengths or other features, and learn how well they predict new samples.

    \b
      fsearch demo
      fsearch run spectra.csv --target protein --report --save protein.fsearch
      fsearch predict protein.fsearch new.csv
    """


@main.command()
@options.single
@options.seed
@options.jobs
@options.results
def demo(**values: Any) -> None:
    """Find the known bands in generated spectra."""
    with _suspend_gc():
        from .run import run_demo

    run_demo(values)


@main.command()
@options.table
@options.method
@options.make_component_option(
    "--estimator", "The model to predict with; by default the objective's."
)
@options.make_component_option("--cv", "The outer folds: a number (5 by default) or a splitter.")
@click.option("--test", type=options.FILE, help="A test set, instead of outer folds.")
@click.option(
    "--allow-shared-specimens", is_flag=True, help="Accept test rows from training specimens."
)
@click.option(
    "--scoring", metavar="NAME", help="The metric, such as roc_auc; by default the objective's."
)
@click.option("--no-nested", is_flag=True, help="Skip the error on held-out samples.")
@click.option("--python", is_flag=True, help="Print the method as Python, and stop.")
@options.jobs
@options.make_output_option(
    "--checkpoint", "A checkpoint file, from which a terminated run resumes."
)
@options.results
def run(file: Path, **values: Any) -> None:
    """Select features, and estimate the error on new samples.

    FILE is CSV, TSV, Excel, Parquet or ARFF. With no component, size or unit given, the
    recommended method for the data is used. A SPEC is a name from `fsearch list`, with any
    parameters in parentheses.
    """
    with _suspend_gc():
        from .run import run_file

    run_file(file, values)


@main.command()
@options.table
@options.make_component_option(
    "--ranker", "By default Pearson, or for categories SymmetricUncertainty."
)
@options.space
@options.preprocess
@options.seed
@click.option(
    "--top", type=click.IntRange(min=1), default=20, metavar="N", help="Rows to print; 20."
)
@options.json
@options.make_output_option("--csv", "Write the whole ranking as CSV.")
def rank(file: Path, **values: Any) -> None:
    """Score each feature, and list the best."""
    with _suspend_gc():
        from .rank import rank_file

    rank_file(file, values)


@main.command()
@click.argument("config", type=options.FILE)
@options.jobs
@options.json
@options.make_output_option("--csv", "Write a row for each run as CSV.")
@options.report
def benchmark(config: Path, **values: Any) -> None:
    """Compare methods on data sets, as configured in a TOML file.

    \b
      seeds = 5
      [datasets.corn]
      file = "corn.csv"
      target = "protein"
      [methods.forward]
      objective = "CVRMSE(PLS(10))"
      strategy = "Forward"
    """
    with _suspend_gc():
        from .benchmark import run_benchmark

    run_benchmark(config, values)


@main.command()
@click.argument("result", type=options.FILE)
@click.argument("file", type=options.FILE)
@options.layout
@options.make_output_option("--output", "Write the CSV here, instead of printing it.")
def predict(result: Path, file: Path, **values: Any) -> None:
    """Predict new samples with a saved result.

    RESULT comes from `fsearch run --save`. The columns of FILE are matched by name, in any order.
    """
    with _suspend_gc():
        from .predict import predict_file

    predict_file(result, file, values)


@main.command("list")
@click.argument("name", required=False)
def list_components(name: str | None) -> None:
    """Show the components and their parameters, including those of plugins.

    NAME is a kind (spaces, objectives, strategies or rankers), or one component to describe.
    """
    with _suspend_gc():
        from .listing import print_components

    print_components(name)

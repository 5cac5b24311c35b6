"""The implementation of `fsearch benchmark`."""

from pathlib import Path
from typing import Any

import fsearch as fs

from ..data.samples import Samples
from ..experiments.outer_folds import DefaultFolds
from ..utils.errors import InputError
from .benchmark_config import BenchmarkConfig, prefix_errors, read_config
from .console import print_line
from .folds import configure_inner_folds, get_min_training_size
from .options import get_output_paths
from .outputs import reserve_stdout_for_json, write_output
from .paths import check_outputs


def run_benchmark(path: Path, options: dict[str, Any]) -> None:
    config, outputs = read_config(path), get_output_paths(options, path.stem)
    check_outputs(outputs, [path, *config.files, config.parameters.get("store")])
    with reserve_stdout_for_json(outputs):
        datasets = {
            name: _read_configured_dataset(name, table, path)
            for name, table in config.datasets.items()
        }
        with prefix_errors(str(path)):
            methods, parameters = _configure_folds(config, datasets)
            runs = fs.benchmark(datasets, methods, n_jobs=options["jobs"], **parameters)
        print_line(f"\n{runs!r}")
        is_finished, frame = runs.stop_reason == "finished", runs.to_frame()
        has_success = (frame["status"] == "ok").any()
        for option, file in outputs.items():
            contents = {"--csv": frame, "--report": runs}
            if option == "--json":
                contents[option] = {"summary": runs.summary(), "runs": frame}
            if has_success:
                write_output(option, contents[option], file, replace=is_finished)
    if not is_finished:
        raise KeyboardInterrupt
    if not has_success:
        raise InputError("No run succeeded. The causes are above.")


def _read_configured_dataset(name: str, table: dict[str, Any], config_path: Path) -> fs.Dataset:
    parameters = dict(table)
    with prefix_errors(f"{config_path}: [datasets.{name}]"):
        data = fs.read_table(parameters.pop("file"), **parameters)
    print_line(f"{name}: {' '.join(data.notes)}")
    return data


def _configure_folds(
    config: BenchmarkConfig, datasets: dict[str, fs.Dataset]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the methods and parameters, with fold counts replaced by shuffled splitters."""
    samples = [Samples.from_dataset(data) for data in datasets.values()]
    parameters = dict(config.parameters)
    max_folds = get_min_training_size(parameters.get("cv"), samples)
    methods = {
        name: configure_inner_folds(
            method, samples, max_folds, uses_default_folds=isinstance(method, fs.Ensemble)
        )
        for name, method in config.methods.items()
    }
    if isinstance(parameters.get("cv"), int):
        parameters["cv"] = DefaultFolds(parameters["cv"])
    return methods, parameters

"""The implementation of `fsearch rank`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import fsearch as fs

from ..core.component import format_component
from ..core.ranker import validate_importance
from ..data.samples import Samples
from ..statistics.discrete import has_classes
from .console import format_label, print_columns, print_line
from .methods import parse_components
from .options import get_output_paths
from .outputs import reserve_stdout_for_json, write_output
from .paths import check_outputs
from .reading import read_dataset


def rank_file(file: Path, options: dict[str, Any]) -> None:
    outputs = get_output_paths(options, file.stem)
    check_outputs(outputs, [file, options["targets_file"]])
    options = parse_components(options, "--")
    with reserve_stdout_for_json(outputs):
        data = read_dataset(file, options)
        samples = Samples.from_arrays(data.X, data.y, data.groups)
        space = options["space"] or fs.Columns()
        problem = fs.Problem.from_samples(
            samples, space, options["preprocess"], seed=options["seed"]
        )
        ranker = options["ranker"] or _select_ranker(problem)
        units = np.arange(problem.n_units)
        scores = validate_importance(ranker.scores(problem, units), units, ranker)
        ranking = pd.DataFrame({"name": problem.units.names, "score": scores})
        ranking = ranking.sort_values("score", ascending=False, kind="stable")
        ranking.insert(0, "rank", range(1, len(ranking) + 1))
        _print_top_ranks(ranking, options["top"], format_component(ranker))
        for option, path in outputs.items():
            write_output(option, ranking, path)


def _select_ranker(problem: fs.Problem) -> fs.Ranker:
    if has_classes(problem.samples) or not problem.is_finite:
        return fs.SymmetricUncertainty()
    return fs.Pearson()


def _print_top_ranks(ranking: pd.DataFrame, max_rows: int, ranker: str) -> None:
    top_rows = ranking.head(max_rows).itertuples(index=False)
    print_line()
    rows = [(str(rank), format_label(name), f"{score:.4g}") for rank, name, score in top_rows]
    print_columns([("Rank", "Name", ranker), *rows])
    if len(ranking) > max_rows:
        print_line(f"and {len(ranking) - max_rows} more (--top or --csv lists them)")

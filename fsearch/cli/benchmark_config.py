"""Validation of a benchmark's TOML file, and its conversion to `fs.benchmark` arguments."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs

import fsearch as fs

from ..utils.errors import InputError, suggest_names
from .expressions import parse_expression
from .methods import parse_components
from .options import READER_OPTIONS

_TYPE_NAMES = {
    str: "a quoted string",
    int: "an integer",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "a [table]",
}
_NAME_TYPES = (str, int, float)
_NAME_LIST_TYPES = (*_NAME_TYPES, list)
_BUDGET_SCHEMA = {"max_evaluations": (int,), "max_seconds": (float, int)}
_ROOT_SCHEMA = _BUDGET_SCHEMA | {
    "datasets": (dict,),
    "methods": (dict,),
    "grid": (dict,),
    "seeds": (int, list),
    "fold_seeds": (int, list),
    "cv": (int, str),
    "estimator": (str,),
    "scoring": (str,),
    "prove": (bool,),
    "store": (str,),
}
_DATASET_SCHEMA = dict.fromkeys(("file", *READER_OPTIONS), (str,)) | {
    "target": _NAME_LIST_TYPES,
    "features": _NAME_LIST_TYPES,
    "ignore": _NAME_LIST_TYPES,
    "text": _NAME_LIST_TYPES,
    "groups": (*_NAME_TYPES, bool),
    "split_column": _NAME_TYPES,
    "skip_rows": (int,),
    "day_first": (bool,),
    "id": _NAME_TYPES,
    "sheet": (str, int),
    "transpose": (bool,),
    "header_row": (int,),
}
_SHARED_SCHEMA = _BUDGET_SCHEMA | {
    "preprocess": (str,),
    "min_size": (int,),
    "max_size": (int,),
    "include": _NAME_LIST_TYPES,
    "exclude": _NAME_LIST_TYPES,
}
_GRID_AXES = {"spaces": "space", "objectives": "objective", "strategies": "strategy"}
_SEARCH_SCHEMA = _SHARED_SCHEMA | dict.fromkeys(_GRID_AXES.values(), (str,))
_GRID_SCHEMA = _SHARED_SCHEMA | dict.fromkeys(_GRID_AXES, (list, str))
_RECIPE_SCHEMA = {"recipe": (str,), "single": (bool,)}
_MODEL_SCHEMA = {"model": (str,)}


@attrs.frozen
class BenchmarkConfig:
    """A parsed configuration. `datasets` maps each name to its `read_table` arguments."""

    datasets: dict[str, dict[str, Any]]
    methods: dict[str, Any]
    parameters: dict[str, Any]

    @property
    def files(self) -> list[Path]:
        values = (value for table in self.datasets.values() for value in table.values())
        return [value for value in values if isinstance(value, Path)]


def read_config(path: Path) -> BenchmarkConfig:
    """Read a configuration file. Paths in it are relative to its directory."""
    content = _load_toml(path)
    with prefix_errors(str(path)):
        parameters = parse_components(_validate_table(content, _ROOT_SCHEMA, "datasets"), "")
        datasets, methods = {}, {}
        for name, table in parameters.pop("datasets").items():
            with prefix_errors(f"[datasets.{name}]"):
                datasets[name] = _resolve_paths(
                    _validate_table(table, _DATASET_SCHEMA, "file", "target"), path
                )
        if "grid" in parameters:
            with prefix_errors("[grid]"):
                methods = _build_grid(parameters.pop("grid"))
        for name, table in parameters.pop("methods", {}).items():
            with prefix_errors(f"[methods.{name}]"):
                if name in methods:
                    raise InputError(
                        "[grid] also defines a method with this name. Rename this one."
                    )
                methods[name] = _build_method(table)
        if not methods:
            raise InputError("there is no method. Add a [methods.NAME] table, or a [grid].")
    return BenchmarkConfig(datasets, methods, _resolve_paths(parameters, path))


@contextmanager
def prefix_errors(location: str) -> Iterator[None]:
    """Prefix `location` to the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(t"{location}: {error}") from error


def _load_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Use ASCII spaces, and put strings in straight "
            "quotes: 'single' ones around a backslash."
        ) from error


def _validate_table(table: Any, schema: dict[str, Any], *required: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"this must be a table with a name and keys, got {table!r}.")
    for key, value in table.items():
        if key not in schema:
            hint = suggest_names(key, schema)
            if key in _ROOT_SCHEMA:
                hint = "Move it above the first [table]."
            raise InputError(f"there is no key {key!r} here. {hint}")
        if type(value) not in schema[key]:
            expected = " or ".join(_TYPE_NAMES[kind] for kind in schema[key])
            raise InputError(f"{key} must be {expected}, got {value!r}.")
    if missing := [key for key in required if table.get(key) in (None, "", [], {})]:
        raise InputError(
            f"{missing[0]} is missing or empty. `fsearch benchmark --help` has an example."
        )
    return table


def _resolve_paths(table: dict[str, Any], config_path: Path) -> dict[str, Any]:
    paths = table.keys() & {"file", "targets_file", "store"}
    return table | {key: config_path.parent / Path(table[key]).expanduser() for key in paths}


def _build_method(table: Any) -> Any:
    _validate_table(table, _SEARCH_SCHEMA | _RECIPE_SCHEMA | _MODEL_SCHEMA)
    if "model" in table:
        return parse_expression(_validate_table(table, _MODEL_SCHEMA)["model"], "model")
    if "recipe" in table:
        if _validate_table(table, _RECIPE_SCHEMA)["recipe"] != "spectral":
            raise InputError(f'recipe must be "spectral", not {table["recipe"]!r}.')
        return fs.recipes.spectral(single=table.get("single", False))
    return fs.Search(
        **parse_components(_validate_table(table, _SEARCH_SCHEMA, "objective", "strategy"), "")
    )


def _build_grid(table: Any) -> dict[str, Any]:
    parameters = parse_components(
        _validate_table(table, _GRID_SCHEMA, "objectives", "strategies"), ""
    )
    for key in parameters.keys() & _GRID_AXES.keys():
        expressions = [parameters[key]] if isinstance(parameters[key], str) else parameters[key]
        parameters[key] = {
            text: parse_expression(text, key, _GRID_AXES[key]) for text in map(str, expressions)
        }
    return dict(fs.grid(**parameters))

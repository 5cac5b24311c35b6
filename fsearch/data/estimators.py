"""Seeds and fits copies of scikit-learn objects, leaving the originals unmodified."""

import copy
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..utils.errors import InputError
from .axis_binding import bind_axis
from .table import Table


def seed_splitter(splitter: Any, seed: int) -> Any:
    """Return a copy of `splitter` that gives the same splits in every run with `seed`."""
    if not hasattr(splitter, "random_state"):
        return splitter
    splitter = copy.deepcopy(splitter)
    if splitter.random_state is None and getattr(splitter, "shuffle", True):
        splitter.random_state = seed
    return splitter


def has_only_scalar_parameters(estimator: Any) -> bool:
    """Return whether `estimator` is unfitted and has only scalars, so a shallow copy is a clone."""
    return hasattr(estimator, "__dict__") and all(
        isinstance(value, str | int | float | np.generic | None) and not name.endswith("_")
        for name, value in vars(estimator).items()
    )


def clone_with_seed(estimator: Any, seed: int) -> Any:
    """Return an unfitted copy in which every unset `random_state` is `seed`."""
    if has_only_scalar_parameters(estimator):
        estimator = copy.copy(estimator)
        if getattr(estimator, "random_state", seed) is None:
            estimator.random_state = seed
        return estimator
    from sklearn.base import clone

    estimator = clone(estimator)
    seeds = {}
    for name, value in estimator.get_params().items():
        parameter = name.rpartition("__")[2]
        if parameter == "random_state" and value is None:
            seeds[name] = seed
        elif parameter == "cv" and hasattr(value, "split"):
            seeds[name] = seed_splitter(value, seed)
    return estimator.set_params(**seeds) if seeds else estimator


def depends_on_seed(estimator: Any) -> bool:
    """Return whether the result of `clone_with_seed` may depend on the seed."""
    return any(
        name.rpartition("__")[2] in ("random_state", "cv") for name in estimator.get_params()
    )


def needs_frame(estimator: Any, table: Table) -> bool:
    """Return whether `estimator` needs a frame: for non-numeric data, or to select by label."""
    if not table.is_numeric:
        return True
    if table.labels is None:
        return False
    estimators = [estimator, *getattr(estimator, "get_params", dict)().values()]
    return any(hasattr(nested, "transformers") for nested in estimators)


def prepare_input(estimator: Any, table: Table) -> Any:
    """Return a copy of `table` as the frame or array that `estimator` needs."""
    return table.to_frame() if needs_frame(estimator, table) else table.to_array()


def bind_table_axis(
    estimator: Any, table: Table, y: np.ndarray, seed: int, axis: Any = None
) -> None:
    """Make the spectral steps of an unfitted copy follow `axis`, by default that of the labels."""
    bind_axis(estimator, table, axis, lambda step, data: fit_transformer(step, data, y, seed)[1])


def fit_transformer(
    transformer: Any, table: Table, y: np.ndarray, seed: int, axis: Any = None
) -> tuple[Any, Table]:
    """Return a fitted copy of `transformer`, and its labelled output for `table`."""
    fitted = clone_with_seed(transformer, seed)
    bind_table_axis(fitted, table, y, seed, axis)
    output = _to_table(fitted.fit_transform(prepare_input(fitted, table), y.copy()))
    if output.shape[0] != table.shape[0]:
        raise InputError(f"{type(fitted).__name__} changed the number of rows; it must keep them.")
    output = _relabel_table(output, _get_output_labels(fitted, table, output))
    return fitted, attrs.evolve(output, axis_unit=table.axis_unit)


def apply_transformer(fitted: Any, table: Table, labels: pd.Index | None) -> Table:
    """Return the output of `fitted` for new rows, with the `labels` of its training output."""
    return _relabel_table(_to_table(fitted.transform(prepare_input(fitted, table))), labels)


def _to_table(output: Any) -> Table:
    if isinstance(output, tuple):  # PLSRegression transforms y too
        output = output[0]
    return Table.from_data(output.toarray() if hasattr(output, "toarray") else output)


def _relabel_table(table: Table, labels: pd.Index | None) -> Table:
    if table.is_numeric or labels is None:
        return Table(table.data, labels, table.dtypes)
    return Table(table.data.set_axis(labels, axis=1), labels)


def _get_output_labels(fitted: Any, input_table: Table, output: Table) -> pd.Index | None:
    """Return the transformer's output names; a passed-through column keeps its input label."""
    try:
        names = list(fitted.get_feature_names_out() if output.labels is None else output.labels)
    except AttributeError:
        return input_table.labels if output.shape[1] == input_table.shape[1] else None
    if len(names) != output.shape[1]:
        return None
    label_by_name = {f"x{index}": name for index, name in enumerate(input_table.names)}
    if needs_frame(fitted, input_table):
        label_by_name |= {str(name): name for name in input_table.names}
    labels = tuple(label_by_name.get(name, name) for name in names)
    return input_table.labels if labels == input_table.names else pd.Index(labels)


def get_final_step(estimator: Any) -> Any:
    """Return a pipeline's last step, or any other estimator itself."""
    return estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator

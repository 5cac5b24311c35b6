"""Predictions of an ensemble's members, with shared preprocessing and merged linear models."""

import pickle
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from ..data.table import Table
from .result import Result

_BLOCK_ENTRIES = 1 << 20
# A row whose estimated rounding error exceeds this fraction of the target's standard deviation is
# predicted by each member separately.
_MAX_RELATIVE_ERROR = 1e-10
_MIN_RELATIVE_VARIANCE = 1e-4
# Methods are matched by name, so that an override in a subclass does not match.
_LINEAR_PREDICT_METHODS = {"fsearch.LinearModel.predict", "sklearn.LinearModel.predict"}
_LINEAR_TRANSFORM_METHODS = {"fsearch.Derivative.transform"}
_IMPUTE_METHOD, _SNV_METHOD = "fsearch.FillGaps.transform", "fsearch.SNV.transform"

WeightedMembers = list[tuple[Result, float]]


@attrs.frozen
class _LinearTerm:
    """``X @ coefficients + intercept``, with each row of X divided by its SD if `scales_rows`."""

    coefficients: np.ndarray
    intercept: np.ndarray
    scales_rows: bool = False


class MemberPredictor:
    """Applies each distinct preprocessing once, and merges the members that are linear."""

    def __init__(self, members: Sequence[Result], weights: Sequence[float]) -> None:
        groups: dict[Any, WeightedMembers] = {}
        for member, weight in zip(members, weights, strict=True):
            groups.setdefault(_get_state_key(member.problem.preprocess), []).append(
                (member, weight)
            )
        self._groups = list(groups.values())
        self._y = members[0].samples.y

    def iterate_inputs(self, table: Table) -> Iterator[tuple[Result, float, Table]]:
        """Yield each member with its weight and its preprocessed `table`."""
        for group in self._groups:
            preprocessed = group[0][0].problem.preprocess_samples(table)
            for member, weight in group:
                yield member, weight, preprocessed

    def predict_mean(self, table: Table) -> np.ndarray:
        """Return the weighted mean of the members' numeric predictions."""
        # Folding transforms an identity matrix, which costs more than a table with fewer rows.
        should_fold = table.is_numeric and table.shape[0] >= table.shape[1]
        terms, folded_groups, other_groups = (
            self._folded_terms if should_fold else ([], [], self._groups)
        )
        parts = [self._predict_group(group, table) for group in other_groups]
        if terms:
            predictions, accurate_mask = self._evaluate_terms(terms, table.data)
            if not np.isfinite(table.data[~accurate_mask]).all():
                accurate_mask[:] = False  # an error message must have the caller's row indices
            if len(rows := np.flatnonzero(~accurate_mask)):
                remaining = table.take_rows(rows)
                predictions[rows] = sum(
                    self._predict_group(group, remaining) for group in folded_groups
                )
            parts.append(predictions)
        return np.sum(parts, axis=0)

    def _predict_group(self, group: WeightedMembers, table: Table) -> Any:
        table = group[0][0].problem.preprocess_samples(table)
        if table.is_numeric and (term := _merge_members(group)):
            predictions, accurate_mask = self._evaluate_terms([term], table.data)
            if accurate_mask.all():
                return predictions
        return sum(weight * member.predict_preprocessed(table) for member, weight in group)

    @cached_property
    def _folded_terms(
        self,
    ) -> tuple[list[_LinearTerm], list[WeightedMembers], list[WeightedMembers]]:
        """At most two terms in the columns of X, the groups that they cover, and the others."""
        terms: dict[bool, _LinearTerm] = {}
        folded_groups, other_groups = [], []
        for group in self._groups:
            if (term := _fold_preprocessing(group)) is None:
                other_groups.append(group)
                continue
            if previous := terms.get(term.scales_rows):
                term = _LinearTerm(
                    term.coefficients + previous.coefficients,
                    term.intercept + previous.intercept,
                    term.scales_rows,
                )
            terms[term.scales_rows] = term
            folded_groups.append(group)
        return list(terms.values()), folded_groups, other_groups

    @np.errstate(all="ignore")
    def _evaluate_terms(self, terms: list[_LinearTerm], X: np.ndarray) -> tuple[Any, np.ndarray]:
        """Return the sum of `terms`, and a mask of the rows for which it is accurate."""
        n_columns, squared_norms = X.shape[1], np.einsum("ij,ij->i", X, X)
        predictions, errors = 0.0, np.zeros(len(X))
        for term in terms:
            divisors = np.ones(len(X))
            if term.scales_rows:
                mean_squares = squared_norms / n_columns
                variances = mean_squares - (X @ np.full(n_columns, 1 / n_columns)) ** 2
                errors[variances <= _MIN_RELATIVE_VARIANCE * mean_squares] = np.inf
                divisors = np.sqrt(variances)
            predictions = predictions + ((X @ term.coefficients).T / divisors).T + term.intercept
            errors += np.linalg.norm(term.coefficients) * np.sqrt(squared_norms) / divisors
        tolerance = _MAX_RELATIVE_ERROR * self._y.astype(float).std(axis=0).min()
        return predictions, np.finfo(float).eps * errors <= tolerance


def _merge_members(group: WeightedMembers) -> _LinearTerm | None:
    """Return one term in the preprocessed columns, or None if a member is not linear in them."""
    coefficients: Any = 0.0
    intercept: Any = 0.0
    for member, weight in group:
        model, units = member.model, member.problem.units
        if (
            units.sources is None
            or _get_method_name(model, "predict") not in _LINEAR_PREDICT_METHODS
            or not isinstance(model.coef_, np.ndarray)
        ):
            return None
        expanded = np.zeros((member.column_table.shape[1], *model.coef_.shape[:-1]))
        np.add.at(expanded, units.sources[units.columns(member.subset)], model.coef_.T)
        coefficients = coefficients + weight * expanded
        intercept = intercept + weight * np.asarray(model.intercept_)
    return _LinearTerm(coefficients, intercept)


def _fold_preprocessing(group: WeightedMembers) -> _LinearTerm | None:
    """Return the group's term in the columns of a finite X, or None if it has none."""
    problem = group[0][0].problem
    methods = [name for name in _list_transforms(problem.preprocess) if name != _IMPUTE_METHOD]
    scales_rows, n_columns = methods[:1] == [_SNV_METHOD], problem.samples.table.shape[1]
    if not set(methods[scales_rows:]) <= _LINEAR_TRANSFORM_METHODS:
        return None
    if (term := _merge_members(group)) is None or not methods:
        return term
    block_size, blocks = max(1, _BLOCK_ENTRIES // n_columns), []
    for start in range(0, n_columns, block_size):
        unit_rows = np.eye(min(block_size, n_columns - start), n_columns, start)
        blocks.append(problem.preprocess_samples(unit_rows).data @ term.coefficients)
    # SNV has divided each unit row by its standard deviation.
    factor = np.sqrt(n_columns - 1) / n_columns if scales_rows else 1.0
    return _LinearTerm(factor * np.concatenate(blocks), term.intercept, scales_rows)


def _list_transforms(preprocess: Any) -> list[str]:
    if (name := _get_method_name(preprocess, "transform")) == "sklearn.Pipeline.transform":
        return [name for _, step in preprocess.steps for name in _list_transforms(step)]
    return [] if preprocess is None else [name]


def _get_method_name(instance: Any, method: str) -> str:
    """Return the package and the class that define `method`, as in "sklearn.Pipeline.fit"."""
    owner = next((cls for cls in type(instance).__mro__ if method in vars(cls)), object)
    return f"{owner.__module__.partition('.')[0]}.{owner.__name__}.{method}"


def _get_state_key(preprocess: Any) -> Any:
    """Return a key that is equal for equal fitted states, as in the members of a loaded file."""
    try:
        return pickle.dumps(preprocess)
    except Exception:
        return id(preprocess)

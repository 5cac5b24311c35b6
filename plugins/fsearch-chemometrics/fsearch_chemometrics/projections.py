"""The successive projections algorithm."""

import attrs
import numpy as np

import fsearch as fs

from .rankers import CoefficientMagnitude, rank_units

# Relative squared residual norm below which a column lies in the span of the chain.
_RANK_TOLERANCE = 1e-22


@attrs.frozen
class SuccessiveProjections(fs.Strategy):
    """The successive projections algorithm: chains of units with low collinearity.

    A chain starts from one unit and repeatedly adds the unit with the largest norm after the
    chain's centred columns are projected out. The objective selects the best prefix of any
    chain. A band is represented by the mean of its columns.

    Parameters
    ----------
    length : int
        The maximum number of units in a chain, unless `min_size` is larger. A chain also
        ends at the rank of X.
    n_starts : int, optional
        Start only from this many units, those with the largest PLS coefficients. By default
        a chain starts from every unit.
    scale : bool
        Whether to standardise the columns first.
    n_components : int
        The number of components of the PLS model that selects the start units.
    """

    length: int = attrs.field(default=30, validator=fs.whole(1))
    n_starts: int | None = attrs.field(default=None, validator=fs.whole(1, optional=True))
    scale: bool = attrs.field(default=False, validator=fs.one_of(True, False))
    n_components: int = attrs.field(default=10, validator=fs.whole(1))

    def search(self, evaluator: fs.Evaluator, rng: np.random.Generator) -> None:
        """Build a chain from each start unit and score its prefixes.

        Parameters
        ----------
        evaluator : Evaluator
            Scores subsets and records the best one.
        rng : numpy.random.Generator
            The search's random number generator.
        """
        included, starts = evaluator.included.tolist(), evaluator.free
        units = np.union1d(evaluator.included, starts)
        length = min(max(self.length, evaluator.min_size), evaluator.max_size)
        if length == len(included):
            evaluator.cost(included)
            return
        if self.n_starts is not None:
            starts = rank_units(evaluator, starts, CoefficientMagnitude(self.n_components))[0]
        for start in starts[: self.n_starts].tolist():
            priorities = evaluator.importance(
                units, _ChainRanker((*included, start), length, self.scale)
            )
            chain_length = max(np.count_nonzero(priorities), evaluator.min_size)
            evaluator.prefixes(units[np.argsort(-priorities, kind="stable")[:chain_length]])


@attrs.frozen
class _ChainRanker(fs.Ranker):
    """Scores the chain that starts with `prefix` as `length`, `length` - 1, ...; others as 0."""

    prefix: tuple[int, ...]
    length: int
    scale: bool

    def scores(self, problem: fs.Problem, subset: np.ndarray) -> np.ndarray:
        channels, units = problem.numbers("SuccessiveProjections").T, problem.units
        if not units.has_single_columns:
            channels = np.add.reduceat(channels, units.offsets[:-1]) / units.widths[:, None]
        weights = (
            np.ones(problem.n_rows) if problem.sample_weight is None else problem.sample_weight
        )
        prefix = np.searchsorted(subset, self.prefix)
        return _build_chain(channels[subset], weights, prefix, int(self.length), bool(self.scale))


@fs.kernel
def _standardise(residuals: np.ndarray, weights: np.ndarray, scale: bool) -> np.ndarray:
    """Centre, weight and optionally scale each vector in place; return the squared norms."""
    n_units, n_rows = residuals.shape
    sqrt_weights, squared_norms, reference_row, total_weight = (
        np.zeros(n_rows),
        np.zeros(n_units),
        0,
        0.0,
    )
    for row in range(n_rows):
        sqrt_weights[row] = np.sqrt(weights[row])
        total_weight += weights[row]
        if weights[row] > 0:
            reference_row = row
    for unit in range(n_units):
        offset, mean, squared_norm = residuals[unit, reference_row], 0.0, 0.0
        for row in range(n_rows):
            residuals[unit, row] -= offset
            mean += weights[row] * residuals[unit, row]
        mean /= total_weight
        for row in range(n_rows):
            residuals[unit, row] = sqrt_weights[row] * (residuals[unit, row] - mean)
            squared_norm += residuals[unit, row] * residuals[unit, row]
        if scale and squared_norm > 0:
            factor, squared_norm = 1 / np.sqrt(squared_norm), 1.0
            for row in range(n_rows):
                residuals[unit, row] *= factor
        squared_norms[unit] = squared_norm
    return squared_norms


@fs.kernel
def _build_chain(
    residuals: np.ndarray, weights: np.ndarray, prefix: np.ndarray, length: int, scale: bool
) -> np.ndarray:
    n_units, n_rows = residuals.shape
    initial_norms = _standardise(residuals, weights, scale)
    squared_norms, priorities, direction = initial_norms.copy(), np.zeros(n_units), np.zeros(n_rows)
    best_unit = -1
    for step in range(length):
        pivot = prefix[step] if step < len(prefix) else best_unit
        if pivot < 0:
            break
        priorities[pivot] = length - step
        factor = (
            1 / np.sqrt(squared_norms[pivot])
            if squared_norms[pivot] > _RANK_TOLERANCE * initial_norms[pivot]
            else 0.0
        )
        for row in range(n_rows):
            direction[row] = factor * residuals[pivot, row]
        best_unit = -1
        for unit in range(n_units):
            if priorities[unit]:
                continue
            projection, squared_norm = 0.0, 0.0
            for row in range(n_rows):
                projection += direction[row] * residuals[unit, row]
            for row in range(n_rows):
                residual = residuals[unit, row] - projection * direction[row]
                residuals[unit, row] = residual
                squared_norm += residual * residual
            squared_norms[unit] = squared_norm
            if squared_norm > _RANK_TOLERANCE * initial_norms[unit] and (
                best_unit < 0 or squared_norm > squared_norms[best_unit]
            ):
                best_unit = unit
    return priorities

"""Rankers based on a PLS model."""

from abc import abstractmethod
from collections.abc import Iterator

import attrs
import numpy as np

import fsearch as fs

from .pls import CalibrationData

# Caps a ratio whose denominator is only rounding error, so that a band's mean stays finite.
_MIN_RELATIVE_DENOMINATOR = 1e-14


@attrs.frozen
class PLSRanker(fs.Ranker):
    """Base class of rankers that use centred, unscaled PLS. A band scores its columns' mean.

    With classes, a column scores the root mean square over one-vs-rest models.
    """

    n_components: int = attrs.field(default=10, validator=fs.whole(1))

    @abstractmethod
    def _score_columns(self, data: CalibrationData, problem: fs.Problem) -> np.ndarray:
        """Return one score per column in ``data.columns``."""

    def scores(self, problem: fs.Problem, subset: np.ndarray) -> np.ndarray:
        """Return the importance of each unit in a PLS model of `subset`.

        Parameters
        ----------
        problem : Problem
            The data and the units.
        subset : ndarray of int
            The indices of the units to score.

        Returns
        -------
        ndarray
            One score per unit in `subset`; higher is more important.
        """
        name, units, class_scores = type(self).__name__, problem.units, []
        problem.require_one_target(name)
        for y in _encode_classes(problem) or [problem.targets(name).ravel()]:
            data = CalibrationData.from_problem(problem, subset, name, y)
            class_scores.append(self._score_columns(data, problem))
        scores = np.sqrt(np.square(class_scores).mean(axis=0))
        return scores if np.array_equal(data.columns, subset) else units.averages(subset, scores)


@attrs.frozen
class VIP(PLSRanker):
    """Variable importance in projection. The mean square over the columns is 1.

    A column's squared PLS weights are averaged over the components, weighted by the variance of
    y that each explains. VIP is the square root of that mean times the number of columns.

    Parameters
    ----------
    n_components : int
        The number of PLS components, capped by the rank of X.
    weights : {"nipals", "simpls"}
        The algorithm whose weights are used; implementations differ. SIMPLS weights apply
        to the undeflated X.
    """

    weights: str = attrs.field(default="nipals", validator=fs.one_of("nipals", "simpls"))

    def _score_columns(self, data: CalibrationData, problem: fs.Problem) -> np.ndarray:
        fit = data.fit(self.n_components)
        weights = fit.weights
        if self.weights == "simpls":
            weights = (
                fit.weight_combinations
                / np.linalg.norm(fit.weight_combinations, axis=1, keepdims=True)
            ) @ weights
        fractions = fit.explained_squares / fit.explained_squares.sum()
        return np.sqrt(len(data.columns) * (fractions @ weights**2))


@attrs.frozen
class SelectivityRatio(PLSRanker):
    """The variance of a column that the PLS predictions explain, divided by its residual variance.

    Parameters
    ----------
    n_components : int
        The number of PLS components, capped by the rank of X.
    projection : {"target", "components"}
        "components" uses the variance explained by all PLS scores instead of the
        predictions.
    """

    projection: str = attrs.field(default="target", validator=fs.one_of("target", "components"))

    def _score_columns(self, data: CalibrationData, problem: fs.Problem) -> np.ndarray:
        fit = data.fit(self.n_components)
        fractions = data.compute_explained_fractions(
            fit.fitted[None] if self.projection == "target" else fit.scores
        )
        return fractions / np.maximum(1 - fractions, _MIN_RELATIVE_DENOMINATOR)


@attrs.frozen
class Reliability(PLSRanker):
    """The MC-UVE score: a PLS coefficient's absolute mean divided by its standard deviation.

    Parameters
    ----------
    n_components : int
        The number of PLS components, capped by the rank of X.
    n_resamples : int
        The number of models to fit.
    share : float or None
        The fraction of the rows (or of the groups, if any) in each resample. None selects a
        jackknife that omits each of `n_resamples` consecutive blocks once.
    """

    n_resamples: int = attrs.field(default=200, validator=fs.whole(2))
    share: float | None = attrs.field(default=0.75, validator=fs.number(0.1, 0.99, optional=True))

    def _score_columns(self, data: CalibrationData, problem: fs.Problem) -> np.ndarray:
        mean, sum_of_squares = np.zeros((2, len(data.columns)))
        for count, rows in enumerate(self._generate_row_masks(problem), 1):
            fit = data.fit(self.n_components, rows)
            delta = fit.coefficients - mean
            mean += delta / count
            sum_of_squares += delta * (fit.coefficients - mean)
        magnitude = np.abs(mean)
        deviation = np.maximum(
            np.sqrt(sum_of_squares / max(1, count - 1)), _MIN_RELATIVE_DENOMINATOR * magnitude
        )
        return np.divide(magnitude, deviation, out=np.zeros_like(magnitude), where=magnitude > 0)

    def _generate_row_masks(self, problem: fs.Problem) -> Iterator[np.ndarray]:
        rng, group_codes = np.random.default_rng(problem.seed), _get_group_codes(problem)
        if group_codes.max() < 2:
            raise fs.InputError(
                f"Reliability needs at least three rows or groups, got {group_codes.max() + 1}."
            )
        if self.share is not None:
            return (_sample_row_mask(group_codes, self.share, rng) for _ in range(self.n_resamples))
        blocks = group_codes * self.n_resamples // (group_codes.max() + 1)
        return (blocks != block for block in np.unique(blocks))


@attrs.frozen
class CoefficientMagnitude(PLSRanker):
    """The absolute PLS coefficients, fitted to a `fraction` of the rows sampled with `seed`."""

    fraction: float = 1.0
    seed: int = 0

    def _score_columns(self, data: CalibrationData, problem: fs.Problem) -> np.ndarray:
        rows = None
        if self.fraction < 1:
            rows = _sample_row_mask(
                _get_group_codes(problem), self.fraction, np.random.default_rng(self.seed)
            )
        return np.abs(data.fit(self.n_components, rows).coefficients)


def _encode_classes(problem: fs.Problem) -> list[np.ndarray]:
    """Return a one-vs-rest indicator per class (one for two classes); none for a numeric target."""
    is_float = problem.y.dtype.kind == "f" and not problem.samples.y_is_categorical
    if is_float or not fs.Treatment().has_classes(problem):
        return []
    weights = problem.sample_weight
    classes = np.unique(problem.y if weights is None else problem.y[weights > 0])
    return [(problem.y == label) * 1.0 for label in classes[int(len(classes) == 2) :]]


def _get_group_codes(problem: fs.Problem) -> np.ndarray:
    """Return each row's group index; without groups, each row is a separate group."""
    if problem.groups is None:
        return np.arange(problem.n_rows)
    codes: dict[object, int] = {}
    return np.array([codes.setdefault(group, len(codes)) for group in problem.groups.tolist()])


def _sample_row_mask(
    group_codes: np.ndarray, fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """Return the row mask of a `fraction` of the groups, sampled without replacement."""
    count = group_codes.max() + 1
    return (rng.permutation(count) < max(2, int(fraction * count)))[group_codes]


def rank_units(
    evaluator: fs.Evaluator, units: np.ndarray, ranker: fs.Ranker
) -> tuple[np.ndarray, np.ndarray]:
    """Return `units` and their scores, best first; the model also has the included units."""
    scores = evaluator.importance(np.concatenate([units, evaluator.included]), ranker)[: len(units)]
    order = np.argsort(-scores, kind="stable")
    return units[order], scores[order]

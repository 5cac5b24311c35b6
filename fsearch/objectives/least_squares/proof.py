"""Branch and bound for least squares: the preconditions of the bounds, and the search set-up.

docs/proofs.md derives the bounds.
"""

import math
from functools import cached_property

import attrs
import numpy as np
import scipy.linalg

from ...core.space import Units
from ...models.least_squares import SINGULAR_VALUE_TOLERANCE
from ...runner.batch import Subsets, concatenate_ranges
from ...runner.branch_and_bound import search_subtree
from ...runner.budget import Budget
from ...runner.frontier import search_frontier
from ...runner.subtree import Subtree
from ..validation.fold_data import FoldData
from .kernels import LinearModel
from .pruned_search import PrunedSearch
from .residuals import ResidualBound, normalise_rows
from .scan import ScanSearch, build_shifted_grams, estimate_scan_seconds, run_scan

_MAX_STACK_BYTES = 1 << 29
# The backward error of elimination in a Gram matrix of unit diagonal, with a safety margin.
_BACKWARD_ERROR = 1e-14
# Added to the diagonal if columns are duplicated, whose pivots would be rounding error.
_RIDGE = 1e-13
_MAX_RELATIVE_TOLERANCE = 0.02
_SECONDS_PER_NODE = 3e-7
_MIN_NODES_BEFORE_SCAN = 100_000
# In a deeper tree, or with more subsets, even a weak bound is faster than a scan.
_MIN_UNITS_PER_LEVEL, _MAX_SCAN_SECONDS = 4, 86400


@attrs.frozen(eq=False, slots=False)
class Prover:
    """Searches a subtree whose scores are the summed losses of `data`.

    The loss is `scale` times the sum of the folds' squared test errors under the row `weights`,
    with every row held out `n_repeats` times. If `n_repeats` is 0, it is the residual sum of
    squares.
    """

    data: FoldData
    units: Units
    weights: np.ndarray
    n_repeats: int
    scale: float
    cutoff_model: LinearModel | None

    @classmethod
    def from_fold_data(
        cls, data: FoldData, units: Units, cutoff_model: LinearModel | None
    ) -> Prover | None:
        """Return a prover, or None if the folds admit no bound.

        Each training set must be the complement of its test set, and all rows must be held out
        equally often.
        """
        weights = data.train_weights.max(axis=0)
        if len(data.train_weights) == 1 and np.array_equal(data.train_weights, data.test_weights):
            return cls(data, units, weights, 0, 1.0, cutoff_model)
        held_out = weights - data.train_weights
        if not held_out.any():
            return None
        scale = data.test_weights.sum() / held_out.sum()
        n_repeats = round(held_out.sum() / weights.sum())
        complementary = np.allclose(data.test_weights, scale * held_out, rtol=1e-12, atol=0)
        disjoint = not (data.train_weights * data.test_weights).any()
        uniform = np.allclose(held_out.sum(axis=0), n_repeats * weights, rtol=1e-12, atol=0)
        if not (complementary and disjoint and uniform):
            return None
        return cls(data, units, weights, n_repeats, scale, cutoff_model)

    def explore(self, tree: Subtree) -> None:
        """Search `tree` by the fastest method that is numerically reliable."""
        budget, depth = tree.budget, tree.max_size - len(tree.forced)
        forced, free = self.units.columns(tree.forced), _expand_units(self.units, tree.free)
        columns = np.concatenate([forced, free])
        n_varying = self.data.sum_squares[:, columns].any(axis=0).sum()
        # With as many columns as rows the full fit is exact, so the bound is zero.
        is_saturated = n_varying + 1 >= np.count_nonzero(self.weights)
        if not depth or (
            self.cutoff_model and (is_saturated or self._may_truncate(columns, budget))
        ):
            return search_subtree(tree)
        scan_seconds = estimate_scan_seconds(tree, self.units.widths, len(self.data.Y))
        if is_saturated:
            if scan_seconds == math.inf:
                return search_subtree(tree)
            _enter_compiled_search(tree)
            return self._scan_subsets(tree, 0.0)
        gram_system = self._build_gram_matrices(forced, free, depth, budget)
        if gram_system is None:
            return self._explore_ill_conditioned(tree, scan_seconds)
        _enter_compiled_search(tree)
        widths = self.units.widths[tree.free]
        search = PrunedSearch(tree.forced, tree.free, widths, depth, self.n_repeats, *gram_system)
        # The pruning rate is unknown in advance, so branch and bound gets as long as a scan takes.
        max_nodes = max(_MIN_NODES_BEFORE_SCAN, scan_seconds / _SECONDS_PER_NODE)
        if not _is_within_budget(tree, max_nodes):
            max_nodes = math.inf
        if not search_frontier(tree, search, lambda n_nodes: n_nodes >= max_nodes):
            self._scan_subsets(tree, 0.0)

    def _explore_ill_conditioned(self, tree: Subtree, scan_seconds: float) -> None:
        """Scan a shallow tree, and search any other with the bound of the residual."""
        tree.budget.check_deadline()
        possible = Subsets.from_subset(np.union1d(tree.forced, tree.free))
        root_bound = float(self._residual_bound.compute_bounds(possible, possible)[0])
        tree.set_lower_bound(root_bound)
        if root_bound == 0:  # an exact fit has ties, which only the ascending order can prune
            return search_subtree(tree, self._residual_bound.compute_bounds, ascending=True)
        is_shallow = _MIN_UNITS_PER_LEVEL * (tree.max_size - len(tree.forced)) <= len(tree.free)
        if is_shallow and scan_seconds < _MAX_SCAN_SECONDS and _is_within_budget(tree, 0):
            _enter_compiled_search(tree)
            return self._scan_subsets(tree, root_bound)
        tree.budget.check_deadline()
        importances = self._residual_bound.compute_importances(tree.forced, tree.free)
        search_subtree(tree, self._residual_bound.compute_bounds, importances=importances)

    def _scan_subsets(self, tree: Subtree, lower_bound: float) -> None:
        data, forced = self.data, self.units.columns(tree.forced)
        columns = np.concatenate([forced, _expand_units(self.units, tree.free)])
        varying = data.X[columns] * data.sum_squares[:, columns].any(axis=0)[:, None]
        centred = self._compute_residuals(np.vstack([data.Y, varying]), forced[:0], self.weights)
        vectors = np.insert(centred, 1, data.ones, axis=0)
        squares = vectors**2 @ self.weights
        if not squares[0]:
            return search_subtree(tree)
        vectors /= np.sqrt(np.where(squares > 0, squares, 1.0))[:, None]
        # A duplicate among the forced columns would make every submatrix singular.
        fixed = vectors[2 : 2 + len(forced)] * np.sqrt(self.weights)
        duplicates = np.setdiff1d(range(len(forced)), _find_distinct_rows(fixed, fixed @ fixed.T))
        vectors[2 + duplicates.astype(np.int64)] = 0.0
        edges = np.cumsum([2 + len(forced), *self.units.widths[tree.free]])
        sizes = range(
            max(tree.min_size - len(tree.forced), 1), tree.max_size - len(tree.forced) + 1
        )
        weights = np.vstack([self.weights, *(data.train_weights if self.n_repeats else ())])
        grams = build_shifted_grams(vectors, weights, edges, sizes[-1], tree.budget)
        loss_scale = float(squares[0] * self.scale)
        search = ScanSearch(
            tree.forced, tree.free, sizes, self.n_repeats, edges, grams, loss_scale, lower_bound
        )
        run_scan(tree, search)

    def _may_truncate(self, columns: np.ndarray, budget: Budget) -> bool:
        """Return whether the estimator may truncate a singular value, which invalidates bounds."""
        if (model := self.cutoff_model) is None:
            return False
        no_columns = np.empty(0, dtype=np.int64)
        nonzero = columns[self.data.sum_squares[:, columns].any(axis=0)]
        X = self.data.X[nonzero]
        full = normalise_rows(
            self._compute_residuals(X, no_columns, self.weights) * np.sqrt(self.weights)
        )
        rank = len(_find_distinct_rows(full, full @ full.T))
        for train, scales in zip(self.data.train_weights, model.column_scales, strict=True):
            budget.check_deadline()
            centred = self._compute_residuals(X, no_columns, train) * np.sqrt(train)
            squares = np.linalg.svd(centred / np.sqrt(scales[nonzero, None]), compute_uv=False) ** 2
            if rank and squares[0] > model.max_condition * squares[rank - 1]:
                return True
        return False

    def _compute_residuals(
        self, vectors: np.ndarray, forced: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Return the residuals of `vectors` after a weighted fit on the intercept and `forced`."""
        design, sqrt_weights = np.vstack([self.data.ones, self.data.X[forced]]), np.sqrt(weights)
        norms = np.linalg.norm(design * sqrt_weights, axis=1, keepdims=True)
        design = design / np.where(norms > 0, norms, 1.0)
        coefficients = np.linalg.lstsq(
            (design * sqrt_weights).T, (vectors * sqrt_weights).T, rcond=SINGULAR_VALUE_TOLERANCE
        )[0]
        return vectors - coefficients.T @ design

    def _build_gram_matrices(
        self, forced: np.ndarray, free: np.ndarray, depth: int, budget: Budget
    ) -> tuple[np.ndarray, int, float, float] | None:
        """Return the scaled Gram matrices of [Y, free], or None if too large or ill-conditioned.

        Also return the number of targets, the scale of the loss and a bound on its rounding error.
        """
        data, n_targets = self.data, len(self.data.Y)
        folds = list(data.train_weights) if self.n_repeats else []
        if 8 * (depth + 2) * (1 + 2 * len(folds)) * (len(free) + n_targets) ** 2 > _MAX_STACK_BYTES:
            return None
        if len(forced) and not self._has_full_rank(forced):
            return None
        vectors = np.vstack([data.Y, data.X[free]])
        reduced = self._compute_residuals(vectors, forced, self.weights)
        squares = reduced**2 @ self.weights
        loss_scale = squares[:n_targets].sum()
        nonzero = squares > 1e-24 * (vectors**2 @ self.weights)
        if not nonzero[:n_targets].any():
            return None
        squares[:n_targets], nonzero[:n_targets] = loss_scale, True
        scale = (nonzero / np.sqrt(np.where(nonzero, squares, 1.0)))[:, None]
        reduced *= scale
        matrices = np.empty((1 + 2 * len(folds), len(vectors), len(vectors)))
        matrices[0] = (reduced * self.weights) @ reduced.T
        for layer, train in enumerate(folds, 1):
            budget.check_deadline()
            residuals = self._compute_residuals(vectors, forced, train) * scale
            matrices[layer] = (residuals * train) @ residuals.T
            matrices[layer + len(folds)] = (residuals * (self.weights - train)) @ residuals.T

        distinct = n_targets + _find_distinct_rows(
            reduced[n_targets:] * np.sqrt(self.weights), matrices[0, n_targets:, n_targets:]
        )
        ridge = _RIDGE if len(distinct) < len(free) else 0.0
        full, *train_grams = matrices[: 1 + len(folds)][:, distinct][:, :, distinct]
        if not len(distinct):
            return None
        min_eigenvalue = math.inf
        # The maximum ratio of a direction's squared norm in all rows to that in a training fold.
        leverage = 1.0
        for gram in [full, *train_grams]:
            budget.check_deadline()
            min_eigenvalue = min(min_eigenvalue, np.linalg.eigvalsh(gram)[0])
            if min_eigenvalue < 100 * _BACKWARD_ERROR:
                return None
            if gram is not full:
                leverage = max(leverage, scipy.linalg.eigvalsh(full, gram)[-1])
        perturbation = _BACKWARD_ERROR + 4 * ridge
        tolerance = max(self.n_repeats, 1) * perturbation * leverage / min_eigenvalue
        covariance = matrices[0, distinct, :n_targets]
        min_loss = 1 - (covariance * np.linalg.solve(full, covariance)).sum()
        if tolerance > _MAX_RELATIVE_TOLERANCE * min_loss:
            return None
        # The ridge term acts as extra rows, distributed over the folds like the data rows.
        test_fraction = self.n_repeats / max(len(folds), 1)
        diagonal = np.arange(n_targets, len(vectors))
        fractions = np.repeat([1, 1 - test_fraction, test_fraction], [1, len(folds), len(folds)])
        matrices[:, diagonal, diagonal] += ridge * fractions[:, None]
        return matrices, n_targets, loss_scale * self.scale, tolerance

    def _has_full_rank(self, forced: np.ndarray) -> bool:
        """Return whether the `forced` columns and the intercept have full rank in every fold."""
        design = np.vstack([self.data.X[forced], self.data.ones])
        rank = len(forced) + self.data.ones.any()
        return all(
            np.linalg.matrix_rank(normalise_rows(design * np.sqrt(train)), rtol=1e-8) == rank
            for train in self.data.train_weights
        )

    @cached_property
    def _residual_bound(self) -> ResidualBound:
        vectors = self._compute_residuals(
            np.vstack([self.data.X, self.data.Y]), np.empty(0, dtype=np.int64), self.weights
        )
        scale = max(self.n_repeats, 1) * self.scale
        return ResidualBound(vectors * np.sqrt(self.weights), len(self.data.Y), self.units, scale)


def _enter_compiled_search(tree: Subtree) -> None:
    """Apply the evaluation limit of compiled searches, and score the root, which they omit."""
    if tree.proof.max_compiled_evaluations:
        tree.budget.set_evaluation_limit(tree.proof.max_compiled_evaluations)
    if len(tree.forced) >= tree.min_size:
        tree.score(Subsets.from_subset(tree.forced))


def _is_within_budget(tree: Subtree, n_extra: float) -> bool:
    """Return whether the evaluation limit allows every subset and `n_extra` more evaluations."""
    if tree.budget.evaluation_limit is None:
        return True
    return tree.count_subsets() + n_extra <= tree.budget.get_remaining_evaluations()


def _expand_units(units: Units, subset: np.ndarray) -> np.ndarray:
    """Return the columns of `subset`, in the order of its units."""
    return concatenate_ranges(units.offsets[subset], units.offsets[subset + 1])


def _find_distinct_rows(vectors: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """Return the indices of the normalised `vectors` that are neither zero nor duplicates."""
    keep_mask = np.diagonal(gram) > 0
    for i, j in np.argwhere(np.tril(np.abs(gram) > 1 - 1e-12, -1)):
        if np.linalg.norm(vectors[i] - np.sign(gram[i, j]) * vectors[j]) < 1e-13:
            keep_mask[i] = False
    return np.flatnonzero(keep_mask)

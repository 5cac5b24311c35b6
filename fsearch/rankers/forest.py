"""Ranking by random forest importance."""

from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ..core.problem import Problem
from ..core.ranker import Ranker
from ..core.validators import number, one_of, whole
from ..statistics.discrete import Treatment, check_no_infinity
from ..utils.errors import InputError


@attrs.frozen
class ForestImportance(Ranker):
    """The importance of each unit in a random forest.

    Missing values are allowed, and text is ordinally encoded in sorted order. The errors of several
    numeric targets are pooled.

    Parameters
    ----------
    kind : {"impurity", "permutation"}, default="impurity"
        "impurity" is a column's fraction of the total impurity decrease, averaged over a band. It
        is biased towards high-cardinality columns. "permutation" is the mean increase in a tree's
        out-of-bag squared error or error rate when the columns of the unit are permuted jointly.
        With groups, the bootstrap samples groups instead of rows.
    n_trees : int, default=100
        The number of trees.
    max_features : float, optional
        The fraction of columns considered at each split. By default, the square root of the column
        count is used.
    target : {"auto", "classes", "numeric"}, default="auto"
        The target type, as in `Treatment`.
    """

    kind: Literal["impurity", "permutation"] = attrs.field(
        default="impurity", validator=one_of("impurity", "permutation")
    )
    n_trees: int = attrs.field(default=100, validator=whole(1))
    max_features: float | None = attrs.field(default=None, validator=number(1e-9, 1, optional=True))
    target: Literal["auto", "classes", "numeric"] = attrs.field(
        default="auto", validator=one_of("auto", "classes", "numeric")
    )

    def scores(self, problem: Problem, subset: np.ndarray) -> np.ndarray:
        """Return the score of each unit in `subset`.

        Parameters
        ----------
        problem : Problem
            The data and its units.
        subset : ndarray of int
            Ascending indices of the units to rank.

        Returns
        -------
        ndarray of shape (len(subset),)
            Higher is more important.
        """
        X = _prepare_tree_input(problem, problem.units.columns(subset))
        is_classification = Treatment(target=self.target).has_classes(problem)
        if is_classification:
            problem.require_one_target("ForestImportance")
            y = pd.factorize(problem.y, sort=True)[0]
        else:
            y = problem.targets("ForestImportance").reshape(problem.y.shape)
        max_features = "sqrt" if self.max_features is None else float(self.max_features)
        if self.kind == "permutation":
            tree_class = DecisionTreeClassifier if is_classification else DecisionTreeRegressor
            return self._compute_permutation_importance(
                tree_class(max_features=max_features), X, y, problem, subset
            )
        forest_class = RandomForestClassifier if is_classification else RandomForestRegressor
        model = forest_class(self.n_trees, max_features=max_features, random_state=problem.seed)
        model.fit(X, y, sample_weight=problem.sample_weight)
        return problem.units.averages(subset, model.feature_importances_)

    def _compute_permutation_importance(
        self, tree: Any, X: np.ndarray, y: np.ndarray, problem: Problem, subset: np.ndarray
    ) -> np.ndarray:
        # scikit-learn bootstraps rows, which would leak replicates into the out-of-bag set.
        weights = np.ones(len(y)) if problem.sample_weight is None else problem.sample_weight
        rows = np.flatnonzero(weights)
        X, y, weights = X[rows], y[rows], weights[rows]
        group_indices, group_labels = pd.factorize(
            rows if problem.groups is None else problem.groups[rows]
        )
        units = problem.units
        column_units = np.searchsorted(units.offsets, units.columns(subset), side="right") - 1
        rng = np.random.default_rng(problem.seed)
        error_increases, n_evaluated_trees = np.zeros(problem.n_units), 0
        for _ in range(self.n_trees):
            draw_counts = np.bincount(
                rng.integers(len(group_labels), size=len(group_labels)), minlength=len(group_labels)
            )
            out_of_bag_mask = draw_counts[group_indices] == 0
            if out_of_bag_mask.sum() < 2:
                continue
            tree.set_params(random_state=int(rng.integers(2**32)))
            tree.fit(X, y, sample_weight=draw_counts[group_indices] * weights)
            X_test, y_test = X[out_of_bag_mask], y[out_of_bag_mask]
            test_weights = weights[out_of_bag_mask] / weights[out_of_bag_mask].sum()
            baseline_error = _compute_errors(tree, X_test, y_test) @ test_weights
            for unit in np.unique(column_units[tree.tree_.feature[tree.tree_.feature >= 0]]):
                columns = np.flatnonzero(column_units == unit)
                original = X_test[:, columns]
                X_test[:, columns] = original[rng.permutation(len(original))]
                error_increases[unit] += (
                    _compute_errors(tree, X_test, y_test) @ test_weights - baseline_error
                )
                X_test[:, columns] = original
            n_evaluated_trees += 1
        if not n_evaluated_trees:
            raise InputError(
                f"ForestImportance: none of the n_trees={self.n_trees} trees has 2 out-of-bag "
                'rows. Use more rows, groups or trees, or kind="impurity".'
            )
        return error_increases[subset] / n_evaluated_trees


def _compute_errors(tree: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    y_pred = tree.predict(X, check_input=False)
    if y.dtype.kind == "i":
        return y_pred != y
    return np.square(y_pred - y).reshape(len(y), -1).mean(axis=1)


def _prepare_tree_input(problem: Problem, columns: np.ndarray) -> np.ndarray:
    """Return `columns` scaled to [0, 1], since trees use float32 and ignore steps below 1e-7."""
    check_no_infinity(problem.table, "ForestImportance", problem.active_column_mask)
    table = problem.table
    X = table.values[:, columns]
    for index in np.flatnonzero(~table.numeric_column_mask[columns]):
        X[:, index] = pd.factorize(table.data.iloc[:, columns[index]], sort=True)[0]
    X -= np.fmin.reduce(X, axis=0)
    ranges = np.fmax.reduce(X, axis=0)
    return np.ascontiguousarray(X / np.where(ranges > 0, ranges, 1.0), dtype=np.float32)

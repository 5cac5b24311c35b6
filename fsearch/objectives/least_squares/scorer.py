"""The least-squares scorer, which dispatches each batch to updates or downdates."""

from collections.abc import Callable
from functools import cached_property

import attrs
import numpy as np

from ...core.scorer import BatchScorer
from ...core.space import Units
from ...runner.batch import NO_UNIT, Moves, Subsets
from ...runner.subtree import Subtree
from ..validation.fold_data import FoldData
from .cross_products import CrossProductSolver
from .downdates import DowndateSolver
from .kernels import LinearModel
from .proof import Prover
from .updates import UpdateSolver

# Above this base size, downdating the inverse is faster than a new basis after each removal.
_DOWNDATE_THRESHOLD = 64
_MAX_CONDITION = 1e18


@attrs.frozen
class FitOptions:
    """The options of the linear model. The defaults correspond to `fs.LeastSquares`.

    Attributes
    ----------
    alpha : float
        The ridge penalty.
    standardised : bool
        Whether the penalty, the norm and `cutoff` apply to standardised columns.
    cutoff : float or None
        The relative singular value below which the estimator truncates or loses accuracy. Subsets
        close to it score NaN.
    absolute : bool
        Whether the loss is the absolute error instead of the squared error.
    """

    alpha: float = 0.0
    standardised: bool = True
    cutoff: float | None = None
    absolute: bool = False

    def build_model(self, data: FoldData, leave_one_out: bool = False) -> LinearModel:
        column_scales = data.variance if self.standardised else np.ones_like(data.sum_squares)
        max_condition = _MAX_CONDITION if self.cutoff is None else 0.98 / self.cutoff**2
        return LinearModel(
            data.X,
            data.train_weights,
            data.test_weights,
            data.sum_squares,
            self.alpha * column_scales,
            column_scales,
            max_condition,
            self.absolute,
            leave_one_out,
        )


class LeastSquaresScorer(BatchScorer):
    """Scores by QR updates, and returns NaN for a subset where they would be inaccurate.

    Parameters
    ----------
    build_data : callable
        Returns the `FoldData`, or None if it is too large.
    options : FitOptions
        The linear model to fit.
    units : Units
        The mapping from units to columns.
    to_scores : callable
        Converts losses, with the folds on the last axis, to scores.
    to_losses : callable, optional
        The inverse of `to_scores` for the summed loss. Required for branch and bound.
    loo_data : FoldData, optional
        A single fold of all rows, from which leave-one-out errors follow in closed form.
    """

    engine = "least-squares updates"
    incremental = True

    def __init__(
        self,
        build_data: Callable[[], FoldData | None],
        options: FitOptions,
        units: Units,
        to_scores: Callable[[np.ndarray], np.ndarray],
        to_losses: Callable[[np.ndarray], np.ndarray] | None = None,
        loo_data: FoldData | None = None,
    ) -> None:
        self._build_data, self._options, self._units = build_data, options, units
        self._to_scores, self._to_losses = to_scores, to_losses
        self._is_closed_form = loo_data is not None
        data = loo_data or self._data
        assert data is not None
        min_train_rows = int(np.count_nonzero(data.train_weights, axis=1).min())
        self._n_train = min_train_rows - self._is_closed_form
        track_coefficients = options.alpha > 0 or options.cutoff is not None
        model = options.build_model(data, self._is_closed_form)
        self._updates = UpdateSolver(data, model, units, track_coefficients)
        self.has_compiled_proof = not self._is_closed_form
        if self._is_closed_form:
            self.engine = "closed-form leave-one-out"

    @cached_property
    def _data(self) -> FoldData | None:
        return self._build_data()

    @cached_property
    def _downdates(self) -> DowndateSolver | None:
        data = self._data
        return None if data is None else DowndateSolver(data, self._options.build_model(data))

    @cached_property
    def _cross_products(self) -> CrossProductSolver | None:
        options = self._options
        if options.alpha or options.cutoff or options.absolute or self._is_closed_form:
            return None
        data = self._data if self._units.has_single_columns else None
        return CrossProductSolver(data) if data and CrossProductSolver.supports_data(data) else None

    def score_subsets(self, batch: Subsets) -> np.ndarray:
        return self._to_scores(self._updates.compute_subset_losses(batch))

    def score_moves(self, batch: Moves) -> np.ndarray:
        solver = self._cross_products
        if solver is None or len(batch.base) + 1 >= self._n_train or not solver.is_efficient(batch):
            return self._score_moves_by_qr(batch)
        scores = self._to_scores(solver.compute_move_losses(batch))
        if (unreliable := np.isnan(scores)).any():
            scores[unreliable] = self._score_moves_by_qr(batch.take(unreliable))
        return scores

    def _score_moves_by_qr(self, batch: Moves) -> np.ndarray:
        size = len(batch.base)
        is_wide = size + 1 >= self._n_train and not self._options.alpha
        is_large = (
            size > _DOWNDATE_THRESHOLD and not self._is_closed_form and (batch.add == NO_UNIT).all()
        )
        prefers_downdates = (is_wide or is_large) and size > 1 and self._units.has_single_columns
        if not (prefers_downdates and self._downdates):
            return self._to_scores(self._updates.compute_move_losses(batch))
        scores = self._to_scores(self._downdates.compute_move_losses(batch))
        if (unreliable := np.isnan(scores)).any() and size < self._n_train:
            losses = self._updates.compute_move_losses(batch.take(unreliable))
            scores[unreliable] = self._to_scores(losses)
        return scores

    @cached_property
    def _prover(self) -> Prover | None:
        if self._to_losses is None or self._options.alpha or self._data is None:
            return None
        cutoff_model = self._options.build_model(self._data) if self._options.cutoff else None
        return Prover.from_fold_data(self._data, self._units, cutoff_model)

    @property
    def has_bound(self) -> bool:
        return self._prover is not None

    def explore(self, tree: Subtree) -> None:
        to_scores, to_losses = self._to_scores, self._to_losses
        if self._prover is None or to_losses is None:
            return super().explore(tree)
        self._prover.explore(
            tree.map_scores(
                lambda losses, _: to_scores(losses[:, None].copy()),
                lambda scores, _: to_losses(scores),
            )
        )

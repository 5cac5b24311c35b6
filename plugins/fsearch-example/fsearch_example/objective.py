"""An example objective: a class for the parameters, and a scorer that holds the data."""

import attrs
import numpy as np

import fsearch as fs


@attrs.frozen
class LeaveOneOut(fs.Objective):
    """The leave-one-out RMSE of ridge regression, computed in closed form from a single fit.

    Parameters
    ----------
    alpha : float
        The penalty on the squared coefficients, as in scikit-learn's Ridge.
    """

    direction = "minimize"

    alpha: float = attrs.field(default=1e-3, validator=fs.number(1e-12))

    def bind(self, problem: fs.Problem) -> fs.Scorer:
        """Validate the data and create its scorer.

        Parameters
        ----------
        problem : Problem
            The data and the units. It must have one target, and no groups or sample weights.

        Returns
        -------
        Scorer
            The scorer of this problem's subsets.
        """
        problem.require_one_target("LeaveOneOut")
        if problem.groups is not None or problem.sample_weight is not None:
            raise fs.InputError("LeaveOneOut supports neither groups nor weights. Use fs.CVRMSE.")
        return _LeaveOneOutScorer(problem, self.alpha)


class _LeaveOneOutScorer(fs.Scorer):
    def __init__(self, problem: fs.Problem, alpha: float) -> None:
        self.units, self.alpha = problem.units, alpha
        self.X, _ = fs.centred(problem.numbers("LeaveOneOut"))
        self.y, _ = fs.centred(problem.targets("LeaveOneOut")[:, 0])

    def score(self, subset: np.ndarray) -> float:
        X = self.X[:, self.units.columns(subset)]
        left_vectors, singular_values, _ = np.linalg.svd(X, full_matrices=False)
        shrinkage = singular_values**2 / (singular_values**2 + self.alpha)
        residuals = self.y - left_vectors @ (shrinkage * (self.y @ left_vectors))
        leverages = 1 / len(X) + left_vectors**2 @ shrinkage
        return float(np.sqrt(np.mean((residuals / (1 - leverages)) ** 2)))

    def model(self, subset: np.ndarray) -> object:
        from sklearn.linear_model import Ridge

        return Ridge(self.alpha)

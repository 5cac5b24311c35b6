"""check_objective detects scorers that ignore weights or confuse units with columns."""

import attrs
import numpy as np
import pytest

import fsearch as fs


class CovarianceScorer(fs.Scorer):
    def __init__(self, problem, fault):
        weights = None if fault == "weights" else problem.sample_weight
        X, y = fs.centred(problem.numbers("test"), weights)[0], fs.centred(problem.y, weights)[0]
        self.covariances, self.units, self.fault = np.abs(y @ X), problem.units, fault

    def score(self, subset):
        columns = subset if self.fault == "units" else self.units.columns(subset)
        return float(self.covariances[columns].sum())


@attrs.frozen
class Covariance(fs.Objective):
    direction = "maximize"
    fault: str

    def bind(self, problem):
        if self.fault == "rejects" and problem.sample_weight is not None:
            raise fs.InputError("Covariance takes no sample_weight.")
        return CovarianceScorer(problem, self.fault)


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["weights", "units"])
def test_faulty_scorer_fails_by_default(fault):
    with pytest.raises(fs.testing.ConformanceError, match=f"{fault} are"):
        fs.testing.check_objective(Covariance(fault))


@pytest.mark.slow
def test_rejecting_weights_passes():
    fs.testing.check_objective(Covariance("rejects"))

import numpy as np
import pytest
from fsearch_example.objective import LeaveOneOut
from fsearch_example.strategy import PlusMinus
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut as Splitter
from sklearn.model_selection import cross_val_predict

import fsearch as fs

DATA = fs.testing.sample_data()


def test_component_conformance():
    fs.testing.check_objective(LeaveOneOut())
    fs.testing.check_strategy(PlusMinus())


def test_score_matches_sklearn_leave_one_out():
    search = fs.Search(objective=LeaveOneOut(alpha=3), strategy=PlusMinus())
    predicted = cross_val_predict(Ridge(3), DATA.X[:, [1, 2]], DATA.y, cv=Splitter())
    expected = np.sqrt(np.mean((predicted - DATA.y) ** 2))
    assert search.evaluate(DATA.X, DATA.y, [1, 2]) == pytest.approx(expected)


def test_components_resolve_by_name():
    result = fs.Search(objective="leave-one-out", strategy="plus-minus").run(DATA.X, DATA.y)
    assert {2, 5} <= set(result.subset)
    assert np.corrcoef(result.predict(DATA.X), DATA.y)[0, 1] > 0.98


def test_unsupported_arguments_raise():
    with pytest.raises(fs.InputError, match="neither groups nor weights"):
        fs.Search(objective=LeaveOneOut(), strategy=PlusMinus()).run(
            DATA.X, DATA.y, groups=np.arange(60) // 3
        )
    with pytest.raises(fs.InputError, match="plus must be greater than minus"):
        PlusMinus(1, 1)

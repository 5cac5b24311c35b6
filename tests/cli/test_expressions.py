import math
from pathlib import Path

import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fsearch as fs
from fsearch.cli.expressions import parse_expression


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        ("GreedySwap(size=15, iterations=500)", "strategy", fs.GreedySwap(15, 500)),
        (" best-first(backtracks=2) ", "strategy", fs.BestFirst(backtracks=2)),
        ("fs.Forward(tol=-inf, floating=True)", "strategy", fs.Forward(-math.inf, True)),
        ("Ranked(pearson)", "strategy", fs.Ranked(fs.Pearson())),
        ("CVRMSE(PLS(10), cv=10)", "objective", fs.CVRMSE(fs.PLS(10), cv=10)),
        (
            "cvscore(make_pipeline(StandardScaler, Ridge(1e-2)), 'r2', KFold(3))",
            "objective",
            fs.CVScore(make_pipeline(StandardScaler(), Ridge(0.01)), "r2", KFold(3)),
        ),
        ("Columns({'g': ['a', 'b']})", "space", fs.Columns({"g": ["a", "b"]})),
        ("Wavelengths(within=[(1, 2.5)])", "space", fs.Wavelengths(within=(1, 2.5))),
        ("10", None, 10),
    ],
)
def test_expression_matches_python(text, kind, expected):
    assert repr(parse_expression(text, "--x", kind)) == repr(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("CVRMS", "Did you mean 'CVRMSE'"),
        ("CVRMSE(Ridg())", "Did you mean 'Ridge'"),
        ("CVRMSE(c=3)", "Did you mean 'cv'"),
        ("CVRMSE(cv=3", "cannot read"),
        ("CVRMSE(cv=1)", "number of folds"),
        ("CVRMSE(cv=2, cv=3)", "specified once"),
        ("CVScore", "estimator"),
        ("CVScore(SVC, accuracy)", "in quotes"),
        ("Forward", "no objective named"),
        ("", "cannot read"),
        ("CVRMSE(" * 500, "cannot read"),
        ("CVRMSE(open('made', 'w'))", "not a component"),
        ("CVRMSE(PLS().fit([[1]], [1]))", "not allowed"),
        ("CVRMSE(cv=2**3)", "not allowed"),
        ("CVRMSE(**{'cv': 3})", "not allowed"),
        ("CVRMSE(lambda: 0)", "not allowed"),
    ],
)
def test_invalid_expression_raises_without_executing(text, message):
    with pytest.raises(fs.InputError, match=f"--objective.*{message}"):
        parse_expression(text, "--objective", "objective")
    assert not Path("made").exists()

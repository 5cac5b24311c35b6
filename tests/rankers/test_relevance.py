import itertools

import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

import fsearch as fs
from fsearch.rankers import kohavi_john

STRONG, WEAK, IRRELEVANT = "strongly relevant", "weakly relevant", "irrelevant"


def make_factorial_design(n_columns):
    return np.array(list(itertools.product([0, 1], repeat=n_columns)))


def classify_by_definition(X, y, column):
    def is_dependent(conditioning_columns):
        patterns = X[:, list(conditioning_columns)] @ 10 ** np.arange(len(conditioning_columns))
        refined = 10 * patterns + X[:, column]
        return mutual_info_score(refined, y) - mutual_info_score(patterns, y) > 1e-10

    others = [other for other in range(X.shape[1]) if other != column]
    if is_dependent(others):
        return STRONG
    subsets = (s for size in range(len(others)) for s in itertools.combinations(others, size))
    return WEAK if any(map(is_dependent, subsets)) else IRRELEVANT


def test_xor_table_in_any_column_order():
    data = fs.datasets.make_xor()
    expected = {"x1": STRONG, "x2": WEAK, "x3": WEAK, "x4": WEAK, "x5": IRRELEVANT}
    assert fs.relevance(data.X, data.y).to_dict() == expected
    assert fs.relevance(data.X.iloc[:, ::-1], data.y).to_dict() == expected
    paired = fs.relevance(data.X, data.y, space=fs.Columns({"both": ["x2", "x3"]}))
    assert paired.to_dict() == {"both": WEAK, "x1": STRONG, "x4": WEAK, "x5": IRRELEVANT}


def test_tabu_with_bic_finds_the_xor_pair():
    data = fs.datasets.make_xor(copies=4)
    assert fs.Search(objective="bic", strategy="tabu").run(data.X, data.y).names == ("x1", "x4")


@pytest.mark.parametrize("seed", range(12))
def test_agrees_with_the_definition(seed):
    rng = np.random.default_rng(seed)
    table = make_factorial_design(4) @ rng.integers(2, size=(4, 6)) % 2
    table[:, seed % 6] *= table[:, rng.integers(6)]
    weights = rng.integers(3, size=16) if seed % 4 == 0 else np.ones(16, dtype=int)
    repeated = table.repeat(weights, axis=0)
    expected = [
        classify_by_definition(repeated[:, 1:], repeated[:, 0], column) for column in range(5)
    ]
    assert fs.relevance(table[:, 1:], table[:, 0], sample_weight=weights).tolist() == expected


def test_real_datasets(real):
    mushroom, monks = (fs.relevance(real(n).X, real(n).y) for n in ("mushroom", "monks1"))
    constant = real("mushroom").X.nunique(dropna=False) == 1
    assert mushroom.tolist() == np.where(constant, IRRELEVANT, WEAK).tolist()
    assert monks.index[monks == STRONG].tolist() == ["a1", "a2", "a5"]
    assert IRRELEVANT not in fs.relevance(real("vote").X, real("vote").y).tolist()


def test_continuous_columns_require_treatment():
    X = np.random.default_rng(0).normal(size=(80, 2))
    with pytest.raises(fs.InputError, match="continuous"):
        fs.relevance(X, X[:, 0] > 0)
    assert fs.relevance(X, X[:, 0] > 0, treatment=fs.Treatment()).tolist() == [STRONG, IRRELEVANT]


def test_exceeding_subset_limit_raises(monkeypatch):
    monkeypatch.setattr(kohavi_john, "_MAX_SUBSETS", 10)
    X = make_factorial_design(7)
    with pytest.raises(fs.InputError, match="could not classify 'x0'"):
        fs.relevance(np.c_[X[:, :6], X[:, :6].sum(axis=1)], X[:, 6])


def test_corral_agrees_with_the_definition(real):
    X, y = np.asarray(real("corral").X, dtype=int), real("corral").y
    assert fs.relevance(X, y).tolist() == [
        classify_by_definition(X, y, column) for column in range(6)
    ]

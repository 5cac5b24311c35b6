import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

import fsearch as fs
from tests.oracles import make_regression_data

X, y = make_regression_data(columns=4)
FRAME = pd.DataFrame(X, columns=[1100.0, 1102.0, 1104.0, 1106.0])
NAMED = FRAME.set_axis(list("abcd"), axis=1)


def make_search(**settings):
    return fs.Search(**{"objective": "cvrmse", "strategy": "forward"} | settings)


def to_memory_map(tmp_path):
    np.save(tmp_path / "X.npy", X)
    return np.load(tmp_path / "X.npy", mmap_mode="r")


@pytest.mark.parametrize(
    "make",
    [
        lambda _: X.tolist(),
        lambda _: np.asfortranarray(X),
        lambda _: np.repeat(X, 2, axis=1)[:, ::2],
        lambda _: X.astype(np.float32),
        lambda _: X.astype(">f8"),
        lambda _: X.astype(object),
        lambda _: NAMED.astype("Float64"),
        lambda _: pl.from_pandas(NAMED),
        to_memory_map,
    ],
)
def test_any_form_of_x_gives_the_same_result(make, tmp_path):
    received, expected = make(tmp_path), make_search().run(X, y)
    result = make_search().run(received, y[:, None].tolist())
    assert (result.subset, result.score) == (
        expected.subset,
        pytest.approx(expected.score, rel=1e-5),
    )
    np.testing.assert_allclose(result.predict(received), expected.predict(X), rtol=1e-4)


def test_the_result_carries_labels_and_predicts_with_the_model_refitted_on_all_rows():
    result = make_search(include=["1102"], exclude=[1104.0]).run(FRAME, y)
    assert result.names == (1100.0, 1102.0, 1106.0)
    selected = X[:, result.subset]
    np.testing.assert_allclose(
        result.predict(FRAME), LinearRegression().fit(selected, y).predict(selected)
    )
    pd.testing.assert_frame_equal(result.transform(FRAME[5:9]), FRAME.loc[5:8, list(result.names)])
    assert result.to_frame().query("chosen")["names"].item() == result.names
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).predict(X), result.predict(X))


def test_changing_the_data_afterwards_does_not_change_the_model():
    custom_objective = X.copy(order="F")
    result = make_search().run(custom_objective, y)
    custom_objective[:] = 0
    np.testing.assert_allclose(result.predict(X), make_search().run(X, y).predict(X))


def test_new_columns_are_matched_by_label_or_rejected():
    result = make_search().run(FRAME, y)
    shuffled = FRAME.iloc[:, ::-1].rename(columns="{:g}".format).assign(id="a")
    np.testing.assert_array_equal(result.predict(shuffled), result.predict(FRAME))
    with pytest.raises(fs.InputError, match=r"lacks.*1106\.0"):
        result.predict(FRAME.rename(columns={1106.0: 1108.0}))
    with pytest.raises(fs.InputError, match="has 3 features"):
        result.predict(X[:, :3])


def test_changed_column_type_is_converted_or_rejected():
    frame = NAMED.assign(b=np.tile(["1", "x"], 20), c=pd.Categorical(np.tile([5, 7], 20)))
    result = make_search(objective="cfs").adopt(frame, y)
    new = result.transform(frame[:2].assign(a=None, b=np.nan, c=[7, 5]))
    assert (new["a"].dtype, new["b"].dtype, new["c"].dtype) == (float, frame["b"].dtype, "category")
    with pytest.raises(fs.InputError, match="'b' held text"):
        result.transform(frame[:1].assign(b=1))
    with pytest.raises(fs.InputError, match="'a' held numbers"):
        result.transform(frame[:1].assign(a="n.d."))


def test_with_model_supplies_missing_model():
    result = make_search(objective="cfs").run(X, y)
    with pytest.raises(fs.InputError, match="with_model"):
        result.predict(X)
    selected = X[:, result.subset]
    np.testing.assert_allclose(
        result.with_model(Ridge()).predict(X), Ridge().fit(selected, y).predict(selected)
    )


def test_drawn_seed_is_stored_for_reproduction():
    result = make_search(strategy=fs.GreedySwap(2, 1), random_state=None).run(
        *make_regression_data(columns=30)
    )
    assert result.search.run(*make_regression_data(columns=30)).subset == result.subset


def test_function_objective_receives_declared_groups_and_weights():
    weighted = fs.objective("minimize")(lambda X, y, groups, sample_weight: groups @ sample_weight)
    assert (
        make_search(objective=weighted).evaluate(
            X, y, [0], groups=np.arange(40), sample_weight=np.ones(40)
        )
        == 780
    )
    with pytest.raises(fs.InputError, match="would ignore the weights"):
        make_search(objective=fs.objective("minimize")(lambda X, y: 1)).run(
            X, y, sample_weight=np.ones(40)
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make_search().run(X, y[:-1]), "40 rows but y has 39"),
        (lambda: make_search().run(X, y, groups=[1, 2]), "40 rows but groups has 2"),
        (lambda: make_search().run(X, y, sample_weight=-np.ones(40)), "not negative"),
        (lambda: make_search().run(X, np.append(y[1:], np.nan)), "y is missing .* index 39"),
        (
            lambda: make_search().run(np.where(X[3, 1] == X, np.inf, X), y),
            "infinity in the columns 'x1'",
        ),
        (
            lambda: make_search(objective="cfs").run(np.where(X[3, 1] == X, np.inf, X), y > 0),
            "infinity in column 'x1'",
        ),
        (lambda: make_search().run(NAMED.assign(b="text"), y), "columns 'b' hold text"),
        (lambda: make_search().run(X, np.where(y > 0, "a", "b")), "needs a numeric target"),
        (lambda: make_search(objective="cfs").run(X, X[:, :2]), "takes one target, but y has 2"),
        (lambda: make_search().run(scipy.sparse.csr_array(X), y), "sparse"),
        (lambda: make_search().run(X[:, 0], y), "Reshape"),
        (lambda: make_search().run(np.broadcast_to(1.0, (10**6, 10**6)), y), "MB of memory"),
        (lambda: make_search().run([[1, 2], [3]], [1, 2]), "differ in length"),
        (
            lambda: make_search().run(NAMED.set_axis(list("abab"), axis=1), y),
            "several columns named 'a', 'b'",
        ),
        (lambda: make_search().run(X[:4], y[:4]), "n_splits=5 greater than the number of samples"),
        (lambda: make_search().run(X, y, n_jobs=0), "n_jobs must be"),
        (lambda: make_search(min_size=5).run(X, y), "min_size=5 is impossible"),
        (lambda: make_search(min_size=3, max_size=2), "above max_size"),
        (lambda: make_search(max_size=0), "max_size must be an integer"),
        (lambda: make_search(include=[0, 1], max_size=1).run(X, y), "more than max_size"),
        (lambda: make_search(include=[0], exclude=["a"]).run(NAMED, y), "both include and exclude"),
        (lambda: make_search(include=["1103"]).run(FRAME, y), "Did you mean"),
        (
            lambda: make_search(include=[1]).run(NAMED.set_axis([1, 2, 3, 4], axis=1), y),
            "both an index",
        ),
        (lambda: make_search().evaluate(X, y, []), "at least one unit"),
        (lambda: make_search(strategy="foward"), "Did you mean 'Forward'"),
        (lambda: make_search(strategy="greedy_swap"), "GreedySwap needs parameters"),
        (lambda: make_search(objective=Ridge()), r"fs\.CVRMSE\(model\)"),
        (lambda: make_search(objective=len), "@fs.objective"),
        (lambda: fs.CVRMSE(Ridge), "an instance of"),
        (lambda: fs.CVRMSE(cv=1), "2 or more"),
        (
            lambda: make_search(objective=fs.CVRMSE(LogisticRegression())).run(X, y),
            "is a classifier",
        ),
        (
            lambda: make_search(objective=fs.CVScore(Ridge(), "r3")).run(X, y),
            "scoring='r3' is unknown",
        ),
    ],
)
def test_bad_input_names_the_cause(call, message):
    with pytest.raises(fs.InputError, match=message):
        call()


def test_interrupt_ends_loop_of_searches():
    calls, results = [], []

    @fs.objective("maximize")
    def interrupt_third_call(X, y):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return X.std()

    search = fs.Search(objective=interrupt_third_call, strategy="forward")
    with pytest.raises(fs.SearchInterrupted) as interrupt:
        results.extend(search.run(X, y) for _ in range(3))
    assert (results, interrupt.value.result.stop_reason) == ([], "interrupted")


def test_proof_is_not_optimal_if_an_allowed_subset_raised():
    @fs.objective("maximize")
    def reject_pairs(X, y):
        return 1 / (X.shape[1] - 2)

    result = fs.Search(objective=reject_pairs, strategy="exhaustive", max_size=3).run(X, y)
    assert (result.optimal, result.bound, len(result.subset)) == (False, None, 3)

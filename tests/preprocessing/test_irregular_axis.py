"""Derivative and FillGaps on axes with gaps, uneven steps and unsorted labels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import savgol_filter
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import VarianceThreshold
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils import get_tags

import fsearch as fs
from fsearch.storage.component_specs import build_spec, instantiate_spec

GAP_AXIS = np.r_[900:1350:10, 1460:1700:10].astype(float)
UNEVEN_AXIS = 900 + np.random.default_rng(0).uniform(1, 9, 60).cumsum()


def make_lines(axis):
    return pd.DataFrame(np.outer(np.arange(1.0, 9), axis), columns=axis)


def preprocess_in_search(preprocess, X, space="Columns"):
    search = fs.Search(
        preprocess=preprocess, space=space, objective=fs.RSS(), strategy="Forward", max_size=1
    )
    return search.prepare(X, np.arange(len(X)) ** 2.0).preprocessed.values


@pytest.mark.parametrize("axis", [GAP_AXIS, UNEVEN_AXIS])
@pytest.mark.parametrize("order", [0, 1, 2])
def test_derivative_of_quadratic_is_exact_in_any_column_order(axis, order):
    polynomial = np.polynomial.Polynomial([3, -2, 0.01])
    X = pd.DataFrame([polynomial(axis)], columns=axis)
    permutation = np.random.default_rng(0).permutation(len(axis))
    actual = fs.Derivative(order=order).fit_transform(X.iloc[:, permutation])
    expected = polynomial.deriv(order)(axis) * np.median(np.diff(axis)) ** order
    assert_allclose(actual[0, np.argsort(permutation)][5:-5], expected[5:-5], rtol=1e-7)


def test_derivative_ignores_offset_across_gap():
    X = pd.DataFrame([100.0 * (GAP_AXIS > 1400)], columns=GAP_AXIS)
    assert_allclose(fs.Derivative().fit_transform(X), 0, atol=1e-10)


@pytest.mark.parametrize(
    "axis",
    [np.arange(900, 1000, 2), np.linspace(4000, 3811, 50), np.linspace(900, 1089, 50).round()],
)
def test_even_axis_is_bit_identical_to_index_order(axis):
    values = np.random.default_rng(0).normal(size=(4, 50))
    actual = fs.Derivative().fit_transform(pd.DataFrame(values, columns=axis))
    assert type(actual) is np.ndarray
    assert_array_equal(actual, savgol_filter(values, 11, 2, deriv=1, mode="nearest"))


def test_fill_gaps_uses_axis_neighbours():
    expected = make_lines(GAP_AXIS).rename(columns="{:g}".format).sort_index(axis=1)
    X = expected.copy()
    X.loc[0, ["990", "1000", "1340"]] = np.nan
    assert_allclose(fs.FillGaps().fit_transform(X), expected)
    assert get_tags(fs.FillGaps()).input_tags.allow_nan


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_plain_pipeline_passes_axis(output):
    X = make_lines(GAP_AXIS)
    pipeline = make_pipeline(make_pipeline(fs.FillGaps(), fs.SNV()), fs.Derivative())
    pipeline.set_output(transform=output).fit(X)
    assert_allclose(np.asarray(pipeline.transform(X))[:, 5:-5], 10 / GAP_AXIS.std())


@pytest.mark.parametrize(
    "preprocess",
    [
        fs.Derivative(),
        make_pipeline(StandardScaler(with_mean=False, with_std=False), fs.Derivative()),
        make_pipeline(FunctionTransformer(np.abs), make_pipeline("passthrough", fs.Derivative())),
        make_pipeline(VarianceThreshold(5.25 * 955**2), fs.Derivative()),
        make_union(fs.Derivative()),
        make_column_transformer((fs.Derivative(), slice(10, None))),
    ],
)
@pytest.mark.parametrize("has_labels", [True, False])
def test_search_passes_axis_to_nested_steps(preprocess, has_labels):
    X = make_lines(GAP_AXIS)
    if has_labels:
        actual = preprocess_in_search(preprocess, X)
    else:
        table = fs.data.table.Table.from_data(X.to_numpy())
        actual = fs.data.estimators.fit_transformer(preprocess, table, np.arange(8), 0, GAP_AXIS)
        actual = actual[1].values
    assert_allclose(actual[0, 5:-5], 10)


def test_wavelengths_axis_reaches_preprocessing():
    X = make_lines(GAP_AXIS).to_numpy()
    actual = preprocess_in_search(fs.Derivative(), X, fs.Wavelengths(axis=GAP_AXIS))
    assert_allclose(actual[0, 5:-5], 10)


def test_consensus_model_retains_wavelengths_axis():
    search = fs.Search(
        preprocess=fs.Derivative(),
        space=fs.Wavelengths(axis=GAP_AXIS),
        objective=fs.CVRMSE(cv=2),
        strategy="Forward",
        max_size=1,
    )
    X = make_lines(GAP_AXIS).to_numpy()
    (member,) = fs.Ensemble([search], single=True).run(X, np.arange(8.0) ** 2).members
    assert_allclose(member.problem.preprocessed.values[0, 5:-5], 10)


def test_assessed_pipeline_follows_axis():
    from fsearch.data.samples import Samples
    from fsearch.experiments.sklearn_adapter import FittedEstimator

    X = make_lines(GAP_AXIS)
    pipeline = make_pipeline(StandardScaler(), fs.Derivative(), fs.LeastSquares())
    fitted = FittedEstimator.from_method(pipeline, Samples.from_arrays(X, np.arange(8.0)))
    assert_array_equal(fitted.model[1].axis, GAP_AXIS)


def test_record_without_axis_uses_index_order():
    X, spec = make_lines(GAP_AXIS), build_spec(fs.Derivative())
    assert instantiate_spec(spec).axis == "auto"
    del spec.parameters["axis"]
    expected = savgol_filter(X.to_numpy(), 11, 2, deriv=1, mode="nearest")
    assert_array_equal(preprocess_in_search(instantiate_spec(spec), X), expected)


def test_invalid_axis_raises():
    with pytest.raises(fs.InputError, match="69 distinct positions"):
        fs.Derivative(axis=[1, 2]).fit(make_lines(GAP_AXIS))

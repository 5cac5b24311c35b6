"""Every registered component, built in or from an installed plugin, passes the checks."""

import pytest
from sklearn.decomposition import FactorAnalysis
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier

import fsearch as fs
from fsearch.core.registry import KINDS, get_registry

REQUIRED_ARGUMENTS = {
    "PrincipalComponents": lambda: [4],
    "IndependentComponents": lambda: [3],
    "LocallyLinear": lambda: [3],
    "DiffusionMap": lambda: [3],
    "Extracted": lambda: [FactorAnalysis(2)],
    "CVScore": lambda: [Ridge()],
    "Weighted": lambda: [[(fs.CVRMSE(), 1), (fs.CFS(), 0.5)]],
    "SizePenalty": lambda: [fs.CVRMSE(), 0.05],
    "GreedySwap": lambda: [3, 40],
    "Screened": lambda: [fs.Forward(), "Pearson", 5],
    "Coefficients": lambda: [Ridge()],
}
ENTRIES = [entry for entry in get_registry().entries if entry.kind in KINDS]


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
@pytest.mark.slow
def test_registered_component_conforms(entry):
    component = entry.load()
    if entry.name in REQUIRED_ARGUMENTS:
        component = component(*REQUIRED_ARGUMENTS[entry.name]())
    data = fs.testing.sample_data(classes=True)
    arguments = (data.X, data.y) if entry.name == "Deviance" else ()
    getattr(fs.testing, f"check_{entry.kind}")(component, *arguments)


@pytest.mark.parametrize("estimator", [fs.PLS(3), LinearRegression()], ids=repr)
def test_fast_paths_conform_on_bands(estimator):
    fs.testing.check_objective(fs.CVRMSE(estimator), space=fs.Wavelengths(band_width=2))


@pytest.mark.parametrize(
    "objective",
    [fs.CFS(), fs.Consistency(), fs.BIC(), fs.CVScore(KNeighborsClassifier())],
    ids=repr,
)
@pytest.mark.slow
def test_objectives_conform_on_classes(objective):
    data = fs.testing.sample_data(classes=True)
    fs.testing.check_objective(objective, data.X, data.y)


@pytest.mark.slow
def test_least_squares_conforms_on_collinear_spectra(real):
    data = real("tecator")
    fs.testing.check_objective(fs.CVRMSE(), data.X.iloc[:, :30], data.y)

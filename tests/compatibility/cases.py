"""Data sets and methods of the stored fixtures and the recorded searches.

Only documented names are used, so the cases do not depend on the package's internal layout.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import attrs
import fsearch_chemometrics as chem
import numpy as np
import pandas as pd
from fsearch_example.objective import LeaveOneOut
from fsearch_example.strategy import PlusMinus
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import KFold, RepeatedKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import fsearch as fs

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures" / "v1"
RECORDED_SEARCHES_PATH = Path(__file__).parent / "recorded_searches.json"


@cache
def make_datasets():
    """Return the keyword arguments of `run` by data set name.

    `RandomState` is used because NumPy guarantees its stream across releases.
    """
    rng = np.random.RandomState(0)
    values = rng.normal(size=(36, 10)) + 0.6 * rng.normal(size=(36, 1))
    X = pd.DataFrame(values, columns=[f"x{index}" for index in range(10)])
    y = (2 * X.x1 - 1.5 * X.x4 + X.x7 + 0.5 * rng.normal(size=36)).rename("target")
    labels = pd.Series(np.where(y > y.median(), "high", "low"), name="label")
    mixed = X.iloc[:, :5].assign(
        text=np.where(X.x1 > 0, "positive", "negative"),
        category=pd.Categorical(np.where(X.x4 > 0, "a", "b")),
        flag=X.x7 > 0,
        count=rng.randint(3, size=36),
    )
    mixed.loc[3, "x0"] = np.nan

    axis = np.arange(1100, 1340, 10)
    peaks = np.exp(-(((axis - np.linspace(1110, 1320, 6)[:, None]) / 25) ** 2))
    concentrations = rng.uniform(size=(24, 6))
    spectra = pd.DataFrame(concentrations @ peaks + 0.02 * rng.normal(size=(24, 24)), columns=axis)
    analyte = pd.Series(concentrations[:, 1] + 0.5 * concentrations[:, 4], name="analyte")
    incomplete = spectra.copy()
    incomplete.iloc[[2, 9], [5, 17]] = np.nan
    wide = rng.normal(size=(40, 70))
    return {
        "regression": {"X": X, "y": y},
        "array": {"X": values, "y": y.to_numpy()},
        "wide": {"X": wide, "y": wide[:, [3, 40, 66]].sum(axis=1) + 0.3 * rng.normal(size=40)},
        "classes": {"X": X, "y": labels},
        "mixed": {"X": mixed, "y": labels},
        "text": {"X": mixed[["text", "category", "flag", "count"]], "y": labels},
        "groups": {"X": X, "y": y, "groups": [f"g{index // 3}" for index in range(36)]},
        "weights": {"X": X, "y": y, "sample_weight": rng.uniform(0.5, 2, size=36)},
        "targets": {"X": X, "y": pd.DataFrame({"first": y, "second": X.x2 - X.x4 + y / 4})},
        "sources": {"X": rng.uniform(size=(60, 4)) @ values[:4, :6], "y": rng.normal(size=60)},
        "spectra": {"X": spectra, "y": analyte},
        "axis_gap": {
            "X": spectra.set_axis(np.where(axis < 1220, axis, axis + 400), axis=1),
            "y": analyte,
        },
        "missing_values": {"X": incomplete, "y": analyte},
        "spectra_classes": {"X": spectra, "y": np.where(analyte > analyte.median(), "a", "b")},
    }


class Case(NamedTuple):
    """A method and its data set, with an optional subset to adopt or a model to attach."""

    dataset: str
    method: fs.Search | fs.Ensemble
    adopted_subset: tuple | None = None
    model: object = None

    @property
    def data(self):
        return make_datasets()[self.dataset]

    def compute_result(self):
        if self.adopted_subset is not None:
            return self.method.adopt(subset=self.adopted_subset, **self.data)
        result = self.method.run(**self.data, progress=False)
        return result if self.model is None else result.with_model(self.model)


# The fixture names this function by module and name, so it must not be moved or renamed.
@fs.objective(direction="minimize", monotone=True)
def compute_residual_norm(X, y):
    design = np.column_stack([np.ones(len(X)), X])
    return float(np.linalg.norm(y - design @ np.linalg.lstsq(design, y)[0]))


def make_search(objective="cvrmse", strategy="forward", **parameters):
    return fs.Search(objective=objective, strategy=strategy, **parameters)


def make_case(dataset="regression", **parameters):
    return Case(dataset, make_search(**parameters))


def truncate_recipe(recipe):
    """Keep one member for each of the five treatments, to limit the file size."""
    return attrs.evolve(recipe, searches=recipe.searches[:5])


PLS_OBJECTIVE = fs.CVRMSE(fs.PLS(3), cv=KFold(4, shuffle=True))
DISCRETIZATION = {"target": "numeric", "categorical": ["x9"], "max_categories": 4, "bins": 3}
MEMBERS = [
    make_search(PLS_OBJECTIVE, space=fs.Wavelengths(n_bands=count), random_state=count)
    for count in (4, 6, 8)
]

# Each component that has parameters appears with non-default values.
SPACES = {
    "column_mapping": ("regression", fs.Columns({"a": ["x0", "x1"], "b": [4, 7]})),
    "column_lists": ("array", fs.Columns([[0, 1], [4, 7]])),
    "band_width": ("axis_gap", fs.Wavelengths(band_width=3, within=[(1110, 1200), (1620, 1720)])),
    "band_count": ("spectra", fs.Wavelengths(n_bands=6, axis=range(900, 948, 2), strict=False)),
    "principal_components": ("spectra", fs.PrincipalComponents(6)),
    "independent_components": ("sources", fs.IndependentComponents(4, max_iter=2000)),
    "locally_linear": ("regression", fs.LocallyLinear(4, n_neighbors=9)),
    "diffusion_map": ("regression", fs.DiffusionMap(4, bandwidth=4.0, alpha=0.5)),
    "extracted": ("regression", fs.Extracted(PCA(5, whiten=True))),
}
OBJECTIVES = {
    "least_squares": ("regression", fs.CVRMSE(fs.LeastSquares(), cv=3)),
    "pls": ("regression", PLS_OBJECTIVE),
    "plsda": ("classes", fs.CVRMSE(fs.PLSDA(2), cv=3)),
    "cvscore": (
        "regression",
        fs.CVScore(
            Ridge(0.5),
            scoring=make_scorer(mean_absolute_error, greater_is_better=False),
            cv=RepeatedKFold(n_splits=2, n_repeats=2),
        ),
    ),
    "neighbors": ("classes", fs.CVScore(KNeighborsClassifier(3), scoring="accuracy", cv=3)),
    "rss": ("regression", fs.RSS()),
    "aic": ("regression", fs.AIC(target="numeric", max_categories=4, bins=3)),
    "bic": ("mixed", fs.BIC(target="classes", categorical=["count"], max_categories=2, bins=3)),
    "cfs": ("regression", fs.CFS(target="numeric", max_categories=4, bins=3)),
    "consistency": ("mixed", fs.Consistency(target="classes", categorical=["count"], bins=3)),
    "mrmr": ("regression", fs.MRMR("correlation", 0.5, target="numeric", max_categories=4)),
    "size_penalty": ("regression", fs.SizePenalty(fs.CVRMSE(cv=4), 0.05, per="column")),
    "weighted": ("regression", fs.Weighted([(fs.CVRMSE(cv=4), 1.0), (fs.CFS(), 0.5)])),
    "function": ("regression", compute_residual_norm),
    "leave_one_out": ("regression", LeaveOneOut(alpha=0.1)),
}
STRATEGIES = {
    "forward": fs.Forward(tol=0.001, floating=True),
    "backward": fs.Backward(tol=0.001, floating=True),
    "best_first": fs.BestFirst(backtracks=2, direction="backward", max_open=20),
    "beam": fs.Beam(width=2, patience=1),
    "exhaustive": fs.Exhaustive(each_size=False),
    "ranked": fs.Ranked(fs.Pearson()),
    "recursive_elimination": fs.RecursiveElimination(fs.Coefficients(Lasso(0.01)), step=2),
    "screened": fs.Screened(fs.Backward(), fs.Spearman(), keep=0.6),
    "greedy_swap": fs.GreedySwap(4, 30, prefixes=True),
    "descent": fs.Descent(patience=2),
    "tabu": fs.Tabu(tenure=3, restart_after=6, patience=2),
    "annealing": fs.Annealing(steps=60, cooling=0.05, patience=1),
    "genetic": fs.Genetic(population=8, mutations=1.5, patience=4),
    "random_search": fs.RandomSearch(draws=40),
    "auto": fs.Auto(),
    "plus_minus": PlusMinus(plus=3, minus=2),
    "backward_intervals": chem.BackwardIntervals(),
    "synergy_intervals": chem.SynergyIntervals(size=3),
    "cars": chem.CARS(n_components=3, n_rounds=8, share=0.8, sampling=False),
    "mcuve": chem.MCUVE(n_components=3, n_resamples=10, share=0.6, n_sizes=5),
    "successive_projections": chem.SuccessiveProjections(4, 3, scale=True, n_components=3),
}
RANKERS = {
    "chi_squared": fs.ChiSquared(**DISCRETIZATION),
    "information_gain": fs.InformationGain(**DISCRETIZATION),
    "gain_ratio": fs.GainRatio(**DISCRETIZATION),
    "symmetric_uncertainty": fs.SymmetricUncertainty(**DISCRETIZATION),
    "forest": fs.ForestImportance("permutation", n_trees=5, max_features=0.4, target="numeric"),
    "vip": chem.VIP(3, weights="simpls"),
    "selectivity_ratio": chem.SelectivityRatio(3, projection="components"),
    "reliability": chem.Reliability(3, n_resamples=10, share=0.6),
}


def make_stored_cases():
    """Return the cases that have a saved result in `FIXTURE_DIRECTORY`, by name."""
    cases = {}
    for name, (dataset, space) in SPACES.items():
        cases[f"space-{name}"] = make_case(dataset, space=space)
    for name, (dataset, objective) in OBJECTIVES.items():
        cases[f"objective-{name}"] = make_case(dataset, objective=objective, max_size=3)
    for name, strategy in STRATEGIES.items():
        cases[f"strategy-{name}"] = make_case(strategy=strategy)
    for name, ranker in RANKERS.items():
        cases[f"ranker-{name}"] = make_case(strategy=fs.Ranked(ranker))
    for dataset in ("groups", "weights", "targets", "wide"):
        cases[f"data-{dataset}"] = make_case(dataset, max_size=4)
    return cases | {
        "data-text": Case(
            "text",
            make_search("consistency", "exhaustive"),
            model=make_pipeline(OneHotEncoder(), LogisticRegression(max_iter=200)),
        ),
        "adopt": Case("regression", make_search(), adopted_subset=("x1", "x4", "x8")),
        "constraints": make_case(
            strategy="tabu",
            min_size=2,
            max_size=5,
            include=["x0"],
            exclude=[7],
            max_evaluations=50,
            max_seconds=3600,
            random_state=3,
            fold_seed=4,
        ),
        "preprocess": make_case(
            "missing_values",
            preprocess=make_pipeline(fs.FillGaps(), fs.SNV(), fs.Derivative(window=5, order=2)),
            space=fs.Wavelengths(n_bands=6),
            objective=PLS_OBJECTIVE,
        ),
        "interval_pls": Case("spectra", chem.interval_pls("synergy", 6, max_components=3)),
        "ensemble-single": Case("spectra", fs.Ensemble(MEMBERS, single=True)),
        "ensemble-resampled": Case(
            "spectra",
            fs.Ensemble(
                MEMBERS,
                power=2,
                keep=2,
                resample=0.8,
                max_evaluations=45,
                max_seconds=3600,
                random_state=1,
                fold_seed=2,
            ),
        ),
        "recipe-axis_gap": Case("axis_gap", truncate_recipe(fs.recipes.spectral())),
        "recipe-single": Case("axis_gap", truncate_recipe(fs.recipes.spectral(single=True))),
        "recipe-fill_gaps": Case("missing_values", truncate_recipe(fs.recipes.spectral(gaps=True))),
        "recipe-classes": Case(
            "spectra_classes", truncate_recipe(fs.recipes.spectral(classes=True))
        ),
    }


def make_recorded_cases():
    """Return the cases in `RECORDED_SEARCHES_PATH`, by name."""
    cases = make_stored_cases()
    for name, strategy in STRATEGIES.items():
        cases[f"constrained-{name}"] = make_case(
            strategy=strategy, min_size=2, max_size=5, include=[2], exclude=["x4"], random_state=1
        )
        cases[f"budget-{name}"] = make_case(
            "spectra", objective=PLS_OBJECTIVE, strategy=strategy, max_evaluations=60
        )
    for name in ("descent", "tabu", "annealing", "genetic", "beam", "best-first", "auto"):
        cases[f"wide-{name}"] = make_case(
            "wide", strategy=name, max_size=6, max_evaluations=3000, random_state=2
        )
    for name, (dataset, objective) in OBJECTIVES.items():
        cases[f"exhaustive-{name}"] = make_case(
            dataset, objective=objective, strategy="exhaustive", min_size=2, max_size=2
        )
    for name, (dataset, space) in SPACES.items():
        cases[f"backward-{name}"] = make_case(
            dataset, space=space, objective="bic", strategy="backward"
        )
    for name, estimator in {
        "linear_regression": LinearRegression(),
        "ridge": Ridge(2.0),
        "pls_regression": PLSRegression(1),
        "neighbors": KNeighborsRegressor(3),
        "pipeline": make_pipeline(StandardScaler(), Ridge()),
        "lasso": Lasso(0.05),
    }.items():
        cases[f"estimator-{name}"] = make_case(objective=fs.CVRMSE(estimator, cv=3), max_size=3)
    for dataset in ("regression", "groups", "weights", "targets"):
        cases[f"proof-{dataset}"] = make_case(dataset, strategy="exhaustive")
    for mode in ("single", "forward", "backward"):
        cases[f"interval_pls-{mode}"] = Case("spectra", chem.interval_pls(mode, 6))
    for dataset in ("regression", "mixed", "spectra"):
        cases[f"default-{dataset}"] = Case(dataset, fs.recipes.for_data(**make_datasets()[dataset]))
    cases["cars-sampling"] = make_case("spectra", strategy=chem.CARS(3, 10), random_state=5)
    return cases


STORED_CASES = make_stored_cases()
RECORDED_CASES = make_recorded_cases()

# A lambda cannot be stored: the documented result is a placeholder that `search=` replaces.
LAMBDA_CASE = make_case(preprocess=FunctionTransformer(lambda X: X**3), max_size=3)
CHECKPOINT_CASE = make_case(strategy=STRATEGIES["tabu"])


def run_benchmark(store):
    data = make_datasets()["regression"]
    methods = {
        "forward": make_search(),
        "genetic": make_search(strategy=STRATEGIES["genetic"]),
        "ridge": Ridge(),
    }
    datasets = {"regression": (data["X"], data["y"])}
    return fs.benchmark(datasets, methods, seeds=2, cv=3, store=store, progress=False)

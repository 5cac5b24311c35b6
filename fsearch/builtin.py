"""The built-in components, registered through the same hooks as a plugin's."""

from .core.hooks import hookimpl


def _qualify_names(names: str) -> list[str]:
    return [f"fsearch:{name}" for name in names.split()]


@hookimpl
def fsearch_spaces() -> list[str]:
    return _qualify_names(
        "Columns Wavelengths PrincipalComponents IndependentComponents LocallyLinear DiffusionMap "
        "Extracted"
    )


@hookimpl
def fsearch_objectives() -> list[str]:
    return _qualify_names(
        "CVRMSE CVScore CFS Consistency RSS Deviance AIC BIC EBIC MRMR Weighted SizePenalty"
    )


@hookimpl
def fsearch_strategies() -> list[str]:
    return _qualify_names(
        "Forward Backward BestFirst GreedySwap Exhaustive Ranked RecursiveElimination Screened "
        "Annealing Tabu Genetic RandomSearch Descent Beam Auto"
    )


@hookimpl
def fsearch_rankers() -> list[str]:
    return _qualify_names(
        "Pearson Spearman ChiSquared InformationGain GainRatio SymmetricUncertainty "
        "ForestImportance Coefficients"
    )


@hookimpl
def fsearch_fast_paths() -> dict[str, str]:
    builders = {
        "fsearch.models:LeastSquares": "least_squares.estimators:build_least_squares_scorer",
        "fsearch.models:PLS": "pls.scorer:build_pls_scorer",
        "sklearn.linear_model:LinearRegression": (
            "least_squares.estimators:build_linear_regression_scorer"
        ),
        "sklearn.linear_model:Ridge": "least_squares.estimators:build_ridge_scorer",
        "sklearn.cross_decomposition:PLSRegression": "pls.scorer:build_pls_regression_scorer",
        "sklearn.neighbors:KNeighborsClassifier": "neighbours:build_neighbours_scorer",
        "sklearn.neighbors:KNeighborsRegressor": "neighbours:build_neighbours_scorer",
        "sklearn.naive_bayes:GaussianNB": "classifiers.naive_bayes:build_naive_bayes_scorer",
        "sklearn.discriminant_analysis:LinearDiscriminantAnalysis": (
            "classifiers.linear:build_lda_scorer"
        ),
        "sklearn.linear_model:RidgeClassifier": "classifiers.linear:build_ridge_scorer",
        "sklearn.linear_model:LogisticRegression": "logistic.fast_path:build_logistic_scorer",
        "fsearch.models:PLSDA": "classifiers.plsda:build_plsda_scorer",
        "sklearn.pipeline:Pipeline": "scaled:build_scaled_pipeline_scorer",
    }
    return {estimator: f"fsearch.objectives.{path}" for estimator, path in builders.items()}


@hookimpl
def fsearch_renderers() -> dict[str, str]:
    modules = {
        "search.base:BaseResult": "results",
        "experiments.assessment:Assessment": "assessments",
        "experiments.benchmark_result:Runs": "benchmarks",
    }
    return {f"fsearch.{cls}": f"fsearch.report.{name}:RENDERER" for cls, name in modules.items()}

"""Select the wavelengths that predict a star's temperature, with rankers, searches and spaces.

Run: python docs/examples/stars.py path/to/stars.csv [output_directory]

The spectra are from MILES 9.1 (Falcón-Barroso et al. 2011). docs/tutorial.md explains each step.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, train_test_split
from sklearn.neighbors import KNeighborsRegressor

import fsearch as fs

FOLDS = KFold(5, shuffle=True, random_state=0)
WRAPPER_OBJECTIVE = fs.CVRMSE(cv=FOLDS)

SELECTIONS = {
    "Top channels by Pearson": fs.Search(
        objective=WRAPPER_OBJECTIVE, strategy=fs.Ranked(fs.Pearson()), max_size=20
    ),
    "CFS, forward": fs.Search(objective=fs.CFS(), strategy=fs.Forward()),
    "CFS, backward": fs.Search(objective=fs.CFS(), strategy=fs.Backward()),
    "Consistency, forward": fs.Search(objective=fs.Consistency(), strategy=fs.Forward()),
    "Wrapper, forward": fs.Search(objective=WRAPPER_OBJECTIVE, strategy=fs.Forward(), max_size=20),
    "Wrapper, screened": fs.Search(
        objective=WRAPPER_OBJECTIVE,
        strategy=fs.Screened(fs.Forward(), fs.Coefficients(Ridge(100)), keep=100),
        max_size=20,
    ),
}
EXTRACTIONS = {
    name: fs.Search(space=space, objective=fs.CVRMSE(model, cv=FOLDS), strategy=fs.Forward())
    for name, space, model in [
        ("Principal components", fs.PrincipalComponents(20), None),
        ("Independent components", fs.IndependentComponents(20), None),
        ("Locally linear embedding", fs.LocallyLinear(20), KNeighborsRegressor()),
        ("Diffusion map", fs.DiffusionMap(20), KNeighborsRegressor()),
    ]
}


def print_test_error(name, result, X_test, y_test):
    """Print the RMSE on the held-out test set."""
    if not result.has_model:
        result = result.with_model(fs.LeastSquares())
    rmse = ((result.predict(X_test) - y_test) ** 2).mean() ** 0.5
    print(f"{name:28}{len(result.subset):6} units   test RMSE {rmse:.4f}")


def main(path, output_directory):
    def save_plot(ax, name):
        ax.figure.savefig(output_directory / f"{name}.png", dpi=110)
        plt.close(ax.figure)

    data = fs.read_table(path, target="log_teff")
    X, X_test, y, y_test = train_test_split(data.X, data.y, test_size=0.25, random_state=0)
    output_directory.mkdir(parents=True, exist_ok=True)
    save_plot(fs.plots.spectra(X, y), "spectra")

    for ranker in ("Pearson", "Spearman", "InformationGain", "ChiSquared", "Coefficients"):
        print(f"{ranker:28}ranks {X.columns[fs.rank(X, y, ranker).argmax()]} Å first")
    save_plot(fs.plots.ranker_scores(X, y, "InformationGain"), "ranker_scores")
    save_plot(fs.plots.ranker_comparison(X, y, "Pearson", "InformationGain"), "ranker_comparison")

    pls = fs.Search(objective=fs.CVRMSE(fs.PLS(), cv=FOLDS), strategy=fs.Forward())
    print_test_error("PLS, no selection", pls.baseline(X, y), X_test, y_test)
    results = {}
    for name, search in (SELECTIONS | EXTRACTIONS).items():
        results[name] = search.run(X, y)
        print_test_error(name, results[name], X_test, y_test)
    wrapper = results["Wrapper, forward"]
    print_test_error(
        "Wrapper, one standard error", wrapper.within_one_standard_error(), X_test, y_test
    )

    save_plot(fs.plots.selection(wrapper), "selection")
    save_plot(fs.plots.score_by_size(wrapper), "score_by_size")
    save_plot(fs.plots.loadings(results["Principal components"], [0, 1, 2]), "loadings")
    save_plot(fs.plots.embedding(results["Diffusion map"], [0, 1]), "embedding")
    print(f"The plots are in {output_directory}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path", type=Path, help="stars.csv")
    parser.add_argument("output_directory", type=Path, nargs="?", default=Path("stars-plots"))
    main(**vars(parser.parse_args()))

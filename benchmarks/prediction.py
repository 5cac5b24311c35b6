"""Measure the held-out error of the spectral recipe and its peers, relative to full-spectrum PLS.

Run: python benchmarks/prediction.py [--seeds 0 1 2] [--no-peers]

The outer folds are KFold(5, shuffle=True, random_state=seed), and their errors are pooled.
All hyperparameters, including the component count (up to 15), are tuned on shuffled 5-fold
splits of the training rows.
"""

import argparse
import time
from functools import partial

import numpy as np
import pandas as pd
from harness import load_dataset
from sklearn.model_selection import KFold

import fsearch as fs

TASKS = {
    "peach": ("peach",),
    "gasoline": ("gasoline",),
    "tecator": ("tecator",),
    "wheat": ("wheat",),
    "corn protein": ("corn", "protein"),
    "corn oil": ("corn", "oil"),
    "beer": ("beer",),
}
TUNED_PLS = fs.CVRMSE(fs.PLS(15), cv=KFold(5, shuffle=True))
FULL_SPECTRUM = fs.Search(objective=TUNED_PLS, strategy="forward")
FULL_SPECTRUM_PREPROCESSED = fs.Ensemble(
    [
        fs.Search(
            preprocess=treatment,
            space=fs.Wavelengths(n_bands=1),
            objective=TUNED_PLS,
            strategy="forward",
        )
        for treatment in fs.recipes.treatments()
    ],
    keep=1,
)


def fit_peer(name, X, y):
    """Select columns with a peer at full-spectrum PLS's component count, then tune PLS on them."""
    from n4m.feature_selection import wrapper

    count, width = FULL_SPECTRUM.adopt(X, y).details["n_components"], -(-X.shape[1] // 20)
    parameters = {"n_components": count, "n_folds": 5}
    if name in ("SiPLS", "BiPLS"):
        parameters["interval_width"] = width
        parameters["n_components"] = min(count, 2 * (X.shape[1] % width or width))
    if name == "SiPLS":
        parameters["combination_size"] = 3
    # The peer's folds are contiguous in the rows, which may be sorted by target.
    rows = np.random.default_rng(0).permutation(len(y))
    selector = getattr(wrapper, name)(**parameters).fit(X[rows], y[rows])
    return FULL_SPECTRUM.adopt(X, y, selector.get_support(indices=True))


def cross_validate(fit, X, y, seed):
    """Return the pooled RMSE and the seconds spent fitting and predicting."""
    errors, seconds = [], 0.0
    for train, test in KFold(5, shuffle=True, random_state=seed).split(X):
        start = time.perf_counter()
        predicted = fit(X[train], y[train]).predict(X[test])
        seconds += time.perf_counter() - start
        errors.extend(predicted - y[test])
    return np.sqrt(np.mean(np.square(errors))), seconds


def format_markdown(table, digits):
    lines = [["Task", *table.columns], ["---"] * (table.shape[1] + 1)]
    lines += [[task, *(f"{value:.{digits}f}" for value in row)] for task, row in table.iterrows()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"


def append_summary_rows(ratios):
    summary = {
        "**Geometric mean, all**": np.exp(np.log(ratios).mean()),
        "**The first four**": np.exp(np.log(ratios[:4]).mean()),
        "**Worst**": ratios.max(),
    }
    return pd.concat([ratios, pd.DataFrame(summary).T])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    methods = {
        "baseline": FULL_SPECTRUM_PREPROCESSED.run,
        "Recipe": partial(fs.recipes.spectral().run, progress=False),
        "`single=True`": partial(fs.recipes.spectral(single=True).run, progress=False),
    }
    if not options.no_peers:
        methods |= {name: partial(fit_peer, name) for name in ("CARS", "GA", "SiPLS", "BiPLS")}
    rows = []
    for task, source in TASKS.items():
        X, y = (part.to_numpy() for part in load_dataset(*source))
        for name, fit in methods.items():
            fit(X, y)
            rows += [(task, name, seed, *cross_validate(fit, X, y, seed)) for seed in options.seeds]
    runs = pd.DataFrame(rows, columns=["task", "method", "seed", "rmse", "seconds"])
    rmse = runs.pivot(index=["task", "seed"], columns="method", values="rmse")
    reported_methods = list(methods)[1:]
    ratios = rmse[reported_methods].div(rmse["baseline"], axis=0).groupby("task").mean()
    table = format_markdown(append_summary_rows(ratios.loc[list(TASKS)]), 2)
    print(f"RMSE relative to full-spectrum PLS on its best preprocessing:\n\n{table}")
    seconds = runs.pivot_table("seconds", "task", "method").loc[list(TASKS), reported_methods] / 5
    seconds.loc["**Sum**"] = seconds.sum()
    print(f"Seconds for one fit:\n\n{format_markdown(seconds, 3)}")


if __name__ == "__main__":
    main()

"""Problems whose optimum Exhaustive can prove. One third are held out from all tuning."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from harness import load_dataset
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import fsearch as fs


class Task(NamedTuple):
    name: str
    load_data: Callable
    objective: fs.Objective
    options: dict


def make_loader(name, columns=slice(None), target=None, standardise=False):
    def load_data():
        X, y = load_dataset(name, target)
        X = X.iloc[:, columns]
        return ((X - X.mean()) / X.std() if standardise else X), y

    return load_data


def make_generator(seed, n_rows, n_columns, correlation):
    """Return a loader of autocorrelated columns, about a third of which determine the target."""

    def load_data():
        rng = np.random.default_rng(seed)
        lags = np.abs(np.subtract.outer(range(n_columns), range(n_columns)))
        X = rng.normal(size=(n_rows, n_columns)) @ np.linalg.cholesky(correlation**lags).T
        signal = X @ (rng.normal(size=n_columns) * (rng.random(n_columns) < 1 / 3))
        return X, signal + 0.5 * signal.std() * rng.normal(size=n_rows)

    return load_data


def make_component_task(name, count, objective, target=None):
    space = fs.PrincipalComponents(count)
    title = f"{name}, {count} PCs, {objective.label}"
    return Task(title, make_loader(name, target=target), objective, {"space": space})


def make_band_task(name, count, target=None, **limits):
    space = fs.Wavelengths(n_bands=count)
    title = f"{name}, {count} bands, PLS" + (f", up to {limits['max_size']}" if limits else "")
    return Task(
        title, make_loader(name, target=target), fs.CVRMSE(fs.PLS(8)), {"space": space, **limits}
    )


def make_fixed_size_task(name, load_data, size):
    return Task(f"{name}, RSS of {size}", load_data, fs.RSS(), {"min_size": size, "max_size": size})


def make_task(name, load_data, objective, label=None):
    return Task(f"{name}, {label or objective.label}", load_data, objective, {})


def make_knn_task(name, load_data, classify):
    objective = fs.CVScore(KNeighborsClassifier()) if classify else fs.CVRMSE(KNeighborsRegressor())
    return make_task(name, load_data, objective, "k-NN")


def make_stride(step, start=0):
    return slice(start, None, step)


DEVELOPMENT = [
    make_component_task("peach", 30, fs.CVRMSE()),
    make_component_task("gasoline", 30, fs.CVRMSE()),
    make_component_task("beer", 28, fs.CVRMSE()),
    make_component_task("corn", 30, fs.CVRMSE(), "oil"),
    make_component_task("tecator", 26, fs.CVRMSE()),
    make_component_task("wheat", 30, fs.CVRMSE()),
    make_task("hitters", make_loader("hitters"), fs.CVRMSE()),
    make_task("diabetes, first 36", make_loader("diabetes64", slice(36)), fs.CVRMSE()),
    make_task("generated 80 x 30", make_generator(1, 80, 30, 0.8), fs.CVRMSE()),
    make_task("gasoline, 1 in 16", make_loader("gasoline", make_stride(16)), fs.CVRMSE()),
    make_task("generated 60 x 28", make_generator(2, 60, 28, 0.9), fs.CVRMSE()),
    make_task("peach, 1 in 25", make_loader("peach", make_stride(25)), fs.CVRMSE()),
    make_task("diabetes, first 45", make_loader("diabetes64", slice(45)), fs.BIC()),
    make_task("wheat, 1 in 4", make_loader("wheat", make_stride(4)), fs.BIC()),
    make_task("stars, 1 in 30", make_loader("stars", make_stride(30)), fs.BIC()),
    make_task("generated 100 x 40", make_generator(3, 100, 40, 0.9), fs.BIC()),
    make_task("tecator, 1 in 4", make_loader("tecator", make_stride(4)), fs.AIC()),
    make_task("diabetes, first 40", make_loader("diabetes64", slice(40)), fs.AIC()),
    make_fixed_size_task("diabetes, first 40", make_loader("diabetes64", slice(40)), 10),
    make_fixed_size_task("gasoline, 1 in 8", make_loader("gasoline", make_stride(8)), 5),
    make_fixed_size_task("generated 100 x 50", make_generator(4, 100, 50, 0.8), 8),
    make_fixed_size_task("stars, 1 in 10", make_loader("stars", make_stride(10)), 4),
    make_fixed_size_task("corn, 1 in 20", make_loader("corn", make_stride(20), "protein"), 6),
    make_fixed_size_task("beer, 1 in 6", make_loader("beer", make_stride(6)), 4),
    make_task("sonar, 1 in 3", make_loader("sonar", make_stride(3)), fs.CFS()),
    make_task("stars, 1 in 50", make_loader("stars", make_stride(50)), fs.CFS()),
    make_task("splice, middle 22", make_loader("splice", slice(19, 41)), fs.CFS()),
    make_task("vote", make_loader("vote"), fs.Consistency()),
    make_task("splice, middle 16", make_loader("splice", slice(22, 38)), fs.Consistency()),
    make_task("mushroom", make_loader("mushroom"), fs.Consistency()),
    make_band_task("peach", 16),
    make_band_task("corn", 24, "starch", max_size=4),
    make_band_task("gasoline", 16),
    make_knn_task(
        "sonar, 1 in 4", make_loader("sonar", make_stride(4), standardise=True), classify=True
    ),
    make_knn_task("generated 100 x 16", make_generator(5, 100, 16, 0.6), classify=False),
    make_knn_task(
        "hitters, first 16", make_loader("hitters", slice(16), standardise=True), classify=False
    ),
]
HELD_OUT = [
    make_component_task("stars", 30, fs.CVRMSE()),
    make_component_task("corn", 28, fs.CVRMSE(), "starch"),
    make_component_task("peach", 32, fs.AIC()),
    make_task("beer, 1 in 24", make_loader("beer", make_stride(24)), fs.CVRMSE()),
    make_task("generated 120 x 32", make_generator(6, 120, 32, 0.7), fs.CVRMSE()),
    make_task("wheat, 1 in 4 from 2", make_loader("wheat", make_stride(4, 2)), fs.CVRMSE()),
    make_task("tecator, 1 in 4 from 2", make_loader("tecator", make_stride(4, 2)), fs.BIC()),
    make_task("generated 150 x 45", make_generator(7, 150, 45, 0.8), fs.BIC()),
    make_task("stars, 1 in 32 from 9", make_loader("stars", make_stride(32, 9)), fs.AIC()),
    make_fixed_size_task("diabetes", make_loader("diabetes64"), 6),
    make_fixed_size_task("peach, 1 in 12", make_loader("peach", make_stride(12)), 5),
    make_fixed_size_task("generated 80 x 40", make_generator(8, 80, 40, 0.9), 7),
    make_task("colon, 1 in 91", make_loader("colon", make_stride(91)), fs.CFS()),
    make_task("splice, 14 from 26", make_loader("splice", slice(26, 40)), fs.Consistency()),
    make_band_task("beer", 16),
    make_band_task("tecator", 25, max_size=4),
    make_knn_task(
        "sonar, 1 in 4 from 2",
        make_loader("sonar", make_stride(4, 2), standardise=True),
        classify=True,
    ),
    make_knn_task("generated 120 x 15", make_generator(9, 120, 15, 0.4), classify=False),
]

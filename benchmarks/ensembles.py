"""The spectral recipe: fitting, prediction and threads, against its members used separately."""

import ast

import numpy as np
from harness import Comparison, format_agreement, run_cases, run_python, time_call, time_interleaved

import fsearch as fs

RECIPE = fs.recipes.spectral()


def get_subsets(result):
    return [member.subset for member in result.members]


def time_fit():
    data = fs.datasets.make_spectra(5000, 1000)
    RECIPE.run(data.X[:600], data.y[:600])  # compiles the kernels
    seconds, result = time_call(lambda: RECIPE.run(data.X, data.y), warm_up=False)
    return seconds, get_subsets(result)


def compare_fit():
    output = run_python("import ensembles; print(ensembles.time_fit())", use_reference=True)
    (peer_seconds, expected), (seconds, actual) = ast.literal_eval(output), time_fit()
    workload, note = "Recipe, 5,000 x 1,000", format_agreement(actual == expected)
    yield Comparison(workload, seconds, "the reference checkout", peer_seconds, 4, note)


def compare_predict():
    data = fs.datasets.make_spectra(20_200, 1000)
    result, X = RECIPE.run(data.X[:200], data.y[:200]), data.X[200:].copy()

    def predict_separately():
        table = result.samples.table.align_columns(X)
        problems = {id(member.problem.preprocess): member.problem for member in result.members}
        inputs = {key: problem.preprocess_samples(table) for key, problem in problems.items()}
        predictions = [
            member.predict_preprocessed(inputs[id(member.problem.preprocess)])
            for member in result.members
        ]
        return np.average(predictions, axis=0, weights=result.weights)

    (seconds, actual), (peer_seconds, expected) = time_interleaved(
        lambda: result.predict(X), predict_separately, n_rounds=3
    )
    note = format_agreement(np.allclose(actual, expected, rtol=0, atol=1e-9 * expected.std()))
    yield Comparison("Predict, 20,000 x 1,000", seconds, "unmerged members", peer_seconds, 20, note)


def compare_threads():
    data = fs.datasets.make_spectra(2000, 600)
    (seconds, actual), (peer_seconds, expected) = time_interleaved(
        lambda: RECIPE.run(data.X, data.y, n_jobs=2),
        lambda: RECIPE.run(data.X, data.y, n_jobs=1),
        n_rounds=3,
    )
    note = format_agreement(actual.to_frame().equals(expected.to_frame()))
    yield Comparison("Recipe, 2,000 x 600, n_jobs=2", seconds, "n_jobs=1", peer_seconds, 1.7, note)


if __name__ == "__main__":
    run_cases({"fit": compare_fit, "predict": compare_predict, "threads": compare_threads})

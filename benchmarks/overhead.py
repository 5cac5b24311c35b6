"""The time per evaluated subset with a trivial objective, against the reference checkout."""

from functools import partial

import numpy as np
from harness import Comparison, run_cases, run_python, time_call

import fsearch as fs

N_UNITS, N_EVALUATIONS = 1000, 10_000
STRATEGIES = {
    "Annealing": fs.Annealing(),
    "Genetic": fs.Genetic(),
    "GreedySwap": fs.GreedySwap(20, N_EVALUATIONS),
}


class WeightSumScorer(fs.Scorer):
    weights = np.random.default_rng(0).standard_normal(N_UNITS).tolist()

    def score(self, subset):
        return sum(map(self.weights.__getitem__, subset.tolist()))


class WeightSum(fs.Objective):
    direction = "minimize"

    def bind(self, problem):
        return WeightSumScorer()


def time_per_subset(name):
    X = np.random.default_rng(0).standard_normal((10, N_UNITS))
    search = fs.Search(
        objective=WeightSum(), strategy=STRATEGIES[name], max_size=20, max_evaluations=N_EVALUATIONS
    )
    seconds, result = time_call(partial(search.run, X, X[:, 0] + X[:, 1]))
    return seconds / result.n_evaluations, result.score


def compare_overhead(name):
    script = f"import overhead; print(*overhead.time_per_subset({name!r}))"
    reference_seconds, reference_score = map(float, run_python(script, use_reference=True).split())
    seconds, score = time_per_subset(name)
    note = f"score {score:.2f} against {reference_score:.2f}"
    yield Comparison(
        f"{name}, per subset", seconds, "the reference checkout", reference_seconds, 5, note
    )


if __name__ == "__main__":
    run_cases({name: partial(compare_overhead, name) for name in STRATEGIES})

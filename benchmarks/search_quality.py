"""Measure how often heuristics reach the optimum. Run: python benchmarks/search_quality.py -h"""

import argparse
import math
import tempfile
from pathlib import Path

import attrs
import joblib
import pandas as pd
from quality_problems import DEVELOPMENT, HELD_OUT

import fsearch as fs

STRATEGIES = {
    "Auto": fs.Auto(),
    "Floating": fs.Forward(floating=True),
    "Annealing": fs.Annealing(),
    "Tabu": fs.Tabu(),
    "Genetic": fs.Genetic(),
    "Descent": fs.Descent(),
    "Beam": fs.Beam(),
    "Random": fs.RandomSearch(),
}
GROUPS = {"development": DEVELOPMENT, "set-aside": HELD_OUT, "peach": DEVELOPMENT[:1]}


@attrs.frozen
class UnboundedObjective(fs.Objective):
    """Wraps an objective and hides its bounds, so that no strategy can prove optimality."""

    inner: fs.Objective

    @property
    def direction(self):
        return self.inner.direction

    def bind(self, problem):
        return UnboundedScorer(self.inner.bind(problem))


class UnboundedScorer(fs.Scorer):
    def __init__(self, inner):
        self.inner, self.incremental = inner, inner.incremental

    def score(self, subset):
        return self.inner.score(subset)

    def score_subsets(self, batch):
        return batch.put_to(self.inner)

    score_moves = score_subsets


def prove_optimum(objective, options, X, y):
    """Return the optimum's score and size, and the number of units."""
    search = fs.Search(objective=objective, strategy=fs.Exhaustive(each_size=False), **options)
    result = search.run(X, y)
    if not result.optimal:
        raise RuntimeError(f"The proof did not finish: {result.stop_reason}")
    return result.score, len(result.subset), len(result.problem.units.names)


def compute_success_rates(task, names, seeds, budget, proof_cache):
    X, y = task.load_data()
    score, size, n_units = proof_cache.cache(prove_optimum)(task.objective, task.options, X, y)
    budget = budget or 100 * n_units
    rates = {"Budget": budget}
    for name in names:
        search = fs.Search(
            objective=UnboundedObjective(task.objective),
            strategy=STRATEGIES[name],
            max_evaluations=budget,
            **task.options,
        )
        results = [attrs.evolve(search, random_state=seed).run(X, y) for seed in range(seeds)]
        successes = [
            math.isclose(result.score, score, rel_tol=1e-7) and len(result.subset) <= size
            for result in results
        ]
        rates[name] = 100 * sum(successes) / seeds
    return rates


def main():
    parser = argparse.ArgumentParser(description="Print the percentage of runs that succeed.")
    parser.add_argument("group", choices=GROUPS)
    parser.add_argument("--strategies", nargs="+", choices=STRATEGIES, default=list(STRATEGIES))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--budget", type=int, help="evaluations per run; default 100 per unit")
    parser.add_argument("--proofs", default=Path(tempfile.gettempdir()) / "fsearch-proofs")
    arguments = parser.parse_args()
    proof_cache = joblib.Memory(arguments.proofs, verbose=0)
    print("| Problem | Budget |", " | ".join(arguments.strategies), "|")
    print("|---" * (len(arguments.strategies) + 2) + "|")
    rows = []
    for task in GROUPS[arguments.group]:
        rows.append(
            compute_success_rates(
                task, arguments.strategies, arguments.seeds, arguments.budget, proof_cache
            )
        )
        cells = [f"{value:.0f}" for value in rows[-1].values()]
        print("|", " | ".join([task.name, *cells]), "|", flush=True)
    means = pd.DataFrame(rows)[arguments.strategies].mean()
    print("| All | |", " | ".join(f"{mean:.1f}" for mean in means), "|")


if __name__ == "__main__":
    main()

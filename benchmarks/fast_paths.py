"""Compare proofs and fast paths with the fastest peer of each objective.

Run: python benchmarks/fast_paths.py [case ...]. The R peers need Rscript on PATH, with
leaps and FSelector installed.
"""

import contextlib
import io

import numpy as np
from harness import (
    Comparison,
    format_agreement,
    load_dataset,
    run_cases,
    time_call,
    time_interleaved,
    time_r_call,
)
from searches import compare_with_sequential, make_forward_search, time_cross_validation
from sklearn.neighbors import KNeighborsClassifier

import fsearch as fs


def benchmark_cv_proofs():
    peach, (X, y) = load_dataset("peach"), load_dataset("diabetes64")
    components = fs.PrincipalComponents(30)
    for workload, data, space, each_size, n_calls in [
        ("Proven CV optimum, peach, 30 PCs", peach, components, False, 10),
        ("The same, best of every size", peach, components, True, 150),
        ("Proven CV optimum, 40 columns of diabetes64", (X.iloc[:, :40], y), "columns", False, 300),
    ]:
        search = fs.Search(space=space, objective=fs.CVRMSE(), strategy=fs.Exhaustive(each_size))
        fsearch_seconds, result = time_call(lambda: search.run(*data), 3)
        call_seconds, _ = time_cross_validation()
        note = f"{result.score:.6f}, {'proven' if result.optimal else 'NOT PROVEN'}"
        yield Comparison(
            workload,
            fsearch_seconds,
            f"{n_calls} `cross_val_predict` calls",
            n_calls * call_seconds,
            1,
            note,
        )


def benchmark_max_columns_per_minute():
    X, y = load_dataset("diabetes64")
    search = fs.Search(objective=fs.CVRMSE(), strategy=fs.Exhaustive(False), max_seconds=60)
    for width in range(46, 65):
        result = search.run(X.iloc[:, :width], y)
        if not result.optimal:
            break
        proven_width, seconds = width, result.seconds
    enumeration_seconds = 2**proven_width * time_cross_validation()[0]
    workload = f"Maximum columns of diabetes64 proven in a minute: {proven_width}"
    yield Comparison(
        workload,
        seconds,
        "a `cross_val_predict` call per subset, extrapolated",
        enumeration_seconds,
        2,
        "proven",
    )


def benchmark_rss_proof():
    X, y = load_dataset("diabetes64")
    X = X.iloc[:, :40]
    fsearch_seconds, result = time_call(
        lambda: fs.Search(objective=fs.RSS(), strategy=fs.Exhaustive()).run(X, y)
    )
    peer_seconds, rss = time_r_call(
        "library(leaps); d <- read.csv('diabetes64.csv')",
        "regsubsets(d[, 2:41], d[, 1], nvmax = 40)",
        "format(summary(result)$rss, digits = 12)",
        warm_up=False,
    )
    results_match = np.allclose(np.array(rss, dtype=float), result.to_frame()["score"], rtol=1e-9)
    yield Comparison(
        "RSS, every size, 40 columns of diabetes64",
        fsearch_seconds,
        "leaps",
        peer_seconds,
        50,
        format_agreement(results_match),
    )


def benchmark_forward_rss():
    from fastcan import FastCan

    X, y = (part.to_numpy() for part in load_dataset("stars"))
    (fsearch_seconds, result), (peer_seconds, peer) = time_interleaved(
        lambda: make_forward_search(fs.RSS(), 30).run(X, y),
        lambda: FastCan(30, verbose=0).fit(X, y),
    )
    results_match = tuple(sorted(peer.indices_)) == result.subset
    yield Comparison(
        "Forward RSS, 30 columns of stars",
        fsearch_seconds,
        "fastcan",
        peer_seconds,
        2,
        format_agreement(results_match),
    )


def time_ikpls(X, y, n_components):
    """Return ikpls's fastest time to compute the RMSECV at the best count, and that RMSECV."""
    from ikpls.fast_cross_validation.numpy import PLS as FastCV
    from ikpls.numpy import PLS

    folds = np.concatenate(
        [np.full(len(part), fold) for fold, part in enumerate(np.array_split(y, 5))]
    )
    unscaled = {"scale_X": False, "scale_Y": False}

    def sum_squared_errors(y_true, predicted):
        return ((predicted[..., 0] - y_true.ravel()) ** 2).sum(axis=1)

    def validate_per_fold(algorithm):
        model, total = PLS(algorithm=algorithm, **unscaled), 0
        for fold in range(5):
            model.fit(X[folds != fold], y[folds != fold], n_components)
            total += sum_squared_errors(y[folds == fold], model.predict(X[folds == fold]))
        return total

    def validate_fast(algorithm):
        with contextlib.redirect_stdout(io.StringIO()):
            model = FastCV(algorithm=algorithm, **unscaled)
            return sum(
                model.cross_validate(
                    X, y, n_components, folds, sum_squared_errors, n_jobs=1, verbose=0
                ).values()
            )

    timings = [
        time_call(lambda: validate(algorithm), 0.3)
        for validate in (validate_per_fold, validate_fast)
        for algorithm in (1, 2)
    ]
    seconds, total = min(timings, key=lambda outcome: outcome[0])
    return seconds, np.sqrt(total.min() / len(y))


def benchmark_pls():
    for name, width, n_components, target in [("peach", 60, 8, 20), ("stars", 266, 10, 4)]:
        X, y = (part.to_numpy() for part in load_dataset(name))
        search = fs.Search(
            objective=fs.CVRMSE(fs.PLS(n_components)), strategy=fs.GreedySwap(width, 500)
        )
        seconds, result = time_call(lambda: search.run(X, y))
        peer_seconds, rmse = time_ikpls(X[:, result.subset], y, n_components)
        workload = (
            f"PLS CV per subset in a search: {name}, {width} columns, {n_components} components"
        )
        yield Comparison(
            workload,
            seconds / result.n_evaluations,
            "ikpls",
            peer_seconds,
            target,
            format_agreement(np.isclose(rmse, result.score, rtol=1e-6)),
        )


def time_weka_cfs(name):
    """Return the time of Weka's best-first CFS on preloaded data, its name and its subset size."""
    seconds, (size,) = time_r_call(
        f"""library(RWeka); library(rJava); d <- read.csv('{name}.csv')
        d <- data.frame(d[, -1], class = factor(d[, 1]))
        rows <- RWeka:::read_data_into_Weka(d, ncol(d))
        select <- function() {{
            merit <- .jnew('weka/attributeSelection/CfsSubsetEval')
            merit$setLocallyPredictive(FALSE); merit$buildEvaluator(rows)
            .jnew('weka/attributeSelection/BestFirst')$search(merit, rows)
        }}""",
        "select()",
        "length(result)",
    )
    return seconds, "Weka", int(size)


def benchmark_best_first_cfs():
    from fast_select import CFS

    for name, target in [("colon", 20), ("madelon", 4)]:
        X, y = load_dataset(name)
        fsearch_seconds, result = time_call(
            lambda: fs.Search(objective=fs.CFS(), strategy=fs.BestFirst()).run(X, y)
        )
        seconds, fitted = time_call(lambda: CFS(backend="cpu").fit(X.to_numpy(float), y))
        weka = time_weka_cfs(name)
        peer_seconds, peer, _ = min(weka, (seconds, "fast-select", fitted))
        sizes = len(result.subset), weka[2], fitted.get_support().sum()
        note = "{} columns; Weka {}, fast-select {}".format(*sizes)
        yield Comparison(
            f"Best-first CFS, {name}", fsearch_seconds, peer, peer_seconds, target, note
        )


def benchmark_best_first_consistency():
    X, y = load_dataset("splice")
    search = fs.Search(objective=fs.Consistency(), strategy=fs.BestFirst())
    fsearch_seconds, result = time_call(lambda: search.run(X, y))
    peer_seconds, names = time_r_call(
        "library(FSelector); d <- read.csv('splice.csv', stringsAsFactors = TRUE)",
        "consistency(Class ~ ., d)",
        "result",
        warm_up=False,
    )
    note = f"{result.score:.5f} with {len(result.subset)} columns; "
    note += f"peer {search.evaluate(X, y, names):.5f} with {len(names)}"
    yield Comparison(
        "Best-first consistency, splice", fsearch_seconds, "FSelector", peer_seconds, 1000, note
    )


def benchmark_neighbours():
    workload, model = "Forward k-NN, 10 columns of sonar", KNeighborsClassifier()
    yield compare_with_sequential(
        workload, 10, fs.CVScore(model), model, *load_dataset("sonar"), 10, "accuracy"
    )


CASES = {
    "cv_proofs": benchmark_cv_proofs,
    "rss_proof": benchmark_rss_proof,
    "forward_rss": benchmark_forward_rss,
    "pls": benchmark_pls,
    "best_first_cfs": benchmark_best_first_cfs,
    "best_first_consistency": benchmark_best_first_consistency,
    "neighbours": benchmark_neighbours,
    "columns_in_a_minute": benchmark_max_columns_per_minute,
}

if __name__ == "__main__":
    run_cases(CASES)

"""Compare rankers and MRMR with the fastest peer. Run: python benchmarks/rankers.py [case ...]"""

import numpy as np
from harness import (
    Comparison,
    format_agreement,
    load_dataset,
    run_cases,
    time_call,
    time_interleaved,
)
from scipy import stats
from sklearn.feature_selection import chi2, mutual_info_classif, r_regression

import fsearch as fs


def load_arrays(name, order="C"):
    X, y = load_dataset(name)
    return np.array(X, dtype=float, order=order), y.to_numpy()


def load_binned_madelon():
    """Return madelon in five equal-frequency bins per column; the peers lack MDL discretisation."""
    X, y = load_arrays("madelon")
    codes = (X[:, :, None] > np.quantile(X, [0.2, 0.4, 0.6, 0.8], axis=0).T).sum(axis=2)
    return codes, np.unique(y, return_inverse=True)[1]


def compare_ranker(workload, X, y, ranker, peers):
    (fsearch_seconds, scores), *peer_timings = time_interleaved(
        lambda: fs.rank(X, y, ranker), *peers.values()
    )
    timings = dict(zip(peers, peer_timings, strict=True))
    fastest = min(timings, key=lambda name: timings[name][0])
    results_match = all(
        np.allclose(scores, np.abs(peer_scores), atol=1e-9) for _, peer_scores in timings.values()
    )
    return Comparison(
        workload, fsearch_seconds, fastest, timings[fastest][0], 2, format_agreement(results_match)
    )


def benchmark_pearson():
    for name in ("stars", "madelon"):
        for order in "CF":
            X, y = load_arrays(name, order)
            peers = {
                "scikit-learn": lambda: r_regression(X, y),
                "SciPy": lambda: stats.pearsonr(X, y[:, None]).statistic,
            }
            yield compare_ranker(f"Pearson, {name}, {order} order", X, y, fs.Pearson(), peers)


def benchmark_spearman():
    for name in ("stars", "madelon"):
        X, y = load_arrays(name)
        peers = {
            "SciPy": lambda: stats.spearmanr(X, y).statistic[-1, :-1],
            "SciPy's ranks and scikit-learn": lambda: r_regression(
                stats.rankdata(X, axis=0), stats.rankdata(y)
            ),
        }
        yield compare_ranker(f"Spearman, {name}", X, y, fs.Spearman(), peers)


def benchmark_information():
    from fast_select import calculate_mi_single_pair

    X, y = load_binned_madelon()
    gains = {
        "scikit-learn": lambda: mutual_info_classif(X, y, discrete_features=True),
        "fast-select": lambda: np.array(
            [calculate_mi_single_pair(x, y, backend="cpu", unit="nat") for x in X.T]
        ),
    }

    def compute_entropies():
        return stats.entropy([np.bincount(x, minlength=5) for x in X.T], axis=1)

    class_entropy = stats.entropy(np.bincount(y))
    for ranker, normalize in (
        (fs.InformationGain(), lambda gain: gain),
        (fs.GainRatio(), lambda gain: gain / np.maximum(compute_entropies(), 1e-300)),
        (fs.SymmetricUncertainty(), lambda gain: 2 * gain / (compute_entropies() + class_entropy)),
    ):
        peers = {name: lambda gain=gain: normalize(gain()) for name, gain in gains.items()}
        yield compare_ranker(f"{type(ranker).__name__}, binned madelon", X, y, ranker, peers)
    X, y = load_arrays("madelon")
    fsearch_seconds = time_call(lambda: fs.rank(X, y, fs.InformationGain()))[0]
    peer_seconds = time_call(lambda: mutual_info_classif(X, y, random_state=0), warm_up=False)[0]
    note = "different estimator: MDL discretisation versus nearest neighbours"
    yield Comparison(
        "InformationGain, madelon", fsearch_seconds, "scikit-learn", peer_seconds, 2, note
    )


def benchmark_chi_squared():
    from fast_select import chi2 as fast_chi2

    X, y = load_binned_madelon()

    def compute_with_scipy():
        tables = (np.bincount(2 * x + y, minlength=10).reshape(5, 2) for x in X.T)
        return [stats.contingency.association(table[table.any(axis=1)]) for table in tables]

    row = compare_ranker(
        "ChiSquared, binned madelon", X, y, fs.ChiSquared(), {"SciPy": compute_with_scipy}
    )
    yield row
    peer_seconds, peer = min(
        (time_call(lambda: chi2(X, y))[0], "scikit-learn's chi2"),
        (time_call(lambda: fast_chi2(X, y))[0], "fast-select's chi2"),
    )
    note = "different statistic: per-class column sums, with no contingency table"
    yield Comparison(row.workload, row.fsearch_seconds, peer, peer_seconds, 2, note)


def benchmark_mrmr():
    from fast_select import mRMR

    X, y = load_binned_madelon()
    search = fs.Search(
        objective=fs.MRMR(redundancy=0.5), strategy=fs.Forward(), min_size=20, max_size=20
    )
    fsearch_seconds, result = time_call(lambda: search.run(X, y))
    peer_seconds, peer = time_call(lambda: mRMR(20, backend="cpu").fit(X, y))
    results_match = result.subset == tuple(sorted(peer.top_features_))
    yield Comparison(
        "MRMR, 20 of binned madelon",
        fsearch_seconds,
        "fast-select",
        peer_seconds,
        2,
        format_agreement(results_match),
    )


CASES = {
    "pearson": benchmark_pearson,
    "spearman": benchmark_spearman,
    "information": benchmark_information,
    "chi_squared": benchmark_chi_squared,
    "mrmr": benchmark_mrmr,
}

if __name__ == "__main__":
    run_cases(CASES)

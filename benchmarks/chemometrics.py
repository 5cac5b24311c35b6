"""Compare with nirs4all-methods. Run: python benchmarks/chemometrics.py [case ...]

Both select on the same rows with exactly 10 components and the same five inner folds. The
selected columns are passed to the same model, PLS with a cross-validated component count,
so the held-out errors differ only by the selection. Errors are pooled over five outer
folds. Each time is that of one selection.
"""

import functools

import fsearch_chemometrics as chem
import numpy as np
from harness import Comparison, load_dataset, run_cases, time_interleaved
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import KFold

import fsearch as fs

DATASETS = ["peach", "gasoline", "tecator", "wheat", "corn", "beer"]
N_COMPONENTS, N_FOLDS, N_BLOCKS, N_SELECTED = 10, 5, 20, 40
FIXED_PLS = fs.CVRMSE(PLSRegression(N_COMPONENTS, scale=False), cv=N_FOLDS)
TUNED_PLS = fs.CVRMSE(fs.PLS(N_COMPONENTS), cv=N_FOLDS)


@functools.cache
def load_splits(name):
    """Return train/test splits. Training rows are shuffled, as the peer's folds are contiguous."""
    X, y = (part.to_numpy() for part in load_dataset(name, "protein" if name == "corn" else None))
    # The peer rejects a last band that is narrower than the component count.
    X = X[:, : X.shape[1] // get_band_width(X) * get_band_width(X)]
    rng, splits = np.random.default_rng(0), []
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        # Equal-sized blocks give both implementations identical folds.
        train = rng.permutation(train)[: len(train) // N_BLOCKS * N_BLOCKS]
        splits.append((X[train], y[train], X[test], y[test]))
    return splits


def compute_held_out_rmse(select, name):
    final_search, errors = fs.Search(objective=TUNED_PLS, strategy="forward"), []
    for X, y, X_test, y_test in load_splits(name):
        errors.extend(final_search.adopt(X, y, select(X, y)).predict(X_test) - y_test)
    return np.sqrt(np.mean(np.square(errors)))


def get_band_width(X):
    return max(N_COMPONENTS, X.shape[1] // 20)  # the peer needs a column for each component


def wrap_search(strategy, bands=False, objective=FIXED_PLS, **limits):
    def select(X, y):
        space = fs.Wavelengths(band_width=get_band_width(X)) if bands else fs.Columns()
        search = fs.Search(space=space, objective=objective, strategy=strategy, **limits)
        return np.flatnonzero(search.run(X, y).support)

    return select


def wrap_ranker(ranker):
    return lambda X, y: np.argsort(-fs.rank(X, y, ranker))[:N_SELECTED]


def wrap_peer(name, bands=False, **parameters):
    from n4m.feature_selection import ranking, wrapper

    selector = getattr(ranking if name == "VariableSelect" else wrapper, name)

    def select(X, y):
        width = {"interval_width": get_band_width(X)} if bands else {}
        return (
            selector(n_components=N_COMPONENTS, **width, **parameters).fit(X, y).selected_indices_
        )

    return f"n4m {name}", select


def compare_selector(workload, select, peer):
    peer_name, peer_select = peer
    for name in DATASETS:
        X, y, *_ = load_splits(name)[0]
        (seconds, _), (peer_seconds, _) = time_interleaved(
            lambda: select(X, y), lambda: peer_select(X, y), seconds=0.6
        )
        rmse, peer_rmse = (
            compute_held_out_rmse(select, name),
            compute_held_out_rmse(peer_select, name),
        )
        verdict = " WORSE" if rmse > peer_rmse * (1 + 1e-6) else ""
        errors = f"held-out RMSE {rmse:.4g}, peer {peer_rmse:.4g}{verdict}"
        yield Comparison(f"{workload}, {name}", seconds, peer_name, peer_seconds, 2, errors)


def benchmark_single():
    peer = wrap_peer("SiPLS", bands=True, combination_size=1, n_folds=N_FOLDS)
    return compare_selector("Single interval", wrap_search(chem.SynergyIntervals(1), True), peer)


def benchmark_forward():
    """Compare with backward interval PLS, because the peer has no forward variant."""
    peer = wrap_peer("BiPLS", bands=True, min_intervals=1, n_folds=N_FOLDS)
    return compare_selector(
        "Forward intervals (peer: backward)", wrap_search("forward", True), peer
    )


def benchmark_backward():
    peer = wrap_peer("BiPLS", bands=True, min_intervals=1, n_folds=N_FOLDS)
    return compare_selector("Backward intervals", wrap_search(chem.BackwardIntervals(), True), peer)


def benchmark_synergy():
    peer = wrap_peer("SiPLS", bands=True, combination_size=2, n_folds=N_FOLDS)
    return compare_selector(
        "Synergy of 2 intervals", wrap_search(chem.SynergyIntervals(2), True), peer
    )


def benchmark_cars():
    """Compare simplified CARS, the peer's variant, which samples neither rows nor columns."""
    peer = wrap_peer("CARS", n_iterations=50, min_features=N_COMPONENTS, n_folds=N_FOLDS)
    select = wrap_search(chem.CARS(N_COMPONENTS, 50, sampling=False), min_size=N_COMPONENTS)
    return compare_selector("CARS, 50 rounds", select, peer)


def benchmark_mcuve():
    """Compare the jackknife, the peer's variant, which omits each block of rows once."""
    select = wrap_ranker(chem.Reliability(N_COMPONENTS, N_BLOCKS, share=None))
    return compare_selector(
        "MC-UVE, 20 fits", select, wrap_peer("Stability", top_k=N_SELECTED, n_folds=N_BLOCKS)
    )


def benchmark_projections():
    """Compare one chain of standardised columns, started from the largest PLS coefficient."""
    strategy = chem.SuccessiveProjections(n_starts=1, scale=True, n_components=N_COMPONENTS)
    select = wrap_search(strategy, min_size=20, max_size=20)
    return compare_selector("Successive projections, 20", select, wrap_peer("SPA", top_k=20))


def benchmark_vip():
    peer = wrap_peer("VariableSelect", top_k=N_SELECTED, rank_method=0)
    return compare_selector("VIP", wrap_ranker(chem.VIP(N_COMPONENTS, "simpls")), peer)


def benchmark_selectivity():
    peer = wrap_peer("VariableSelect", top_k=N_SELECTED, rank_method=2)
    return compare_selector(
        "Selectivity ratio", wrap_ranker(chem.SelectivityRatio(N_COMPONENTS, "components")), peer
    )


def benchmark_published_variants():
    """Compare the published variants with the peer's nearest ones; the parameters differ."""
    select = wrap_search(chem.CARS(N_COMPONENTS, 50), objective=TUNED_PLS, min_size=N_COMPONENTS)
    peer = wrap_peer("CARS", n_iterations=50, min_features=N_COMPONENTS, n_folds=N_FOLDS)
    yield from compare_selector("CARS with sampling", select, peer)
    select = wrap_search(chem.MCUVE(N_COMPONENTS, N_BLOCKS), objective=TUNED_PLS)
    peer = wrap_peer("Stability", top_k=N_SELECTED, n_folds=N_BLOCKS)
    yield from compare_selector("MC-UVE, random rows and a tuned size", select, peer)
    for method, ranker in ((0, chem.VIP), (2, chem.SelectivityRatio)):
        peer = wrap_peer("VariableSelect", top_k=N_SELECTED, rank_method=method)
        yield from compare_selector(
            f"Default {ranker.__name__}", wrap_ranker(ranker(N_COMPONENTS)), peer
        )


CASES = {
    "single": benchmark_single,
    "forward": benchmark_forward,
    "backward": benchmark_backward,
    "synergy": benchmark_synergy,
    "cars": benchmark_cars,
    "mcuve": benchmark_mcuve,
    "projections": benchmark_projections,
    "vip": benchmark_vip,
    "selectivity": benchmark_selectivity,
    "usual_forms": benchmark_published_variants,
}

if __name__ == "__main__":
    run_cases(CASES)

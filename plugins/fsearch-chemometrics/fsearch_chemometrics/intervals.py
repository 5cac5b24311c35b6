"""Interval PLS: searches over the bands of `fs.Wavelengths`."""

import math
from itertools import combinations, islice
from typing import Any

import attrs
import numpy as np
from sklearn.model_selection import KFold

import fsearch as fs

_BATCH_SIZE = 4096
_MAX_COMBINATIONS = 10**7


@attrs.frozen
class BackwardIntervals(fs.Strategy):
    """Backward interval PLS: remove the least useful band until `min_size` is reached.

    Unlike `fs.Backward`, it continues after a removal that worsens the score. The result is the
    best subset of any size.
    """

    def search(self, evaluator: fs.Evaluator, rng: np.random.Generator) -> None:
        """Score every single-band removal at each size and apply the best.

        Parameters
        ----------
        evaluator : Evaluator
            Scores subsets and records the best one.
        rng : numpy.random.Generator
            The search's random number generator.
        """
        subset = np.union1d(evaluator.included, evaluator.free)
        evaluator.cost(subset)
        while len(subset) > evaluator.min_size:
            subset = evaluator.removals(subset, any_size=True).best.subset


@attrs.frozen
class SynergyIntervals(fs.Strategy):
    """Synergy interval PLS: score every combination of `size` bands.

    Parameters
    ----------
    size : int
        The number of bands to add to the included ones, clipped to the search's size
        limits. 1 is standard interval PLS.
    """

    size: int = attrs.field(default=2, validator=fs.whole(1))

    def search(self, evaluator: fs.Evaluator, rng: np.random.Generator) -> None:
        """Score all combinations in batches.

        Parameters
        ----------
        evaluator : Evaluator
            Scores subsets and records the best one.
        rng : numpy.random.Generator
            The search's random number generator.
        """
        included, free = tuple(evaluator.included.tolist()), evaluator.free.tolist()
        subset_size = min(max(len(included) + self.size, evaluator.min_size), evaluator.max_size)
        size = subset_size - len(included)
        if math.comb(len(free), size) > _MAX_COMBINATIONS and not evaluator.has_budget:
            raise fs.InputError(
                f"SynergyIntervals: {len(free)} bands have over {_MAX_COMBINATIONS:,} "
                f"combinations of {size}. Use fewer bands, as in fs.Wavelengths(n_bands=20), "
                "decrease size, or set max_evaluations."
            )
        subsets = (included + bands for bands in combinations(free, size))
        while batch := list(islice(subsets, _BATCH_SIZE)):
            evaluator.subsets(np.array(batch))


def interval_pls(
    mode: str = "forward",
    n_bands: int = 20,
    *,
    size: int = 2,
    max_components: int = 10,
    cv: Any = None,
    **options: Any,
) -> fs.Search:
    """Create an interval PLS search: equal-width bands, scored by the RMSECV of PLS.

    Parameters
    ----------
    mode : {"single", "forward", "backward", "synergy"}
        The interval PLS variant.
    n_bands : int
        The number of bands.
    size : int
        The number of bands in a combination, for "synergy".
    max_components : int
        The maximum number of PLS components; each subset is scored with its best count.
    cv : int or splitter, optional
        The default is five shuffled folds that do not split any group.
    **options
        Passed to `fs.Search`. A `space` replaces the equal-width bands.

    Returns
    -------
    Search
        The configured search.

    Examples
    --------
    >>> import fsearch as fs
    >>> data = fs.datasets.make_spectra()
    >>> len(interval_pls("synergy", size=3).run(data.X, data.y).subset)
    3
    """
    strategies = {
        "single": SynergyIntervals(1),
        "forward": fs.Forward(),
        "backward": BackwardIntervals(),
        "synergy": SynergyIntervals(size),
    }
    if mode not in strategies:
        raise fs.InputError(f"interval_pls: mode must be one of {list(strategies)}, got {mode!r}.")
    folds = KFold(5, shuffle=True) if cv is None else cv
    return fs.Search(
        objective=fs.CVRMSE(fs.PLS(max_components), cv=folds),
        strategy=strategies[mode],
        **{"space": fs.Wavelengths(n_bands=n_bands), **options},
    )

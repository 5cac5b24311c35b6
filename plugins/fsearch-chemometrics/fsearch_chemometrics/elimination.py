"""Strategies that eliminate wavelengths by their PLS coefficients."""

import attrs
import numpy as np

import fsearch as fs

from .rankers import CoefficientMagnitude, Reliability, rank_units


@attrs.frozen
class CARS(fs.Strategy):
    """Competitive adaptive reweighted sampling.

    Each round fits PLS to a resample of the rows and retains the units with the largest
    absolute coefficients; their count decreases exponentially from all units to two (or
    `min_size`). The retained units are then sampled with replacement, in proportion to their
    coefficients, and unsampled units are removed. The objective selects among the subsets of
    all rounds.

    Parameters
    ----------
    n_components : int
        The number of PLS components, capped by the rank of X.
    n_rounds : int
        The number of elimination rounds.
    share : float
        The fraction of the rows (or of the groups, if any) in each resample.
    sampling : bool
        False selects the simplified method, which samples neither rows nor units.
    """

    n_components: int = attrs.field(default=10, validator=fs.whole(1))
    n_rounds: int = attrs.field(default=50, validator=fs.whole(2))
    share: float = attrs.field(default=0.9, validator=fs.number(0.1, 1))
    sampling: bool = attrs.field(default=True, validator=fs.one_of(True, False))

    def search(self, evaluator: fs.Evaluator, rng: np.random.Generator) -> None:
        """Run the elimination rounds and score the subset of each.

        Parameters
        ----------
        evaluator : Evaluator
            Scores subsets and records the best one.
        rng : numpy.random.Generator
            The search's random number generator.
        """
        included, remaining = evaluator.included, evaluator.free
        min_count = max(0, evaluator.min_size - len(included))
        final_count = min(max(2, min_count), evaluator.max_size - len(included))
        subsets = [included]
        if final_count:
            subsets.append(np.concatenate([included, remaining]))
            ranker = CoefficientMagnitude(self.n_components)
            for count in np.ceil(np.geomspace(len(remaining), final_count, self.n_rounds)).astype(
                int
            ):
                if self.sampling:
                    ranker = CoefficientMagnitude(
                        self.n_components, self.share, int(rng.integers(2**63))
                    )
                elif count == len(remaining):
                    continue
                remaining, magnitudes = rank_units(evaluator, remaining, ranker)
                remaining, magnitudes = remaining[:count], magnitudes[:count]
                if self.sampling and magnitudes.any():
                    sampled_mask = (
                        rng.multinomial(len(evaluator.free), magnitudes / magnitudes.sum()) > 0
                    )
                    # If too few units were sampled, add the best unsampled ones.
                    remaining = remaining[
                        np.argsort(~sampled_mask, kind="stable")[
                            : max(final_count, sampled_mask.sum())
                        ]
                    ]
                subsets.append(np.concatenate([included, remaining]))
        # Small subsets usually score best, so evaluate them first in case the budget ends.
        evaluator.subsets(subsets[::-1])


@attrs.frozen
class MCUVE(fs.Strategy):
    """Monte Carlo uninformative variable elimination.

    Units are ranked by `Reliability`, and the objective selects the best prefix of the ranking.

    Parameters
    ----------
    n_components : int
        The number of PLS components, capped by the rank of X.
    n_resamples : int
        The number of models to fit.
    share : float or None
        The fraction of the rows (or of the groups, if any) in each resample. None selects a
        jackknife that omits each of `n_resamples` consecutive blocks once.
    n_sizes : int
        The maximum number of subset sizes to score, spaced geometrically between `min_size`
        and `max_size`.
    """

    n_components: int = attrs.field(default=10, validator=fs.whole(1))
    n_resamples: int = attrs.field(default=200, validator=fs.whole(2))
    share: float | None = attrs.field(default=0.75, validator=fs.number(0.1, 0.99, optional=True))
    n_sizes: int = attrs.field(default=50, validator=fs.whole(2))

    def search(self, evaluator: fs.Evaluator, rng: np.random.Generator) -> None:
        """Rank the free units and score prefixes of the ranking.

        Parameters
        ----------
        evaluator : Evaluator
            Scores subsets and records the best one.
        rng : numpy.random.Generator
            The search's random number generator.
        """
        ranker = Reliability(self.n_components, self.n_resamples, self.share)
        order = np.concatenate(
            [evaluator.included, rank_units(evaluator, evaluator.free, ranker)[0]]
        )
        sizes = np.arange(evaluator.min_size, evaluator.max_size + 1)
        if len(sizes) > self.n_sizes:
            sizes = np.unique(np.geomspace(sizes[0], sizes[-1], self.n_sizes).round().astype(int))
        evaluator.subsets([order[:size] for size in sizes])

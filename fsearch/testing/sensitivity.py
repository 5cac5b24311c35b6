"""Checks that an objective reads the sample weights and the columns of each unit."""

from typing import Any

import attrs
import numpy as np

from ..core.objective import Objective
from ..data.samples import Samples
from ..data.table import Table
from ..runner.batch import Subsets
from ..runner.outcome import score_individually
from ..spaces.wavelengths import Wavelengths
from ..utils.errors import InputError
from .common import assert_true, check_rule, make_isolated_problem

_BAND_INDEX, _BAND_COLUMNS = 2, [4, 5]


def check_weights_are_used(objective: Objective, samples: Samples, space: Any) -> None:
    """Check that weights change a score that depends on y, unless they raise `InputError`."""
    rng, n_rows = np.random.default_rng(0), len(samples.y)
    n_units = min(make_isolated_problem(samples, space).n_units, 6)
    subsets = [[unit] for unit in range(n_units)] + [list(range(n_units))]
    unweighted = attrs.evolve(samples, sample_weight=None)
    weighted = attrs.evolve(samples, sample_weight=rng.uniform(0.2, 5.0, n_rows))
    shuffled = attrs.evolve(unweighted, y=rng.permutation(samples.y))
    with check_rule(objective, "sample weights are used or rejected"):
        if _scores_differ(objective, space, subsets, unweighted, weighted) is False:
            assert_true(
                not _scores_differ(objective, space, subsets, unweighted, shuffled),
                "sample_weight changed no score. Use problem.sample_weight, or raise "
                "fs.InputError if it is not None.",
            )


def check_units_are_expanded(objective: Objective, samples: Samples) -> None:
    """Check that a band's score depends on its columns, unless bands raise `InputError`."""
    if not samples.table.is_numeric or samples.table.shape[1] <= max(_BAND_COLUMNS):
        return
    X = samples.table.to_array()
    permuted = X.copy()
    permuted[:, _BAND_COLUMNS] = np.random.default_rng(0).permutation(X[:, _BAND_COLUMNS])
    variants = [attrs.evolve(samples, table=Table.from_data(data)) for data in (X, permuted)]
    with check_rule(objective, "units are mapped to their columns"):
        if (
            _scores_differ(objective, Wavelengths(band_width=2), [[_BAND_INDEX]], *variants)
            is False
        ):
            assert_true(
                not _scores_differ(objective, "Columns", [_BAND_COLUMNS], *variants),
                f"with bands of 2 columns, the score of unit {_BAND_INDEX} does not depend on "
                f"its columns {_BAND_COLUMNS}. Use problem.units.columns(subset).",
            )


def _scores_differ(
    objective: Objective, space: Any, subsets: list[list[int]], *variants: Samples
) -> bool | None:
    """Return whether two variants of the data score differently; None if one is not scored."""
    try:
        scorers = [objective.bind(make_isolated_problem(samples, space)) for samples in variants]
        first, second = (score_individually(s.score, Subsets.from_lists(subsets)) for s in scorers)
    except InputError:
        return None
    is_scored = np.isfinite(first) & np.isfinite(second)
    if not is_scored.any():
        return None
    return not np.allclose(first[is_scored], second[is_scored], rtol=1e-12, atol=0)

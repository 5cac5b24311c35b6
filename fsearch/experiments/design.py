"""What an assessment holds out and how it is judged, validated before any search."""

import secrets
from numbers import Integral
from typing import Any

import attrs
import pandas as pd

from ..data.samples import Samples
from ..utils.errors import InputError
from .fixed_split import FixedTestSet, prepare_test_set
from .holdout import check_has_model, is_classification_task
from .outer_folds import OuterFolds, draw_outer_folds
from .scoring import Metric, find_objective_scoring, resolve_metric
from .specimens import add_detected_groups


@attrs.frozen(eq=False, kw_only=True)
class ValidationDesign:
    """A method with its training samples, its metric, and either outer folds or a test set."""

    method: Any
    estimator: Any
    samples: Samples
    metric: Metric
    seed: int
    outer: OuterFolds | None = None
    test: FixedTestSet | None = None
    notes: tuple[str, ...] = ()


def design_validation(
    method: Any,
    samples: Samples,
    *,
    ids: pd.Index | None = None,
    cv: Any = None,
    test: Any = None,
    scoring: Any = None,
    estimator: Any = None,
    allow_shared_specimens: bool = False,
    random_state: int | None = 0,
) -> ValidationDesign:
    """Detect replicates, and resolve the arguments of `assess`. `ids` are the sample IDs."""
    seed, classes = _resolve_seed(random_state), is_classification_task(method, samples, estimator)
    samples, notes = add_detected_groups(samples, ids, classes=classes)
    metric = resolve_metric(
        scoring, samples, classes=classes, default=find_objective_scoring([method]), model=estimator
    )
    outer = test_set = None
    if test is None:
        try:
            outer = draw_outer_folds([method], samples, cv, seed, classes=classes)
        except InputError as error:
            message = t"{error} {notes[0]}" if notes else t"{error}"
            raise InputError(message, parameters=["cv"]) from error
        notes += outer.notes
    else:
        test_set = prepare_test_set(
            test, samples, ids, classes=classes, allow_shared=allow_shared_specimens
        )
        notes += test_set.notes
    check_has_model(
        method, samples if outer is None else samples.take(outer.folds[0][0]), estimator
    )
    return ValidationDesign(
        method=method,
        estimator=estimator,
        samples=samples,
        metric=metric,
        seed=seed,
        outer=outer,
        test=test_set,
        notes=notes,
    )


def _resolve_seed(random_state: Any) -> int:
    if random_state is None:
        return secrets.randbits(32)
    if not isinstance(random_state, Integral) or not 0 <= int(random_state) < 2**32:
        raise InputError(
            f"random_state must be an integer in [0, 2**32) or None, got {random_state!r}."
        )
    return int(random_state)

"""Nested validation: the error of a whole selection method on held-out samples."""

import operator
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, cast

import attrs
import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..data.folds import Fold, get_test_indices
from ..data.samples import Samples, check_row_labels
from ..search.base import BaseResult, Method
from ..storage.fingerprint import compute_fingerprint
from ..utils.errors import InputError
from ..utils.files import FilePath
from ..utils.job_count import get_worker_count
from ..utils.messages import Note, deduplicate_notes
from ..utils.parallel import map_in_parallel
from ..utils.progress import Progress
from .assessment import Assessment
from .defaults import count_specimens
from .design import ValidationDesign, design_validation
from .fixed_split import split_samples
from .holdout import (
    FoldOutcome,
    check_method,
    evaluate_fitted,
    evaluate_fold,
    fit_method,
)
from .predictions import HeldOutPredictions
from .specimens import get_row_ids


def assess(
    method: Any,
    X: Any,
    y: Any = None,
    *,
    cv: Any = None,
    test: Any = None,
    groups: Any = None,
    times: Any = None,
    sample_weight: Any = None,
    scoring: Any = None,
    allow_shared_specimens: bool = False,
    estimator: Any = None,
    baseline: bool = True,
    result: Any = None,
    checkpoint: FilePath | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
    progress: bool = True,
) -> Assessment:
    """Estimate how well a method predicts new samples, with and without its selection.

    Preprocessing, space, search and model are all refitted in each outer fold. Ctrl-C stops the
    whole assessment.

    Parameters
    ----------
    method : Search, Ensemble, or scikit-learn selector or model
        The method to assess.
    X : array or frame of shape (n_samples, n_features), or Dataset
        The features. A `Dataset` also supplies y, `groups`, `times` and any test split.
    y : array of shape (n_samples,) or (n_samples, n_targets)
        The target.
    cv : int, splitter or iterable of (train, test) indices, optional
        The outer folds. By default there are five: forward in time with `times`, contiguous if
        the target is serially correlated, and otherwise shuffled, stratified and grouped. An
        integer gives scikit-learn's unshuffled folds.
    test : (X, y), Dataset or boolean mask of the rows, optional
        A fixed test set, in place of `cv`. Its rows from training specimens are left out.
    groups : array of shape (n_samples,) or False, optional
        Each row's specimen, which stays on one side of every inner and outer split. By default
        replicates are detected; False declares the rows independent.
    times : array of shape (n_samples,), optional
        Each row's date, for folds that go forward in time.
    sample_weight : array of shape (n_samples,), optional
        Row weights, for the fits and the held-out metrics.
    scoring : str or scikit-learn scorer, optional
        The metric of the verdict and the interval. By default it is the objective's own
        `scoring`, or else RMSE or accuracy.
    allow_shared_specimens : bool
        Accept test rows from training specimens, as in instrument transfer.
    estimator : scikit-learn model, optional
        Predicts from the selection. It is required where the objective has no model.
    baseline : bool
        Also fit the method without its selection, on the same folds.
    result : Result or EnsembleResult, optional
        An existing run of `method` on all of X and y, which is reused.
    checkpoint : path, optional
        A checkpoint file for the folds' searches, from which they resume after termination.
    n_jobs : int, optional
        The number of workers for the folds, as in joblib. The metrics do not depend on it.
    random_state : int or None
        Seeds an unseeded splitter or scikit-learn method. A search
        uses its `random_state`.
    progress : bool
        Show a progress bar, in a terminal or notebook, after one second.

    Returns
    -------
    Assessment
        The held-out predictions and metrics, the baseline and the selection stability.

    Examples
    --------
    >>> import fsearch as fs
    >>> data = fs.datasets.make_spectra()
    >>> search = fs.Search(
    ...     space=fs.Wavelengths(n_bands=20), objective=fs.CVRMSE(fs.PLS(8)), strategy="forward"
    ... )
    >>> assessment = fs.assess(search, data.X, data.y)
    >>> assessment.r2 > 0.9
    True
    """
    check_method(method, estimator)
    if not isinstance(X, Dataset):
        X = Dataset(X, y, groups, times=times)
    elif y is not None:
        raise InputError("X is a Dataset, which has its own y. Omit y.")
    data = attrs.evolve(
        X, groups=X.groups if groups is None else groups, times=X.times if times is None else times
    )
    samples, ids = Samples.from_dataset(data, sample_weight), get_row_ids(data.X)
    test = data.is_test if test is None and cv is None else test
    if getattr(test, "dtype", None) == np.bool_:
        check_row_labels(data.X, test=test)
        samples, ids, test = split_samples(samples, ids, np.asarray(test))
    design = design_validation(
        method,
        samples,
        ids=ids,
        cv=cv,
        test=test,
        scoring=scoring,
        estimator=estimator,
        allow_shared_specimens=allow_shared_specimens,
        random_state=random_state,
    )
    return run_assessment(
        design,
        target_names=tuple(data.y.columns) if hasattr(data.y, "columns") else None,
        baseline=baseline,
        result=result,
        checkpoint=checkpoint,
        n_jobs=n_jobs,
        progress=progress,
    )


def run_assessment(
    design: ValidationDesign,
    *,
    target_names: Sequence[Any] | None = None,
    baseline: bool = True,
    result: Any = None,
    checkpoint: FilePath | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Assessment:
    """Run `assess` for a validated design. `target_names` has a name for each column of y."""
    start_time, samples = time.perf_counter(), design.samples
    if n_jobs is not None:
        get_worker_count(n_jobs)
    fitted = _validate_result(result, design)
    # A reused worker may have a different working directory.
    path = None if checkpoint is None else Path(checkpoint).expanduser().absolute()
    if (outer := design.outer) is not None:
        task = partial(
            evaluate_fold,
            design.method,
            samples,
            estimator=design.estimator,
            seed=design.seed,
            baseline=baseline,
            checkpoint=path,
        )
        outcomes = _run_folds(task, outer.folds, len(samples.y), n_jobs, progress)
        held_out = HeldOutPredictions.from_outcomes(
            samples, get_test_indices(outer.folds), outcomes
        )
        n_train = float(np.mean([_count_specimens(samples, train) for train, _ in outer.folds]))
        n_test = _count_specimens(samples, held_out.rows)
        if outer.sequence is not None:
            naive = outer.predict_naively(samples.y)
            held_out = attrs.evolve(held_out, sequence=outer.sequence[held_out.rows], naive=naive)
    else:
        assert design.test is not None
        if fitted is None:
            fitted = fit_method(
                design.method,
                samples,
                design.estimator,
                seed=design.seed,
                n_jobs=n_jobs,
                progress=progress,
                checkpoint=path,
            )
        test_samples, rows, _ = design.test
        outcomes = [evaluate_fitted(fitted, test_samples.take(rows), baseline=baseline)]
        held_out = HeldOutPredictions.from_outcomes(test_samples, [rows], outcomes)
        n_train, n_test = count_specimens([samples]), _count_specimens(test_samples, rows)
    return Assessment(
        validation=design,
        targets=tuple(target_names or get_target_names(samples)),
        held_out=attrs.evolve(held_out, test_train_ratio=n_test / n_train),
        outcomes=tuple(outcomes),
        seconds=time.perf_counter() - start_time,
        notes=deduplicate_notes(
            [
                *design.notes,
                *_compare_groups(fitted, samples),
                *(note for outcome in outcomes for note in outcome.notes),
            ]
        ),
        n_jobs=n_jobs,
        full_fit=fitted,
    )


def _count_specimens(samples: Samples, rows: np.ndarray) -> int:
    return len(pd.unique(rows if samples.groups is None else samples.groups[rows]))


def _run_folds(
    task: Callable[[Fold], FoldOutcome],
    folds: Sequence[Fold],
    n_rows: int,
    n_jobs: int | None,
    progress: bool,
) -> list[FoldOutcome]:
    outcomes: list[FoldOutcome] = []
    with (
        Progress("Assessing", "folds", len(folds), progress) as progress_bar,
        closing(map_in_parallel(operator.call, folds, task, n_jobs=n_jobs)) as pending_outcomes,
    ):
        try:
            for outcome in pending_outcomes:
                outcomes.append(outcome)
                progress_bar.update(len(outcomes))
        except Exception as error:
            error.add_note(
                "fsearch: this error occurred in an outer fold, which trains on about "
                f"{len(folds[0][0])} of the {n_rows} rows."
            )
            raise
    return outcomes


def _compare_groups(fitted: Any, samples: Samples) -> tuple[str, ...]:
    if fitted is None or fitted.samples.groups is not None or samples.groups is None:
        return ()
    text = "The given result was selected without groups. Omit it to select with these groups."
    return (Note(text, "result_without_groups"),)


def _have_equal_features(stored: np.ndarray, given: np.ndarray) -> bool:
    if stored.shape != given.shape:
        return False
    is_stored = ~np.isnan(stored).all(axis=0)  # a saved result omits its excluded columns
    return np.array_equal(stored[:, is_stored], given[:, is_stored], equal_nan=True)


def _validate_result(result: Any, design: ValidationDesign) -> Any:
    """Raise unless `result` is the run of this method on these rows."""
    if result is None:
        return None
    samples, method = design.samples, design.method
    if not isinstance(result, BaseResult) or not (
        np.array_equal(result.samples.y, samples.y)
        and _have_equal_features(result.samples.table.values, samples.table.values)
        and np.array_equal(
            np.asarray(result.samples.sample_weight), np.asarray(samples.sample_weight)
        )
    ):
        raise InputError("result must be the method's run on this X and y. Omit it to rerun.")
    if isinstance(method, Method) and method.random_state is None:
        method = attrs.evolve(cast(Any, method), random_state=result.search.random_state)
    if (
        result.search is not method
        and len({compute_fingerprint(x, warn=False) for x in (method, result.search)}) > 1
    ):
        raise InputError(
            f"result is the run of another method, {result.search!r}. Pass result.search as the "
            "method, or omit result."
        )
    has_estimator = result.members[0].estimator is design.estimator
    return result if has_estimator else result.with_model(design.estimator)


def get_target_names(samples: Samples) -> tuple[Any, ...]:
    """Return the name of a single target, or "y0", "y1", ... for several."""
    if samples.y.ndim > 1:
        return tuple(f"y{index}" for index in range(samples.y.shape[1]))
    return (samples.target_name,)

"""Replicate detection for samples that come without groups."""

from typing import Any

import attrs
import pandas as pd

from ..data.replicates import detect_replicates
from ..data.samples import Samples, get_index_times
from ..statistics.discrete import has_classes
from ..utils.messages import Note, Parameter


def get_row_ids(X: Any) -> pd.Index | None:
    """Return a frame's index if it holds sample IDs, and not row numbers or dates."""
    index = X.index if isinstance(X, pd.DataFrame) else None
    if index is None or get_index_times(X) is not None or index.dtype.kind in "mM":
        return None
    if isinstance(index, pd.MultiIndex):  # such as (specimen, scan)
        return pd.Index(["_".join(map(str, labels)) for labels in index])
    # Unnamed integers repeat after pd.concat, without naming one specimen.
    return index if index.name is not None or index.dtype.kind == "O" else None


def add_detected_groups(
    samples: Samples, ids: pd.Index | None, *, classes: bool
) -> tuple[Samples, tuple[str, ...]]:
    """Return the samples with their replicates grouped, and a note if there are any."""
    if samples.groups is not None or samples.has_independent_rows:
        return samples, ()
    classes = classes or has_classes(samples)
    replicates = detect_replicates(samples.table.values, samples.y, has_classes=classes, ids=ids)
    if replicates is None:
        return samples, ()
    note = Note(
        t"Rows with {replicates.evidence} are treated as replicates of "
        t"{len(pd.unique(replicates.groups))} specimens. {Parameter('groups', False)} declares "
        t"them independent.",
        "replicates",
    )
    return attrs.evolve(samples, groups=replicates.groups), (note,)

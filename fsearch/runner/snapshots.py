"""Stores the state of a compiled proof in the checkpoint journal, and restores it."""

import zlib
from typing import Any

import numpy as np

from .archive import unpack_bitset
from .batch import Subsets
from .subtree import Subtree

_MIN_INTERVAL_SECONDS, _MAX_INTERVAL_SECONDS = 1.0, 60.0


class ProofSnapshots:
    """A snapshot has the frontier, the evaluation count and the incumbents that pruned the rest."""

    def __init__(self, tree: Subtree, search_name: str) -> None:
        self._runner, self._budget = tree.runner, tree.budget
        self._n_initial = self._n_saved = tree.budget.n_evaluations
        self._save_time = tree.budget.elapsed_seconds
        unit_hash = zlib.crc32(np.concatenate([tree.forced, [-1], tree.free]).astype("<i8").data)
        self._name = f"{search_name}:{self._n_initial}:{unit_hash}:{tree.proof.each_size}"

    @property
    def is_due(self) -> bool:
        elapsed = self._budget.elapsed_seconds
        interval = min(max(elapsed / 100, _MIN_INTERVAL_SECONDS), _MAX_INTERVAL_SECONDS)
        return elapsed >= self._save_time + interval

    def save(self, frontier: list[Any]) -> None:
        runner, count = self._runner, self._budget.n_evaluations
        self._save_time = self._budget.elapsed_seconds
        # A subset that raised must be retried, so no later state is stored.
        if runner.journal is None or runner.first_error is not None or count == self._n_saved:
            return
        archive, self._n_saved = runner.archive, count
        incumbents = [
            (int(index), cost, unpack_bitset(bits).tolist())
            for (cost, index, _), bits in zip(*archive.get_path(), strict=True)
            if index > self._n_initial
        ]
        incumbents += [
            (count, archive.costs[size], unpack_bitset(archive.bits[size]).tolist())
            for size in np.flatnonzero(np.isfinite(archive.costs))
            if runner.limits.min_size <= size <= runner.limits.max_size
        ]
        runner.journal.append_snapshot(self._name, [count, incumbents, frontier])

    def restore(self) -> list[Any] | None:
        """Restore the last valid snapshot within the budget; return its frontier, or None."""
        runner, budget = self._runner, self._budget
        if runner.journal is None:
            return None
        latest = None
        for snapshot in runner.journal.read_snapshots(self._name):
            if snapshot[0] <= (budget.evaluation_limit or snapshot[0]):
                latest = snapshot
        if latest is None:
            return None
        count, incumbents, frontier = latest
        batches = [Subsets.from_lists([subset]) for _, _, subset in incumbents]
        for batch, (_, cost, _) in zip(batches, incumbents, strict=True):
            if not runner.is_score_current(batch, runner.archive.sign * cost):
                return None
        for batch, (index, _, _) in zip(batches, incumbents, strict=True):
            budget.consume_evaluations(index - budget.n_evaluations)
            runner.rescore_batch(batch)
        budget.consume_evaluations(count - budget.n_evaluations)
        runner.n_replayed += count - self._n_initial
        self._n_saved = count
        return frontier

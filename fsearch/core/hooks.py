"""The pluggy hooks through which plugins register components."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import pluggy

GROUP = "fsearch"


hookimpl = pluggy.HookimplMarker(GROUP)


_hookspec = pluggy.HookspecMarker(GROUP)


class Hooks:
    """Each hook lists components: classes, objects, or "module:Name" to import on first use."""

    @_hookspec
    def fsearch_spaces(self) -> Iterable[Any] | None: ...

    @_hookspec
    def fsearch_objectives(self) -> Iterable[Any] | None: ...

    @_hookspec
    def fsearch_strategies(self) -> Iterable[Any] | None: ...

    @_hookspec
    def fsearch_rankers(self) -> Iterable[Any] | None: ...

    @_hookspec
    def fsearch_fast_paths(self) -> Mapping[Any, Any] | None:
        """Maps an estimator class, or "module:Class", to a function (or "module:function") of
        ``(estimator, validation)`` that gives a Scorer, or None for unsupported parameters."""

    @_hookspec
    def fsearch_renderers(self) -> Mapping[Any, Any] | None:
        """Maps a class, or "module:Class", to an object (or "module:name") that has
        ``write_report(subject, path)`` and ``render_notebook_html(subject)``."""

    @_hookspec
    def fsearch_readers(self) -> Mapping[str, Any] | None:
        """Maps a file suffix (".spc", or ".#" for any number) to a function (or "module:function")
        of a path. It returns a DataFrame with one row per spectrum and the axis as columns."""

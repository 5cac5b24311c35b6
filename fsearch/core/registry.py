"""Components by name. Plugins, and fsearch itself, register them through pluggy hooks."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Callable, Iterable
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import attrs
import pluggy

from ..utils.errors import InputError, PluginError, suggest_names
from .hooks import GROUP, Hooks

if TYPE_CHECKING:
    from .objective import Objective
    from .ranker import Ranker
    from .space import Space
    from .strategy import Strategy

KINDS = {
    "space": "fsearch_spaces",
    "objective": "fsearch_objectives",
    "strategy": "fsearch_strategies",
    "ranker": "fsearch_rankers",
}
_HOOKS = {
    **KINDS,
    "fast path": "fsearch_fast_paths",
    "renderer": "fsearch_renderers",
    "reader": "fsearch_readers",
}


@attrs.frozen
class Registration:
    """One component, not yet imported."""

    kind: str
    name: str
    target: Any
    plugin: str

    def load(self) -> Any:
        if not isinstance(self.target, str):
            return self.target
        try:
            return resolve_name(self.target)
        except Exception as error:
            raise PluginError(
                f"The {self.kind} {self.name!r} of the plugin {self.plugin} cannot be loaded: "
                f"{type(error).__name__}: {error}. Fix or reinstall the plugin."
            ) from error


class Registry:
    """The registered components, and the error of each plugin that failed to load."""

    def __init__(self, plugin_entry_points: Iterable[EntryPoint] = ()) -> None:
        self.entries: list[Registration] = []
        self.load_errors: dict[str, str] = {}
        for entry_point in plugin_entry_points:
            plugin = (
                f"{entry_point.dist.name} ({entry_point.value})"
                if entry_point.dist
                else entry_point.value
            )
            try:
                self.add_plugin(entry_point.load(), plugin)
            except Exception as error:
                self.load_errors[plugin] = f"{type(error).__name__}: {error}"

    def add_plugin(self, hooks: object, plugin: str) -> None:
        """Read a module or object with hook implementations."""
        # A manager for each plugin isolates a plugin's errors from the others.
        manager = pluggy.PluginManager(GROUP)
        manager.add_hookspecs(Hooks)
        manager.register(hooks)
        manager.check_pending()
        entries = []
        for kind, hook in _HOOKS.items():
            for hook_result in getattr(manager.hook, hook)():
                for item in hook_result:
                    if kind not in KINDS:
                        entries.append(
                            Registration(kind, _get_class_path(item), hook_result[item], plugin)
                        )
                    else:
                        entries.append(Registration(kind, _get_component_name(item), item, plugin))
        self.entries += entries

    def find(self, kind: str, name: str) -> Any:
        """Return the component of this name, ignoring letter case, hyphens and underscores."""
        candidates = [entry for entry in self.entries if entry.kind == kind]
        matches = [
            entry for entry in candidates if normalize_name(entry.name) == normalize_name(name)
        ]
        if not matches:
            message = f"There is no {kind} named {name!r}. "
            message += suggest_names(name, [entry.name for entry in candidates])
            for plugin, reason in self.load_errors.items():
                message += f" The plugin {plugin} could not be loaded: {reason}."
            raise (PluginError if self.load_errors else InputError)(message)
        return _get_unique_registration(matches).load()

    def get_fast_path(self, estimator: object) -> Callable[..., Any] | None:
        """Return the builder registered for exactly this estimator's class, not a base class."""
        return self._find_by_class("fast path", type(estimator))

    def get_renderer(self, subject: object) -> Any:
        """Return the report renderer of the subject's nearest class that has one."""
        renderers = (self._find_by_class("renderer", cls) for cls in type(subject).__mro__)
        return next(filter(None, renderers))

    def get_reader(self, suffix: str) -> Callable[..., Any] | None:
        """Return the file reader registered for a suffix, ignoring letter case."""
        matches = [
            entry
            for entry in self.entries
            if entry.kind == "reader" and entry.name.lower() == suffix.lower()
        ]
        return _get_unique_registration(matches).load() if matches else None

    def _find_by_class(self, kind: str, cls: type) -> Any:
        matches = []
        for entry in self.entries:
            if entry.kind == kind:
                module, _, name = entry.name.partition(":")
                if getattr(sys.modules.get(module), name, None) is cls:
                    matches.append(entry)
        return _get_unique_registration(matches).load() if matches else None


def _get_unique_registration(matches: list[Registration]) -> Registration:
    first = matches[0]
    if any(entry.target != first.target for entry in matches):
        hint = "Pass the object instead of its name, or remove" if first.kind in KINDS else "Remove"
        raise PluginError(
            f"The {first.kind} {first.name!r} is registered by "
            f"{' and by '.join(entry.plugin for entry in matches)}. {hint} one of them."
        )
    return first


def normalize_name(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).casefold()


def _get_component_name(component: Any) -> str:
    if isinstance(component, str):
        return re.split(r"[:.]", component)[-1]
    if isinstance(component, type):
        return component.__name__
    return getattr(component, "label", type(component).__name__)


def _get_class_path(estimator: Any) -> str:
    return (
        estimator if isinstance(estimator, str) else f"{estimator.__module__}:{estimator.__name__}"
    )


@functools.cache
def get_registry() -> Registry:
    """Return the components of every installed plugin, and those passed to `register`."""
    return Registry(entry_points(group=GROUP))


def _get_base_class(kind: str) -> type:
    return resolve_name(f"{__package__}.{kind}:{kind.capitalize()}")


def register(component: Any, name: str | None = None) -> Any:
    """Register a component from a script or notebook by name. It also works as a decorator.

    Registering the same definition again, as a rerun cell does, replaces the earlier entry.

    Parameters
    ----------
    component : Space, Objective, Strategy or Ranker
        A class or an instance.
    name : str, optional
        The name to register; by default that of the class or function.

    Returns
    -------
    object
        The component, unchanged.
    """
    cls = component if isinstance(component, type) else type(component)
    kind = next((kind for kind in KINDS if issubclass(cls, _get_base_class(kind))), None)
    if kind is None:
        raise InputError(f"{component!r} is not a Space, Objective, Strategy or Ranker.")
    origin = getattr(component, "function", cls)
    qualified_name = f"{origin.__module__}.{getattr(origin, '__qualname__', cls.__qualname__)}"
    new = Registration(kind, name or _get_component_name(component), component, qualified_name)
    entries = get_registry().entries
    same_name_entries = [
        old
        for old in entries
        if (old.kind, normalize_name(old.name)) == (kind, normalize_name(new.name))
    ]
    _get_unique_registration(
        [*(old for old in same_name_entries if old.plugin != qualified_name), new]
    )
    entries[:] = [*(old for old in entries if old not in same_name_entries), new]
    return component


def resolve_component(kind: str, component: Any) -> Any:
    """Return a component instance, from itself, its class or its registered name."""
    if isinstance(component, str):
        component = get_registry().find(kind, component)
    base_class = _get_base_class(kind)
    if isinstance(component, type) and issubclass(component, base_class):
        try:
            return component()
        except TypeError as error:
            name = component.__name__
            raise InputError(f"{name} needs parameters ({error}). Write {name}(...).") from error
    if not isinstance(component, base_class):
        hint = f"Pass a {base_class.__name__} or a registered name."
        if kind == "objective" and hasattr(component, "fit"):
            hint = "Wrap a model as fs.CVRMSE(model) or fs.CVScore(model)."
        elif kind == "objective" and callable(component):
            hint = 'Decorate a function with @fs.objective(direction="minimize") or "maximize".'
        raise InputError(f"{kind}={component!r} is not a valid {kind}. {hint}")
    return component


def to_space(space: Any) -> Space:
    return resolve_component("space", space)


def as_objective(objective: Any) -> Objective:
    """Convert a parameter to an objective. Use it as an attrs converter.

    Parameters
    ----------
    objective : Objective, class or str
        An instance, a class with no required parameters, or a registered name.

    Returns
    -------
    Objective
        The instance.
    """
    return resolve_component("objective", objective)


def to_strategy(strategy: Any) -> Strategy:
    return resolve_component("strategy", strategy)


def as_ranker(ranker: Any) -> Ranker:
    """Convert a parameter to a ranker. Use it as an attrs converter.

    Parameters
    ----------
    ranker : Ranker, class or str
        An instance, a class with no required parameters, or a registered name.

    Returns
    -------
    Ranker
        The instance.
    """
    return resolve_component("ranker", ranker)

"""The allowlist of code that a saved file may reference. Nothing else is imported or called."""

import importlib
import re
import sys
from typing import Any

import numpy as np

from ..core.component import Component
from ..core.objective import FunctionObjective
from .versions import get_distributions

_TRUSTED_PACKAGES = {"fsearch", "sklearn"}
_TRUSTED_REQUIREMENT_PATTERN = re.compile(
    r"(fsearch[-_]core|scikit[-_]learn)(?![-\w])", re.IGNORECASE
)
_SCRIPT_MODULE_PATTERN = re.compile(
    r"__main__|setup|conftest|tests?|test_.*|examples?|scripts?|externals"
)
# Functions without side effects, by module.
_PURE_FUNCTION_PATTERNS = {
    "builtins": "object|bool|int|float|str",
    "numpy": "diff|gradient|mean|median|number|floating|integer|u?int\\d+|float\\d+",
    "scipy.signal": "savgol_filter|detrend",
    "sklearn.feature_selection": "chi2|[fr]_(classif|regression)|mutual_info_\\w+",
    "sklearn.metrics": "\\w+_(score|error|loss|deviance|corrcoef)",
    "sklearn.preprocessing": "normalize|(minmax_|maxabs_|robust_)?scale",
}
_FACTORY_FUNCTIONS = {"sklearn.metrics:make_scorer", "sklearn.compose:make_column_selector"}


class UnresolvedReferenceError(Exception):
    """The stored `name` refers to code that is absent, not allowed or incompatible."""

    def __init__(self, name: str, cause: object = "not found or not allowed") -> None:
        super().__init__(f"{name} is unavailable ({cause})")
        self.name = name


def resolve_function(name: str) -> Any:
    """Return the allowed function or type `name`, which a component takes as a parameter."""
    module, _, attribute = name.partition(":")
    if module in _PURE_FUNCTION_PATTERNS and re.fullmatch(
        _PURE_FUNCTION_PATTERNS[module], attribute
    ):
        return _get_attribute(name, importlib.import_module(module))
    target = _get_attribute(name, sys.modules.get(module))
    if isinstance(target, np.ufunc) and module in ("numpy", "scipy.special"):
        return target
    if isinstance(target, FunctionObjective):
        return target.function
    raise UnresolvedReferenceError(name)


def resolve_constructor(name: str) -> Any:
    """Return the allowed component, estimator or splitter class `name`."""
    module = name.partition(":")[0]
    if module not in sys.modules and _is_trusted_module(module):
        try:
            importlib.import_module(module)
        except Exception as error:
            raise UnresolvedReferenceError(name, error) from error
    target = _get_attribute(name, sys.modules.get(module))
    if name in _FACTORY_FUNCTIONS or (isinstance(target, type) and is_constructible(target)):
        return target
    raise UnresolvedReferenceError(name)


def resolve_estimator_class(path: str) -> type | None:
    """Return the estimator class at the dotted `path`, if its module may be imported."""
    module, _, attribute = path.rpartition(".")
    if not _is_trusted_module(module):
        return None
    try:
        target = resolve_constructor(f"{module}:{attribute}")
    except UnresolvedReferenceError:
        return None
    return target if isinstance(target, type) and hasattr(target, "fit") else None


def find_estimator_paths(class_name: str) -> list[str]:
    """Return the dotted paths of `class_name` in trusted third-party packages, importing none."""
    from importlib.metadata import distributions

    definition_pattern = re.compile(rf"^class {re.escape(class_name)}\b".encode(), re.MULTILINE)
    paths = set()
    for distribution in filter(_requires_trusted_package, distributions()):
        for file in distribution.files or ():
            if file.suffix == ".py" and definition_pattern.search(file.read_binary()):
                module = ".".join(file.with_suffix("").parts).removesuffix(".__init__")
                if _is_trusted_module(module):
                    paths.add(f"{module}.{class_name}")
    return sorted(paths)


def is_constructible(cls: type) -> bool:
    """Return whether the constructor of `cls`, by convention, only stores its parameters."""
    is_estimator = hasattr(cls, "get_params") and hasattr(cls, "set_params")
    is_splitter = hasattr(cls, "split") and hasattr(cls, "get_n_splits")
    return issubclass(cls, Component) or is_estimator or is_splitter


def _get_attribute(name: str, module: Any) -> Any:
    attribute = name.partition(":")[2]
    if module is None or attribute.startswith("__") or not hasattr(module, attribute):
        raise UnresolvedReferenceError(name)
    return getattr(module, attribute)


def _is_trusted_module(module: str) -> bool:
    """Return whether `module` is in fsearch, scikit-learn, a plugin or a dependent package."""
    parts = module.split(".")
    if not all(
        part.isidentifier() and not _SCRIPT_MODULE_PATTERN.fullmatch(part) for part in parts
    ):
        return False
    return parts[0] in _TRUSTED_PACKAGES | _get_plugin_packages() or any(
        map(_requires_trusted_package, get_distributions(parts[0]))
    )


def _requires_trusted_package(distribution: Any) -> bool:
    return any(
        _TRUSTED_REQUIREMENT_PATTERN.match(requirement) and "extra" not in requirement
        for requirement in distribution.requires or ()
    )


def _get_plugin_packages() -> set[str]:
    from importlib.metadata import entry_points

    return {entry_point.module.partition(".")[0] for entry_point in entry_points(group="fsearch")}

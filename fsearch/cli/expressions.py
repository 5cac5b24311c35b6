"""A parser for component expressions such as ``CVRMSE(PLS(10), cv=10)``. It never uses eval."""

import ast
import math
import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from ..core.registry import KINDS, get_registry, normalize_name, resolve_component
from ..storage.allowlist import find_estimator_paths, resolve_estimator_class
from ..utils.errors import InputError, format_items, suggest_names
from ..utils.introspection import get_signature

MAX_EXPRESSION_LENGTH = 100_000
# Ordered by frequency of use, because modules are imported until the name is found.
_MODULES = (
    "fsearch.models",
    "fsearch.preprocessing",
    "sklearn.model_selection",
    "sklearn.preprocessing",
    "sklearn.pipeline",
    "sklearn.linear_model",
    "sklearn.cross_decomposition",
    "sklearn.svm",
    "sklearn.neighbors",
    "sklearn.tree",
    "sklearn.ensemble",
    "sklearn.discriminant_analysis",
    "sklearn.naive_bayes",
    "sklearn.decomposition",
    "sklearn.impute",
    "sklearn.compose",
    "sklearn.feature_selection",
    "sklearn.manifold",
    "sklearn.kernel_ridge",
    "sklearn.kernel_approximation",
    "sklearn.gaussian_process",
    "sklearn.neural_network",
    "sklearn.cluster",
    "sklearn.random_projection",
    "sklearn.calibration",
    "sklearn.multiclass",
    "sklearn.multioutput",
    "sklearn.dummy",
)
_FACTORY_FUNCTIONS = (
    "make_pipeline",
    "make_union",
    "make_column_transformer",
    "make_column_selector",
)


def parse_expression(text: str, location: str, kind: str | None = None) -> Any:
    """Return the value of the expression `text`.

    Parameters
    ----------
    location : str
        The option or key, for messages.
    kind : str, optional
        The kind of registered component that the value must be.
    """
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise InputError(
            f"{location} is longer than {MAX_EXPRESSION_LENGTH:,} characters. Use Python for this."
        )
    # Registered names may be written with hyphens, as in best-first.
    source = re.sub(r"^[A-Za-z][\w-]*", lambda name: name[0].replace("-", "_"), text.strip())
    try:
        tree = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(
            f"{location}: cannot read {text!r} ({getattr(error, 'msg', 'too complex')}). Write a "
            "name, with any parameters in parentheses: Name(parameter=value)."
        ) from error
    try:
        return (
            _evaluate_node(tree)
            if kind is None
            else resolve_component(kind, _evaluate_node(tree, kind))
        )
    except (ValueError, TypeError) as error:
        raise InputError(t"{location}: {error}") from error


def _evaluate_node(node: ast.expr, kind: str | None = None) -> Any:
    match node:
        case ast.Constant(value) if isinstance(value, str | int | float | None):
            return value
        case ast.Name("inf"):
            return math.inf
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float()) | ast.Name("inf")):
            return -_evaluate_node(node.operand)
        case ast.List(items):
            return [_evaluate_node(item) for item in items]
        case ast.Tuple(items):
            return tuple(_evaluate_node(item) for item in items)
        case ast.Dict(keys, values) if all(keys):
            pairs = zip(filter(None, keys), values, strict=True)
            return {_evaluate_node(key): _evaluate_node(value) for key, value in pairs}
        case ast.Call(callee, arguments, keywords) if name := _get_identifier(callee):
            parameters = {
                keyword.arg: _evaluate_node(keyword.value) for keyword in keywords if keyword.arg
            }
            if len(parameters) == len(keywords):
                return _call_factory(
                    _find_factory(name, kind),
                    [_evaluate_node(item) for item in arguments],
                    parameters,
                )
        case _ if name := _get_identifier(node):
            return _call_factory(_find_factory(name, kind), [], {})
    raise InputError(
        f"{type(node).__name__} at character {node.col_offset + 1} is not allowed. Use numbers, "
        "strings, lists, and names with each parameter specified once."
    )


def _get_identifier(node: ast.expr) -> str | None:
    match node:
        case ast.Name(name) | ast.Attribute(ast.Name("fs"), name):
            return name
        case ast.Attribute(parent, name) if not name.startswith("__"):
            return f"{prefix}.{name}" if (prefix := _get_identifier(parent)) else None
    return None


def _find_factory(name: str, kind: str | None) -> Any:
    if kind is not None:
        return get_registry().find(kind, name)
    if "." in name:
        if (estimator_class := resolve_estimator_class(name)) is None:
            raise InputError(
                f"{name!r} is not allowed: a dotted path must name an estimator class in "
                "scikit-learn, or in an installed package that requires it or fsearch."
            )
        return estimator_class
    known_names = []
    for entry in get_registry().entries:
        if entry.kind in KINDS:
            if normalize_name(entry.name) == normalize_name(name):
                return get_registry().find(entry.kind, name)
            known_names.append(entry.name)
    for candidate_name, factory in _iterate_estimators_and_splitters():
        if normalize_name(candidate_name) == normalize_name(name):
            return factory
        known_names.append(candidate_name)
    classes = {
        path: cls for path in find_estimator_paths(name) if (cls := resolve_estimator_class(path))
    }
    if len(classes) > 1:
        raise InputError(f"{name!r} is ambiguous. Write one of {format_items(classes)}.")
    if classes:
        return classes.popitem()[1]
    raise InputError(
        f"{name!r} is not a component or a scikit-learn estimator or splitter. "
        f"{suggest_names(name, known_names)} If it is a string, put it in quotes."
    )


def _iterate_estimators_and_splitters() -> Iterator[tuple[str, Any]]:
    for path in _MODULES:
        for name, candidate in list(vars(import_module(path)).items()):
            is_supported = isinstance(candidate, type) and (
                hasattr(candidate, "fit") or hasattr(candidate, "split")
            )
            if (is_supported and not name.startswith("_")) or name in _FACTORY_FUNCTIONS:
                yield name, candidate


def _call_factory(factory: Any, arguments: list[Any], parameters: dict[str, Any]) -> Any:
    if (
        not isinstance(factory, type)
        and getattr(factory, "__name__", None) not in _FACTORY_FUNCTIONS
    ):
        if arguments or parameters:
            raise InputError("this component takes no parameters. Use its name only.")
        return factory
    signature = get_signature(factory)
    try:
        signature.bind_partial(*arguments, **parameters)
        signature.bind(*arguments, **parameters)
    except TypeError as error:
        unknown = [name for name in parameters if name not in signature.parameters]
        hint = f"It takes {', '.join(signature.parameters) or 'no parameters'}."
        if unknown and signature.parameters:
            hint = suggest_names(unknown[0], signature.parameters)
        raise InputError(f"{factory.__name__}: {error}. {hint}") from error
    return factory(*arguments, **parameters)

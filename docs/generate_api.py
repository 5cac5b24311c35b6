"""Generate docs/api.md from the docstrings of the public names.

python docs/generate_api.py            writes the page
python docs/generate_api.py --check    fails if the page is stale or a docstring is incomplete
"""

import inspect
import re
import sys
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from numpydoc.docscrape import NumpyDocString

import fsearch as fs
import fsearch.io
from fsearch.utils.introspection import get_signature

PAGE = Path(__file__).with_name("api.md")
HEADING_BY_PACKAGE = {
    "search": "Methods and results",
    "recipes": "Recipes",
    "spaces": "Spaces",
    "objectives": "Objectives",
    "strategies": "Strategies",
    "rankers": "Rankers",
    "models": "Models",
    "preprocessing": "Preprocessing",
    "io": "Reading data",
    "datasets": "Example data",
    "experiments": "Experiments",
    "plots": "Plots",
    "selector": "scikit-learn estimators",
    "core": "Plugin contracts",
    "runner": "Batches",
    "data": "Data containers",
    "statistics": "Statistics",
    "utils": "Errors and utilities",
    "testing": "Conformance checks",
}
SECTIONS = ("Parameters", "Returns", "Attributes")


def iterate_public_objects():
    for name in fs.__all__:
        value = getattr(fs, name)
        if inspect.ismodule(value):
            yield from ((f"{name}.{member}", getattr(value, member)) for member in value.__all__)
        elif inspect.isclass(value) or inspect.isfunction(value):
            yield name, value
    yield "io.is_spectral", fsearch.io.is_spectral


def join_lines(lines):
    return " ".join(" ".join(lines).replace("``", "`").split())


def get_parameters(value):
    if inspect.isclass(value) and not inspect.isfunction(value.__init__):
        return []
    parameters = get_signature(value).parameters.values()
    return [parameter for parameter in parameters if parameter.name not in ("self", "cls")]


def format_call(name, value):
    arguments = []
    for parameter in get_parameters(value):
        argument = str(parameter.replace(annotation=parameter.empty)).replace("=NOTHING", "=...")
        is_keyword_only = parameter.kind is parameter.KEYWORD_ONLY
        if is_keyword_only and not any(earlier.startswith("*") for earlier in arguments):
            arguments.append("*")
        arguments.append(re.sub(r"=<.*", "=...", argument))
    return f"{name}({', '.join(arguments)})"


def format_docstring(docstring):
    prose = "\n".join([*docstring["Summary"], "", *docstring["Extended Summary"]])
    blocks = [join_lines([paragraph]) for paragraph in prose.split("\n\n") if paragraph.strip()]
    for section in SECTIONS:
        items = [
            f"- {f'`{item.name}` ' if item.name else ''}({item.type}): {join_lines(item.desc)}"
            for item in docstring[section]
        ]
        if items:
            blocks.append("\n".join([f"{section}:", *items]).replace(" ():", ":"))
    return blocks


def find_omissions(name, value):
    """Yield what the docstring lacks. A class may inherit its parameters' descriptions."""
    owners = value.__mro__ if inspect.isclass(value) else [value]
    docstrings = [
        NumpyDocString(inspect.getdoc(owner) or "")
        for owner in owners
        if owner.__module__.startswith("fsearch")
    ]
    if not join_lines(docstrings[0]["Summary"]):
        yield f"{name} has no docstring"
    if inspect.isclass(value) and not is_user_constructed(value):
        return
    described = {
        word
        for docstring in docstrings
        for item in docstring["Parameters"]
        if item.desc
        for word in re.findall(r"\w+", item.name or item.type)
    }
    for parameter in get_parameters(value):
        if parameter.name not in described:
            yield f"{name} does not describe its parameter {parameter.name}"
    returns_value = get_signature(value).return_annotation not in (None, "None")
    if not inspect.isclass(value) and returns_value and not docstrings[0]["Returns"]:
        yield f"{name} does not describe its return value"


def is_user_constructed(cls):
    is_component = issubclass(cls, fs.Space | fs.Objective | fs.Strategy | fs.Ranker | fs.Method)
    has_parameters = bool(NumpyDocString(inspect.getdoc(cls) or "")["Parameters"])
    return is_component or hasattr(cls, "get_params") or has_parameters


def iterate_members(cls, public_classes):
    """Yield the documented members that no public base class lists already."""
    listed_names = {
        name for base in cls.__mro__[1:] if base in public_classes for name in dir(base)
    }
    for name in dir(cls):
        owner = next(base for base in cls.__mro__ if name in vars(base))
        member = getattr(cls, name, None)
        if (
            name.startswith("_")
            or name in listed_names
            or not owner.__module__.startswith("fsearch")
        ):
            continue
        if isinstance(member, property | cached_property) and member.__doc__:
            yield name, member
        elif inspect.isroutine(member) and member.__module__.startswith("fsearch"):
            docstring = NumpyDocString(inspect.getdoc(member) or "")
            # A method with no numpydoc section is internal.
            if any(docstring[section] for section in SECTIONS):
                yield name, member


def build_page():
    public_objects = list(iterate_public_objects())
    public_classes = {value for _, value in public_objects if inspect.isclass(value)}
    blocks_by_package, omissions = defaultdict(list), []
    for name, value in public_objects:
        package = name.partition(".")[0] if "." in name else value.__module__.split(".")[1]
        blocks = blocks_by_package[package]
        blocks.append(f"### {name}")
        if not inspect.isclass(value) or is_user_constructed(value):
            blocks.append(f"`{format_call(f'fs.{name}', value)}`")
        blocks += format_docstring(NumpyDocString(inspect.getdoc(value) or ""))
        omissions += find_omissions(name, value)
        members = iterate_members(value, public_classes) if inspect.isclass(value) else ()
        for member_name, member in members:
            docstring = NumpyDocString(inspect.getdoc(member))
            if isinstance(member, property | cached_property):
                blocks.append(f"**`{member_name}`**: {' '.join(format_docstring(docstring))}")
            else:
                blocks += [
                    f"**`{format_call(member_name, member)}`**",
                    *format_docstring(docstring),
                ]
                omissions += find_omissions(f"{name}.{member_name}", member)
    links = (f"[{text}](#{text.lower().replace(' ', '-')})" for text in HEADING_BY_PACKAGE.values())
    page = [
        "# API reference",
        "The public names of `import fsearch as fs`. `python docs/generate_api.py` generates this "
        "page from the docstrings.",
        " · ".join(links),
    ]
    for package in sorted(blocks_by_package, key=list(HEADING_BY_PACKAGE).index):
        page += [f"## {HEADING_BY_PACKAGE[package]}", *blocks_by_package[package]]
    return "\n\n".join(page) + "\n", omissions


def main():
    page, errors = build_page()
    if "--check" not in sys.argv:
        PAGE.write_text(page, "utf-8")
    elif PAGE.read_text("utf-8") != page:
        errors.append(f"{PAGE.name} is stale. Run python docs/generate_api.py.")
    sys.exit("\n".join(errors) or None)


if __name__ == "__main__":
    main()

"""The examples in the manual and in docstrings run, and the manual's links resolve."""

import doctest
import importlib
import pkgutil
import re
import sys
import types
from pathlib import Path

import pytest

import fsearch as fs
from fsearch.core.registry import get_registry

ROOT = Path(__file__).resolve().parents[1]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("plugins/*/README.md")),
]
BLOCK = re.compile(r"(<!-- not run -->\s*)?^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
MODULES = [
    module.name
    for module in pkgutil.walk_packages(fs.__path__, "fsearch.")
    if "__main__" not in module.name
]


def get_page_name(page):
    return str(page.relative_to(ROOT))


@pytest.fixture(autouse=True)
def _isolate_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(get_registry(), "entries", list(get_registry().entries))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=get_page_name
)
@pytest.mark.slow
def test_examples_run(page, monkeypatch):
    if sys.version_info >= (3, 15) and "from chemotools" in page.read_text("utf-8"):
        pytest.importorskip("chemotools", reason="chemotools does not install on Python 3.15 yet")
    script = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", script)
    for skipped, code in BLOCK.findall(page.read_text("utf-8")):
        compiled = compile(code, get_page_name(page), "exec")
        if not skipped:
            exec(compiled, vars(script))


@pytest.mark.parametrize("page", PAGES, ids=get_page_name)
def test_link_targets_exist(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", BLOCK.sub("", page.read_text("utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.slow
def test_docstring_examples_run():
    outcomes = [doctest.testmod(importlib.import_module(module)) for module in MODULES]
    assert sum(outcome.failed for outcome in outcomes) == 0
    assert sum(outcome.attempted for outcome in outcomes) > 0

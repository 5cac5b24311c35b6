import importlib
import sys

import numba
import pytest

from tests.processes import limit_file_size

SOURCES = {
    "cached_constants": "FACTOR = 2\nOFFSET = 0\nUNUSED = 0\n",
    "cached_inner": "from fsearch import kernel\nfrom cached_constants import FACTOR\n"
    "@kernel\ndef scale(x):\n    return x * FACTOR\n",
    "cached_outer": "from fsearch import kernel\nfrom cached_inner import scale\n"
    "import cached_constants\n"
    "@kernel\ndef compute(x):\n    return scale(x) + cached_constants.OFFSET + 0\n",
}


@pytest.fixture(autouse=True)
def write_modules(tmp_path, monkeypatch):
    for name, source in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "InTreeCacheLocator")


def run_kernel():
    """Import the modules again; return the result and whether the cache supplied the code."""
    compute = importlib.import_module("cached_outer").compute
    result = compute(10)
    for name in SOURCES:
        del sys.modules[name]
    return result, bool(compute.stats.cache_hits)


def edit_file(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("module", "old", "new", "expected"),
    [
        ("cached_constants", "FACTOR = 2", "FACTOR = 3", (30, False)),
        ("cached_constants", "OFFSET = 0", "OFFSET = 1", (21, False)),
        ("cached_inner", "x * FACTOR", "x - FACTOR", (8, False)),
        ("cached_constants", "UNUSED = 0", "UNUSED = 1", (20, True)),
    ],
)
def test_only_edits_to_dependencies_recompile(tmp_path, module, old, new, expected):
    assert run_kernel() == (20, False)
    edit_file(tmp_path / f"{module}.py", old, new)
    assert run_kernel() == expected


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("is_empty", [True, False])
def test_corrupt_cache_file_is_replaced(tmp_path, pattern, is_empty):
    run_kernel()
    for path in tmp_path.rglob(pattern):
        content = path.read_bytes()
        path.write_bytes(b"" if is_empty else content[:-150] + bytes(100) + content[-50:])
    assert [run_kernel(), run_kernel()] == [(20, False), (20, True)]


@pytest.mark.parametrize("max_file_size", [0, 3000])  # 3000 admits the index but not the code
def test_full_disk_leaves_no_stale_code(tmp_path, max_file_size):
    run_kernel()
    edit_file(tmp_path / "cached_outer.py", "+ 0", "+ 100")
    with limit_file_size(max_file_size):
        actual = run_kernel()
    assert actual == run_kernel() == (120, False)

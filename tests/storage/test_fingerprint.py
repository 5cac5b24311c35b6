import functools
import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

import fsearch as fs
from fsearch.data.samples import Samples
from fsearch.storage.fingerprint import compute_fingerprint

SCRIPT = """
import functools, logging, threading
import attrs, numba, numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
import fsearch as fs

PENALTY = 0.25
WEIGHTS = np.array([1.0, 2.0])
WORDS = {"alpha", "beta", "gamma"}
LOCK, LOG = threading.Lock(), logging.getLogger("user_module")

@numba.njit
def compiled(x):
    return x + 11

@functools.lru_cache
def cached(x):
    return x + 12

def helper(x, shift=13):
    return helper(x - 1) if x > 1e9 else np.sin(x) + shift + len(WORDS)

def enclosing(factor):
    def score(X, y):
        with LOCK:
            LOG.debug("scoring")
        parts = [PENALTY * helper(v) for v in WEIGHTS]
        return factor * sum(parts) + compiled(1) + cached(1) + X.var()
    return score

class Base(RegressorMixin, BaseEstimator):
    SHIFT = 14
    def fit(self, X, y, sample_weight=None):
        self.mean_ = y.mean() + self.SHIFT + self.extra() + self.more
        return self
    @staticmethod
    def extra():
        return 15
    @property
    def more(self):
        return 16

class Model(Base):
    def predict(self, X):
        return np.full(len(X), self.mean_ + 17)

@attrs.frozen
class First(fs.Strategy):
    n: int = attrs.field(default=1, converter=lambda n: min(n, 18))
    def search(self, evaluator, rng):
        evaluator.cost(range(min(self.n, 19)))

searches = [
    fs.Search(objective=fs.objective("minimize")(enclosing(20)), strategy=First()),
    fs.Search(objective=fs.CVRMSE(Model()), strategy=First()),
]
"""


def execute_script(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["searches"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("old", "new"),
    [(str(n), str(n + 20)) for n in range(11, 21)]
    + [("0.25", "0.5"), ("2.0]", "3.0]"), ('"beta", ', ""), ("np.sin", "np.cos"), ("* s", "/ s")],
)
def test_code_edit_changes_fingerprint(old, new):
    assert SCRIPT.count(old) == 1
    assert compute_fingerprint(execute_script(SCRIPT)) != compute_fingerprint(
        execute_script(SCRIPT.replace(old, new))
    )


def test_comments_and_execution_preserve_fingerprint():
    searches = execute_script("# a note\n\n" + SCRIPT)
    for search in searches:
        search.run(np.eye(10), np.arange(10.0))
    assert compute_fingerprint(searches) == compute_fingerprint(execute_script(SCRIPT))


@pytest.mark.slow
def test_fingerprint_is_independent_of_hash_seed(tmp_path, monkeypatch):
    script = tmp_path / "script.py"
    # Stub the source digest, so that a concurrent edit to fsearch cannot fail the test.
    epilogue = (
        "from fsearch.storage import fingerprint\nfingerprint.compute_source_digest = str\n"
        "print(fingerprint.compute_fingerprint(searches))"
    )
    script.write_text(SCRIPT + epilogue)
    processes = []
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        processes.append(subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE))
    first, second = (process.communicate()[0].strip() for process in processes)
    assert len(first) == 32
    assert first == second


@pytest.mark.parametrize(
    "source_prefix",
    [
        "import user_module\ndef searches():",
        "def searches():\n import user_module",
        pytest.param(
            "lazy import user_module\ndef searches():",
            marks=pytest.mark.skipif(sys.version_info < (3, 15), reason="new in Python 3.15"),
        ),
    ],
)
def test_imported_module_edit_changes_fingerprint(tmp_path, monkeypatch, source_prefix):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    fingerprints = []
    for value in (1, 2, 1):
        (tmp_path / "user_module.py").write_text(f"def append():\n    return {value}\n")
        fingerprints.append(
            compute_fingerprint(execute_script(source_prefix + "\n return user_module.append()"))
        )
        del sys.modules["user_module"]
    assert fingerprints[0] == fingerprints[2] != fingerprints[1]


def test_write_only_counter_is_ignored():
    source = textwrap.dedent("""
        calls, counts, count = [], {"n": 0}, 0
        def searches():
            global count
            calls.append(1)
            counts["n"] += 1
            count += 1
            return RESULT
    """)
    for result, is_input in [("0", False), ("len(calls)", True), ("counts", True), ("count", True)]:
        function = execute_script(source.replace("RESULT", result))
        before = compute_fingerprint(function)
        function()
        assert (compute_fingerprint(function) != before) == is_input


@pytest.mark.filterwarnings("error")
def test_data_and_parameters_change_fingerprint():
    X, y = pd.DataFrame({"a": [1.0, 2, 3], "b": [4.0, 5, 7]}), np.array([1.0, 2, 4])
    text = X.assign(b=["u", "v", "u"])
    values = [
        *(
            Samples.from_arrays(table, y)
            for table in (X, X + 1e-12, X[["b", "a"]], X.to_numpy(), text)
        ),
        Samples.from_arrays(X.rename(columns={"a": "c"}), y),
        Samples.from_arrays(X.astype(int), y),
        Samples.from_arrays(text.assign(b=["u", "v", "v"]), y),
        Samples.from_arrays(text.astype({"b": "category"}), y),
        Samples.from_arrays(X, y[::-1]),
        Samples.from_arrays(X, y, groups=y),
        Samples.from_arrays(X, y, sample_weight=y),
        *(fs.CVRMSE(Ridge(alpha)) for alpha in (1.0, 2.0)),
        *(fs.CVRMSE(cv=KFold(3, shuffle=True, random_state=seed)) for seed in (1, 2)),
        *(np.random.RandomState(seed) for seed in (1, 2)),
        *(functools.partial(np.round, decimals=n) for n in (1, 2)),
        *(np.log, np.exp, np.mean, np.median, [[1], 2], [1, [2]], 1, "1", True),
    ]
    assert len({compute_fingerprint(value) for value in values}) == len(values)
    assert compute_fingerprint(Samples.from_arrays(text.copy(), y.tolist())) == compute_fingerprint(
        values[4]
    )


def test_opaque_object_warns_and_never_matches():
    first, second = (n for n in range(3)), (n for n in range(3))
    with pytest.warns(UserWarning, match="generator.*not be reused"):
        assert compute_fingerprint(first) != compute_fingerprint(second)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "definition",
    [
        "@attrs.frozen\nclass C:\n k: int = attrs.Factory(lambda: VALUE)",
        "@attrs.frozen\nclass C:\n k: int = attrs.field(default=VALUE, init=False)",
        "@attrs.define(slots=False)\nclass D: ...\nd = D()\nd.k = VALUE\nC = lambda: d",
        "class M(type):\n def __call__(cls): return Settings(k=VALUE)\nclass C(metaclass=M): ...",
        "class C(typing.NamedTuple):\n k: int = VALUE",
        "class P(typing.Protocol): ...\nclass C(P):\n k = VALUE",
    ],
)
def test_class_attributes_change_fingerprint_but_use_does_not(definition):
    source = "import attrs, typing\nfrom types import SimpleNamespace as Settings\n"
    source += definition + "\ndef searches(): return C().k"
    first, used, edited = (execute_script(source.replace("VALUE", value)) for value in "223")
    assert used() == 2
    assert compute_fingerprint(first) == compute_fingerprint(used) != compute_fingerprint(edited)


def test_frompyfunc_ufunc_warns_and_never_matches():
    double, triple = np.frompyfunc(lambda x: 2 * x, 1, 1), np.frompyfunc(lambda x: 3 * x, 1, 1)
    with pytest.warns(UserWarning, match="ufunc.*not be reused"):
        assert compute_fingerprint(double) != compute_fingerprint(triple)

import pickle
import sys
import warnings

import pytest

from fsearch.utils.pickling import serialize_for_worker


def round_trip_script_function(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return pickle.loads(serialize_for_worker(namespace["score"]))


@pytest.mark.skipif(sys.version_info < (3, 15), reason="uses lazy imports")
def test_unresolved_lazy_imports_are_pickled():
    score = round_trip_script_function(
        "lazy import statistics\nlazy from math import sqrt\n"
        "def score(x): return sqrt(statistics.mean(x))"
    )
    assert score([2, 6]) == 2


def test_errstate_decorator_is_pickled():
    score = round_trip_script_function(
        "import numpy as np\n@np.errstate(divide='ignore')\ndef log(x): return np.log(x)\n"
        "def score(x): return log(x)"
    )
    with warnings.catch_warnings(action="error"):
        assert score(0.0) == -float("inf")

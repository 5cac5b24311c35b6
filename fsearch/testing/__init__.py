"""Conformance checks for the authors of spaces, objectives, strategies and rankers.

Each check returns None, or raises a `ConformanceError` that names the violated rule.
"""

from .common import ConformanceError, sample_data
from .objectives import check_objective
from .rankers import check_ranker
from .spaces import check_space
from .strategies import check_strategy

__all__ = [
    "ConformanceError",
    "check_objective",
    "check_ranker",
    "check_space",
    "check_strategy",
    "sample_data",
]

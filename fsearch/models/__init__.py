"""The scikit-learn estimators that fsearch brings."""

from .least_squares import LeastSquares
from .pls import PLS
from .plsda import PLSDA

__all__ = ["PLS", "PLSDA", "LeastSquares"]

"""Plots of data, results, assessments and benchmarks.

Each function draws on the matplotlib axes `ax`, or on a new figure, and returns the axes.
"""

from .benchmarks import anytime, held_out_scores, success
from .components import embedding, loadings
from .held_out import predicted, residuals
from .rankings import ranker_comparison, ranker_scores
from .scores import convergence, score_by_size
from .selections import frequency, selection, subsets
from .signals import spectra

__all__ = [
    "anytime",
    "convergence",
    "embedding",
    "frequency",
    "held_out_scores",
    "loadings",
    "predicted",
    "ranker_comparison",
    "ranker_scores",
    "residuals",
    "score_by_size",
    "selection",
    "spectra",
    "subsets",
    "success",
]

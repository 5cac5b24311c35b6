"""mlxtend 0.25 compares versions as strings, so it treats scikit-learn 1.10 as older than 1.4."""

from mlxtend.feature_selection import SequentialFeatureSelector, utilities

utilities.sklearn_version = "1.9"


class Mlxtend(SequentialFeatureSelector):
    """Defined here so that each worker imports this module too."""

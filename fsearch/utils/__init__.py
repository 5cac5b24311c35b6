"""General utilities that do not depend on feature selection."""

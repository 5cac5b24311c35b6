"""Strategies: algorithms that select the subsets to evaluate."""

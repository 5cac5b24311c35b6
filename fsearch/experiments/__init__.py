"""Nested validation of one method, and benchmarks of many methods."""

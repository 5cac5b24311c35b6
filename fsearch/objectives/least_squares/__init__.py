"""Least squares and ridge regression by QR updates, with branch and bound for best subsets."""

"""Logistic regression by Newton steps from a parent subset's coefficients."""

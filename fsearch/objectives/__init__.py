"""Objectives, which score subsets."""

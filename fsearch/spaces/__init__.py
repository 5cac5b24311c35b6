"""Spaces: definitions of the selectable units."""

"""Reading data files."""

from .reader import read_table
from .spectral import is_spectral

__all__ = ["is_spectral", "read_table"]

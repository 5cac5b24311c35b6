"""Example data: generated spectra, the XOR table and the public peach spectra."""

from .peach import fetch_peach
from .spectra import Spectra, make_spectra
from .xor import make_xor

__all__ = ["Spectra", "fetch_peach", "make_spectra", "make_xor"]

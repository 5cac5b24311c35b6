"""scikit-learn transformers for spectra."""

from .spectral import SNV, Derivative, FillGaps

__all__ = ["SNV", "Derivative", "FillGaps"]

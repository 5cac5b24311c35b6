"""The classic wavelength-selection methods of chemometrics, as fsearch components."""

import lazy_loader

# fsearch always imports this package for its hooks, so the components are loaded lazily.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

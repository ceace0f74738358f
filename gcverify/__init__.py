"""Exact verification of gradient codes.

The names in `__init__.pyi` are the public API, and the modules below are internal. Each name loads
on first use, so importing the package costs almost nothing.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

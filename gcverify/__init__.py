"""Exact verification of gradient codes.

The names in `__init__.pyi` are the public API, and the modules below are internal. Each name loads
on first use, so importing the package costs almost nothing.
"""

import lazy_loader

from gcverify.core.notebook import Displayed as _Displayed

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _display(value: object, language: str) -> str | None:
    from gcverify.render.notebook import display

    return display(value, language)


_Displayed._render = _display

"""The methods through which Jupyter asks an object to display itself.

Rendering belongs to a higher layer, so the package's root supplies it.
"""

from collections.abc import Callable
from typing import ClassVar


class Displayed:
    """A base for codes, orders, numbers and results."""

    __slots__ = ()
    _render: ClassVar[Callable[["Displayed", str], str | None]]

    def _repr_markdown_(self) -> str | None:
        return Displayed._render(self, "markdown")

    def _repr_latex_(self) -> str | None:
        return Displayed._render(self, "latex")

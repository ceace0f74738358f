"""Makes Matplotlib figures without a display, and saves them whole and reproducibly."""

import io
import os
from typing import TYPE_CHECKING

from gcverify.core.errors import InputError
from gcverify.formats.files import FilePath, naming, write_bytes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LINE_STYLES = ("-", "--", "-.", ":")
_UNDATED: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}


def plot_format(path: FilePath) -> str:
    """The format that the file's name asks for. Call it early, to refuse before long work."""
    ending = os.path.splitext(path)[1].lower().removeprefix(".")
    if ending not in _UNDATED:
        with naming(path):
            raise InputError("the name of a plot must end in .png, .svg or .pdf")
    return ending


def new_figure(width: float = 8.0, height: float = 5.0) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), dpi=120, layout="constrained")


def plain_label(text: str) -> str:
    """Users' text, which Matplotlib must neither typeset as mathematics nor hide from a legend."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def save_figure(figure: "Figure", path: FilePath) -> None:
    import matplotlib

    ending = plot_format(path)
    content = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "gcverify"}):
        figure.savefig(content, format=ending, metadata=_UNDATED[ending])
    write_bytes(path, content.getvalue())

"""Makes Matplotlib figures without a display, labels them, and saves them whole and reproducibly.

Call `new_figure` before importing anything else from Matplotlib.
"""

import functools
import io
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypedDict

from gcverify.core.errors import InputError, quoted
from gcverify.formats.files import FilePath, naming, write_bytes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LINE_STYLES = ("-", "--", "-.", ":")
_UNDATED: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}
_SETTINGS: Any = {
    "svg.hashsalt": "gcverify",
    # TrueType, since publishers refuse Matplotlib's default of Type 3.
    "pdf.fonttype": 42,
    "pdf.use14corefonts": False,
    # LaTeX may be missing, and would take the names of files for commands.
    "text.usetex": False,
}


class Labels(TypedDict, total=False):
    """Text in place of a plot's own. What stands between dollar signs is mathematics."""

    title: str
    xlabel: str
    ylabel: str
    legend: Mapping[str, str]
    """New text for entries of the legend, by their usual text."""


def plot_format(path: FilePath) -> str:
    """The format that the file's name asks for. Call it early, to refuse before long work."""
    ending = os.path.splitext(path)[1].lower().removeprefix(".")
    if ending not in _UNDATED:
        with naming(path):
            raise InputError("the name of a plot must end in .png, .svg or .pdf")
    return ending


@functools.cache
def _load_matplotlib() -> None:
    """Jupyter's MPLBACKEND may name a backend of another environment, which stops the import."""
    backend = os.environ.pop("MPLBACKEND", "")
    try:
        is_new = "matplotlib" not in sys.modules
        import matplotlib
    finally:
        if backend:
            os.environ["MPLBACKEND"] = backend
    if backend and is_new:
        with suppress(ValueError):
            matplotlib.rcParams["backend"] = backend


def new_figure(width: float = 8.0, height: float = 5.0) -> "Figure":
    _load_matplotlib()
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), dpi=120, layout="constrained")
    # Jupyter shows figures by itself only once pyplot has made one.
    vars(figure)["_repr_png_"] = functools.partial(_rendered, figure, "png")
    return figure


def plain_label(text: str) -> str:
    """Users' text, which Matplotlib must neither typeset as mathematics nor hide from a legend."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def require_labels(labels: Labels) -> None:
    """Refuse what Matplotlib could not typeset. Call it early, to refuse before long work."""
    if unknown := labels.keys() - Labels.__annotations__.keys():
        raise InputError(f"a plot has a title, xlabel, ylabel and legend, but no {min(unknown)}")
    texts = [labels.get("title"), labels.get("xlabel"), labels.get("ylabel")]
    for text in filter(None, [*texts, *labels.get("legend", {}).values()]):
        try:
            new_figure().text(0, 0, text, usetex=False).get_window_extent()
        except (ValueError, RecursionError):
            raise InputError(
                f"the label {quoted(text)} has mathematics that Matplotlib cannot typeset"
            ) from None


def save_figure(figure: "Figure", path: FilePath | None, labels: Labels | None = None) -> "Figure":
    """Put the `labels` on the figure, write it if there is a `path`, and return it."""
    from matplotlib.text import Text

    if labels:
        _relabel(figure, labels)
    for text in figure.findobj(Text):
        text.set_usetex(False)
    if path is not None:
        write_bytes(path, _rendered(figure, plot_format(path)))
    return figure


def _relabel(figure: "Figure", labels: Labels) -> None:
    require_labels(labels)
    for axes in figure.axes:
        axes.set_xlabel(labels.get("xlabel", axes.get_xlabel()))
        axes.set_ylabel(labels.get("ylabel", axes.get_ylabel()))
    if "title" in labels and len(figure.axes) == 1:
        figure.axes[0].title.set_text(labels["title"])
    elif "title" in labels:
        figure.suptitle(labels["title"])
    legends = filter(None, [*figure.legends, *(axes.get_legend() for axes in figure.axes)])
    entries = [(text.get_text(), text) for legend in legends for text in legend.get_texts()]
    for name, label in labels.get("legend", {}).items():
        # An entry may end in a remark, such as "(infinite mean)", which stays.
        usual = plain_label(name)
        found = [(old, text) for old, text in entries if f"{old} (".startswith(f"{usual} (")]
        if not found:
            names = ", ".join(quoted(old) for old, _ in entries) or "none"
            raise InputError(f"the legend has no entry {quoted(name)}; it has {names}")
        for old, text in found:
            text.set_text(label + old.removeprefix(usual))


def _rendered(figure: "Figure", ending: str) -> bytes:
    import matplotlib

    content = io.BytesIO()
    with matplotlib.rc_context(_SETTINGS):
        figure.savefig(content, format=ending, metadata=_UNDATED[ending])
    return content.getvalue()

"""The plots that only the reports need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gcverify.render.plots.figures import new_figure, save_figure

Curves = Mapping[str, Mapping[int, float]]
_STYLES = ("o-", "s--", "^-.", "D:", "v--", "x:")
_LARGEST_ATLAS_WITH_NUMBERS = 24
_LEVELS_OF_REPLIES = (1, 2, 2.5, 2.75, 3, 3.5, 4, 5, 6, 8, 12, 16, 24, 32, 64)
_COLOURS_IN_A_FILE = 256


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    curves: Curves
    logarithmic: bool = False
    """For values of 1 or more."""


def draw_panels(rows: Sequence[Sequence[Panel]], path: Path) -> None:
    """A grid with one legend. A curve has the same look in every panel that has its name."""
    panels = [panel for row in rows for panel in row]
    names = list(dict.fromkeys(name for panel in panels for name in panel.curves))
    figure = new_figure(6 + 2 * len(rows[0]), 1.4 + 3.2 * len(rows))
    from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

    grid = figure.subplots(len(rows), len(rows[0]), squeeze=False)
    lines = {}
    for axes, panel in zip(grid.flat, panels, strict=True):
        for name, curve in panel.curves.items():
            index = names.index(name)
            style = {"color": f"C{index}", "fillstyle": "none"}
            [lines[name]] = axes.plot(list(curve), list(curve.values()), _STYLES[index], **style)
        axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if panel.logarithmic:
            axes.set_yscale("log")
            axes.set_ylim(bottom=1)
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 1.2, 1.5, 2, 3, 4, 6)))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.3)
    columns = 2 if len(rows[0]) == 1 else 3
    figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=columns)
    save_figure(figure, path)


def draw_atlas(
    replies: Mapping[tuple[int, int], float], optimal: set[tuple[int, int]], path: Path
) -> None:
    """A cell for each (a, b), coloured by its replies. A small atlas has room for the numbers."""
    side = max(a for a, _ in replies)
    has_numbers = side <= _LARGEST_ATLAS_WITH_NUMBERS
    values = np.full((side, side), np.nan)
    for (a, b), value in replies.items():
        values[b - 1, a - 1] = value
    figure = new_figure(10, 8)
    from matplotlib import colormaps
    from matplotlib.colors import BoundaryNorm

    axes = figure.add_subplot(xlabel="a: workers, and parts", ylabel="b: parts a worker")
    edges, colours = np.arange(side + 1) + 0.5, colormaps["YlGnBu"]
    scale = BoundaryNorm(_LEVELS_OF_REPLIES, colours.N)
    mesh = axes.pcolormesh(edges, edges, values, cmap=colours, norm=scale)
    for (a, b), value in replies.items():
        ink = "white" if scale(value) > 0.55 * colours.N else "black"
        if has_numbers:
            axes.text(a, b, f"{value:.1f}", ha="center", va="center", fontsize=8, color=ink)
        if (a, b) in optimal:
            axes.plot(a + 0.33 * has_numbers, b + 0.33 * has_numbers, ".", color=ink, markersize=4)
    axes.text(0.03, 0.96, "dot: proved best", transform=axes.transAxes, va="top")
    ticks = range(1, side + 1) if has_numbers else [1, *range(4, side + 1, 4)]
    axes.set(title=f"The best seeds known, up to {side} workers", xticks=ticks, yticks=ticks)
    label = "mean replies until decoding"
    figure.colorbar(mesh, label=label, ticks=_LEVELS_OF_REPLIES, format="%g", pad=0.02, aspect=35)
    save_figure(figure, path)


def shrink(path: Path) -> None:
    """A palette more than halves a plot's PNG. Pillow comes with Matplotlib."""
    from PIL import Image

    with Image.open(path) as image:
        small = image.convert("RGB").quantize(_COLOURS_IN_A_FILE, Image.Quantize.MAXCOVERAGE)
    small.save(path, optimize=True)

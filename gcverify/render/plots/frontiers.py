"""A plot of the trade-off among stragglers, load, and replies or delay."""

import itertools
from typing import TYPE_CHECKING, Unpack

from gcverify.formats.files import FilePath
from gcverify.render.plots.figures import Labels, new_figure, save_figure
from gcverify.render.results.code_search_result import QUANTITIES
from gcverify.render.words import counted
from gcverify.search.codes.result import Frontier

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_frontier(
    frontier: Frontier, path: FilePath | None = None, **labels: Unpack[Labels]
) -> "Figure":
    """Draw the objective against the load, with a line for each number of stragglers.

    Args:
        frontier: The result of `search_frontier`.
        path: A .png, .svg or .pdf file to write, if any.
        **labels: A `title`, `xlabel`, `ylabel` or `legend`, as for `plot_delays`.

    Returns:
        The Matplotlib figure.

    >>> from gcverify import search_frontier
    >>> plot_frontier(search_frontier(2, work=1)).axes[0].get_ylabel()
    'expected replies'
    """
    first, figure = frontier.codes[0], new_figure()
    axes = figure.add_subplot(
        xlabel="load: the most parts on a worker",
        ylabel=QUANTITIES[first.minimised],
        title=f"{counted(first.code.workers, 'worker')}, {counted(first.code.parts, 'part')}",
    )
    for stragglers, codes in itertools.groupby(frontier.codes, lambda each: each.stragglers):
        loads, means, errors = zip(
            *((c.code.load, c.objective, c.error) for c in codes), strict=True
        )
        axes.errorbar(loads, means, errors, marker="o", label=counted(stragglers, "straggler"))
    axes.locator_params(axis="x", integer=True)
    axes.grid(alpha=0.25)
    axes.legend(title="always tolerates")
    return save_figure(figure, path, labels)

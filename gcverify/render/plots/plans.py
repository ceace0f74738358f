"""A plot of a plan's winners."""

import itertools
import math
from typing import TYPE_CHECKING, Unpack

from gcverify.core.errors import InputError
from gcverify.formats.files import FilePath
from gcverify.planning.result import Plan
from gcverify.render.plots.figures import (
    LINE_STYLES,
    Labels,
    new_figure,
    save_figure,
)
from gcverify.render.words import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_plan(plan: Plan, path: FilePath | None = None, **labels: Unpack[Labels]) -> "Figure":
    """Draw the winners' times against the gradient's size.

    The background has the colour of the winner. The best option of each kind is drawn too.

    Args:
        plan: The result of `plan_iteration`.
        path: A .png, .svg or .pdf file to write, if any.
        **labels: A `title`, `xlabel`, `ylabel` or `legend` in place of the usual ones. The last
            maps the usual text of entries to new text. Dollar signs enclose mathematics.

    Returns:
        The Matplotlib figure.

    >>> import gcverify as gc
    >>> plan = gc.plan_iteration(3, 1, "exp(1)", 1e6, gc.Network(1e-5, 1e-9))
    >>> plot_plan(plan, title="Three workers").axes[0].get_title()
    'Three workers'
    """
    if not plan.counts_communication:
        raise InputError(
            "the plot is across gradient sizes, so the plan needs a size and a network"
        )
    figure = new_figure(9.0, 5.5)
    axes = figure.add_subplot(
        xscale="log", xlabel="gradient, bytes", ylabel="mean iteration, seconds"
    )
    axes.set_title(f"{counted(plan.workers, 'worker')}, load up to {plan.load}", fontsize=11)
    axes.grid(alpha=0.25)
    first = int(plan.sizes[0] == 0)  # A logarithmic axis has no zero.
    sizes, winners = plan.sizes[first:], plan.winners[first:]
    of_kind = {option.kind: option for option in reversed(plan.options)}
    shown = {option.name: option for option in (*winners, *of_kind.values())}
    colours = {name: f"C{number % 10}" for number, name in enumerate(shown)}
    for number, (name, option) in enumerate(shown.items()):
        means = [mean for mean, _ in option.curve[first:]]
        label = name + (" (infinite mean)" if option.mean == math.inf else "")
        style = LINE_STYLES[number % len(LINE_STYLES)]
        axes.plot(sizes, means, style, color=colours[name], label=label)
    edges = [sizes[0], *(math.sqrt(a * b) for a, b in itertools.pairwise(sizes)), sizes[-1]]
    for winner, (low, high) in zip(winners, itertools.pairwise(edges), strict=True):
        axes.axvspan(low, high, color=colours[winner.name], alpha=0.13, linewidth=0)
    axes.set_xlim(sizes[0], sizes[-1])
    least = [winner.curve[place][0] for place, winner in enumerate(winners, first)]
    if 0 < min(least) <= max(least) < math.inf:
        axes.set(yscale="log", ylim=(min(least) / 1.3, max(least) * 3))
    if plan.size and plan.best.mean < math.inf:
        axes.plot(plan.size, plan.best.mean, "ko", label=f"best at {plan.size:.3g} bytes")
    figure.legend(loc="outside lower center", ncols=3, fontsize=9, title="shaded: the winner")
    return save_figure(figure, path, labels)

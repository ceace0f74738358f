"""The section that shows why the best small seeds are good."""

from functools import partial

from gcverify.atlas.entries import atlas_entry
from gcverify.core.errors import Undecided
from gcverify.render.description import describe
from gcverify.render.plots.explanations import plot_explanation
from gcverify.reports.pages import Page
from gcverify.structure.explanation import explain

_CELLS = ((5, 2), (5, 3), (7, 4), (7, 5), (8, 5), (9, 5))
_FACTS = ("block", "repeated", "pairs", "most decoding", "symmetries")


def add_small_seeds(page: Page) -> None:
    page.heading("Why the best small seeds are good")
    page.paragraph(
        "This is what `gcverify explain` says of some of them. A seed needs few replies when its "
        "rank is low and small sets decode it. In a block of rank 3, each part is a point and each "
        "worker is a line through the parts that it lacks. Workers decode when their lines share "
        "no point, so parallel lines decode in pairs."
    )
    for a, b in _CELLS:
        entry = atlas_entry(a, b)
        if entry is None:
            raise RuntimeError(f"the atlas has no ({a}, {b}) seed")
        explanation = explain(entry.code)
        if explanation.reason is not None:
            raise Undecided(explanation.reason)
        page.heading(f"The ({a}, {b}) seed", 3)
        page.paragraph(
            f"It has rank {explanation.rank} over {entry.code.field}, and needs {entry.exact} "
            f"replies on average, where an MDS seed needs {a - b + 1}."
        )
        facts = [fact for fact in describe(explanation).facts if fact[0].startswith(_FACTS)]
        page.table(("", "found"), facts)
        draw = partial(plot_explanation, explanation)
        page.plot(f"seed-{a}-{b}", f"The structure of the ({a}, {b}) seed", draw)

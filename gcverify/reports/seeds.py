"""The page on seeds: the atlas, and the paper's figures."""

from functools import partial

from gcverify.atlas.entries import LARGEST_SEED, AtlasEntry, atlas_entry
from gcverify.atlas.records import SEEDS, seed_file_name
from gcverify.reports.complete import complete_check
from gcverify.reports.drawing import Curves, Panel, draw_atlas, draw_panels
from gcverify.reports.figures import MODEL, Figures
from gcverify.reports.pages import GRADIENT_PAPER, Page, decimal, decimal_below, percent
from gcverify.reports.small_seeds import add_small_seeds
from gcverify.reports.trust import add_trust, what_to_trust

Cell = tuple[int, int]
_LONGEST_DENOMINATOR = 9_999
_DELAY = "mean delay / t0"


def seeds_page(figures: Figures) -> Page:
    best = {
        (a, b): entry
        for a in range(1, LARGEST_SEED + 1)
        for b in range(1, a + 1)
        if (entry := atlas_entry(a, b))
    }
    optimal = {cell for cell, entry in best.items() if entry.status == "optimal"}
    better = sum(entry.exact < a - b + 1 for (a, b), entry in best.items())
    page = Page("seeds.md", "Seeds")
    page.paragraph(
        "An (a, b) seed is an a × a gradient code of load b that tolerates b − 1 stragglers. Its "
        "value is the mean number of replies until it decodes, when they come in a uniformly "
        "random order. An MDS seed always needs a − b + 1. The atlas has a seed for each of the "
        f"{len(best)} coprime pairs with a ≤ {LARGEST_SEED}. Of these, {better} beat the MDS seed "
        f"and {len(optimal)} are proved best."
    )
    replies = {cell: float(entry.exact) for cell, entry in best.items()}
    page.plot("atlas", "Heat map of the atlas", partial(draw_atlas, replies, optimal))
    _add_figures(page, figures)
    add_small_seeds(page)
    add_trust(page, best)
    _add_atlas(page, best)
    return page


def _add_figures(page: Page, figures: Figures) -> None:
    page.heading("The paper's figures")
    page.paragraph(
        f"These redraw the figures of {GRADIENT_PAPER}, from the settings in its text. Workers "
        f"follow `{MODEL}`. The paper simulates; each point here is a closed form in the code's "
        "exact counts of decodable sets."
    )
    page.heading("Figure 1", 3)
    page.paragraph(
        "Each worker holds two thirds of the data. The paper's formula for Halbawi et al.'s code "
        "waits for n − s replies. The same matrix can often be decoded sooner, so both are drawn."
    )
    curves = {
        "Halbawi et al., n − s replies": figures.first.halbawi_worst_case,
        "Halbawi et al., earliest decoding": figures.first.halbawi_earliest,
        "repetition of the paper's seed": figures.first.repetition,
        "repetition of the atlas seed": figures.first.atlas,
    }
    panel = Panel("(a, b) = (3, 2)", "workers", _DELAY, curves)
    page.plot("figure-1", "Figure 1, redrawn", partial(draw_panels, [[panel]]))
    _add_points(page, panel.title, curves)
    page.heading("Figure 2", 3)
    page.paragraph(
        "Seeds of load 2 are repeated, and decoded as soon as possible. The MDS seed is the "
        "Reed-Solomon one."
    )
    panels = [
        Panel(
            f"(a, b) = ({a}, 2)",
            "workers",
            _DELAY,
            {"MDS seed": each.mds, "seed of Theorem 3": each.theorem_3, "atlas seed": each.atlas},
            logarithmic=True,
        )
        for a, each in figures.second.items()
    ]
    page.plot("figure-2", "Figure 2, redrawn", partial(draw_panels, [panels]))
    for panel in panels:
        _add_points(page, panel.title, panel.curves)


def _add_points(page: Page, title: str, curves: Curves) -> None:
    page.paragraph(f"The mean delay in units of t0, for {title}:")
    page.table(
        ("workers", *curves),
        (
            (workers, *(decimal(curve[workers]) for curve in curves.values()))
            for workers in next(iter(curves.values()))
        ),
    )


def _add_atlas(page: Page, best: dict[Cell, AtlasEntry]) -> None:
    page.heading("The atlas")
    page.paragraph(
        "Each matrix was checked exactly, and its value recomputed, when this page was made. "
        "*Found by* names the engine that found it. A seed that is *best found* may be beaten. In "
        "a field, wN is exp(2πi/N). Where the atlas also has a real seed for a complex one, that "
        "follows it."
    )
    page.paragraph(
        "The bounds are stored results of the named runs of `searches/atlas.toml`. They cover "
        "every field, and are rounded down. `formula` is a counting theorem. `matroid-search` is "
        "an exhaustive search: it lists the possible supports, and rules out each. Where it is "
        "*confirmed*, CP-SAT has ruled out each support again by another method. But it took the "
        "list of supports from the same program, so a support that the list misses would escape "
        "both."
    )
    rows = []
    for cell, entry in best.items():
        rows.append(_row(page, cell, entry, False))
        real = atlas_entry(*cell, real=True)
        if real is not None and real.code != entry.code:
            rows.append(_row(page, cell, real, True))
    header = "seed (a, b)", "value", "exactly", "bound", "MDS", "saved", "field", "status"
    page.table((*header, "found by", "bound from", "trust", "runs: seed, bound"), rows)


def _row(page: Page, cell: Cell, entry: AtlasEntry, is_real: bool) -> tuple[object, ...]:
    a, b = cell
    require_true_record(cell, entry)
    value, order = float(entry.exact), entry.code.field_order
    return (
        page.link(f"({a}, {b})" + " real" * is_real, SEEDS / seed_file_name(a, b, is_real)),
        decimal(value),
        entry.exact if entry.exact.denominator <= _LONGEST_DENOMINATOR else "",
        "the same" if entry.status == "optimal" else decimal_below(entry.lower_bound),
        a - b + 1,
        percent(1 - value / (a - b + 1)),
        "Q" if order == 1 else f"Q(w{order})",
        "proved best" if entry.status == "optimal" else "best found",
        entry.engine,
        entry.bound_source + ", confirmed" * entry.bound_confirmed,
        what_to_trust(cell, entry),
        f"{entry.recipe}, {entry.bound_recipe}",
    )


def require_true_record(cell: Cell, entry: AtlasEntry) -> None:
    a, b = cell
    result = complete_check(entry.code)
    found = result.workers, result.parts, result.load, result.stragglers, result.expected_replies
    gap = float(entry.exact) - entry.lower_bound
    widest_gap = 1e-12 if entry.status == "optimal" else a
    if found != (a, a, b, b - 1, entry.exact) or not -1e-12 <= gap <= widest_gap:
        raise RuntimeError(f"the atlas's {cell} seed contradicts its record")

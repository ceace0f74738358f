"""The page on seeds: the atlas, and the paper's figures."""

from functools import partial

from gcverify.atlas.designs import in_words
from gcverify.atlas.entries import AtlasEntry, atlas_entry
from gcverify.atlas.seed_atlas import LARGEST_SEED, SEEDS, StoredSeed, packaged_atlas
from gcverify.reports.complete import complete_check
from gcverify.reports.drawing import Curves, Panel, draw_atlas, draw_panels
from gcverify.reports.figures import MODEL, Figures
from gcverify.reports.pages import GRADIENT_PAPER, Page, decimal, decimal_below, percent
from gcverify.reports.small_seeds import add_small_seeds
from gcverify.reports.trust import add_trust, what_to_trust

Cell = tuple[int, int]
_LONGEST_DENOMINATOR = 9_999
_LARGEST_CHECKED_AGAIN = 24
_DELAY = "mean delay / t0"


def seeds_page(figures: Figures) -> Page:
    seeds = packaged_atlas().seeds
    best = {(seed.a, seed.b): seed for name, seed in seeds.items() if not name.endswith("real")}
    optimal = {cell for cell, seed in best.items() if seed.status == "optimal"}
    plain = sum(a % b == 0 or a % (a - b) == 0 for a, b in optimal)
    better = sum(seed.exact < a - b + 1 for (a, b), seed in best.items())
    page = Page("seeds.md", "Seeds")
    page.paragraph(
        "An (a, b) seed is an a × a gradient code of load b that tolerates b − 1 stragglers. Its "
        "value is the mean number of replies until it decodes, when they come in a uniformly "
        "random order. An MDS seed always needs a − b + 1. The atlas has a seed for each of the "
        f"{len(best):,} pairs with b ≤ a ≤ {LARGEST_SEED}. Of these, {better:,} beat the MDS seed "
        f"and {len(optimal)} are proved best. In {plain} of the proved pairs, b or a − b divides "
        "a, and the best seed is a plain construction."
    )
    for name, side in (("atlas", LARGEST_SEED), ("small-atlas", _LARGEST_CHECKED_AGAIN)):
        replies = {(a, b): float(seed.exact) for (a, b), seed in best.items() if a <= side}
        draw = partial(draw_atlas, replies, optimal)
        page.plot(name, f"Heat map of the atlas up to {side} workers", draw)
    _add_figures(page, figures)
    add_small_seeds(page)
    add_trust(page, best)
    _add_atlas(page, seeds)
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


def _add_atlas(page: Page, seeds: dict[str, StoredSeed]) -> None:
    page.heading("The atlas")
    page.paragraph(
        f"The seeds are in {page.link('one file', SEEDS)}, and `gcverify build best -n A -s S`, "
        "with S = b − 1, writes any one as a matrix. Each was checked exactly when it was stored, "
        f"and the tests check all of them again. Those with a ≤ {_LARGEST_CHECKED_AGAIN} were also "
        "checked when this page was made. A seed that is not *proved best* may be beaten."
    )
    page.paragraph(
        "*Found by* names the engine, and *built from* the design. A sum of seeds is their direct "
        "sum, a *block* is a square of ones, and the *staircase* and the *comb* are constructions "
        "of rank 3. A *gate* is a threshold gate, which fails when c "
        "of its seeds do. In a field, wN is exp(2πi/N). Where the atlas also has a real seed for a "
        "complex one, that follows it."
    )
    page.paragraph(
        "The bounds are stored results of the named runs of `searches/atlas.toml`. They cover "
        "every field, and are rounded down. *Trust* says "
        "[what each rests on](seeds.md#what-one-must-trust)."
    )
    header = "seed (a, b)", "value", "exactly", "bound", "MDS", "saved", "field", "status"
    for a in range(1, LARGEST_SEED + 1):
        page.heading(f"Seeds with a = {a}", 3)
        page.table(
            (*header, "found by", "built from", "trust", "runs: seed, bound"),
            [_row(seed, name.endswith("real")) for name, seed in seeds.items() if seed.a == a],
        )


def _row(seed: StoredSeed, is_real: bool) -> tuple[object, ...]:
    a, b, bound = seed.a, seed.b, seed.bound
    if a <= _LARGEST_CHECKED_AGAIN and (entry := atlas_entry(a, b, real=is_real)):
        require_true_record((a, b), entry)
    value = float(seed.exact)
    return (
        f"({a}, {b})" + " real" * is_real,
        decimal(value),
        seed.exact if seed.exact.denominator <= _LONGEST_DENOMINATOR else "",
        "the same" if seed.status == "optimal" else decimal_below(bound.lower_bound),
        a - b + 1,
        percent(1 - value / (a - b + 1)),
        "Q" if seed.field_order == 1 else f"Q(w{seed.field_order})",
        "proved best" if seed.status == "optimal" else "best found",
        seed.engine,
        in_words(seed.design),
        what_to_trust((a, b), seed),
        f"{seed.run}, {bound.bound_recipe}",
    )


def require_true_record(cell: Cell, entry: AtlasEntry) -> None:
    a, b = cell
    result = complete_check(entry.code)
    found = result.workers, result.parts, result.load, result.stragglers, result.expected_replies
    gap = float(entry.exact) - entry.lower_bound
    widest_gap = 1e-12 if entry.status == "optimal" else a
    if found != (a, a, b, b - 1, entry.exact) or not -1e-12 <= gap <= widest_gap:
        raise RuntimeError(f"the atlas's {cell} seed contradicts its record")

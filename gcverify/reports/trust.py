"""What a reader must trust, to believe the lower bound of a cell of the atlas."""

import json
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from functools import cache
from pathlib import Path

from gcverify.atlas.seed_atlas import StoredSeed
from gcverify.reports.pages import Page, listed
from gcverify.search.seeds.theorems import has_a_theorem

Cell = tuple[int, int]
CERTIFIED = Path(__file__).with_name("certified.json")
"""`benchmarks/seed_certificates.py --record` adds a cell once `verify` accepts its certificate."""

_MEANINGS = {
    "trivial": "b is 1, a − 1 or a, so every seed has the same value.",
    "theorem": "[A proof on paper](theorems.md), which may end in a short exact computation.",
    "certificate": "The checker behind `gcverify verify`, which shares no code with the search.",
    "two programs": "An exhaustive search lists the supports and rules out each, and CP-SAT rules "
    "out each again by another method. A support that the list misses would escape both.",
    "one program": "That exhaustive search alone.",
}


def certified_bounds() -> dict[Cell, Fraction]:
    bounds = json.loads(CERTIFIED.read_text(encoding="utf-8"))["bounds"]
    return {_cell(name): Fraction(bound) for name, bound in bounds.items()}


def _cell(name: str) -> Cell:
    a, b = name.split(",")
    return int(a), int(b)


_recorded = cache(certified_bounds)


def _is_certified(cell: Cell, entry: StoredSeed) -> bool:
    return entry.status == "optimal" and _recorded().get(cell) == entry.exact


def what_to_trust(cell: Cell, entry: StoredSeed) -> str:
    """The least that will do. Where a theorem and a certificate each suffice, it names both."""
    a, b = cell
    if b in (1, a - 1, a):
        return "trivial"
    is_theorem = entry.bound.bound_source == "formula" or has_a_theorem(a, b)
    proofs = ["theorem"] * is_theorem + ["certificate"] * _is_certified(cell, entry)
    return " or ".join(proofs) or ("two programs" if entry.bound.bound_confirmed else "one program")


def add_trust(page: Page, entries: Mapping[Cell, StoredSeed]) -> None:
    optimal = {cell: entry for cell, entry in entries.items() if entry.status == "optimal"}
    grounds = {cell: what_to_trust(cell, entry) for cell, entry in optimal.items()}
    counts = Counter(each.split(" or ")[0] for each in grounds.values())
    page.heading("What one must trust")
    page.paragraph(
        "Each lower bound rests on one of these. A cell that has both a theorem and a certificate "
        "is counted under the first."
    )
    page.table(
        ("trust", "meaning", "cells proved best"),
        ((name, meaning, counts[name]) for name, meaning in _MEANINGS.items()),
    )
    for name in "two programs", "one program":
        if cells := [cell for cell, each in grounds.items() if each == name]:
            page.paragraph(f"Proved best by {name}, with no certificate: {listed(cells)}.")
    page.paragraph(
        "Certificates are regenerated, not stored. Each of these commands has written one that "
        "`gcverify verify bound.json` accepted, with this bound."
    )
    page.table(
        ("seed (a, b)", "bound", "command"),
        (
            ((a, b), entry.exact, f"`gcverify search seed -a {a} -b {b} --certificate bound.json`")
            for (a, b), entry in optimal.items()
            if _is_certified((a, b), entry) and grounds[a, b] != "trivial"
        ),
    )

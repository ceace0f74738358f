"""Runs the recipes of atlas.toml, and stores whatever improves the atlas.

    python searches/atlas.py [NAME ...]

Each run of a cell is `gcverify search seed -a A -b B --seed SEED --work WORK`. Cells that are
closed are skipped, so delete a cell's file to find it again from scratch.
"""

import json
import math
import sys
import tomllib
from fractions import Fraction
from pathlib import Path
from typing import Any

import gcverify as gc
from gcverify.atlas.entries import LARGEST_SEED, file_name
from gcverify.codes.combinations import beside_blocks
from gcverify.formats.code_file import KIND, VERSION, written_rows
from gcverify.formats.files import write_text
from gcverify.formats.json_text import format_json

HERE = Path(__file__).parent
SEEDS = HERE.parent / "gcverify" / "atlas" / "seeds"
CELLS = [(a, b) for a in range(1, LARGEST_SEED + 1) for b in range(1, a + 1) if math.gcd(a, b) == 1]
BOUND_KEYS = ("lower_bound", "bound_source", "bound_confirmed", "bound_recipe")


def is_real(code: gc.GradientCode) -> bool:
    return all(complex(entry).imag == 0 for row in code.rows for entry in row)


def store(code: gc.GradientCode, recipe: str, bound: dict[str, Any] | None, real: bool) -> None:
    """Keep the better seed and the better bound, each with its own recipe."""
    a, b = code.workers, code.load
    path = SEEDS / file_name(a, b, real)
    checked = gc.check(code, b - 1, max_sets=0)
    if not (checked.verdict == "holds" and checked.optimal and checked.expected_replies):
        raise AssertionError(f"the ({a}, {b}) seed failed its check")
    value = checked.expected_replies
    bounds = [bound] if bound else []
    if (best := gc.atlas_entry(a, b)) is not None:
        bounds.insert(0, {key: getattr(best, key) for key in BOUND_KEYS})
    if path.exists():
        old, facts = gc.read_code(path), json.loads(path.read_text())["atlas"]
        if (Fraction(facts["exact"]), old.field_order > 1) <= (value, code.field_order > 1):
            code, value, recipe = old, Fraction(facts["exact"]), facts["recipe"]
    bound = max(bounds, key=lambda each: (each["lower_bound"], each["bound_confirmed"]))
    status = "optimal" if bound["lower_bound"] == float(value) else "best-found"
    facts = {"status": status, "exact": str(value), "recipe": recipe, **bound}
    document = {"kind": KIND, "version": VERSION, "stragglers": b - 1, "atlas": facts}
    write_text(path, format_json({**document, "rows": written_rows(code)}))
    if not real and is_real(code):
        (SEEDS / file_name(a, b, True)).unlink(missing_ok=True)


def run(name: str, recipe: dict[str, Any]) -> None:
    real, confirm = recipe.get("real", False), recipe.get("confirm", False)
    low, high = recipe.get("sizes", (1, LARGEST_SEED))
    for a, b in recipe.get("cells", CELLS):
        entry = gc.atlas_entry(a, b)
        if not low <= a <= high or (recipe.get("cores") and a >= 2 * b):
            continue
        if real and (entry is None or is_real(entry.code)):
            continue
        wants_confirming = (
            confirm and entry and entry.bound_source != "formula" and not entry.bound_confirmed
        )
        if entry and entry.status == "optimal" and not (real or wants_confirming):
            continue
        result = gc.search_seed(
            a, b, real=real, confirm=confirm, seed=recipe["seed"], work=recipe["work"]
        )
        bound = {key: getattr(result, key, name) for key in BOUND_KEYS}
        store(result.code, name, bound, real)
        print(
            name,
            a,
            b,
            result.status,
            f"{result.objective:.4f} {result.lower_bound:.4f}",
            result.bound_confirmed,
            flush=True,
        )


def spread_cores() -> None:
    """A better seed is also a better start for those with one block more."""
    for real in (False, True):
        for a, b in CELLS:
            smaller = gc.atlas_entry(a - b, b, real=real) if a >= 2 * b else None
            own = gc.atlas_entry(a, b)
            if smaller and own and not (real and is_real(own.code)):
                code = beside_blocks(smaller.code, b, a)
                if not real or is_real(code):
                    store(code, f"({a - b}, {b}) and a block", None, real)


if __name__ == "__main__":
    recipes = tomllib.loads((HERE / "atlas.toml").read_text())["runs"]
    for chosen in sys.argv[1:] or recipes:
        run(chosen, recipes[chosen])
        spread_cores()

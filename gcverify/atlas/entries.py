"""The stored seeds. Each is a gradient-code file with an "atlas" key beside its rows."""

import json
import math
from dataclasses import dataclass
from fractions import Fraction
from importlib import resources

from gcverify.codes.code import GradientCode
from gcverify.core.errors import require_integer

LARGEST_SEED = 24


@dataclass(frozen=True, kw_only=True)
class AtlasEntry:
    """The best (a, b) seed known by expected replies. The fields are those of a `SeedResult`."""

    code: GradientCode
    status: str
    exact: Fraction
    lower_bound: float
    bound_source: str
    bound_confirmed: bool
    recipe: str
    """The run of `searches/atlas.toml` that found the seed."""
    bound_recipe: str


def file_name(a: int, b: int, real: bool) -> str:
    """A real seed has a file of its own only where the best one is complex."""
    return f"{a}-{b}{'-real' if real else ''}.json"


def atlas_entry(a: int, b: int, *, real: bool = False) -> AtlasEntry | None:
    """The entry for coprime b ≤ a ≤ 24, or None for any other cell.

    >>> entry = atlas_entry(7, 3)
    >>> entry.status, entry.exact
    ('optimal', Fraction(127, 35))
    """
    b = require_integer("b", b, 1, require_integer("a", a, 1, 10**9))
    if a > LARGEST_SEED or math.gcd(a, b) > 1:
        return None
    folder = resources.files(__package__) / "seeds"
    for file in (folder / file_name(a, b, real), folder / file_name(a, b, False)):
        if file.is_file():
            document = json.loads(file.read_bytes())
            facts = {**document["atlas"], "exact": Fraction(document["atlas"]["exact"])}
            return AtlasEntry(code=GradientCode(document["rows"], stragglers=b - 1), **facts)
    return None

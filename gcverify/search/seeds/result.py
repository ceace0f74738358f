"""What a seed search returns."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from gcverify.codes.code import GradientCode
from gcverify.search.control import Status

BoundSource = Literal["formula", "matroid-search"]


@dataclass(frozen=True, kw_only=True)
class ScoredSeed:
    """A published seed, on the objective of the search."""

    name: str
    objective: float
    exact: Fraction | None
    minimal_set_sizes: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class SeedResult:
    """The best seed found, which has passed `check` as an optimal code, and how good it is."""

    code: GradientCode
    status: Status
    """"optimal" only if the objective meets the lower bound."""
    objective: float
    exact: Fraction | None
    """None if the model's means are known only numerically, to about 1e-12 relative."""
    minimal_set_sizes: tuple[int, ...]
    """The number of minimal decodable sets of each size."""
    lower_bound: float
    """No seed over any field does better."""
    bound_source: BoundSource
    """A closed formula, or an exhaustive search over what linear algebra allows."""
    bound_confirmed: bool
    """Whether CP-SAT has confirmed such a search's bound by a second method."""
    baselines: tuple[ScoredSeed, ...]
    work: float
    """The units of work spent. The same seed with this much work repeats the run."""

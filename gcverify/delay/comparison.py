"""The delays of several schemes, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gcverify.core.notebook import Displayed
from gcverify.delay.result import Delay


@dataclass(frozen=True, kw_only=True)
class DelayComparison(Displayed):
    """What the `delay` command found.

    Attributes:
        results: Each scheme's name and delay.
        mixes_kinds: Whether there are both codes and task orders among them.
        sweep: The parameter that was swept, if any.
        curves: For each name, the delay at each value of that parameter.
        reason: Why some results are missing.
    """

    results: Sequence[tuple[str, Delay]]
    mixes_kinds: bool = False
    sweep: str | None = None
    curves: Mapping[str, Mapping[int, Delay]] = field(default_factory=dict)
    reason: str | None = None

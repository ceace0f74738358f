"""A published statement and its verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from gcverify.reports.pages import listed

ClaimVerdict = Literal["holds", "holds-on-range", "refuted", "not-checkable"]
_FAILURES_SHOWN = 6


@dataclass(frozen=True)
class Claim:
    """A published statement, and what came of testing it. The text fields are Markdown.

    Attributes:
        place: Where its source makes it, such as "Theorem 3".
        statement: The statement, in our words.
        verdict: "holds", "refuted", "not-checkable", or "holds-on-range", which covers only the
            cases in `scope` and is not a proof.
        finding: What the test showed.
        method: How that is known.
        scope: The cases that were tried.

    >>> claim = Claim("Example 3", "s = 4.", "refuted", "It tolerates 3.", "exact", "this matrix")
    >>> claim.verdict
    'refuted'
    """

    place: str
    statement: str
    verdict: ClaimVerdict
    finding: str
    method: str
    scope: str


def settled(
    place: str, statement: str, is_true: bool, finding: str, method: str, scope: str
) -> Claim:
    """For a test that decides the whole statement."""
    return Claim(place, statement, "holds" if is_true else "refuted", finding, method, scope)


def on_range(
    place: str,
    statement: str,
    outcomes: Mapping[str, bool],
    method: str,
    scope: str,
    detail: str = "",
) -> Claim:
    """For a general statement, with its truth in each named case."""
    if not outcomes:
        raise RuntimeError(f"no case was tried for: {statement}")
    failures = [case for case, is_true in outcomes.items() if not is_true]
    finding = f"True in all {len(outcomes):,} cases."
    if failures:
        shown = "; ".join(failures[:_FAILURES_SHOWN]) + "; …" * (len(failures) > _FAILURES_SHOWN)
        finding = f"False in {len(failures):,} of {len(outcomes):,} cases ({shown})."
    verdict: ClaimVerdict = "refuted" if failures else "holds-on-range"
    return Claim(place, statement, verdict, f"{finding} {detail}".strip(), method, scope)


def not_checkable(place: str, statement: str, why: str, method: str = "", scope: str = "") -> Claim:
    return Claim(place, statement, "not-checkable", why, method, scope)


def case_name(**values: object) -> str:
    return listed(f"{name} = {value}" for name, value in values.items())

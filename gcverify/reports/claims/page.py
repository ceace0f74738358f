"""The page on claims."""

from collections.abc import Mapping
from typing import get_args

from gcverify.core.budget import Budget
from gcverify.reports.claims.claim import Claim, ClaimVerdict
from gcverify.reports.claims.collectives import collective_claims
from gcverify.reports.claims.delays import delay_claims
from gcverify.reports.claims.examples import example_claims
from gcverify.reports.claims.orders import order_claims
from gcverify.reports.claims.theorems import theorem_claims
from gcverify.reports.complete import begin
from gcverify.reports.figures import Figures
from gcverify.reports.order_cases import Case
from gcverify.reports.pages import GRADIENT_PAPER, SCHEDULING_PAPER, SLIDES, Page
from gcverify.reports.stored_orders import ScoredCase

ClaimsBySource = Mapping[str, tuple[Claim, ...]]

_MEANINGS = {
    "holds": "The computation settles the whole statement.",
    "holds-on-range": "True in every case tried. **A range is not a proof.**",
    "refuted": "There is a counterexample to the statement, as it is worded here.",
    "not-checkable": "Our copy of the source lacks what a test needs.",
}
_TITLES_AND_CAVEATS = {
    GRADIENT_PAPER: (
        "Gradient codes",
        "Our copy has the captions of the figures but not the pictures, so their rows test what "
        "the text says of them. The paper calls a code *optimal* if it has the least load: "
        "n·w = k·(s + 1).",
    ),
    SCHEDULING_PAPER: (
        "Task orders",
        "Our copy has lost its formulas, and stops in Section IV-B. The orders, Theorem 1 and the "
        "lower bound are rebuilt from the prose, so these verdicts are on our reconstruction.",
    ),
    SLIDES: (
        "Collectives",
        "The schedules are ours, built as the slides describe. Most of the slides on costs assume "
        "that p is a power of two. The summary does not repeat that, so it is tested both ways.",
    ),
}


def judge_claims(
    figures: Figures, cases: Mapping[Case, ScoredCase], budget: Budget
) -> ClaimsBySource:
    begin(budget, "testing the claims about codes")
    codes = *example_claims(), *theorem_claims(), *delay_claims(figures)
    begin(budget, "testing the claims about orders")
    orders = tuple(order_claims(cases))
    begin(budget, "testing the claims about collectives")
    collectives = tuple(collective_claims())
    return {GRADIENT_PAPER: codes, SCHEDULING_PAPER: orders, SLIDES: collectives}


def verdict_counts(claims: ClaimsBySource) -> dict[str, int]:
    verdicts = [claim.verdict for each in claims.values() for claim in each]
    return {verdict: verdicts.count(verdict) for verdict in get_args(ClaimVerdict)}


def claims_page(claims: ClaimsBySource) -> Page:
    page = Page("claims.md", "Claims")
    page.paragraph(
        "Each row puts a statement of a source in our own words, with a verdict that was computed "
        "when this page was made. *Italics* mark a reading, a condition or a correction of ours."
    )
    page.table(
        ("verdict", "claims", "meaning"),
        ((verdict, count, _MEANINGS[verdict]) for verdict, count in verdict_counts(claims).items()),
    )
    for source, each in claims.items():
        title, caveat = _TITLES_AND_CAVEATS[source]
        page.heading(title)
        page.paragraph(f"The source is {source}. {caveat}")
        page.table(("where", "claim", "verdict", "finding", "how known", "range"), map(_row, each))
    return page


def _row(claim: Claim) -> tuple[str, ...]:
    verdict = f"**{claim.verdict}**" if claim.verdict == "refuted" else claim.verdict
    return claim.place, claim.statement, verdict, claim.finding, claim.method, claim.scope

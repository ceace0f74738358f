"""Repairs, exports and rounding error, in words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gcverify.render.codes import describe_matrix
from gcverify.render.summary import Listing, Summary, counted
from gcverify.render.words import braced

if TYPE_CHECKING:
    from gcverify.codes.numerical.stability import Amplification, LeastSquaresLoss
    from gcverify.codes.repair import Repair

_METHODS = {
    "unchanged": "the matrix was exact already",
    "recognised": "its entries were recognised as small fractions",
    "solved": "each column was solved exactly from the rounded null space",
}


def repair_summary(name: str, result: Repair) -> Summary:
    if result.code is None or result.method is None:
        return Summary(result.verdict, f"{name} was not repaired", [("reason", str(result.reason))])
    facts = [
        ("matrix", describe_matrix(result.code) + ", with the same support"),
        ("method", _METHODS[result.method]),
        ("moved", f"{result.moved:.2g} at most, or {result.moved_relative:.2g} of a row's largest"),
    ]
    if result.same_profile is not None:
        change = "as many" if result.same_profile else "NOT as many"
        facts.append(("decodable sets", f"{change} of each size as before"))
    tolerated = counted(result.stragglers or 0, "straggler")
    headline = f"{name} was repaired, and is proved in exact arithmetic to tolerate {tolerated}"
    return Summary(result.verdict, headline, facts)


def amplification_facts(worst: Amplification) -> list[tuple[str, str]]:
    is_whole = worst.method == "all-sets"
    sets = f"{'the worst of all' if is_whole else 'the worst of a sample of'} minimal sets"
    error = worst.float32_error
    outlook = "no digit of the gradient is safe"
    if error < 0.5:
        outlook = f"the gradient's relative error can reach {error:.1e}"
    return [
        (
            "amplification",
            f"{worst.factor:.4g} with the replies of {braced(worst.replied)}, {sets}",
        ),
        ("in float32", outlook + ("" if is_whole else ", or worse")),
    ]


def loss_listing(losses: Sequence[LeastSquaresLoss]) -> Listing:
    """From the last number of stragglers that loses nothing."""
    first = max((loss.stragglers for loss in losses if not loss.worst), default=0)
    rows = []
    for loss in losses[first:]:
        is_whole = loss.method == "all-sets"
        mean = f"{loss.mean:.4g}" + ("" if is_whole else f" +- {loss.mean_error:.1g}")
        worst = f"{'' if is_whole else '>= '}{loss.worst:.4g}"
        sets = f"all {loss.sets:,}" if is_whole else f"{loss.sets:,} sampled"
        rows.append((str(loss.stragglers), mean, worst, sets, braced(loss.worst_stragglers)))
    header = ("stragglers", "mean", "worst", "sets", "worst without")
    return Listing("Least-squares error, as the distance from all ones", header, rows)

"""The measures of rounding error that a check of a code can add to its description."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gcverify.codes.code import GradientCode
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError
from gcverify.formats.results import from_one
from gcverify.render.description import Description, Listing
from gcverify.render.words import braced

if TYPE_CHECKING:
    from gcverify.codes.numerical.stability import Amplification, LeastSquaresLoss


def add_rounding_errors(
    description: Description, code: GradientCode, amplification: bool, approximate: bool, seed: int
) -> None:
    """Add the measures that are asked for, or say why they are missing."""
    from gcverify.codes.numerical.stability import approximation_errors, worst_amplification

    def add_amplification() -> object:
        worst = worst_amplification(code, seed=seed)
        description.facts += _amplification_facts(worst)
        more = {"replied": from_one(worst.replied), "float32_error": worst.float32_error}
        return vars(worst) | more

    def add_approximation() -> object:
        losses = approximation_errors(code, seed=seed)
        description.listings.append(_loss_listing(losses))
        return [
            vars(loss) | {"worst_stragglers": from_one(loss.worst_stragglers)} for loss in losses
        ]

    for key, is_wanted, add in (
        ("amplification", amplification, add_amplification),
        ("approximation", approximate, add_approximation),
    ):
        if is_wanted and not description.is_interrupted:
            description.data[key], budget = None, Budget()
            try:
                with budget.until_stopped():
                    description.data[key] = add()
            except InputError as refusal:
                budget.reason = str(refusal)
            description.is_interrupted = budget.is_interrupted
            if budget.reason:
                description.warnings = [*description.warnings, f"no {key}: {budget.reason}"]


def _amplification_facts(worst: Amplification) -> list[tuple[str, str]]:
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


def _loss_listing(losses: Sequence[LeastSquaresLoss]) -> Listing:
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

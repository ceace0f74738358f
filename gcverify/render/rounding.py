"""What a description says of rounding error: a warning unasked, and measures on request."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gcverify.codes.code import GradientCode, characteristic_of
from gcverify.codes.numerical.dtypes import FLOAT_TYPES, float_type
from gcverify.codes.numerical.survival import Worst, quick_worst
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError
from gcverify.formats.results import from_one
from gcverify.render.description import Description, Listing
from gcverify.render.words import braced

if TYPE_CHECKING:
    from gcverify.codes.numerical.stability import Amplification, LeastSquaresLoss

_MAX_ENTRIES_FOR_A_CHECK = 100_000


def warn_of_rounding(description: Description, code: GradientCode, budget: Budget) -> None:
    """Warn, with the figure, if the code decodes badly in float32, or if that is not known.

    `check` hands out no code, and must stay fast, so it looks only where that costs little.
    """
    if code.parameters or characteristic_of(code):
        return
    worst, measured = None, description.data.get("amplification")
    is_check = description.kind == "check"
    if isinstance(measured, dict):
        worst = Worst(measured["factor"], measured["method"] == "all-sets")
    elif is_check and code.workers * code.parts > _MAX_ENTRIES_FOR_A_CHECK:
        worst = Worst(0, False)
    else:
        try:
            with budget.until_stopped():
                worst = quick_worst(code, budget, 0) if is_check else quick_worst(code, budget)
        except InputError:  # It never decodes, or its entries are beyond floating point.
            return
        description.is_interrupted |= budget.is_interrupted
    single = float_type("float32")
    if worst is not None and not worst.factor:
        description.data["rounding"] = None
        return
    description.data["rounding"] = worst and {
        "factor": worst.factor,
        "float32_error": worst.factor * single.rounding,
        "method": "all-sets" if worst.is_of_all_sets else "sampled",
    }
    if worst is None:
        warning = (
            "its rounding error could not be measured in time, so it may decode badly in floating "
            "point; `check --amplification` takes longer"
        )
        description.warnings = [*description.warnings, warning]
    elif worst.factor > single.amplification_limit:
        description.warnings = [*description.warnings, _bad_in_floats(worst)]
        if is_check:
            error = worst.factor * single.rounding
            description.headline += f", but decoding in float32 can be off by {_share(error)}"
            description.headline += "" if worst.is_of_all_sets else " or more"
    elif not (worst.is_of_all_sets or is_check):
        error = worst.factor * single.rounding
        text = f"off by {_share(error)} at worst in a sample of sets, which does not prove it safe"
        description.facts.append(("in float32", text))


def _bad_in_floats(worst: Worst) -> str:
    errors = [
        f"{_share(worst.factor * each.rounding)} in {each.name}"
        for each in reversed(FLOAT_TYPES[:2])
        if worst.factor > each.amplification_limit
    ]
    return (
        f"this code decodes badly in floating point: it amplifies rounding {worst.factor:.2g} "
        f"times{'' if worst.is_of_all_sets else ' or more'}, so the gradient can be off by "
        f"{' and '.join(errors)}. With --dtype, `build best` and `search code` give a safe one"
    )


def _share(error: float) -> str:
    if error >= 1000:
        return f"{error:.1e} times its size"
    return f"{error:,.0%}" if error >= 0.1 else f"{error:.1e} of its size"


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

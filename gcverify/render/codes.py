"""What `check`, `decode` and `verify` found, in words. Workers and parts count from 1 here."""

import math
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

from gcverify.algebra.number import Cyclotomic
from gcverify.certificates.verification import Verification
from gcverify.codes.checking import CheckResult
from gcverify.codes.code import GradientCode, noise_of, precision_of
from gcverify.codes.decoding import Decoding, Numbers
from gcverify.codes.evidence import Margin, Sample
from gcverify.render.summary import Figure, Listing, Summary, counted
from gcverify.render.support_picture import support_picture
from gcverify.render.words import braced, fraction_text, tolerance_text

_COARSE_TOLERANCE = 1e-3
_CHARACTERS_OF_SETS = 160
_WITNESS = "the gradient below sums to 1, yet every reply to it is 0"


def describe_matrix(code: GradientCode, *, rounded: bool = False) -> str:
    field = "over Q" if code.field_order == 1 else f"over Q(w{code.field_order})"
    if rounded:
        field = "in floating point"
    shape = f"{counted(code.workers, 'worker')}, {counted(code.parts, 'part')}"
    return f"{shape}, load {code.load}, {field}"


def built_code_summary(name: str, code: GradientCode, *, figures: bool) -> Summary:
    facts = [("matrix", describe_matrix(code, rounded=precision_of(code) is not None))]
    if code.stragglers is not None:
        facts.append(("stragglers", f"{code.stragglers} claimed, for `check` to prove"))
    return Summary("built", name, facts, figures=[support_picture(code)] if figures else [])


def check_summary(name: str, result: CheckResult, *, figures: bool) -> Summary:
    is_numerical = result.arithmetic == "numerical"
    summary = Summary(result.verdict, f"{name} {_check_headline(result)}{_manner(result.margin)}")
    code, facts, counterexample = result.code, summary.facts, result.counterexample
    facts.append(("matrix", describe_matrix(code, rounded=is_numerical)))
    if counterexample:
        who = "even with every worker"
        if counterexample.stragglers:
            who = f"without workers {braced(counterexample.stragglers)}"
        facts.append(("counterexample", f"{who}, {_WITNESS}"))
        summary.listings.append(_vector("Witness", "part", counterexample.witness))
    if result.stragglers_at_most is not None:
        facts += [
            ("stragglers", tolerance_text(result.stragglers_at_least, result.stragglers_at_most)),
            ("optimal", _optimality(result)),
        ]
    if result.expected_replies is not None:
        facts += _counts(result, result.expected_replies)
        summary.listings.append(_profile(result))
    if result.reason:
        facts.append(("unfinished", result.reason))
    path = (
        f", on the {result.engine} path" if result.engine and result.minimal_set_count != 0 else ""
    )
    if result.sample:
        facts.append(("sample", _sample_text(result.sample)))
    facts.append(("arithmetic", result.arithmetic + path))
    facts += _margin_facts(result.margin)
    if noise := noise_of(code):
        facts.append(("zeros", f"entries up to {noise:.1e} of their row's largest were taken as 0"))
    elif precision_of(code) and not is_numerical:
        facts.append(
            ("note", "the decimals were read as exact fractions, which loses nothing here")
        )
    if figures:
        summary.figures.append(
            support_picture(code, counterexample.stragglers if counterexample else ())
        )
        if sets := result.minimal_sets:
            caption = f"The smallest {len(sets):,} of {_number(result.minimal_set_count or 0)}."
            if len(sets) == result.minimal_set_count:
                caption = "All of them."
            summary.figures.append(
                Figure("Minimal decodable sets", caption, list(map(braced, sets)))
            )
    return summary


def decoding_summary(name: str, result: Decoding) -> Summary:
    replied, manner = f"the replies of {braced(result.replied)}", _manner(result.margin)
    facts, listings = [("arithmetic", str(result.arithmetic)), *_margin_facts(result.margin)], []

    def listing(title: str, numbers: Numbers) -> Listing:
        rows = [(str(worker + 1), _value(numbers[worker])) for worker in result.replied]
        return Listing(title, ("worker", "value"), rows, whole=True)

    if result.coefficients is not None:
        headline = f"{replied} decode {name}{manner}"
        if result.residual is not None:
            facts.append(("residual", f"the weighted rows miss all ones by {result.residual:.1e}"))
        facts.append(("use", "add up each reply times its coefficient"))
        listings.append(listing("Coefficients", result.coefficients))
    elif result.witness is not None:
        headline = f"{replied} do not decode {name}{manner}"
        facts.append(("proof", _WITNESS))
        listings.append(_vector("Witness", "part", result.witness))
    else:
        headline = f"{name}: {result.reason}"
    if closest := result.approximation:
        facts.append(("least squares", f"the closest they come to all ones is {closest.error:.6g}"))
        listings.append(listing("Least-squares coefficients", closest.coefficients))
    return Summary(result.verdict, headline, facts, listings)


def verification_summary(name: str, result: Verification, claim: int | None = None) -> Summary:
    statement = result.statement
    if statement is None:
        outcome = (
            f'fails at the step "{result.failed_step}"' if result.failed_step else "is unverified"
        )
        return Summary(result.verdict, f"{name} {outcome}", [("reason", str(result.reason))])
    facts = [("matrix", "{workers} workers, {parts} parts, load {load}".format_map(statement))]
    if statement["stragglers"] is None:
        facts.append(("stragglers", "the code cannot decode, even with every worker"))
    else:
        sets = _number(int(str(statement["minimal_set_count"])))
        facts += [
            ("stragglers", f"any {statement['stragglers']}, and no more"),
            ("optimal", "yes" if statement["optimal"] else "no"),
            (
                "replies",
                f"{fraction_text(Fraction(str(statement['expected_replies'])))} on average",
            ),
            ("minimal sets", f"{sets}, and no others"),
        ]
    if claim is not None:
        is_true = isinstance(statement["stragglers"], int) and claim <= statement["stragglers"]
        outcome = "true" if is_true else "FALSE"
        facts.append(
            ("claim", f"the code file's claim of {counted(claim, 'straggler')} is {outcome}")
        )
    facts.append(("arithmetic", "exact"))
    return Summary(result.verdict, f"{name} is a valid certificate of these facts", facts)


def _check_headline(result: CheckResult) -> str:
    claim = result.claimed_stragglers
    if result.verdict == "undecided":
        if claim is None and result.arithmetic == "numerical" and result.stragglers is not None:
            return (
                f"tolerates {counted(result.stragglers, 'straggler')}, but its sets are uncounted"
            )
        if claim is None:
            return "was not analysed in full"
        return f"may or may not tolerate {counted(claim, 'straggler')}"
    if result.stragglers_at_most is None:
        return "cannot decode, even with every worker"
    tolerated = counted(result.stragglers_at_least or 0, "straggler")
    if result.verdict == "refuted":
        return f"does not tolerate {counted(claim or 0, 'straggler')}"
    if claim is not None and claim != result.stragglers_at_least:
        tolerated += f" ({claim} claimed)"
    return f"tolerates {tolerated}" + (" and is optimal" if result.optimal else "")


def _optimality(result: CheckResult) -> str:
    if result.optimal is None:
        return f"only if it tolerates {result.stragglers_at_most}"
    if result.stragglers is None:
        return "no"
    held, needed = result.workers * result.load, result.parts * (result.stragglers + 1)
    if result.optimal:
        return f"yes: workers x load = parts x (stragglers + 1) = {held:,}"
    return f"no: workers x load = {held:,}, but parts x (stragglers + 1) = {needed:,}"


def _counts(result: CheckResult, replies: Fraction) -> list[tuple[str, str]]:
    sizes = [size for size, count in enumerate(result.minimal_set_sizes or ()) if count]
    worst = result.workers - (result.stragglers or 0)
    spread = f"size {sizes[0]}" if len(sizes) == 1 else f"sizes {sizes[0]} to {sizes[-1]}"
    shown: list[str] = []
    for workers in result.minimal_sets or ():
        if sum(map(len, shown)) + len(braced(workers)) > _CHARACTERS_OF_SETS:
            break
        shown.append(braced(workers))
    sets = f"{_number(result.minimal_set_count or 0)}, of {spread}"
    if shown:
        sets += ": " + " ".join(shown) + ("" if len(shown) == result.minimal_set_count else " ...")
    return [
        ("replies", f"{fraction_text(replies)} on average, {sizes[0]} at best, {worst} at worst"),
        ("minimal sets", sets),
    ]


def _profile(result: CheckResult) -> Listing:
    """From the first size at which some set decodes to the first at which all do."""
    rows: list[tuple[str, ...]] = []
    for size, counts in enumerate(
        zip(result.profile or (), result.minimal_set_sizes or (), strict=True)
    ):
        decodable, minimal = counts
        total = math.comb(result.workers, size)
        if decodable:
            share = _share(decodable, total)
            rows.append((str(size), _number(decodable), _number(total), share, _number(minimal)))
        if decodable == total:
            break
    return Listing("Decodable sets by size", ("size", "decodable", "of", "share", "minimal"), rows)


def _vector(title: str, index: str, numbers: Sequence[Cyclotomic | complex]) -> Listing:
    rows = [(str(place), _value(number)) for place, number in enumerate(numbers, 1) if number]
    return Listing(title + ("" if all(numbers) else " (zero elsewhere)"), (index, "value"), rows)


def _value(number: Cyclotomic | complex) -> str:
    return str(number).strip("()") if isinstance(number, complex) else str(number)


def _manner(margin: Margin | None) -> str:
    return "" if margin is None else ", judged numerically"


def _margin_facts(margin: Margin | None) -> list[tuple[str, str]]:
    if margin is None:
        return []
    sides = []
    if (accepted := margin.largest_accepted) is not None:
        sides.append(f"up to {accepted:.1e} was taken for rounding")
    if (rejected := margin.smallest_rejected) is not None:
        sides.append(
            f"the least that was not is {rejected:.1e}, "
            f"or {_times(rejected / margin.tolerance)} times the tolerance"
        )
    facts = [("tolerance", f"{margin.tolerance:.2g}, on the backward error")]
    if margin.tolerance > _COARSE_TOLERANCE:
        facts.append(
            ("warning", "the entries were taken as roughly rounded; if they are exact, use --exact")
        )
    return facts + [("margin", "; ".join(sides))] * bool(sides)


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}" if 10 <= ratio < 1e6 else f"{ratio:.2g}"


def _sample_text(sample: Sample) -> str:
    text = f"of {sample.trials:,} random sets of {counted(sample.stragglers, 'straggler')}, "
    if sample.failures or sample.too_close:
        return (
            text + f"{sample.failures:,} stopped decoding and {sample.too_close:,} were too close"
        )
    return text + f"none stopped decoding, so at 95% confidence under {300 / sample.trials:.2g}% do"


def _number(count: int) -> str:
    return f"{count:,}" if count < 10**15 else f"~{Decimal(count):.3e}"


def _share(part: int, whole: int) -> str:
    """Only all of them show as 100%, and none show as 0%."""
    if part == whole:
        return "100%"
    share = part / whole
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"

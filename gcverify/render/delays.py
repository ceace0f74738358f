"""Delays in words, side by side."""

import math
from collections.abc import Mapping, Sequence

from gcverify.delay.result import Delay
from gcverify.formats.results import exact_text
from gcverify.render.summary import Listing, Summary, counted


def delay_summary(results: Sequence[tuple[str, Delay]]) -> Summary:
    facts = [("warning", f"{name}: {text}") for name, delay in results for text in delay.warnings]
    for name, delay in results:
        if delay.exact is not None and len(text := str(exact_text(delay.exact))) <= 60:
            facts.append(("exact mean", text + (f" for {name}" if len(results) > 1 else "")))
    if any(delay.trials for _, delay in results):
        facts.append(("errors", "those of sampled means are the half-widths of 95% intervals"))
    header = ["scheme", "mean", "error", "median", "p99", "lower bound", "messages", "method"]
    rows = [
        [
            name,
            _value(delay.mean, delay.error),
            "unknown" if delay.error == math.inf else f"{delay.error:.2g}",
            _value(delay.median, delay.median_error, 4),
            _value(delay.p99, delay.p99_error, 4),
            _value(delay.lower_bound, delay.lower_bound_error, 4),
            _value(delay.messages, delay.messages_error, 4),
            _method(delay),
        ]
        for name, delay in results
    ]
    used = [column for column in range(len(header)) if any(row[column] for row in rows)]
    header_used, *rows_used = (tuple(row[column] for column in used) for row in (header, *rows))
    return Summary(
        "delay",
        _headline(results),
        facts,
        [Listing("Time for one round", header_used, rows_used, whole=True)],
    )


def sweep_listing(parameter: str, curves: Mapping[str, Mapping[int, Delay]]) -> Listing:
    rows = [
        (name, str(position), _value(delay.mean, delay.error), f"{delay.error:.2g}", _method(delay))
        for name, curve in curves.items()
        for position, delay in curve.items()
    ]
    return Listing(
        f"Mean by {parameter}", ("scheme", parameter, "mean", "error", "method"), rows, whole=True
    )


def _headline(results: Sequence[tuple[str, Delay]]) -> str:
    (name, best), *others = sorted(results, key=lambda named: named[1].mean)
    if best.mean == math.inf:
        if others:
            return "every mean is infinite"
        median = _value(best.median, best.median_error, 4)
        return f"{name} has an infinite mean; its median is {median}"
    mean = _value(best.mean, best.error)
    if not others:
        return f"{name} takes {mean} on average"
    rival_name, rival = others[0]
    if best.exact is not None and best.exact == rival.exact:
        return f"{name} and {rival_name} are equally fast, at {mean} on average"
    if rival.mean - best.mean <= best.error + rival.error:
        return f"{name} and {rival_name} are fastest, at {mean}, within error of each other"
    return f"{name} is fastest, at {mean} on average"


def _method(delay: Delay) -> str:
    if delay.trials is None:
        return delay.method
    return (
        f"{delay.method}, {counted(delay.trials, 'round' if delay.method == 'replay' else 'trial')}"
    )


def _value(value: float | None, error: float | None, digits: int = 7) -> str:
    """With no more digits than the error leaves any meaning to."""
    if value is None:
        return ""
    if value == math.inf:
        return "infinite"
    if value and error and error < math.inf:
        digits = max(3, min(digits, 2 + math.floor(math.log10(value) - math.log10(error))))
    return f"{value:.{digits}g}"

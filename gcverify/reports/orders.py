"""The page on task orders: the proved optima, and the sweeps over r and k."""

from collections.abc import Callable, Mapping
from functools import partial

from gcverify.delay.result import Delay
from gcverify.reports.drawing import Panel, draw_panels
from gcverify.reports.order_cases import (
    LOAD_OF_TARGET_SWEEP,
    MODELS,
    SWEPT_WORKERS,
    Case,
    load_sweep,
    target_sweep,
)
from gcverify.reports.pages import SCHEDULING_PAPER, Page, decimal, decimal_below, percent
from gcverify.reports.stored_orders import ScoredCase, stored_file

_NAME_OF_MODEL = {model: name for name, model in MODELS.items()}
_SCHEMES = "best known", "cyclic", "staircase", "well placed"
_BOUND = "paper's bound"


def orders_page(cases: Mapping[Case, ScoredCase]) -> Page:
    page = Page("orders.md", "Task orders")
    page.paragraph(
        "Each of n workers computes r of the n tasks in sequence, and sends each result at once. "
        "A round ends with the k-th distinct result. The cyclic and staircase orders, and the "
        f"bound in which no result is a repeat, follow the prose of {SCHEDULING_PAPER}. *Well "
        "placed* is the better of those two orders, with its lists given to the workers in the "
        "best way. It is the fair baseline when workers differ."
    )
    page.table(("workers", "time of one task"), ((name, f"`{m}`") for name, m in MODELS.items()))
    page.paragraph(
        "The orders, their statuses and the search's bounds are stored results of "
        "`searches/orders.toml`. Every mean was computed when this page was made, without sampling."
    )
    _add_optima(page, {case: each for case, each in cases.items() if each.is_optimal})
    page.heading("Against the load r")
    page.paragraph(f"Here n = k = {SWEPT_WORKERS}.")
    _add_sweep(page, cases, "load", "r", load_sweep)
    page.heading("Against the target k")
    page.paragraph(f"Here n = {SWEPT_WORKERS} and r = {LOAD_OF_TARGET_SWEEP}.")
    _add_sweep(page, cases, "target", "k", target_sweep)
    return page


def _add_optima(page: Page, optima: Mapping[Case, ScoredCase]) -> None:
    page.heading("Proved optima")
    page.paragraph(
        "No order has a lower mean completion time: exactly for the equal workers, and to 1e-9 "
        "relative for the skewed ones. A *confirmed* proof was repeated by scoring every order, in "
        "a program that shares its listing of a worker's possible lists, and its table of "
        "durations, with the first. The gain is over the well placed order."
    )
    header = "workers", "n, r, k", "optimum", "exactly", *_SCHEMES[1:], "gain", "found by", "proof"
    rows = (
        (
            _NAME_OF_MODEL[case.model],
            page.link(f"{case.workers}, {case.load}, {case.target}", stored_file(case)),
            decimal(each.best.mean),
            exact if (exact := each.best.exact) and exact.denominator < 10**12 else "",
            *(decimal(delay.mean) for delay in _delays(each)[1:]),
            percent(1 - each.best.mean / each.placed.mean),
            each.record.engine,
            each.record.bound.bound_source + ", confirmed" * each.record.bound.bound_confirmed,
        )
        for case, each in optima.items()
    )
    page.table(header, rows)


def _add_sweep(
    page: Page,
    cases: Mapping[Case, ScoredCase],
    field: str,
    symbol: str,
    sweep: Callable[[str], list[Case]],
) -> None:
    sweeps = {
        name: {getattr(case, field): case for case in sweep(model)}
        for name, model in MODELS.items()
    }
    columns = [
        _panels(f"{name} workers", f"{field} {symbol}", {x: cases[c] for x, c in points.items()})
        for name, points in sweeps.items()
    ]
    description = f"Completion time and communication load against {symbol}"
    page.plot(f"orders-{field}", description, partial(draw_panels, [*zip(*columns, strict=True)]))
    page.paragraph(
        "Each cell has the mean completion time and, in brackets, the communication load: the "
        "mean number of results sent, repeats included. (The paper's introduction says distinct, "
        "which would always be k.) The search minimises only the time. A "
        "round with no repeats sends k results."
    )
    rows = []
    for name, points in sweeps.items():
        for x, case in points.items():
            each = cases[case]
            times = [f"{decimal(d.mean)} ({decimal(_messages(d), 2)})" for d in _delays(each)]
            status = f"best found, bound {decimal_below(each.record.bound.lower_bound)}"
            link = page.link("proved best" if each.is_optimal else status, stored_file(case))
            rows.append((name, x, *times, decimal(each.no_repeats), link, each.record.engine))
    page.table(("workers", symbol, *_SCHEMES, _BOUND, "best known order", "found by"), rows)


def _panels(title: str, x_label: str, points: Mapping[int, ScoredCase]) -> tuple[Panel, Panel]:
    delays = {
        name: {x: _delays(each)[index] for x, each in points.items()}
        for index, name in enumerate(_SCHEMES)
    }
    times = {name: {x: d.mean for x, d in curve.items()} for name, curve in delays.items()}
    loads = {name: {x: _messages(d) for x, d in curve.items()} for name, curve in delays.items()}
    times[_BOUND] = {x: each.no_repeats for x, each in points.items()}
    loads[_BOUND] = {x: each.record.scheme.target for x, each in points.items()}
    return (
        Panel(title, x_label, "mean completion time", times),
        Panel(title, x_label, "mean results sent", loads),
    )


def _delays(each: ScoredCase) -> tuple[Delay, ...]:
    return each.best, each.cyclic, each.staircase, each.placed


def _messages(delay: Delay) -> float:
    assert delay.messages is not None
    return delay.messages

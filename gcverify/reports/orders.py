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
    certified_cases,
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
    _add_trust(page)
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
        "relative for the skewed ones. The gain is over the well placed order. The last column "
        "says [what one must trust](#what-one-must-trust)."
    )
    header = "workers", "n, r, k", "optimum", "exactly", *_SCHEMES[1:], "gain", "found by", "bound"
    rows = (
        (
            _NAME_OF_MODEL[case.model],
            page.link(f"{case.workers}, {case.load}, {case.target}", stored_file(case)),
            decimal(each.best.mean),
            exact if (exact := each.best.exact) and exact.denominator < 10**12 else "",
            *(decimal(delay.mean) for delay in _delays(each)[1:]),
            percent(1 - each.best.mean / each.placed.mean),
            each.record.engine,
            _evidence(case, each),
        )
        for case, each in optima.items()
    )
    page.table(header, rows)


def _evidence(case: Case, each: ScoredCase) -> str:
    return "certified" if case in certified_cases() else each.record.bound.bound_source


def _add_trust(page: Page) -> None:
    page.heading("What one must trust")
    rows = [
        (
            "certified",
            "The checker in `gcverify/certificates/orders/`, and the argument in "
            "`docs/methods/order-certificates.md`. It uses integers, and no code of the search or "
            "of the evaluator. For the skewed workers it also trusts FLINT's ball arithmetic to "
            "enclose exponentials.",
        ),
        (
            "branch-and-bound",
            "The search, in floating point, and its table of durations. Where the order is only "
            "*best found*, this is the least bound among the cases that it had not finished.",
        ),
        (
            "concentration",
            "The inequality in `docs/methods/order-search.md`, summed in floating point.",
        ),
    ]
    page.table(("bound", "rests on"), rows)
    page.paragraph(
        "Certificates are not stored, and making this page does not check them. These commands "
        "write and check the one for any certified row, given its n, r, k and its workers' times. "
        "`python -m benchmarks.order_search certificates` runs them for every row."
    )
    page.paragraph(
        '```\ngcverify search order -n 6 -r 3 -k 6 --model "exp(1)" --work 1 --certificate '
        "proof.json\ngcverify verify proof.json\n```"
    )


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
            origins = each.record.engine, _evidence(case, each)
            rows.append((name, x, *times, decimal(each.no_repeats), link, *origins))
    header = "workers", symbol, *_SCHEMES, _BOUND, "best known order", "found by", "bound"
    page.table(header, rows)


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

"""`gcverify collective check`."""

import os
import re
from collections.abc import Callable
from functools import partial

import click

from gcverify.cli.output import (
    deliver,
    output_options,
    require_outputs,
    time_limit_option,
)
from gcverify.cli.progress import shared_limits
from gcverify.core.errors import InputError, quoted, until_interrupted
from gcverify.formats.files import STANDARD_INPUT, display_name


@click.command()
@click.argument("target", metavar="NAME|FILE")
@click.option("-p", "--ranks", metavar="P|LOW..HIGH", help="The number of ranks, or a range.")
@click.option("--powers-of-two", is_flag=True, help="Keep only the powers of two in the range.")
@click.option("--claim", metavar="FORMULA", help="The cost to test: '(p-1)*(alpha + n/p*beta)'.")
@click.option("--root", type=int, metavar="R", help="The root; by default 0, or the file's.")
@click.option("--collective", metavar="NAME", help="The collective, in place of the file's.")
@click.option(
    "--in-place/--out-of-place", default=None, help="The mode, in place of an MSCCL file's."
)
@time_limit_option
@output_options
def check(
    target: str,
    ranks: str | None,
    powers_of_two: bool,
    claim: str | None,
    root: int | None,
    collective: str | None,
    in_place: bool | None,
    time_limit: float | None,
    as_json: bool,
    report: str | None,
) -> None:
    """Prove a schedule right, and derive its cost.

    Give a built-in NAME such as ring-allreduce, with -p, or a FILE: a JSON schedule, MSCCL XML,
    or - for standard input. A formula uses p, n, alpha, beta, gamma, log2, ceil and floor.
    """
    from gcverify.collectives.catalogue import advice_on, builtin_schedule, find_algorithm
    from gcverify.collectives.checking import check_schedule, check_schedule_range
    from gcverify.collectives.results import ScheduleRangeResult, ScheduleResult
    from gcverify.formats.collective_results import range_document, schedule_document
    from gcverify.formats.collectives.schedule_file import read_schedule
    from gcverify.render.collective_reports import collective_summary

    built_in = find_algorithm(target) is not None
    require_outputs([report], [] if built_in else [target])
    counts = _parse_ranks(ranks, powers_of_two)
    if built_in and (collective is not None or in_place is not None):
        raise InputError("--collective, --in-place and --out-of-place apply to files only")
    if not (built_in or target == STANDARD_INPUT or os.path.lexists(target)):
        raise InputError(
            f"{display_name(target)}: no file or built-in schedule has this name; "
            + advice_on(target)
        )
    if built_in and counts is None:
        raise InputError("a built-in schedule needs -p, as in -p 8 or -p 2..64")
    check_it: Callable[..., ScheduleResult | ScheduleRangeResult]
    result: ScheduleResult | ScheduleRangeResult
    with shared_limits(time_limit) as limits:
        if built_in and isinstance(counts, list):
            check_it = partial(check_schedule_range, target, counts, root=root or 0)
        elif built_in and isinstance(counts, int):
            check_it = partial(check_schedule, builtin_schedule(target, counts, root=root or 0))
        else:
            schedule = read_schedule(
                target, root=root, collective=collective, in_place=in_place, **limits()
            )
            if counts not in (None, schedule.ranks, [schedule.ranks]):
                raise InputError(
                    f"{display_name(target)}: the file is for p = {schedule.ranks} only, "
                    f"but -p is {ranks}"
                )
            check_it = partial(check_schedule, schedule)
        result, interrupted = until_interrupted(partial(check_it, claim, **limits()))
    document = (
        schedule_document(result) if isinstance(result, ScheduleResult) else range_document(result)
    )
    summary = collective_summary(None if built_in else display_name(target), result)
    deliver(summary, document, as_json, report, interrupted=interrupted)


def _parse_ranks(text: str | None, powers_of_two: bool) -> int | list[int] | None:
    from gcverify.collectives.goals import valid_ranks

    match = re.fullmatch(r"\s*([0-9]{1,18})\s*(?:\.\.\s*([0-9]{1,18})\s*)?", text or "")
    if text is not None and match is None:
        raise InputError(f"-p takes a number or a range such as 2..64, not {quoted(text)}")
    if match is None or match[2] is None:
        if powers_of_two:
            raise InputError("--powers-of-two needs a range, as in -p 2..64")
        return match and valid_ranks(int(match[1]))
    counts = range(valid_ranks(int(match[1])), valid_ranks(int(match[2])) + 1)
    return [count for count in counts if not powers_of_two or count.bit_count() == 1]

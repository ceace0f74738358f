"""`gcverify collective check`."""

import os
import re
from typing import Any

import click

from gcverify.cli.collective_options import (
    network_options,
    optional_bytes_option,
    take_network,
    take_optional_network,
)
from gcverify.cli.command import Run, command
from gcverify.cli.files import INPUT
from gcverify.core.errors import InputError, quoted
from gcverify.formats.files import STANDARD_INPUT, display_name
from gcverify.render.description import Description, describe


@command()
@click.argument("target", type=INPUT, metavar="NAME|FILE")
@click.option("-p", "--ranks", metavar="P|LOW..HIGH", help="The number of ranks, or a range.")
@click.option("--powers-of-two", is_flag=True, help="Keep only the powers of two in the range.")
@click.option("--claim", metavar="FORMULA", help="The cost to test: '(p-1)*(alpha + n/p*beta)'.")
@click.option("--root", type=int, metavar="R", help="The root; by default 0, or the file's.")
@click.option("--collective", metavar="NAME", help="The collective, in place of the file's.")
@click.option(
    "--in-place/--out-of-place", default=None, help="The mode, in place of an MSCCL file's."
)
@optional_bytes_option
@network_options
def check(
    run: Run,
    target: str,
    ranks: str | None,
    powers_of_two: bool,
    claim: str | None,
    root: int | None,
    collective: str | None,
    in_place: bool | None,
    size: float | None,
    **options: Any,
) -> Description:
    """Prove a schedule right, and derive its cost.

    Give a built-in NAME such as ring-allreduce, with -p, or a FILE: a JSON schedule, MSCCL XML,
    or - for standard input. A formula uses p, n, alpha, beta, gamma, log2, ceil and floor.
    With a network, the schedule is also timed on it.
    """
    from gcverify.collectives.catalogue import advice_on, builtin_schedule, find_algorithm
    from gcverify.collectives.checking import check_schedule, check_schedule_range
    from gcverify.collectives.network import Network
    from gcverify.formats.collectives.schedule_file import read_schedule

    counts, name = _parse_ranks(ranks, powers_of_two), display_name(target)
    network = take_optional_network(options) if size is None else take_network(options)
    if find_algorithm(target) is not None:
        if collective is not None or in_place is not None:
            raise InputError("--collective, --in-place and --out-of-place apply to files only")
        if counts is None:
            raise InputError("a built-in schedule needs -p, as in -p 8 or -p 2..64")
        if isinstance(counts, list):
            if network and network != Network(0, 0, nodes=network.nodes):
                raise InputError("a range of p takes --nodes only; give one p to time a schedule")
            shape = {"root": root or 0, "network": network}
            return describe(run.call(check_schedule_range, target, counts, claim, **shape))
        built_in = builtin_schedule(target, counts, root=root or 0, network=network)
        return describe(run.call(check_schedule, built_in, claim, network=network, size=size))
    if target != STANDARD_INPUT and not os.path.lexists(target):
        raise InputError(f"{name}: no file or built-in schedule has this name; {advice_on(target)}")
    schedule = read_schedule(target, root=root, collective=collective, in_place=in_place)
    if counts not in (None, schedule.ranks, [schedule.ranks]):
        raise InputError(f"{name}: the file is for p = {schedule.ranks} only, but -p is {ranks}")
    return describe(run.call(check_schedule, schedule, claim, network=network, size=size), name)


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

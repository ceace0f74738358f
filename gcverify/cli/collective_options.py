"""Options and plumbing for the commands that deal with networks."""

import re
from typing import TYPE_CHECKING

import click

from gcverify.cli.files import INPUT
from gcverify.cli.options import Command
from gcverify.core.errors import InputError, quoted

if TYPE_CHECKING:
    from gcverify.collectives.network import Network

_SIZE = re.compile(r"([0-9][0-9_]*(?:\.[0-9]*)?(?:e[+-]?[0-9]+)?) ?(?:([kmgt])(i?)b|b|([kmgt]))?")


def parse_size(text: str) -> float:
    """kB and MB count in thousands. KiB and MiB, and K and M as in nccl-tests, count in 1024s."""
    match = _SIZE.fullmatch(text.strip().lower())
    if match is None:
        raise InputError(f"--bytes takes a size such as 4096, 1e8 or 64MiB, not {quoted(text)}")
    number, prefix, binary, bare = match.groups()
    power = " kmgt".index(prefix or bare or " ")
    return float(number.replace("_", "")) * float((1024 if binary or bare else 1000) ** power)


bytes_option = click.option(
    "--bytes",
    "size",
    required=True,
    metavar="B",
    callback=lambda context, parameter, text: parse_size(text),
    help="The length of the whole vector, such as 4096, 1e8, 100MB or 64MiB.",
)


def network_options(command: Command) -> Command:
    """Adds the parameters `alpha`, `beta`, `gamma` and `network_file`, for `chosen_network`."""
    for option in (
        click.option(
            "--network", "network_file", type=INPUT, metavar="FILE", help="From `collective fit`."
        ),
        click.option("--gamma", type=float, metavar="G", help="Seconds to add a byte; default 0."),
        click.option("--beta", type=float, metavar="B", help="Seconds to send a byte."),
        click.option("--alpha", type=float, metavar="A", help="Seconds to start a message."),
    ):
        command = option(command)
    return command


def chosen_network(
    alpha: float | None, beta: float | None, gamma: float | None, network_file: str | None
) -> "Network":
    from gcverify.collectives.network import Network
    from gcverify.formats.collectives.network_file import read_network

    if network_file is None:
        if alpha is None or beta is None:
            raise InputError("describe the network with both --alpha and --beta, or with --network")
        return Network(alpha, beta, gamma or 0.0)
    if (alpha, beta, gamma) != (None, None, None):
        raise InputError("give either --network or --alpha, --beta and --gamma, not both")
    return read_network(network_file)

"""`gcverify check`."""

from typing import TYPE_CHECKING, Any

import click

from gcverify.cli import inputs
from gcverify.cli.certifying import note_certificate
from gcverify.cli.command import Run, command
from gcverify.cli.files import OUTPUT, TABLE
from gcverify.cli.options import (
    kind_option,
    matrix_options,
)
from gcverify.cli.per_worker import racks_option
from gcverify.core.errors import InputError
from gcverify.formats.files import display_name, naming
from gcverify.render.description import Description, describe

if TYPE_CHECKING:
    from gcverify.codes.checking import CheckResult


@command()
@click.argument("file", type=TABLE)
@click.option(
    "-s", "--stragglers", type=int, metavar="S", help="The claim to test, in place of the file's."
)
@click.option(
    "--max-sets",
    type=int,
    default=1_000,
    show_default=True,
    metavar="N",
    help="List this many of the smallest minimal sets. All are counted.",
)
@click.option(
    "--certificate", type=OUTPUT, metavar="OUT", help="Write evidence that `verify` can check."
)
@click.option(
    "-k", "--target", type=int, metavar="K", help="For an order: the tasks that end a round."
)
@click.option(
    "--amplification",
    is_flag=True,
    help="Will it work in float32? Find the set that amplifies rounding error most.",
)
@click.option(
    "--approximate",
    is_flag=True,
    help="Give the mean and worst least-squares error for each number of stragglers.",
)
@click.option("--seed", type=int, default=0, metavar="N", help="Fixes any sample of sets.")
@racks_option
@kind_option
@matrix_options
def check(
    run: Run,
    file: str,
    stragglers: int | None,
    max_sets: int,
    certificate: str | None,
    target: int | None,
    amplification: bool,
    approximate: bool,
    seed: int,
    racks: list[str] | None,
    **reading: Any,
) -> Description:
    """Find the stragglers that a code or task order tolerates, and a code's decodable sets.

    FILE has a row per worker, as in [["1/2", 1, 0], [0, 1, -1], ["1/2", 0, 1]]. It may be JSON,
    CSV or other text, .npy, .npz, .mat, a MATLAB literal, a LaTeX matrix, or - for standard input.
    Entries may use wN for exp(2*pi*i/N). Rounded decimals are judged numerically.
    """
    from gcverify.codes import checking
    from gcverify.codes.code import GradientCode, matrix_in_any_field, matrix_of, valid_claim
    from gcverify.orders.checking import check_order
    from gcverify.orders.order import TaskOrder, with_target

    scheme, name = inputs.scheme(run, file, **reading), display_name(file)
    with naming(file):
        valid_claim(stragglers, scheme.workers)
        if isinstance(scheme, TaskOrder):
            scheme = with_target(scheme, target)
            if certificate is not None:
                raise InputError("this is a task order, and `check` certifies only gradient codes")
            if amplification or approximate:
                raise InputError("this is a task order, which has no rounding error")
        elif target is not None:
            raise InputError("this is a gradient code, and -k is for task orders")
        elif amplification or approximate:
            matrix_of(scheme, "a measure of rounding error")
        if isinstance(scheme, GradientCode) and certificate is not None:
            matrix_in_any_field(scheme)
    if isinstance(scheme, TaskOrder):
        return describe(run.call(check_order, scheme, stragglers, racks=racks), name)
    share = 0.5 if amplification or approximate else 1.0  # The counts could use up any limit.
    result = run.call_with_share(
        share, checking.check, scheme, stragglers, max_sets=max_sets, seed=seed, racks=racks
    )
    with run.budget.shared():
        description = describe(
            result, name, amplification=amplification, approximate=approximate, seed=seed
        )
    if certificate is not None:
        run.is_interrupted |= description.is_interrupted
        description.data["certificate"] = _certify(run, result, certificate)
    return description


def _certify(run: Run, result: "CheckResult", path: str) -> dict[str, object]:
    """Write the certificate, or say what prevents it."""
    from gcverify.certificates.writing import write_certificate
    from gcverify.codes.checking import NOT_CERTIFIABLE

    obstacle = NOT_CERTIFIABLE if result.arithmetic == "numerical" else result.reason
    if obstacle is None and not run.is_interrupted:
        with run.budget.shared(), run.budget.until_stopped():
            write_certificate(result.code, path)
        obstacle, run.is_interrupted = run.budget.reason, run.budget.is_interrupted
    outcome = note_certificate(run, path, obstacle)
    if result.racks and outcome["written"]:
        run.warn("the certificate is about the stragglers, and does not cover the racks")
    return outcome | ({"covers_racks": False} if result.racks else {})

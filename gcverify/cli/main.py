"""The `gcverify` command, and the exit status of everything that can go wrong in it."""

import traceback

import click

from gcverify.cli.build import build
from gcverify.cli.check import check
from gcverify.cli.collective import collective
from gcverify.cli.command import BAD_INPUT, INTERNAL_ERROR, INTERRUPTED, UNDECIDED
from gcverify.cli.decode import decode
from gcverify.cli.delay import delay
from gcverify.cli.export import export
from gcverify.cli.fit import fit
from gcverify.cli.plan import plan
from gcverify.cli.repair import repair
from gcverify.cli.report import report
from gcverify.cli.search import search
from gcverify.cli.streams import show, tell
from gcverify.cli.verify import verify
from gcverify.core.errors import InputError, Undecided
from gcverify.render.description import Description
from gcverify.render.json_object import json_text


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except InputError as error:
            _fail(f"Error: {error}", BAD_INPUT)
        except Undecided as error:
            _give_up(ctx, str(error))
        except MemoryError:
            _give_up(ctx, "memory ran out")
        except KeyboardInterrupt:
            _fail("Interrupted.", INTERRUPTED)
        except Exception:
            # Python's own status for a crash is 1, which a script would read as "refuted".
            _fail(f"{traceback.format_exc()}This is a bug in gcverify.", INTERNAL_ERROR)


def _give_up(context: click.Context, reason: str) -> None:
    if context.meta.get("json"):
        data: dict[str, object] = {"verdict": "undecided", "reason": reason}
        show(json_text(Description("undecided", "undecided", reason, data)))
    _fail(f"Undecided: {reason}", UNDECIDED)


def _fail(message: str, status: int) -> None:
    tell(message)
    raise click.exceptions.Exit(status)


@click.group(
    "gcverify",
    cls=_Commands,
    commands=[
        build,
        check,
        collective,
        decode,
        delay,
        export,
        fit,
        plan,
        repair,
        report,
        search,
        verify,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="gcverify")
def main() -> None:
    """Prove what a gradient code or a task order does, and how long it will take.

    \b
    To start:
      gcverify build cyclic-mds -n 7 -s 2 -o code.json
      gcverify check code.json

    Exit status: 0 done or holds, 1 refuted, 2 bad input, 3 undecided, 130 interrupted.
    """

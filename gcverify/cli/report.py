"""`gcverify report`."""

from dataclasses import asdict

import click

from gcverify.cli.output import deliver, output_options, require_outputs, time_limit_option
from gcverify.cli.progress import progress_display
from gcverify.formats.files import display_name
from gcverify.render.summary import Summary, counted


@click.command()
@click.option("--out", default="reports", metavar="DIR", help="The folder. The default is reports.")
@time_limit_option
@output_options
def report(out: str, time_limit: float | None, as_json: bool, report: str | None) -> None:
    """Regenerate the reports on claims, seeds, orders and collectives.

    Earlier reports in DIR are replaced, and other files are left alone. If time runs out, nothing
    is written.
    """
    from gcverify.reports.claims.page import verdict_counts
    from gcverify.reports.generation import generate_reports

    require_outputs([report])
    with progress_display() as progress:
        reports = generate_reports(out, time_limit=time_limit, progress=progress)
    counts = verdict_counts(reports.claims)
    facts = [
        ("start at", display_name(reports.folder / reports.files[0])),
        ("claims", ", ".join(f"{count} {verdict}" for verdict, count in counts.items())),
    ]
    headline = f"wrote {counted(len(reports.files), 'file')} to {display_name(out)}"
    document: dict[str, object] = {
        "folder": out,
        "files": reports.files,
        "claims": [
            {"source": source, **asdict(claim)}
            for source, claims in reports.claims.items()
            for claim in claims
        ],
    }
    deliver(Summary("done", headline, facts), document, as_json, report)

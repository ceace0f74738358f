"""`gcverify report`."""

import click


@click.command()
def report() -> None:
    """Regenerate the reports."""

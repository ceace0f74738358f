"""`gcverify search run`."""

import click


@click.command()
def run() -> None:
    """Run a campaign of searches."""

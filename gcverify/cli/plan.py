"""`gcverify plan`."""

import click


@click.command()
def plan() -> None:
    """Rank the ways to run an iteration."""

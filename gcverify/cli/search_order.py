"""`gcverify search order`."""

import click


@click.command()
def order() -> None:
    """Find the task order with the least average completion time."""

"""`gcverify search`."""

import click

from gcverify.cli.search_order import order


@click.group(commands=[order])
def search() -> None:
    """Search for better schemes than the published ones."""

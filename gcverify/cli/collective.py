"""`gcverify collective`."""

import click


@click.group()
def collective() -> None:
    """Prove a communication schedule right, and derive what it costs."""

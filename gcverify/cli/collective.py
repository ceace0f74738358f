"""`gcverify collective`."""

import click

from gcverify.cli.collective_catalogue import export, list_schedules
from gcverify.cli.collective_check import check
from gcverify.cli.collective_networks import best, fit


@click.group(commands=[best, check, export, fit, list_schedules])
def collective() -> None:
    """Prove a communication schedule right, and derive what it costs."""

"""Standard output, which has the result, and standard error, which has everything else."""

import os
import sys

import click

from gcverify.core.errors import InputError


def show(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    try:
        click.echo(text.encode(encoding, "replace").decode(encoding))
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A reader such as `head` that stops early does not change the verdict.
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"standard output cannot be written: {error.strerror}") from None


def tell(text: str) -> None:
    click.echo(text, err=True)

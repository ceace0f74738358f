"""The types of parameters that name files, and the guard that keeps outputs off other files."""

import os
from collections.abc import Iterable

import click

from gcverify.core.errors import InputError
from gcverify.formats.files import STANDARD_INPUT, FilePath, display_name, require_writable

INPUT = click.types.StringParamType()
TABLE = click.types.StringParamType()
"""An input that may hold a table. Its command gets `table_options`."""
OUTPUT = click.types.StringParamType()
PLOT = click.types.StringParamType()


def require_outputs(outputs: Iterable[str], inputs: Iterable[FilePath]) -> None:
    """Before any work, refuse outputs that cannot be written or would destroy another file."""
    taken = {os.path.realpath(path) for path in inputs if path}
    for path in outputs:
        if path in ("", STANDARD_INPUT):
            raise InputError(f"an output needs the name of a file, not {path!r}")
        if os.path.realpath(path) in taken:
            raise InputError(f"{display_name(path)}: this command already uses that file")
        taken.add(os.path.realpath(path))
        require_writable(path)

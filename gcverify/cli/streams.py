"""Standard output, which has the result, and standard error, which has everything else.

The exit status is the verdict, so a stream that is closed or has lost its reader must not change
it. Only a result that could not be stored, as on a full disk, is an error.
"""

import io
import os
import sys
from typing import Any, TextIO

import click

from gcverify.core.errors import InputError

_STANDARD_OUTPUT = 1
_STANDARD_ERROR = 2


class _Stream(io.FileIO):
    """After one failure it discards everything, so that the flush at exit cannot fail too."""

    _has_failed = False

    def write(self, content: Any, /) -> int:
        try:
            return len(content) if self._has_failed else super().write(content)
        except OSError as error:
            self._has_failed = True
            if self.fileno() == _STANDARD_OUTPUT and not isinstance(error, BrokenPipeError):
                raise InputError(f"standard output cannot be written: {error.strerror}") from None
            return len(content)


def install() -> None:
    """Replace the process's streams, for the sake of all that write to them: click and rich too."""
    # A closed stream's number would go to the next file opened, and with it any message from C.
    while (number := os.open(os.devnull, os.O_RDWR)) <= _STANDARD_ERROR:
        os.set_inheritable(number, True)
    os.close(number)
    sys.stdout = _replacement(_STANDARD_OUTPUT, sys.stdout, "replace")
    sys.stderr = _replacement(_STANDARD_ERROR, sys.stderr, "backslashreplace")


def _replacement(number: int, old: TextIO | None, errors: str) -> TextIO:
    if old is not None and old.isatty() and sys.platform == "win32":
        return old  # A Windows console is not written as a file is.
    stream = io.BufferedWriter(_Stream(number, "w", closefd=False))
    return io.TextIOWrapper(stream, old.encoding if old else "utf-8", errors, line_buffering=True)


def show(text: str) -> None:
    click.echo(text)


def tell(text: str) -> None:
    click.echo(text, err=True)

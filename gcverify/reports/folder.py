"""Puts finished reports into a folder, without harming what else is there."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from gcverify.core.errors import InputError
from gcverify.formats.files import display_name, naming, read_bytes, require_writable, write_bytes
from gcverify.reports.pages import MARK

INDEX = "README.md"


def require_usable(folder: Path, pages: Iterable[str]) -> None:
    """Fail now, rather than after long work. Nothing is left behind."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    with naming(existing):
        if not os.path.isdir(existing):
            raise InputError("it is not a folder")
        if not os.access(existing, os.W_OK | os.X_OK):
            raise InputError("cannot be written: permission denied")
    for name in pages:
        if os.path.lexists(folder / name) and not _is_our_page(folder / name):
            raise _in_the_way(folder / name)


def fill(folder: Path, files: Mapping[str, bytes]) -> None:
    """Plots and matrices bear no mark, so they are replaced only beside an index that does."""
    is_ours = _is_our_page(folder / INDEX)
    for name in files:
        path = folder / name
        if os.path.lexists(path) and not (is_ours or _is_our_page(path)):
            raise _in_the_way(path)
    for parent in sorted({(folder / name).parent for name in files}):
        with naming(parent):
            try:
                parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"cannot be made a folder: {error.strerror}") from None
    for name in files:
        require_writable(folder / name)
    # The index goes first, so that a run that is cut short can be repeated.
    for name in sorted(files, key=lambda name: name != INDEX):
        write_bytes(folder / name, files[name])


def _is_our_page(path: Path) -> bool:
    with naming(path):
        return os.path.isfile(path) and read_bytes(path).startswith(MARK.encode())


def _in_the_way(path: Path) -> InputError:
    return InputError(
        f"{display_name(path)}: this is not a generated report, so it will not be replaced; "
        "choose another folder"
    )

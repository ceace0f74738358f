"""Options that give each worker a value, as in `3,3,1` or `2*3,1`."""

import re

import click

from gcverify.core.errors import InputError, quoted

_MAX_VALUES = 65_536


def _values(text: str) -> list[str]:
    values: list[str] = []
    for term in re.split("[,;]", text):
        match = re.fullmatch(r"(?:([0-9]{1,99}) *\* *)?(.*)", term.strip(), re.DOTALL)
        assert match is not None
        values += [match[2]] * min(int(match[1] or 1), _MAX_VALUES + 1)
        if len(values) > _MAX_VALUES:
            raise InputError(f"{quoted(text)} has more than {_MAX_VALUES:,} values")
    return values


def parse_loads(text: str) -> int | list[int]:
    values = _values(text)
    if not all(re.fullmatch("[0-9]{1,9}", value) for value in values):
        raise InputError(
            f"-r takes a whole number, or one per worker as in '3,3,1', not {quoted(text)}"
        )
    return int(values[0]) if text.strip().isdecimal() else list(map(int, values))


def _parse_racks(context: click.Context, option: click.Parameter, text: str | None) -> object:
    if text is not None and not all(_values(text)):
        raise click.BadParameter(f"a worker's rack has no name in {quoted(text)}")
    return None if text is None else _values(text)


racks_option = click.option(
    "--racks",
    metavar="LIST",
    callback=_parse_racks,
    help="Each worker's rack, as in '1,1,2,2' or '8*a,8*b'. Losing any one must be tolerated too.",
)

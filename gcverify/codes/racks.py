"""Racks: sets of workers that can be lost together."""

from collections.abc import Hashable, Iterable

from gcverify.codes.cells import as_sequence
from gcverify.codes.solving import find_coefficients
from gcverify.codes.table import Table
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, quoted

Racks = dict[str, tuple[int, ...]]
"""The workers in each rack, by its name."""


def valid_racks(names: Iterable[Hashable] | None, workers: int) -> Racks:
    """`names` has each worker's rack. None gives no racks."""
    if names is None:
        return {}
    given = as_sequence(names, "the racks must be a list that names each worker's rack")
    if len(given) != workers:
        named = "1 rack is" if len(given) == 1 else f"{len(given):,} racks are"
        raise InputError(f"{named} named for {workers:,} workers; give one each")
    racks: Racks = {}
    for worker, name in enumerate(given):
        if not (isinstance(name, str) or hasattr(name, "__index__")):
            raise InputError(f"a rack's name must be text or a whole number, not {quoted(name)}")
        racks[str(name)] = (*racks.get(str(name), ()), worker)
    return racks


def fatal_rack(table: Table, racks: Racks, budget: Budget) -> str | None:
    """The first rack without which the other workers cannot decode."""
    for name, lost in racks.items():
        others = sorted(set(range(len(table.grid))) - set(lost))
        if find_coefficients(table, others, budget) is None:
            return name
    return None

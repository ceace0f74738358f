"""Codes over GF(p): their entries are read as fractions, and then reduced."""

from gcverify.algebra.field import ZERO, PrimeField
from gcverify.algebra.number import format_element
from gcverify.codes.precision import Precision
from gcverify.codes.table import Table
from gcverify.core.errors import InputError, quoted


def over_prime_field(table: Table, precision: Precision | None, field: PrimeField) -> Table:
    if precision is not None:
        raise InputError(f"over {field} an entry must be an integer or a fraction, not a decimal")
    values, indices = [ZERO], []
    index_of_residue = {"0": 0}
    for index, value in enumerate(table.values):
        try:
            residue = field.residue(value)
        except InputError as error:
            i, row = next((i, row) for i, row in enumerate(table.grid, 1) if index in row)
            entry = quoted(format_element(value, table.field.order))
            raise InputError(f"row {i}, column {row.index(index) + 1} ({entry}): {error}") from None
        indices.append(index_of_residue.setdefault(str(residue), len(values)))
        if indices[-1] == len(values):
            values.append(residue)
    return Table(field, values, [tuple(map(indices.__getitem__, row)) for row in table.grid])

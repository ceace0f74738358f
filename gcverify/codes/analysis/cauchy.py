"""Recognises a generalised Reed-Solomon block by its tableau, whatever its rows' order and scale.

Take a matrix whose entrywise inverse has rank 2, with no two rows or columns proportional. It is a
Cauchy matrix with its rows and columns scaled, and by Cauchy's determinant none of its minors is
zero. It is enough to see this modulo one prime, since a minor that is not zero there is not zero.
"""

from collections.abc import Sequence

from flint import nmod_mat

from gcverify.codes.analysis.tableau import Tableau
from gcverify.core.budget import Budget


def is_cauchy(tableau: Tableau, columns: Sequence[int], budget: Budget) -> bool:
    """True proves that any `tableau.rank` of the basis and these columns are independent."""
    if not all(column in row for row in tableau.rows.values() for column in columns):
        return False
    if min(tableau.rank, len(columns)) < 2:
        return True
    reduction = next(tableau.reductions())
    prime, inverses = reduction.prime, []
    for row in tableau.rows.values():
        budget.poll()
        residues = [reduction.apply(row[column]) for column in columns]
        if not all(residues):
            return False
        inverses.append([pow(residue, -1, prime) for residue in residues])
        if len(inverses) in (3, tableau.rank) and nmod_mat(inverses, prime).rank() > 2:
            return False
    ratios_of_rows = {row[0] * pow(row[1], -1, prime) % prime for row in inverses}
    ratios_of_columns = {a * pow(b, -1, prime) % prime for a, b in zip(*inverses[:2], strict=True)}
    return len(ratios_of_rows) == tableau.rank and len(ratios_of_columns) == len(columns)

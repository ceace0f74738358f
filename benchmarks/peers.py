"""Other libraries list the minimal decodable sets: `python -m benchmarks.peers TOOL FILE`.

The file has the order of a root of unity and, for each entry, its integer coefficients. The output
has the sets, and the seconds taken once the library was loaded. This does not import gcverify.
"""

import json
import sys
import time
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import Any

Rows = list[list[list[int]]]
Lister = Callable[[], list[tuple[int, ...]]]


def by_subsets(
    rows: list[Any], rank: int, null_space: Callable[[Any], Any]
) -> list[tuple[int, ...]]:
    """A set is minimal if it has one dependency with the all-ones row, the last, that uses all."""
    found = []
    for size in range(1, rank + 1):
        for chosen in combinations(range(len(rows) - 1), size):
            vectors = null_space([*(rows[worker] for worker in chosen), rows[-1]])
            if len(vectors) == 1 and all(vectors[0]):
                found.append(chosen)
    return found


def with_sympy(order: int, entries: Rows) -> Lister:
    from sympy import QQ
    from sympy.polys.matrices import DomainMatrix

    field = QQ if order == 1 else QQ.cyclotomic_field(order)
    rows = [[field(x[0] if order == 1 else x[::-1]) for x in row] for row in entries]

    def matrix(chosen: Any) -> Any:
        return DomainMatrix(chosen, (len(chosen), len(rows[0])), field).transpose()

    return lambda: by_subsets(
        rows, matrix(rows).rank(), lambda chosen: matrix(chosen).nullspace().to_list()
    )


def with_flint(_order: int, entries: Rows) -> Lister:
    from flint import fmpz_mat

    rows = [[x[0] for x in row] for row in entries]

    def null_space(chosen: Any) -> Any:
        basis, nullity = fmpz_mat(chosen).transpose().nullspace()
        return [[basis[i, j] for i in range(len(chosen))] for j in range(nullity)]

    return lambda: by_subsets(rows, fmpz_mat(rows).rank(), null_space)


def with_sage(_order: int, entries: Rows) -> Lister:
    from sage.all__sagemath_modules import QQ, Matroid, matrix

    rows, ones = [[x[0] for x in row] for row in entries], len(entries) - 1
    return lambda: [
        tuple(sorted(circuit - {ones}))
        for circuit in Matroid(matrix(QQ, rows).transpose()).circuits()
        if ones in circuit
    ]


def main(tool: str, path: str) -> None:
    order, rows = json.loads(Path(path).read_text())
    prepare = {"SymPy": with_sympy, "FLINT": with_flint, "Sage": with_sage}[tool]
    list_sets = prepare(order, [*rows, [[1]] * len(rows[0])])
    started = time.perf_counter()
    sets = list_sets()
    print(json.dumps({"seconds": time.perf_counter() - started, "sets": sets}))


if __name__ == "__main__":
    main(*sys.argv[1:])

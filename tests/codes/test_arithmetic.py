"""The fast arithmetic under the analysis, held equal to Python's integers and the sparse path."""

import random
from fractions import Fraction

import numba
import numpy as np
import pytest
from flint import fmpq

from gcverify.algebra import elimination, vectors
from gcverify.algebra.field import ONE, cyclotomic_field
from gcverify.core.budget import Budget


@numba.njit
def eliminated(column, entering, row, kept, modulus):
    vectors.eliminate(column, column, entering, row, kept, modulus)


@pytest.mark.parametrize("prime", [2, 3, 5, 251, 2**26 + 15, 2**46 + 15, 2**47 - 115])
def test_vectors_of_doubles_are_exact(prime):
    generator, modulus = random.Random(prime), np.array(vectors.modulus_of(prime))
    extremes = [0, 1, -1, prime - 1, 1 - prime, prime // 2, -(prime // 2), prime - 2]
    for trial in range(300):
        pool = extremes + [generator.randrange(1 - prime, prime) for _ in range(trial % 40)]
        x, y = (generator.choices(pool, k=24) for _ in range(2))
        if trial % 3 == 0:  # Zeros modulo the prime must come out as 0.
            factor = generator.randrange(prime)
            x = [factor * value % prime for value in y]
        row, result = generator.randrange(24), np.array(x, float)
        kept = generator.choice([row, -1])
        eliminated(result, np.array(y, float), row, kept, modulus)
        for index, value in enumerate(map(Fraction, result)):
            expected = x[index] if index == kept else x[index] * y[row] - y[index] * x[row]
            assert abs(value) < prime
            assert (value - expected) % prime == 0


@pytest.mark.parametrize("seed", range(30))
def test_dense_elimination_matches_the_sparse_one(seed):
    generator, field = random.Random(seed), cyclotomic_field(1)
    pool = [0, 0, 1, -1, fmpq(2, 3), 2**31 - 1]
    rows = [generator.choices(pool, k=7) for _ in range(generator.randint(2, 8))]
    rows.append([a - b for a, b in zip(rows[0], rows[1], strict=True)])
    sparse = [{c: ONE * x for c, x in enumerate(row) if x} for row in rows]
    pivots, others = elimination.reduce_rows(field, sparse, 6, Budget())
    dense_pivots, dense_others = elimination._DenseRows(sparse).reduced(6)
    assert (list(dense_pivots), bool(dense_others)) == (list(pivots), bool(others))
    assert others or dense_pivots == pivots


def test_a_matrix_that_fills_in_goes_to_the_dense_path(monkeypatch):
    generator, field = random.Random(0), cyclotomic_field(1)
    rows = [dict.fromkeys({i, 60, *generator.sample(range(60), 6)}, ONE) for i in range(60)]
    with monkeypatch.context() as patch:
        patch.setattr(elimination, "_MAX_DENSE_COST", 0)
        expected = elimination.solve(field, rows, 60, Budget())
    calls, dense = [], elimination._DenseRows.reduced
    monkeypatch.setattr(elimination._DenseRows, "reduced", lambda *a: calls.append(a) or dense(*a))
    assert elimination.solve(field, rows, 60, Budget()) == expected
    assert calls

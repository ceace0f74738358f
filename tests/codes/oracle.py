"""Answers from the definitions, by SymPy's ranks of every subset, and matrices to try them on."""

import math
import random
from fractions import Fraction
from functools import cache
from itertools import combinations

from sympy import QQ
from sympy.polys.matrices import DomainMatrix

from gcverify import Cyclotomic, GradientCode, direct_sum
from gcverify.codes.constructions import _cyclic_kernel_rows
from gcverify.core.budget import Budget


@cache
def sympy_field(order):
    return QQ if order <= 2 else QQ.cyclotomic_field(order)


def decodable_sets(code):
    field = sympy_field(code.field_order)

    def convert(number):
        coefficients = [QQ(c.numerator, c.denominator) for c in reversed(number.coefficients)]
        return sum(coefficients, QQ(0)) if field is QQ else field(coefficients)

    def rank(rows):
        return DomainMatrix(rows, (len(rows), code.parts), field).rank()

    rows = [[convert(number) for number in row] for row in code.rows]
    found = set()
    for size in range(1, code.workers + 1):
        for workers in combinations(range(code.workers), size):
            chosen = [rows[worker] for worker in workers]
            if not found.isdisjoint(combinations(workers, size - 1)) or rank(chosen) == rank(
                [*chosen, [field.one] * code.parts]
            ):
                found.add(workers)
    return found


def expected_facts(code):
    n, found = code.workers, decodable_sets(code)
    profile = tuple(sum(len(s) == size for s in found) for size in range(n + 1))
    minimal = [s for s in found if found.isdisjoint(combinations(s, len(s) - 1))]
    full = [size for size in range(n + 1) if profile[size] == math.comb(n, size)]
    stragglers = n - min(full) if full else None
    replies = sum(1 - Fraction(profile[m], math.comb(n, m)) for m in range(n))
    load = max(sum(map(bool, row)) for row in code.rows)
    return {
        "load": load,
        "stragglers": stragglers,
        "optimal": bool(full) and n * load == code.parts * (stragglers + 1),
        "profile": profile,
        "expected_replies": replies if full else None,
        "minimal_set_count": len(minimal),
        "minimal_set_sizes": tuple(sum(len(s) == size for s in minimal) for size in range(n + 1)),
        "minimal_sets": tuple(sorted(minimal, key=lambda s: (len(s), s))),
    }


def facts_of(result):
    keys = "load stragglers optimal profile expected_replies minimal_set_count minimal_set_sizes"
    return {key: getattr(result, key) for key in [*keys.split(), "minimal_sets"]}


def dot(left, right):
    return sum(a * b for a, b in zip(left, right, strict=True))


def assert_witness(code, replied, witness):
    assert sum(witness) == 1
    assert all(dot(code.rows[worker], witness) == 0 for worker in replied)


def scrambled(code):
    """A cyclic code of the same size and claim with random entries, which forces a walk."""
    generator, n = random.Random(0), code.workers
    parity = [generator.choices(range(-99, 100), k=n - 1) for _ in range(code.stragglers)]
    rows = _cyclic_kernel_rows([[*row, -sum(row)] for row in parity], n, Budget())
    return GradientCode(rows, stragglers=code.stragglers)


def random_code(generator, most_workers=7):
    """Mostly degenerate: sparse, of low rank, with repeated rows and columns, or in blocks."""
    order = generator.choice([1, 1, 1, 3, 4, 5, 12])
    root = Cyclotomic.root_of_unity(order)
    pool = [0] * generator.choice([0, 1, 3, 6]) + [1, 1, -1, 2, Fraction(1, 2), root, 1 - root]
    if generator.random() < 0.2:
        pool += [generator.randrange(10**30), Fraction(1, 10**40)]
    if most_workers > 3 and generator.random() < 0.2:
        half = most_workers // 2
        rows = direct_sum([random_code(generator, half), random_code(generator, half)]).rows
        return GradientCode(generator.sample(rows, len(rows)))
    workers = generator.randint(max(1, most_workers - 3), most_workers)
    parts = generator.randint(1, max(2, workers - 1))
    rows = []
    for _ in range(workers):
        style = generator.random()
        if rows and style < 0.15:
            factor = generator.choice(pool)
            rows.append([factor * entry for entry in generator.choice(rows)])
        elif rows and style < 0.3:
            first, second = generator.choice([*rows, [1] * parts]), generator.choice(rows)
            factor = generator.choice(pool)
            rows.append([a + factor * b for a, b in zip(first, second, strict=True)])
        else:
            rows.append(generator.choices(pool, k=parts))
    columns = [*range(parts), *generator.choices(range(parts), k=generator.choice([0, 0, 2]))]
    return GradientCode([[row[column] for column in columns] for row in rows])

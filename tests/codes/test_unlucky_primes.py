"""Matrices made to look degenerate modulo the very primes that the compiled walk uses."""

import math
import random
from fractions import Fraction
from itertools import islice

import pytest

import gcverify as gc
from gcverify.algebra import modular
from gcverify.algebra.field import cyclotomic_field
from gcverify.algebra.number import unwrap
from tests.codes.oracle import expected_facts, facts_of


def working_primes(order, count, bits=modular.VECTOR_PRIME_BITS):
    return list(islice(modular.reductions(order, bits=bits), count))


@pytest.mark.parametrize("seed", range(80))
def test_entries_that_vanish_modulo_the_working_primes(seed):
    generator = random.Random(seed)
    order = generator.choice([1, 1, 3, 8])
    root = gc.Cyclotomic.root_of_unity(order)
    chosen = [r for r in working_primes(order, 5) if generator.random() < 0.7]
    invisible = math.prod(
        r.prime if order == 1 or generator.random() < 0.5 else root - r.root for r in chosen
    )
    noise = [0, 0, 0, invisible, invisible * root, 1 / gc.Cyclotomic(1) / invisible][: 5 + seed % 2]
    rows = [
        [generator.choice([0, 1, 1, 2]) + generator.choice(noise) for _ in range(3)]
        for _ in range(6)
    ]
    code = gc.GradientCode(rows)
    assert facts_of(gc.check(code, engine="compiled")) == expected_facts(code)


@pytest.mark.parametrize("seed", range(40))
def test_one_minor_deep_in_the_tree_vanishes_modulo_all_but_the_last_prime(seed):
    """Beside it lie true dependencies, whose remembered proofs must not cover it."""
    generator = random.Random(seed)
    rows = [generator.choices([0, 1, -1, 2, 3], k=5) for _ in range(10)]
    invisible = math.prod(r.prime for r in working_primes(1, generator.randint(1, 4)))
    others = generator.sample([*rows[:9], [1] * 5], generator.randint(2, 4))
    rows[8], rows[9] = (
        [
            sum(w * x for w, x in zip(weights, column, strict=False))
            for column in zip(*others, strict=True)
        ]
        for weights in ([1, 1, 1, 1], [1, 2, 3, 4])
    )
    rows[9][generator.randrange(5)] += invisible
    code = gc.GradientCode(generator.sample(rows, 10))
    assert facts_of(gc.check(code, engine="compiled")) == facts_of(gc.check(code, engine="plain"))


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_row_divided_by_the_working_primes(count):
    # Cleared of denominators the row is small, yet its tableau entries are multiples of the primes.
    scale = Fraction(1, math.prod(r.prime for r in working_primes(1, count)))
    code = gc.GradientCode([[scale, 2 * scale], [1, 3]])
    assert facts_of(gc.check(code, engine="compiled")) == expected_facts(code)


@pytest.mark.parametrize("engine", ["plain", "compiled"])
@pytest.mark.parametrize(("error", "stragglers"), [("0", 1), ("1/10^40", 0), ("1/10^2000", 0)])
def test_a_tiny_error_is_seen(engine, error, stragglers):
    code = gc.GradientCode([[f"1/2 + {error}", 1, 0], [0, 1, -1], ["1/2", 0, 1]])
    assert gc.check(code, engine=engine).stragglers == stragglers


@pytest.mark.parametrize("bits", [modular.PRIME_BITS, modular.VECTOR_PRIME_BITS])
@pytest.mark.parametrize("order", [1, 2, 3, 4, 12, 35])
def test_reductions_are_ring_maps(order, bits):
    field = cyclotomic_field(order)
    left, right = field.root(1) * 3 + 5, field.root(order - 1) / 7 - 2
    for reduction in working_primes(order, 3, bits):
        assert 2**bits < reduction.prime < 2 ** (bits + 1)
        product = reduction.apply(left) * reduction.apply(right) % reduction.prime
        assert reduction.apply(field.multiply(left, right)) == product


@pytest.mark.parametrize("seed", range(20))
def test_the_norm_bound_holds(seed, monkeypatch):
    monkeypatch.setattr(modular, "_MAX_RESULTANT_COST", seed % 2 * 10**9)
    generator = random.Random(seed)
    field = cyclotomic_field(generator.choice([3, 5, 8, 15]))
    a, b, c, d = (
        sum(field.root(j) * generator.randint(-99, 99) for j in range(field.degree))
        for _ in range(4)
    )
    norm = field.modulus.resultant((a * d - b * c) % field.modulus)
    assert 0 < abs(norm) < 2 ** modular.minor_norm_bits(field, [[a, b], [c, d], [a]], 2)[2]
    assert abs(field.modulus.resultant(a)) <= 2 ** modular.minor_norm_bits(field, [[a]], 1)[1]


def test_an_inverse_of_high_degree():
    field = cyclotomic_field(211)
    number = gc.parse_number("(123456789 + w211^5 - 3*w211^77) / (2 - w211^3)")
    assert unwrap(number * number**-1, field) == 1

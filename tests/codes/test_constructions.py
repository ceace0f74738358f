import math

import pytest

import gcverify as gc
from gcverify.codes import constructions
from tests.conftest import EXAMPLES

SIZES = [(n, s) for n in range(1, 11) for s in range(n)]


def assert_optimal(code, stragglers):
    result = gc.check(code)
    assert (code.stragglers, result.stragglers, result.optimal) == (stragglers, stragglers, True)
    return result


@pytest.mark.parametrize(("n", "s"), SIZES)
def test_square_constructions_are_optimal(n, s):
    for build in (gc.cyclic_code, gc.cyclic_mds_code, gc.reed_solomon_code):
        assert_optimal(build(n, s), s)
    assert assert_optimal(gc.circulant_code(n, s), s).minimal_set_sizes[n - s] == math.comb(n, s)
    if n % (s + 1) == 0:
        assert_optimal(gc.fractional_code(n, s), s)
    if (n + s) % 2:
        real = gc.cyclic_mds_code(n, s, real=True)
        assert_optimal(real, s)
        assert all(complex(entry).imag == 0 for entry in real.rows[0])


@pytest.mark.parametrize("n", range(1, 8))
def test_reed_solomon_for_any_parts_and_load(n):
    for k in range(1, 9):
        for w in range(-(-k // n), k + 1):
            code = gc.reed_solomon_code(n, parts=k, load=w)
            assert {sum(map(bool, row)) for row in code.rows} == {w}
            assert gc.check(code).stragglers == code.stragglers == w * n // k - 1
        for s in range(n):
            code = gc.reed_solomon_code(n, s, parts=k)
            assert (gc.check(code).stragglers, code.load) == (s, -(-k * (s + 1) // n))


def test_the_papers_matrices_are_rebuilt():
    def rows(name):
        return gc.read_code(EXAMPLES / name).rows

    assert gc.reed_solomon_code(5, 1).rows == rows("seed-e-r.json")
    assert gc.odd_cycle_code(5).rows == rows("seed-e-star.json")
    assert gc.repeat_code(gc.reed_solomon_code(3, 1), 2).rows == rows("example-3.json")
    assert set(gc.reed_solomon_code(6, 3, parts=3).rows) == set(rows("example-1.json"))


@pytest.mark.parametrize("n", [3, 5, 7, 21, 101])
def test_odd_cycle_has_the_three_sets_of_theorem_3(n):
    sets = assert_optimal(gc.odd_cycle_code(n), 1).minimal_sets
    assert set(sets) == {tuple(range(0, n, 2)), (*range(1, n, 2), n - 1), tuple(range(n - 1))}


def test_repetition_and_sums_carry_their_claims():
    assert_optimal(gc.repeat_code(gc.circulant_code(5, 2), 3, widen=2), 8)
    mixed = gc.direct_sum([gc.circulant_code(5, 2), gc.circulant_code(3, 1)])
    assert (mixed.field_order, mixed.stragglers, gc.check(mixed).stragglers) == (15, 1, 1)
    assert gc.direct_sum([mixed, gc.GradientCode([[1]])]).stragglers is None


def test_cyclic_codes_follow_their_seed(monkeypatch):
    assert gc.cyclic_code(9, 3, seed=1) == gc.cyclic_code(9, 3, seed=1) != gc.cyclic_code(9, 3)
    monkeypatch.setattr(constructions, "MAX_MINORS_VERIFIED", 0)
    assert_optimal(gc.cyclic_code(12, 5), 5)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: gc.fractional_code(7, 2), "3 does not divide 7"),
        (lambda: gc.cyclic_mds_code(6, 2, real=True), "n . s to be odd"),
        (lambda: gc.circulant_code(5, 5), "from 0 to 4"),
        (lambda: gc.odd_cycle_code(6), "odd number"),
        (lambda: gc.reed_solomon_code(2, parts=5, load=2), "cannot hold"),
        (lambda: gc.reed_solomon_code(4), "either"),
        (lambda: gc.circulant_code(4001, 2000), "digits"),
        (lambda: gc.repeat_code(gc.odd_cycle_code(5), 5000), "limit"),
        (lambda: gc.direct_sum(gc.circulant_code(n, 1) for n in (101, 103)), "orders 101, 103"),
        (lambda: gc.direct_sum([]), "at least one"),
    ],
)
def test_impossible_parameters_are_named(build, message):
    with pytest.raises(gc.InputError, match=message):
        build()

"""`explain`, held against the definitions."""

import random
from collections import Counter
from fractions import Fraction
from itertools import combinations, permutations, product
from math import factorial, prod

import pytest
import sympy

import gcverify as gc
from tests.codes.oracle import random_code
from tests.conftest import EXAMPLES
from tests.symbolic.test_equivalent import edges_of_a_torus


def test_symmetries_agree_with_every_permutation():
    generator = random.Random(0)
    for _ in range(60):
        k, load = generator.randint(2, 5), generator.randint(1, 4)
        held = [
            frozenset(generator.choices(range(k), k=load)) for _ in range(generator.randint(1, 6))
        ]
        kept = [
            p
            for p in permutations(range(k))
            if Counter(frozenset(p[j] for j in parts) for parts in held) == Counter(held)
        ]
        result = gc.explain(
            gc.GradientCode([[int(j in parts) for j in range(k)] for parts in held])
        )
        assert result.symmetries == len(kept) * prod(map(factorial, Counter(held).values()))
        assert set(result.part_orbits) == {tuple(sorted({p[j] for p in kept})) for j in range(k)}


def test_symmetries_of_known_designs():
    fano = [[int((j - i) % 7 in (0, 1, 3)) for j in range(7)] for i in range(7)]
    assert gc.explain(gc.GradientCode(fano)).symmetries == 168
    shrikhande = edges_of_a_torus({(0, 1), (0, 3), (1, 0), (3, 0), (1, 1), (3, 3)})
    assert gc.explain(gc.GradientCode(list(zip(*shrikhande, strict=True)))).symmetries == 192
    assert gc.explain(gc.staircase_order(6, 3)).symmetries == 6


def test_ranks_pairs_and_shares_agree_with_the_definitions():
    generator, mixed = random.Random(1), 0
    for code in [*(random_code(generator, 6) for _ in range(60)), gc.atlas_entry(7, 4).code]:
        result = gc.explain(code)
        assert (result.reason, result.stragglers) == (None, gc.check(code).stragglers)
        if code.field_order == 1:
            assert result.rank == sympy.Matrix(code.rows).rank()
        for block in filter(lambda block: block.workers, result.blocks):
            piece = gc.GradientCode([[code.rows[w][p] for p in block.parts] for w in block.workers])
            sets = [{block.workers[i] for i in s} for s in gc.check(piece).minimal_sets]
            assert block.minimal_set_sizes == Counter(map(len, sets))
            assert all(set(s) in sets for few in block.examples.values() for s in few)
            pairs = [p for c in block.pair_classes for g in combinations(c, 2) for p in product(*g)]
            assert sorted(map(sorted, pairs)) == sorted(sorted(s) for s in sets if len(s) == 2)
            if len(block.minimal_set_sizes) > 1:
                mixed += 1
                orders = list(permutations(block.workers))
                ends = Counter(min((max(map(o.index, s)), len(s)) for s in sets)[1] for o in orders)
                assert block.shares == {size: Fraction(n, len(orders)) for size, n in ends.items()}
    assert mixed >= 5


def test_rounded_and_prime_codes():
    rounded = gc.explain(gc.read_code(EXAMPLES / "floats" / "cyclic-6-2.csv"))
    assert (rounded.arithmetic, rounded.rank, rounded.stragglers) == ("numerical", 4, 2)
    assert gc.explain(gc.read_code(EXAMPLES / "ternary.json")).rank == 2
    with pytest.raises(gc.InputError, match="parameters"):
        gc.explain(gc.read_code(EXAMPLES / "family.json"))


def test_an_order():
    result = gc.explain(gc.TaskOrder([[0, 1], [0, 1], [], [3, 2], [2]], tasks=5, target=4))
    assert [(b.workers, b.parts) for b in result.blocks] == [
        ((0, 1), (0, 1)),
        ((3, 4), (2, 3)),
        ((), (4,)),
    ]
    assert (result.repeated_workers, result.repeated_parts) == (((0, 1),), ((0, 1),))
    assert (result.tasks_by_depth, result.symmetries, result.stragglers) == ((3, 4), 2, 0)


def test_the_drawn_lines_pass_through_the_parts_that_their_workers_lack():
    code = gc.cyclic_code(6, 3)
    axes = gc.plot_explanation(gc.explain(code)).axes[1]
    points = axes.collections[0].get_offsets()
    assert len(axes.lines) == 6
    for line, row in zip(axes.lines, code.rows, strict=True):
        start, end = line.get_xydata()
        (dx, dy), offsets = end - start, points - start
        assert [abs(dx * y - dy * x) > 1e-9 for x, y in offsets] == list(map(bool, row))


def test_command(cli, tmp_path):
    cli("build", "fractional", "-n", 4, "-s", 1, "-o", "code.json")
    result = cli("explain", "code.json", "--json", "--plot", "code.svg")
    assert (result["rank"], result["blocks"][1]["workers"], result["blocks"][1]["parts"]) == (
        2,
        [3, 4],
        [3, 4],
    )
    assert (tmp_path / "code.svg").stat().st_size
    assert "time ran out" in gc.explain(gc.fractional_code(4, 1), time_limit=0).reason

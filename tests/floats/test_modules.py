"""The worst amplification found through modules, against trying every minimal set."""

import random

import pytest

import gcverify as gc
from gcverify.codes.analysis.blocks import split_into_blocks, table_of_block
from gcverify.codes.code import assemble, table_of
from gcverify.codes.combinations import threshold_gate
from gcverify.codes.numerical import modules
from gcverify.core.budget import Budget
from tests.codes.oracle import random_code
from tests.floats.test_amplification import exact_factor


def random_gate(draw):
    children = [
        draw.choice([gc.odd_cycle_code(3), gc.odd_cycle_code(5), gc.cyclic_mds_code(4, 1)])
        for _ in range(3)
    ]
    rows = list(threshold_gate(children, 2).rows)
    return gc.GradientCode(draw.sample(rows, len(rows) - draw.randrange(2)))


def sparse_code(draw):
    rows = [[draw.choice([0, 0, 0, 1, 1, -2, 3]) for _ in range(6)] for _ in range(9)]
    return gc.GradientCode(rows)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("make", [random_gate, sparse_code, random_code])
def test_modules_give_the_worst_of_all_sets(make, seed, monkeypatch):
    monkeypatch.setattr(modules, "_BASES_WORTH_NO_SPLIT", 0)
    whole = make(random.Random(seed))
    blocks = (
        split_into_blocks(table_of(whole), Budget())
        if whole.can_decode(range(whole.workers))
        else []
    )
    for block in blocks:
        code = assemble(table_of_block(table_of(whole), block), None, None)
        found = modules.worst_by_modules(block, code.to_numpy(), 5000, Budget())
        assert found.factor == pytest.approx(gc.worst_amplification(code).factor)
        assert found.groups in gc.check(code, max_sets=5000).minimal_sets
        assert found.factor == pytest.approx(exact_factor(code, found.groups))


def test_a_large_gate_is_measured_whole():
    code = threshold_gate([gc.odd_cycle_code(a) for a in (7, 9, 9, 9, 7)], 3)
    every, sample = gc.worst_amplification(code), gc.worst_amplification(code, max_sets=0)
    assert (every.method, sample.method) == ("all-sets", "sampled")
    assert every.sets < 1000
    assert sample.factor <= every.factor == pytest.approx(exact_factor(code, every.replied))

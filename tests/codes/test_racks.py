"""`check` with racks, against losing each rack in turn."""

import random

import pytest

import gcverify as gc
from gcverify.codes import checking
from tests.codes.oracle import random_code


def survivors(racks, lost):
    return [worker for worker, rack in enumerate(racks) if str(rack) != str(lost)]


@pytest.mark.parametrize("seed", range(30))
def test_a_code_holds_if_no_rack_is_needed(seed):
    draw = random.Random(seed)
    code = random_code(draw)
    racks, claim = [draw.randrange(4) for _ in range(code.workers)], draw.choice([0, 0, 1])
    survives = all(code.can_decode(survivors(racks, lost)) for lost in racks)
    result = gc.check(code, claim, racks=racks)
    assert (result.verdict == "holds") == (survives and gc.check(code, claim).verdict == "holds")
    if result.fatal_rack is not None:
        others = survivors(racks, result.fatal_rack)
        assert {*others} == {*range(code.workers)} - {*result.counterexample.stragglers}
        assert not code.can_decode(others)


@pytest.mark.parametrize("seed", range(30))
def test_an_order_holds_if_no_rack_is_needed(seed):
    draw = random.Random(seed)
    lists = [draw.sample(range(5), draw.randint(1, 4)) for _ in range(5)]
    order, racks = gc.TaskOrder(lists, tasks=5, target=4), draw.choices("abc", k=5)
    left = [{task for w in survivors(racks, lost) for task in lists[w]} for lost in racks]
    assert (gc.check_order(order, racks=racks).verdict == "holds") == (min(map(len, left)) >= 4)


@pytest.mark.parametrize("kind", ["fractional -s 1", "staircase-order -r 2"])
def test_the_command_names_the_rack(cli, kind):
    cli("build", *kind.split(), "-n", 4, "-o", "pairs.json")
    assert "or the loss of any one rack" in cli("check", "pairs.json", "--racks", "a,b,a,b").stdout
    refuted = cli("check", "pairs.json", "--racks", "2*a,2*b", "--json", status=1)
    assert (refuted["fatal_rack"], refuted["counterexample"]["stragglers"]) == ("a", [1, 2])
    assert (
        "3 racks are named for 4" in cli("check", "pairs.json", "--racks", "3*a", status=2).stderr
    )
    assert "more than" in cli("check", "pairs.json", "--racks", "99999*a", status=2).stderr
    assert cli("check", "pairs.json", "--racks", "", status=2)


def test_racks_that_were_not_reached_leave_it_undecided(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    code = gc.fractional_code(4, 1)
    assert gc.check(code, racks=["a", "b", "a", "b"], time_limit=0).verdict == "undecided"
    monkeypatch.setattr(checking, "decode", interrupt)
    with pytest.raises(gc.Interrupted) as stop:
        gc.check(code, racks=[1, 2, 1, 2])
    assert stop.value.result.verdict == "undecided"

import random
from dataclasses import astuple
from fractions import Fraction
from xml.etree import ElementTree

import pytest

from gcverify.collectives.checking import check_schedule
from gcverify.core.errors import InputError
from gcverify.formats.collectives.schedule_file import read_schedule
from tests.collectives import oracle
from tests.collectives.programs import (
    SHARED,
    all_pairs_allreduce,
    block,
    needs_shared,
    program,
    ring_allreduce,
    step,
)


@pytest.fixture
def check(tmp_path):
    def run(text, **options):
        path = tmp_path / "program.xml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return check_schedule(read_schedule(path, **options))

    return run


def pair(*steps, chunks=1, **header):
    """Two ranks that run the same single block."""
    return program([[block(*steps, send=1 - r, recv=1 - r)] for r in (0, 1)], chunks, **header)


SWAP = step("s", "i0"), step("rrc", "i0", "i0")


@needs_shared
def test_shared_files_get_their_listed_verdicts():
    wrong = {
        "tools-allreduce-ring-shared-channel-8": "shared-connection",
        "taccl-alltoall-8": "missing",
    }
    paths = sorted((SHARED / "msccl").glob("*.xml"))
    assert len(paths) >= 12
    for path in paths:
        result = check_schedule(read_schedule(path))
        assert (result.counterexample and result.counterexample.kind) == wrong.get(path.stem)
        assert result.verdict == ("refuted" if path.stem in wrong else "holds")
        overwrites = any("overwrites" in warning for warning in result.warnings)
        assert overwrites == path.stem.startswith("sccl")


def test_the_critical_path_of_a_ring_is_its_cost_in_rounds(check):
    result = check(ring_allreduce(8))
    assert (result.verdict, result.model, result.cost_is_tight) == ("holds", "critical-path", True)
    assert astuple(result.cost) == (14, Fraction(7, 4), Fraction(7, 8))
    assert (result.messages, result.traffic, result.busiest_rank) == (112, 14, Fraction(7, 4))


def test_terms_from_different_chains_are_an_upper_bound(check, tmp_path):
    sender = [block(step("s", "i0"), step("s", "i1"), send=1)]
    sender.append(block(step("s", "i2", cnt=3), send=1, chan=1))
    receiver = [block(step("r", dst="i0"), step("r", dst="i1"), recv=0)]
    receiver.append(block(step("r", dst="i2", cnt=3), recv=0, chan=1))
    result = check(program([sender, receiver], 5, "broadcast"))
    assert (astuple(result.cost), result.cost_is_tight) == ((2, Fraction(3, 5), 0), False)
    schedule = read_schedule(tmp_path / "program.xml")
    assert check_schedule(schedule, "2*alpha + 3/5*n*beta").verdict == "undecided"


def test_a_scatter_through_input_that_a_rank_may_not_have(check):
    def warnings(place):
        receiver = block(step("r", dst=place), step("cpy", place, "o0"), recv=0)
        return " ".join(
            check(program([[block(step("s", "i1"), send=1)], [receiver]], 2, "scatter")).warnings
        )

    assert "writes the input" in warnings("i0")
    assert "writes the input" not in warnings("i1")


def mutate(text, rng):
    algo = ElementTree.fromstring(text)
    tb = rng.choice([tb for tb in algo.iter("tb") if len(tb)])
    index = rng.randrange(len(tb))
    chosen = tb[index]
    match rng.randrange(8):
        case 0:
            tb.remove(chosen)
        case 1 | 2:
            side = rng.choice(["srcoff", "dstoff"])
            shift = rng.choice([-1, 1]) * max(1, int(chosen.get("cnt")))
            chosen.set(side, str(int(chosen.get(side)) + shift))
        case 3:
            waiting = [each for each in algo.iter("step") if each.get("depid") != "-1"]
            rng.choice(waiting or [chosen]).set("depid", "-1")
        case 4:
            chosen.set("hasdep", "1" if chosen.get("hasdep") == "0" else "0")
        case 5:
            tb[index - 1], tb[index] = chosen, tb[index - 1]
        case 6:
            chosen.set("deps", str(abs(int(chosen.get("deps")) + rng.choice([-1, 1]))))
        case 7:
            tb.set("chan", str(rng.randrange(2)))
    return ElementTree.tostring(algo)


def verdicts_on_mutants(check, originals, count):
    rng, kinds = random.Random(3), set()
    for trial in range(count):
        mutant = mutate(rng.choice(originals), rng)
        result = check(mutant)
        assert (result.verdict == "holds") == oracle.msccl_is_right(mutant, trial), mutant
        kinds.add(result.counterexample and result.counterexample.kind)
    return kinds


def test_mutants_get_the_verdict_of_the_plain_interpreter(check):
    originals = [ring_allreduce(3), all_pairs_allreduce(3), all_pairs_allreduce(4, 2)]
    assert [check(text).verdict for text in originals] == ["holds"] * 3
    kinds = verdicts_on_mutants(check, originals, 600)
    assert kinds >= {None, "race", "deadlock", "unmatched", "out-of-range", "rejected", "mixed"}


@needs_shared
def test_mutants_of_shared_files(check):
    paths = [path for path in sorted((SHARED / "msccl").glob("*")) if path.stat().st_size < 21_000]
    assert {None, "race"} <= verdicts_on_mutants(check, [p.read_text() for p in paths], 250)


def test_every_removed_wait_is_caught(check):
    algo = ElementTree.fromstring(all_pairs_allreduce(3))
    waiting = [each for each in algo.iter("step") if each.get("depid") != "-1"]
    assert len(waiting) == 12
    for each in waiting:
        awaited = each.get("depid")
        each.set("depid", "-1")
        assert check(ElementTree.tostring(algo)).verdict == "refuted"
        each.set("depid", awaited)


def test_a_deadlock_shows_its_cycle(check):
    fault = check(pair(*reversed(SWAP))).counterexample
    assert (fault.kind, fault.cycle) == ("deadlock", ((0, 0, 0, "data"), (1, 0, 0, "data")))


def test_a_connection_has_limited_room(check):
    steps = step("s", "i0", cnt=3), step("rrc", "i0", "i0", cnt=3)
    assert check(pair(*steps, chunks=3)).verdict == "holds"
    fault = check(pair(*steps, chunks=3, proto="Simple")).counterexample
    assert [wait[3] for wait in fault.cycle] == ["room", "room"]
    assert "only on large messages" in fault.message


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (pair(*SWAP, *SWAP), "duplicate"),
        (pair(step("s", "i0"), step("r", dst="i0")), "missing"),
        (pair(step("s", "s0"), SWAP[1], scratch=1), "undefined"),
        (pair(step("s", "i0", cnt=2), step("rrc", "i0", "i1", cnt=2), chunks=2), "out-of-range"),
        (pair(step("s", "i0", cnt=2), SWAP[1], step("rrc", "i1", "i1"), chunks=2), "unmatched"),
        (pair(*SWAP, outofplace=1), "missing"),
        (pair(*SWAP, step("cpy", "s0", "s1", cnt=2), scratch=3), "race"),
        (program([[block(SWAP[0], send=1)] * 2, [block(SWAP[1], recv=0)]], 1), "shared-connection"),
    ],
    ids=lambda value: value[:17],
)
def test_faults(check, text, kind):
    assert check(text).counterexample.kind == kind


def test_a_fault_names_the_chunk_within_a_range(check):
    steps = step("cpy", "i0", "s0"), step("s", "s0", cnt=2), step("rrc", "i0", "i0", cnt=2)
    fault = check(pair(*steps, chunks=2, scratch=2)).counterexample
    assert (fault.kind, fault.rank, fault.step, fault.buffer, fault.chunk) == (
        "undefined",
        1,
        1,
        "s",
        1,
    )


def test_a_nop_without_a_wait_lowers_later_announcements(check):
    def waiting_for(position):
        first = block(step("nop"), step("cpy", "i0", "s0", announce=True))
        second = block(step("cpy", "s0", "o0", wait=(0, position)))
        return program([[first, second]], 1, scratch=1, inplace=0)

    assert check(waiting_for(0)).verdict == "holds"
    assert check(waiting_for(1)).counterexample.kind == "deadlock"


def test_merged_additions_take_the_last_count(check):
    def adding(last_count):
        steps = step("s", "i0", cnt=2), step("r", dst="s0", cnt=2)
        steps += step("re", "s0", "i0", cnt=2), step("re", "s0", "i0", cnt=last_count)
        return pair(*steps, chunks=2, scratch=2)

    result = check(adding(0))
    assert result.counterexample.kind == "missing"
    assert "merge" in result.warnings[0]


def test_a_race_through_the_alias_of_an_in_place_call(check):
    def rank(r):
        exchange = block(step("s", "i0"), send=1 - r)
        return [exchange, block(step("rrc", "i0", "o0"), recv=1 - r)]

    text = program([rank(0), rank(1)], 1, outofplace=1)
    assert check(text).counterexample.kind == "race"
    assert check(text, in_place=False).verdict == "holds"


@pytest.mark.parametrize("coll", ["broadcast", "reduce", "scatter", "gather"])
def test_the_root_is_inferred_or_given(check, coll):
    sends, receives = {
        "broadcast": (step("s", "i0", cnt=2), step("r", dst="o0", cnt=2)),
        "reduce": (step("s", "i0", cnt=2), step("rrc", "i0", "o0", cnt=2)),
        "scatter": (step("s", "i0"), step("r", dst="o0")),
        "gather": (step("s", "i0"), step("r", dst="o0")),
    }[coll]
    ranks = [[block(receives, recv=1)], [block(sends, send=0)]]
    if coll in ("reduce", "gather"):
        ranks = [[block(sends, send=1)], [block(receives, recv=0)]]
    result = check(program(ranks, 2, coll))
    assert (result.verdict, result.root) == ("holds", 1)
    assert check(program(ranks, 2, coll), root=0).verdict == "refuted"


def test_dialects(check):
    text = pair(step("s", "i0"), step("r", dst="o0"), chunks=2, coll="alltoall", inplace=0)
    result = check(text.replace("<tb", '<copy i_off="0" o_off="0"/><tb'))
    assert (result.verdict, "<copy>" in result.warnings[-1]) == ("refuted", True)
    old = pair(*SWAP).replace(' coll="allreduce" inplace="1"', "")
    assert check(old, collective="AllReduce", in_place=True).verdict == "holds"
    assert check(pair(*SWAP).encode("utf-16")).verdict == "holds"


@pytest.mark.parametrize(("coll", "warnings"), [("allreduce", 0), ("AllReduce", 1)])
def test_a_spelling_that_no_runtime_loads_is_warned_of(check, coll, warnings):
    result = check(pair(*SWAP, coll=coll))
    assert result.verdict == "holds"
    assert sum("spell it allreduce" in warning for warning in result.warnings) == warnings


BOMB = '<!DOCTYPE a [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;&a;">]><algo name="&b;"/>'


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("<algo", BOMB, "line 1: a DOCTYPE"),
        ("<algo", '<?xml version="1.0" encoding="none"?><algo', "encoding"),
        ("</algo>", "", "not valid XML at line 15"),
        ("<algo", "<html", "starts with <algo>"),
        ("<tb", "<a>" * 50, "nested"),
        ('"rrc"', '"ra"', "line 5: type must be one of"),
        ("<step", "<op", "<op>"),
        (' cnt="1"', "", "lacks the attribute cnt"),
        ('cnt="1"', 'cnt="010"', "whole number"),
        ('cnt="1"', 'cnt="999999999"', "limit"),
        ('ngpus="2"', 'ngpus="3"', "no <gpu> has the id 2"),
        ('ngpus="2"', 'ngpus="99999999"', "ngpus must be from"),
        ('<gpu id="1"', '<gpu id="0"', "a second <gpu>"),
        ('<tb id="0"', '<tb id="1"', "gap"),
        ('send="1"', 'send="0"', "own rank"),
        ('send="1"', 'send="-1"', "send=-1"),
        ('depid="-1" deps="-1"', 'depid="3" deps="0"', "no such block"),
        ("allreduce", "custom", "give --collective"),
        ('inplace="1"', "", "give --in-place"),
    ],
)
def test_malformed_files_are_refused(check, old, new, complaint):
    with pytest.raises(InputError, match=f"program.xml: .*{complaint}"):
        check(pair(*SWAP).replace(old, new, 1))

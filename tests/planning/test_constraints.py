"""Searched codes in a plan, and the options that racks and a floating-point type rule out."""

import re

import numpy as np
import pytest

import gcverify as gc
from gcverify.planning import candidates
from gcverify.render.assignments import winner_in_words
from gcverify.render.description import describe
from tests.planning.test_times import NETWORK, by_name


def log_of_23_workers(share_slow):
    generator = np.random.default_rng(1)
    paces, shape = generator.uniform(0.9, 1.3, 23), (200, 23)
    paces[[4, 11, 19]] *= 1.8
    stalls = np.where(generator.random(shape) < share_slow, generator.uniform(3, 10, shape), 1)
    return paces * (1 + generator.exponential(0.1, shape)) * stalls


def test_seven_triples_and_a_pair_do_not_beat_the_winner():
    times = log_of_23_workers(share_slow=0.2)
    ranked = np.argsort(times.mean(axis=0))
    groups = [ranked[[2 + i, 15 - i, 22 - i]] for i in range(7)] + [ranked[:2]]
    rows = [[int(worker in groups[part // 3]) for part in range(23)] for worker in range(23)]
    own = {"triples": gc.GradientCode(rows)}
    plan = gc.plan_iteration(
        23, 3, gc.Trace(times), 4e8, gc.Network(1e-4, 1e-9), own=own, holdout=0, work=1.5
    )
    assert plan.best.kind == "gradient-code"
    assert plan.best.mean < by_name(plan)["own-triples-reduce"].mean
    assert sorted(map(len, by_name(plan)["uneven-groups-r3"].assignment)) == [2] * 2 + [3] * 21


def test_loads_follow_speed_and_claims_are_true():
    plan = gc.plan_iteration(4, 3, "shifted-exp(1, 9); 3*shifted-exp(3, 9)", work=0)
    searched = by_name(plan)["searched-code-r3"]
    assert sorted(map(len, searched.assignment)) == [1, 1, 3, 3]
    assert len(searched.assignment[0]) == 3
    assert searched.stragglers == gc.check(searched.scheme).stragglers == 1
    assert "sliced-code-r3" not in by_name(plan)
    plan = gc.plan_iteration(4, 3, "shifted-exp(1, 9); 3*shifted-exp(2, 9)", work=0)
    sliced = gc.Plan(**vars(plan) | {"options": (by_name(plan)["sliced-code-r3"],)})
    assert re.match("two pairs; worker 1 and worker . hold parts 1 to 10", winner_in_words(sliced))


@pytest.mark.parametrize(
    ("racks", "target", "limit"),
    [("aabbcc", 6, None), ("aaaabb", 6, None), ("aabbcc", 4, None), ("aaaabb", 6, 0)],
)
def test_every_option_survives_the_loss_of_each_rack(racks, target, limit):
    own, racks = {"pairs": gc.fractional_code(6, 1)}, list(racks)
    plan = gc.plan_iteration(
        6, 3, "exp(1)", 1e6, NETWORK, target=target, racks=racks, own=own, work=0, time_limit=limit
    )
    for option in plan.options:
        check = gc.check_order if isinstance(option.scheme, gc.TaskOrder) else gc.check
        assert check(option.scheme, racks=racks).verdict == "holds", option.name
    ruled_out = {each.name: each for each in plan.ruled_out}
    assert ruled_out["uncoded-equal"].mean > 0
    assert (plan.best_uncoded is None) == (target == 6)
    assert ("is needed" in dict(describe(plan).facts)["redundancy"]) == (target == 6)
    if limit is None:
        assert ruled_out["own-pairs"].reason == "needs rack a"
        assert "gradient-code" in {option.kind for option in plan.options}


def test_racks_that_nothing_can_lose_are_refused(cli):
    refusal = cli("plan", "-n", 4, "-r", 2, "--model", "exp(1)", "--racks", "3*a,b", status=2)
    assert "no option can lose any one rack: without rack 'a'" in refusal.stderr


def test_a_type_rules_codes_out_and_spends_load(monkeypatch):
    monkeypatch.setattr(candidates, "best_code", gc.cyclic_mds_code)
    monkeypatch.setattr(
        "gcverify.atlas.safe_codes.best_code", lambda n, s, **_: gc.cyclic_code(n, s)
    )
    plan = gc.plan_iteration(11, 3, "exp(1)", dtype="bfloat16", work=0)
    for option in plan.options:
        if option.kind == "gradient-code":
            assert gc.worst_amplification(option.scheme).factor * 2**-8 <= 0.02
    assert "in bfloat16" in {each.name: each.reason for each in plan.ruled_out}["best-seed-r3"]
    assert by_name(plan)["safe-seed-r3"].note == "load 3, not 2, to work in bfloat16"


def test_a_winner_that_fails_in_float32_is_flagged_or_ruled_out(cli):
    # Under this tail only a code has a finite mean, and at load 1 the plan has none of its own.
    gc.write_code(gc.GradientCode([[1, 10**6, 0], [0, 1 - 10**6, 1], [1, 1, 1]]), "bad.json")
    command = ("plan", "-n", 3, "-r", 1, "--model", "pareto(1, 0.9)", "--own", "bad.json", "--json")
    assert "12% in float32" in cli(*command)["warnings"][-1]
    [ruled_out] = cli(*command, "--dtype", "float32")["ruled_out"]
    assert (ruled_out["name"], ruled_out["reason"]) == ("own-bad.json", "error 1.2e-01 in float32")

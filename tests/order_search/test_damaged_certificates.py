"""No damage to a certificate of a task order, and no forgery, passes with a false bound."""

import copy
import itertools
import json
import random
from collections import Counter
from fractions import Fraction
from functools import cache
from pathlib import Path

import pytest

import gcverify as gc
from gcverify.certificates.evidence import StepFailed
from gcverify.certificates.orders.checking import check_order_bound
from gcverify.core.budget import Budget
from tests.order_search.brute_force import exponential_mean
from tests.order_search.test_certificates import certificate_of

SIZES = {"workers": 4, "load": 2, "tasks": 3}
HELD = gc.TaskOrder([[0, 1], [0, 1], [1, 2], [0, 2]])
CASES = {
    "equal": (SIZES, "exp(1)"),
    "unequal": (SIZES, "exp(3); exp(2); 2*exp(1)"),
    "nearly equal": (SIZES, f"3*exp(1); exp({1 + Fraction(1, 10**20)})"),
    "lower target": ({**SIZES, "load": [2, 2, 1, 2], "target": 2}, "2*exp(2); 2*exp(1)"),
    "placed": ({**SIZES, "placement": HELD}, "exp(1)"),
}
VALUES = [0, 1, 2, 3, 4, -1, "0", "1", "2", "1/2", "x", "1 2", None, True, 1.5, [], {}, [1], [2, 1]]


@cache
def _genuine(name):
    arguments, model = CASES[name]
    loads = arguments["load"] if name == "lower target" else [2] * 4
    start = [own[:load] for own, load in zip(HELD.orders, loads, strict=True)]
    return certificate_of(arguments, model, gc.TaskOrder(start))


def genuine(name):
    return copy.deepcopy(_genuine(name))


def means_of(statement):
    """The mean of every order that the statement is about, counted from 1."""
    keys = ("tasks", "target", "workers", "placement")
    return _means(json.dumps([statement[key] for key in keys]))


@cache
def _means(text):
    tasks, target, workers, placement = json.loads(text)
    assert all(Fraction(own["shift"]) == 0 for own in workers)
    held = placement or [range(1, tasks + 1)] * len(workers)
    choices = [itertools.permutations(h, own["load"]) for h, own in zip(held, workers, strict=True)]
    rates = [Fraction(own["rate"]) for own in workers]
    return {
        lists: exponential_mean(gc.TaskOrder(lists, target=target), rates)
        for lists in itertools.product(*choices)
        if len(set().union(*lists)) >= target
    }


def outcome(document):
    try:
        return check_order_bound(document, Budget()).lower_bound
    except StepFailed as failure:
        return failure.step
    except gc.InputError:
        return "unreadable"


def slots(value):
    keys = list(value) if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


def mutate(root, generator):
    if not (places := list(slots(root))):
        return
    (parent, key), (source, other) = generator.choice(places), generator.choice(places)
    match generator.randrange(5):
        case 0:
            del parent[key]
        case 1:
            parent[key] = copy.deepcopy(source[other])
        case 2 if isinstance(parent, dict) and isinstance(other, str):
            parent[other] = parent.pop(key)
        case 2 | 3:
            size = generator.randint(1, 3)
            parent[key] = generator.sample(range(1, size + 1), size)
        case _:
            parent[key] = copy.deepcopy(generator.choice(VALUES))


@pytest.mark.parametrize("name", CASES)
def test_whatever_passes_after_random_damage_is_true(name):
    generator, outcomes = random.Random(name), Counter()
    for _ in range(150):
        document = genuine(name)
        mutate(generator.choice([document, document["statement"]]), generator)
        result = outcome(document)
        outcomes[result if isinstance(result, str) else "holds"] += 1
        if isinstance(result, Fraction):
            assert result == min(means_of(document["statement"]).values())
    assert {"unreadable", "order"} <= set(outcomes)
    assert outcomes["holds"] < 25


@pytest.mark.parametrize("name", CASES)
def test_no_proof_passes_off_the_second_best_order(name):
    """The order meets the false bound, so only the tree can expose it."""
    generator, outcomes = random.Random(name), Counter()
    means = means_of(genuine(name)["statement"])
    second = sorted(set(means.values()))[1]
    order = next(list(map(list, lists)) for lists, mean in means.items() if mean == second)
    for count in range(120):
        document = genuine(name)
        document["statement"] |= {"lower_bound": str(second), "order": order}
        if count % 2:
            document["proof"] = forged_tree(document, generator, 1)
        for _ in range(count % 4):
            mutate(document["proof"], generator)
        if count % 5 == 4:
            generator.shuffle(document["sequence"])
        outcomes[outcome(document)] += 1
    assert {"bound", "symmetry"} <= set(outcomes) <= {"bound", "symmetry", "split", "unreadable"}


def forged_tree(document, generator, depth):
    """It splits every list, but for some that it says are rearranged."""
    statement, worker = document["statement"], document["sequence"][depth - 1] - 1
    lists = sorted({order[worker] for order in means_of(statement)})
    return {
        " ".join(map(str, own)): generator.sample(range(1, depth + 1), depth)
        if generator.random() < 0.2
        else (forged_tree(document, generator, depth + 1) if depth < 2 else {})
        for own in lists
    }


@pytest.mark.parametrize("name", CASES)
def test_every_step_of_a_proof_is_needed(name):
    document, needed = genuine(name), 0
    for parent, key in list(slots(document["proof"])):
        if isinstance(parent, dict) and isinstance(parent[key], dict):
            step = parent.pop(key)
            assert outcome(document) == "bound"
            parent[key], needed = step, needed + 1
    assert needed or name == "lower target"
    assert outcome(document) == min(means_of(document["statement"]).values())


def test_symmetry_is_refused_where_it_does_not_hold():
    document = genuine("unequal")
    document["proof"]["1 2"]["3 1"] = [2, 1]
    with pytest.raises(StepFailed, match="swaps workers that differ"):
        check_order_bound(document, Budget())
    document = genuine("placed")
    document["proof"]["2 1"] = [1]
    with pytest.raises(StepFailed, match="a placement allows no rearrangement"):
        check_order_bound(document, Budget())
    document = genuine("equal")
    document["proof"]["1 2"] = [1]  # It would be its own twin.
    with pytest.raises(StepFailed, match="do not come earlier"):
        check_order_bound(document, Budget())
    document["proof"]["1 2"] = {"2 1": [1, 1]}
    document["proof"]["1 2"] |= {key: {} for key in ("1 2", "1 3", "2 3", "3 1", "3 2")}
    with pytest.raises(StepFailed, match="not one of 1 to 2"):
        check_order_bound(document, Budget())


def test_a_bound_for_a_placement_is_not_one_for_all_orders():
    placement = gc.cyclic_order(4, 3)
    document = certificate_of(
        {"workers": 4, "load": 3, "placement": placement}, "exp(1)", placement
    )
    document["statement"]["placement"] = None
    assert outcome(document) == "bound"


def test_the_command_names_the_step_that_fails(cli):
    document = genuine("equal")
    del document["proof"]["1 2"]
    Path("proof.json").write_text(json.dumps(document))
    result = cli("verify", "proof.json", "--json", status=1)
    assert (result["verdict"], result["lower_bound"]) == ("refuted", None)
    assert result["failed_step"] == "bound"
    assert result["reason"].startswith("where worker 1 has [1, 2], worker 2 has")
    Path("proof.json").write_text(json.dumps({**genuine("equal"), "racks": [1, 1, 2, 2]}))
    assert "unknown key 'racks'" in cli("verify", "proof.json", status=2).stderr
    Path("proof.json").write_text(json.dumps({**genuine("equal"), "version": 2}))
    assert "upgrade gcverify" in cli("verify", "proof.json", status=2).stderr

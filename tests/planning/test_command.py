"""`gcverify plan`, as a user runs it."""

from pathlib import Path

import pytest

NETWORK = ("--alpha", 1e-4, "--beta", 1e-9)
PLAN = ("plan", "-n", 4, "-r", 2, "--model", "exp(1)", "--work", 0)


def test_the_written_winner_has_the_planned_wait(cli):
    arguments = (*PLAN, "--bytes", "1MB", *NETWORK, "--json", "-o", "best.json")
    plan = cli(*arguments, "--report", "plan.md", "--plot", "plan.svg")
    best, means = plan["options"][0], [option["mean"] for option in plan["options"]]
    assert (plan["kind"], plan["version"], plan["reason"]) == ("plan-result", 1, None)
    assert means == sorted(means)
    assert {own["kind"] for own in plan["options"]} == {"uncoded", "gradient-code", "task-order"}
    delay = cli("delay", "best.json", "--model", "exp(1)", "--json")["results"][0]
    assert delay["exact"] == best["wait_exact"]
    assert best["name"] in Path("plan.md").read_text(encoding="utf-8")
    assert "uncoded-equal" in Path("plan.svg").read_text(encoding="utf-8")
    assert cli(*arguments) == plan


def test_a_winning_code_is_written_with_its_claim(cli):
    arguments = ("-n", 6, "-r", 2, "--model", "pareto(1, 0.9)", "--bytes", "100GB", "--work", 0)
    plan = cli("plan", *arguments, *NETWORK, "-o", "best.json", "--json")
    assert plan["options"][0]["kind"] == "gradient-code"
    assert plan["options"][-1]["mean"] is None
    assert cli("check", "best.json", "--json")["stragglers"] == 1


def test_it_says_when_redundancy_does_not_pay(cli):
    assert "does not pay" in cli(*PLAN, "--bytes", "1TB", *NETWORK).stdout


def test_no_time_still_gives_an_answer(cli):
    plan = cli(*PLAN, "--bytes", 0, *NETWORK, "--time-limit", 0, "--json")
    assert [option["name"] for option in plan["options"]] == ["uncoded-equal"]
    assert plan["redundancy_pays"] is None
    assert "time ran out" in plan["reason"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("-n", 257), "from 1 to 256"),
        (("-r", 5), "the load"),
        (("-k", 0), "the target"),
        (("--model", "3*exp(1)"), "3 workers"),
        (("--holdout", 0.5), "only from a trace"),
        (("--work", "nan"), "the work"),
        (("--seed", -1), "the seed"),
        (("--plot", "plan.txt"), ".png"),
        (("-o", "missing/best.json"), "cannot be written"),
    ],
)
def test_bad_input(cli, change, message):
    assert message in cli(*PLAN, "--bytes", 8, *NETWORK, *change, status=2).stderr

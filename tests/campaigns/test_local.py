"""Campaigns on local processes."""

import json
import os
import signal
import subprocess
from fractions import Fraction
from pathlib import Path

import pytest

import gcverify as gc
from gcverify.campaigns.campaign import run_campaign
from tests.campaigns.conftest import finished_jobs, wait_for, write_recipe

psutil = pytest.importorskip("psutil")

QUICK = "[runs.quick]\ncells = [[3, 2], [4, 3]]\nwork = 1\n"
ENDLESS = "[runs.endless]\ncells = [[19, 11]]\nwork = 1e6\n"


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_campaign_keeps_its_results_and_leaves_no_process(start, cli, stop):
    arguments = ("search", "run", write_recipe(QUICK + ENDLESS), "--processes", "1", "--json")
    campaign = start("gcverify", *arguments, stdout=subprocess.PIPE)
    wait_for(lambda: len(finished_jobs()) == 2)
    [worker] = psutil.Process(campaign.pid).children()
    assert "another campaign" in cli(*arguments, status=2).stderr
    if stop == signal.SIGTERM:  # As from a batch scheduler, to every process of the job.
        spent = worker.cpu_times().user
        wait_for(lambda: worker.cpu_times().user > spent + 2)
        worker.send_signal(stop)
    campaign.send_signal(stop)
    output = campaign.communicate()[0]
    wait_for(lambda: has_ended(worker))
    if stop != signal.SIGKILL:
        assert (campaign.returncode, json.loads(output)["searched"]) == (130, 2)
    if stop == signal.SIGTERM:
        assert gc.check(gc.read_code("results/19-11.json")).stragglers == 10
    resumed = cli(*arguments, "--run", "quick")
    assert (resumed["status"], resumed["searched"], resumed["skipped"]) == ("done", 0, 2)


@pytest.mark.parametrize(
    ("stop", "problem"),
    [
        (KeyboardInterrupt, "cells = [[19, 11]]"),
        (gc.Undecided, 'workers = 12\nload = 3\nmodel = "exp(1)"'),
    ],
)
def test_a_running_job_hands_in_its_best_and_stays_unfinished(stop, problem):
    # The first run compiles the kernels, so that the second can answer at once.
    first = f"[runs.first]\n{problem}\nwork = 1\n"
    run_campaign(write_recipe(first), results="first", processes=1)
    recipe = write_recipe(f"[runs.endless]\n{problem}\nwork = 1e6\n")
    others = set(psutil.Process().children())

    def stop_once_it_has_worked(progress):
        workers = set(psutil.Process().children()) - others
        if "running" in progress.stage and any(each.cpu_times().user > 3 for each in workers):
            raise stop

    try:
        result = run_campaign(recipe, progress=stop_once_it_has_worked)
    except gc.Interrupted as interruption:
        result = interruption.result
    assert (result.status, result.remaining, result.failures) == ("unfinished", 1, ())
    [kept] = result.results
    assert (kept.status, Path("results", kept.file).exists()) == ("best-found", True)
    assert not finished_jobs()


def test_a_hung_job_is_given_up_and_the_next_one_runs():
    others = set(psutil.Process().children())
    result = run_campaign(write_recipe(f"{ENDLESS}timeout = 0.3\n{QUICK}"), processes=1)
    assert (result.searched, result.remaining) == (2, 1)
    assert "seed (19, 11), annealing, random seed 0: given up after 0.3 s" in result.failures[0]
    assert set(psutil.Process().children()) <= others


def test_seeds_and_orders_with_a_lost_worker(cli):
    Path("trace.csv").write_text("1,2,9\n2,1,7\n3,3,1\n1,5,4\n")
    orders = '[runs.orders]\nworkers = 3\nload = 2\nmodel = ["exp(1)", "trace.csv"]\nwork = 5\n'
    recipe = write_recipe(f"{QUICK}{orders}seed = [1, 2]\n")
    others, killed = set(psutil.Process().children()), []

    def kill_the_first_worker(_):
        for worker in [] if killed else set(psutil.Process().children()) - others:
            worker.kill()
            killed.append(worker)

    result = run_campaign(recipe, processes=1, progress=kill_the_first_worker)
    assert killed
    assert (result.status, result.searched, result.skipped) == ("done", 4, 2)
    assert [each.status for each in result.results] == ["optimal"] * 4
    modelled, replayed = result.results[2:]
    [delay] = cli("delay", f"results/{modelled.file}", "--model", "exp(1)", "--json")["results"]
    assert Fraction(delay["exact"]) == modelled.exact
    [delay] = cli("delay", f"results/{replayed.file}", "--model", "trace.csv", "--json")["results"]
    assert delay["mean"] == replayed.objective

    assert "4 proved best, 0 improved" in cli("search", "run", recipe, "--report", "out.md").stdout
    assert "4-3.json" in Path("out.md").read_text()
    os.remove("results/4-3.json")
    Path("trace.csv").write_text("1,2,9\n")
    stopped = cli("search", "run", recipe, "--time-limit", 0, "--json", status=3)
    assert (stopped["status"], stopped["searched"]) == ("unfinished", 0)
    assert "4-3.json" not in finished_jobs().values()

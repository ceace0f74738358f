"""What is kept of a worker's reply, and of the files already in the folder."""

import json
import shutil
from concurrent.futures import Future
from fractions import Fraction
from pathlib import Path

import pytest

import gcverify as gc
from gcverify.campaigns import campaign
from gcverify.campaigns.recipe import read_recipe
from gcverify.campaigns.worker import answer, request_for
from gcverify.formats.codes.code_file import written_rows
from tests.campaigns.conftest import finished_jobs, write_recipe
from tests.conftest import ROOT

STORED = ROOT / "tests" / "stored"
MDS_ROWS = written_rows(gc.circulant_code(7, 2))
ORDER = 'workers = 3\nload = 2\nmodel = "exp(1)"\n'


@pytest.fixture
def run(monkeypatch):
    """Runs a campaign whose worker replies with these files in turn."""

    def run_with(runs, *files):
        replies = [json.dumps({"file": json.dumps(file)}) for file in files]

        def submit(_, request):
            future = Future()
            future.set_result(replies.pop(0))
            return future

        monkeypatch.setattr(campaign.LocalPool, "submit", submit)
        result = campaign.run_campaign(write_recipe(runs), processes=1)
        assert not replies
        return result

    return run_with


def seed_file(code, **facts):
    exact = str(gc.check(code).expected_replies)
    bound = {"lower_bound": 1, "bound_source": "matroid-search", "bound_confirmed": False}
    names = {"recipe": "one", "engine": "annealing", "bound_recipe": "one"}
    return {"atlas": {"exact": exact, **bound, **names, **facts}, "rows": written_rows(code)}


def order_file(orders, **facts):
    claim = {"lower_bound": 0.5, "bound_source": "branch-and-bound", "bound_confirmed": False}
    names = {"recipe": "one", "bound_recipe": "one"}
    return {"tasks": 3, "campaign": {**claim, **names, **facts}, "orders": orders}


def test_the_better_seed_and_the_better_bound_are_kept_apart(run):
    good, poor = gc.best_code(5, 1), gc.cyclic_code(5, 1)
    replies = [seed_file(poor), seed_file(good, recipe="two"), seed_file(poor, lower_bound=3.25)]
    recipe = "[runs.one]\ncells = [[5, 2]]\nwork = 1\nseed = [1, 2, 3]"
    [kept] = run(recipe, *replies).results
    assert (kept.exact, kept.run, kept.lower_bound) == (Fraction(17, 5), "two", 3.25)
    assert kept.status == "best-found"
    assert gc.read_code("results/5-2.json").rows == good.rows
    assert run(recipe).skipped == 3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"exact": "3"}, "are 127/35"),
        ({"lower_bound": 3.7}, "contradicts"),
        (
            {"lower_bound": 3.7, "bound_source": "formula", "exact": "5", "rows": MDS_ROWS},
            "formula does not give",
        ),
        ({"lower_bound": "nan"}, "must be a number"),
        ({"rows": [[1, 1, 1, 0, 0, 0, 0]] * 7}, "fails its check"),
    ],
)
def test_a_false_seed_is_not_kept(run, change, cause):
    file = seed_file(gc.best_code(7, 2), **change)
    file["rows"] = change.get("rows", file["rows"])
    result = run("[runs.one]\ncells = [[7, 3]]\nwork = 1", file)
    assert (result.status, result.remaining, result.results) == ("unfinished", 1, ())
    assert cause in result.failures[0]
    assert not finished_jobs()
    assert not Path("results/7-3.json").exists()


def test_real_variants_and_the_spreading_of_cores(run):
    best = {"kind": "gradient-code", "version": 1, "stragglers": 3}
    best |= seed_file(gc.best_code(7, 3), lower_bound=3, recipe="survey", status="optimal")
    real, large = seed_file(gc.cyclic_code(7, 3)), seed_file(gc.cyclic_code(11, 3))
    recipe = "[runs.one]\ncells = [[7, 4], [11, 4]]\nwork = 1\n"
    recipe += "[runs.real]\ncells = [[7, 4]]\nreal = true\nwork = 1\nseed = [1, 2]"
    result = run(recipe, best, large, best, real)
    assert "not real" in result.failures[0]
    kept = {each.file: (each.status, each.run) for each in result.results}
    assert kept == {
        "7-4.json": ("optimal", best["atlas"]["recipe"]),
        "7-4-real.json": ("best-found", "one"),
        "11-4.json": ("best-found", "(7, 4) and a block"),
        "11-4-real.json": ("best-found", "(7, 4) and a block"),
    }
    assert json.loads(Path("results/7-4.json").read_text()) == best
    assert json.loads(Path("results/7-4-real.json").read_text())["atlas"].keys() == (
        best["atlas"].keys()
    )


def test_a_false_stored_file_is_refused_and_left_alone(run):
    Path("results").mkdir()
    text = (STORED / "campaign-1/recipe-results/5-2.json").read_text().replace("17/5", "3")
    Path("results/5-2.json").write_text(text)
    with pytest.raises(gc.InputError, match=r"5-2\.json: its expected replies are 17/5"):
        run("[runs.one]\ncells = [[5, 2]]\nwork = 1")
    assert Path("results/5-2.json").read_text() == text


def test_orders_are_scored_again_and_only_improve(run):
    good, poor = [[1, 2], [2, 3], [3, 1]], [[1, 2], [1, 2], [1, 3]]
    replies = [
        order_file(poor, status="optimal", objective=0.5),
        order_file(good),
        order_file(poor, lower_bound=0.75),
        order_file(good, lower_bound=9),
        order_file([[1, 2]] * 3),
        order_file([[1, 2, 3]] * 3),
    ]
    result = run(f"[runs.one]\n{ORDER}work = 1\nseed = [1, 2, 3, 4, 5, 6]", *replies)
    [kept] = result.results
    assert gc.read_order(f"results/{kept.file}") == gc.cyclic_order(3, 2)
    assert kept.exact == gc.evaluate_delay(gc.cyclic_order(3, 2), "exp(1)").exact
    assert (kept.status, kept.lower_bound) == ("best-found", 0.75)
    causes = ("contradicts", "cannot reach", "another problem")
    assert all(cause in text for cause, text in zip(causes, result.failures, strict=True))


@pytest.mark.parametrize("cell", [(7, 3), (14, 6), (25, 2)])
def test_a_stored_optimum_that_the_atlas_beats_is_refused(run, cell):
    a, b = cell
    file = seed_file(gc.circulant_code(a, b - 1), status="optimal", lower_bound=a - b + 1)
    Path("results").mkdir()
    Path(f"results/{a}-{b}.json").write_text(json.dumps(file))
    with pytest.raises(gc.InputError, match=rf"{a}-{b}\.json: the atlas's seed .* contradicts"):
        run(f"[runs.one]\ncells = [[{a}, {b}]]\nwork = 1")


@pytest.mark.parametrize(
    ("order", "model", "rival"),
    [
        (gc.staircase_order(4, 3), "exp(1)", "the atlas's order"),
        (gc.staircase_order(4, 3), "4*exp(2)", "the atlas's order"),
        (gc.TaskOrder([[0, 1, 2, 3]] * 5, tasks=5, target=4), "exp(1)", "the cyclic order"),
        (gc.TaskOrder([[0, 1, 2, 3]] * 4 + [[4, 3, 2, 1]]), "exp(1)", "the atlas's order"),
        (gc.staircase_order(7, 2), "exp(1)", "the cyclic order"),
    ],
)
def test_an_optimum_that_a_known_order_beats_is_not_kept(run, order, model, rival):
    delay = gc.evaluate_delay(order, model)
    lists = [[task + 1 for task in tasks] for tasks in order.orders]
    file = order_file(lists, status="optimal", exact=str(delay.exact), lower_bound=delay.mean)
    sizes = f"workers = {order.workers}\nload = {order.load}\ntarget = {order.target}\n"
    file |= {"tasks": order.tasks, "target": order.target}
    result = run(f'[runs.one]\n{sizes}model = "{model}"\nwork = 1', file)
    assert f"{rival} with the mean" in result.failures[0]
    assert not result.results


def test_a_sampled_mean_that_was_stored_as_a_bound_is_replaced(run):
    recipe = '[runs.one]\nworkers = 50\nload = 1\nmodel = "lognormal(0,1)"\nwork = 1'
    facts = {"status": "optimal", "bound_source": "no-repeats", "lower_bound": 10.6855}
    file = order_file([[task] for task in range(1, 51)], **facts) | {"tasks": 50}
    [replied] = run(recipe, file).results
    Path("results", replied.file).write_text(json.dumps(file))
    result = run(recipe)
    assert "nothing proves its lower bound 10.6855" in result.warnings[0]
    stored = json.loads(Path("results", replied.file).read_text())["campaign"]
    for bound in (replied.lower_bound, result.results[0].lower_bound, stored["lower_bound"]):
        assert bound == pytest.approx(10.67933047)
    assert run(recipe).warnings == ()


@pytest.mark.parametrize(
    ("engine", "found_by", "bound_from"),
    [
        ("annealing", "annealing", "one"),
        ("or-tools", "or-tools", "one"),
        ("auto", "atlas", "atlas"),
    ],
)
def test_a_result_names_its_engine(run, engine, found_by, bound_from):
    recipe = f'[runs.one]\ncells = [[9, 5]]\nwork = 0.3\nengine = "{engine}"'
    [job] = read_recipe(write_recipe(recipe)).runs["one"]
    [kept] = run(recipe, json.loads(json.loads(answer(request_for(job)))["file"])).results
    facts = json.loads(Path("results/9-5.json").read_text())["atlas"]
    assert (kept.engine, facts["engine"], facts["bound_recipe"]) == (found_by, found_by, bound_from)


def test_a_worker_of_another_release_refuses():
    reply = answer(json.dumps({"release": "0.0.0", "run": "one", "arguments": {"a": 3, "b": 2}}))
    assert "not 0.0.0" in json.loads(reply)["error"]


def test_a_campaign_with_engines_resumes_with_nothing_to_do():
    shutil.copytree(STORED / "campaign-1-engines", "old")
    result = campaign.run_campaign("old/recipe.toml")
    assert (result.status, result.searched, result.skipped) == ("done", 0, 2)
    assert [(each.engine, each.improved) for each in result.results] == [("or-tools", False)] * 2


def test_a_campaign_of_version_1_resumes_with_nothing_to_do():
    shutil.copytree(STORED / "campaign-1", "old")
    result = campaign.run_campaign("old/recipe.toml")
    assert (result.status, result.searched, result.skipped) == ("done", 0, 3)
    assert [each.status for each in result.results] == ["optimal", "best-found", "optimal"]
    assert result.results[2].exact == Fraction(19, 20)
    assert not any(each.improved or each.engine for each in result.results)


def test_a_model_files_warnings_reach_the_result():
    model = {"kind": "delay-model", "version": 1, "model": "exp(1)", "warnings": ["it fits poorly"]}
    Path("fit.json").write_text(json.dumps(model))
    recipe = write_recipe('[runs.one]\nworkers = 2\nload = 1\nmodel = "fit.json"\nwork = 0.01')
    result = gc.run_campaign(recipe, processes=1)
    assert result.warnings == ("fit.json: the fitted model: it fits poorly",)

import json

import pytest

from gcverify.collectives.fitting import fit_network
from gcverify.core.errors import InputError
from gcverify.formats.collectives.timings_file import read_timings
from tests.collectives.programs import FAULTS

USUAL = 20e-6, 4e-10


@pytest.fixture
def fit(tmp_path):
    def run(text, ranks=None, algorithm=None):
        (path := tmp_path / "log.txt").write_text(text, encoding="utf-8")
        timings = read_timings(path, ranks=ranks, algorithm=algorithm)
        return fit_network(timings, ranks, algorithm=algorithm)

    return run


def sample(name):
    return (FAULTS / name).read_text()


def figures(result):
    return pytest.approx((result.network.alpha, result.network.beta), rel=1e-3, abs=0)


@pytest.mark.parametrize(
    ("name", "given", "ranks", "expected"),
    [
        ("nccl-no-hash.txt", 4, 4, USUAL),
        ("nccl-cputime.txt", 4, 4, USUAL),
        ("nccl-ompi5-prefix.txt", 4, 4, USUAL),
        ("nccl.json", 4, 4, USUAL),
        ("nccl-rank-list-cut.txt", None, 16, USUAL),
        ("nccl-info-glued.txt", None, 4, USUAL),
        ("nccl-one-decimal.txt", None, 8, (5e-6, 1 / 2300e9)),
        ("imb-allreduce.txt", 4, 4, USUAL),
        ("osu-validation-fail.txt", 4, 4, USUAL),
        ("osu-python-allreduce.txt", 8, 8, (5e-6, 1e-10)),
    ],
)
def test_output_that_was_once_misread(fit, name, given, ranks, expected):
    result = fit(sample(name), given)
    assert (result.algorithm, result.ranks) == ("ring-allreduce", ranks)
    assert figures(result) == expected
    assert len(result.points) >= 7
    assert len(result.warnings) == ("fail" in name)


@pytest.mark.parametrize(
    "name", ["nccl-info-glued.txt", "imb-allreduce.txt", "osu-validation-fail.txt"]
)
@pytest.mark.parametrize(
    "prefix",
    [
        "[1,0]<stdout>:",
        "{0:3}: ",
        "[2023-06-13 09:16:21,{0}] {{run_{0}.py:3}} INFO - ",
        "Dec {0:2} 10:00:01 node7 bench[88]: ",
        "17000000{0} ",
        "bench-1  | ",
        "\x1b[36m(Worker pid={0})\x1b[0m ",
        "> ",
        "[{0:2}s] ",
        "[{0:8.3f}] (t={0:2}) ",
    ],
)
def test_any_prefix_is_taken_off(fit, name, prefix):
    lines = sample(name).splitlines()
    result = fit("\n".join(prefix.format(at) + line for at, line in enumerate(lines)), 4)
    assert result == fit(sample(name), 4)


@pytest.mark.parametrize("before", ["    434.6", "   131072     float", "\n     4194304"])
@pytest.mark.parametrize("host", ["node-7.lan", "3f2a9c"])
def test_a_log_message_inside_a_row_is_no_wrong_result(fit, before, host):
    message = f"{host}:701:701 [0] NCCL INFO Connected 2 rings\n"
    result = fit(sample("nccl-cputime.txt").replace(before, message + before, 1))
    assert (figures(result), result.warnings) == (USUAL, ())


def test_failures_of_the_benchmark_are_warnings(fit, cli):
    wrong = sample("nccl-cputime.txt").replace("1.81       0", "1.81      12", 1)
    assert fit(wrong).warnings == ("the benchmark reports wrong results, first at line 12",)
    document = json.loads(sample("nccl.json"))
    document["results"][2]["out_of_place"]["nwrong"] = 3.0
    assert "first at result 3" in fit(json.dumps(document)).warnings[0]
    result = cli("collective", "fit", FAULTS / "osu-validation-fail.txt", "-p", 4, "--json")
    assert result["warnings"] == ["the benchmark's validation failed at line 10"]


def test_p_is_checked_against_the_bus_bandwidth(fit):
    with pytest.raises(InputError, match="busbw / algbw shows p = 4, but p = 8"):
        fit(sample("nccl-no-hash.txt"), 8)
    with pytest.raises(InputError, match=r"16 ranks.*busbw / algbw, but p = 2"):
        fit(sample("nccl-rank-list-cut.txt"), 2)
    assert "lists 2 ranks" in fit(sample("nccl-rank-list-cut.txt"), 16).notes[0]
    few_digits = "\n".join(sample("nccl-rank-list-cut.txt").splitlines()[:-4])
    with pytest.raises(InputError, match="give it with -p"):
        fit(few_digits)


def imb_table(name, ranks, starts, share):
    rows = "".join(
        f"{size} 1000 0.01 {(starts * USUAL[0] + share * size * USUAL[1]) * 1e6:.2f} 0.02\n"
        for size in (1 << 10, 1 << 16, 1 << 22)
    )
    header = "#bytes #repetitions t_min[usec] t_max[usec] t_avg[usec]"
    return f"# Benchmarking {name}\n# #processes = {ranks}\n{header}\n{rows}8388608 time-out.\n"


def test_one_table_of_a_whole_intel_run_is_chosen(fit):
    tables = [("PingPong", 2, 1, 1), ("Sendrecv", 2, 9, 9), ("Allgather", 2, 1, 1)]
    tables += [("Allgather", 4, 3, 3), ("Bcast", 4, 2, 2)]
    run = "".join(imb_table(*table) for table in tables)
    for ranks, algorithm in ((None, "point-to-point"), (4, "ring-allgather"), (4, "mst-broadcast")):
        result = fit(run, ranks, algorithm)
        assert figures(result) == USUAL
        assert "4 other tables" in result.notes[0]
        assert "left out" in result.notes[1]
    with pytest.raises(InputError, match="PingPong, Allgather, Bcast; choose one with --algorithm"):
        fit(run)
    with pytest.raises(InputError, match="on 2, 4 ranks; choose one with -p"):
        fit(run, None, "ring-allgather")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (imb_table("Exchange", 2, 1, 1), "'Exchange' cannot be fitted"),
        ("# OMB Python MPI Bandwidth Test\n1 2\n2 3", "cannot be fitted"),
        ('{"results": [{"size": 8}]}', "not the JSON of nccl-tests"),
        ('{"results": 3}', "not the JSON of nccl-tests"),
        ('{"results": []}', "is empty"),
    ],
    ids=lambda value: value[:20],
)
def test_other_output_is_refused(fit, text, complaint):
    with pytest.raises(InputError, match=complaint):
        fit(text)


def test_a_shorter_prefix_cannot_take_a_size_with_it(fit):
    lines = sample("osu-validation-fail.txt").splitlines()
    prefixes = ["old host "] * (len(lines) - 2) + ["host "] * 2
    with pytest.raises(InputError, match="its prefix is shorter"):
        fit("\n".join(map(str.__add__, prefixes, lines)), 4)

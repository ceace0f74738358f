import json
import random
from fractions import Fraction

import pytest

from gcverify.collectives.fitting import Timings, fit_network
from gcverify.collectives.goals import COLLECTIVES
from gcverify.collectives.network import Network
from gcverify.collectives.ranking import rank_collective
from gcverify.core.errors import InputError
from gcverify.formats.collectives.timings_file import read_timings
from gcverify.formats.text.layout import TableLayout
from tests.collectives.programs import FAULTS, SHARED, needs_shared

ALPHA, BETA = 5e-6, 1e-10
SIZES = [8**power for power in range(1, 10)]


@pytest.fixture
def fit(tmp_path):
    def run(text, ranks=None, **options):
        path = tmp_path / "times.txt"
        path.write_text(text, encoding="utf-8")
        return fit_network(read_timings(path, **options), ranks)

    return run


def assert_recovered(result):
    network = result.network
    assert (network.alpha / ALPHA, network.beta / BETA) == pytest.approx((1, 1), rel=1e-3)


def nccl_output(starts, share, redop="sum", ranks=0, title=""):
    lines = [f"# Collective test starting: {title}_perf"] * bool(title)
    lines += [f"#  Rank {rank:2} Group  0 Pid 1 on node device 0" for rank in range(ranks)]
    lines.append("#  size count type redop root time algbw busbw #wrong time algbw busbw #wrong")
    lines.append("node:1:1 [0] NCCL INFO Launch mode Parallel")
    for size in SIZES:
        time = (starts * ALPHA + share * size * BETA) * 1e6
        rate = size / time / 1e3
        figures = f"{time:.2f} {rate:.2f} {rate * share:.2f} 0"
        lines.append(f"  {size} {size // 4} float {redop} -1 {figures} 1.0 1.0 1.0 0")
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "algorithm"),
    [
        (nccl_output(14, 7 / 4, ranks=8), "ring-allreduce"),
        (nccl_output(7, 7 / 8, ranks=8), "ring-reduce-scatter"),
        (nccl_output(7, 7 / 8, "none", 8), "ring-allgather"),
        (nccl_output(7, 7 / 8, "none", 8, "alltoall"), "pairwise-all-to-all"),
        (nccl_output(7, 7 / 8, "", 8), "ring-allgather"),
        (nccl_output(14, 7 / 4, ranks=8) + "\n 1024 256 float sum -1 9.0 1.0 1", "ring-allreduce"),
        (nccl_output(1, 1, ranks=8), "point-to-point"),
    ],
    ids=lambda value: value[:19],
)
def test_nccl_output(fit, text, algorithm):
    for prefix in ("", "[1,0]<stdout>:", " 0: "):
        result = fit(prefix + text.replace("\n", f"\r\n{prefix}"))
        assert result.algorithm == algorithm
        assert_recovered(result)


def test_ranks_are_asked_for_and_cross_checked(fit):
    with pytest.raises(InputError, match=r"suggests 8\); give it with -p"):
        fit(nccl_output(14, 7 / 4))
    assert_recovered(fit(nccl_output(14, 7 / 4), 8))
    with pytest.raises(InputError, match="lists 8 ranks"):
        fit(nccl_output(14, 7 / 4, ranks=8), 4)


def test_osu_sizes_of_an_allgather_are_per_rank(fit):
    rows = "".join(f"{size} {3 * (ALPHA + size * BETA) * 1e6}\n" for size in SIZES)
    assert_recovered(
        fit(f"# OSU MPI Allgather Latency Test v7.1\n# Size Avg Latency(us)\n{rows}", 4)
    )


@pytest.mark.parametrize(
    ("header", "row", "scale", "options"),
    [
        ("", "{0} {1}", 1, {}),
        ("", "{0}\t{1}", 1e3, {"time_unit": "ms"}),
        ("# 80 GB cards, 100Gb/s, 5 ms apart", "{0} {1}", 1, {}),
        ("# measured on the US cluster\n# GB200, ns-3", "{0} {1}", 1, {}),
        ("# latency vs message size", "{0} {1}", 1, {}),
        ("sizeKiB,timeUs\n# run 1", "{2:.12f},{1}", 1e6, {}),
        ("elapsed_us,bytes", "{1},{0}", 1e6, {}),
        ("bytes,seconds", "{0},{1}", 1, {}),
        ("n,,t/ms", "{0},,{1}", 1e3, {}),
        ("A title\n\nsize (B)  time (µs)", "{0}  {1}", 1e6, {}),
        ("# size time_ns", "{0} {1}", 1e9, {}),
        ("latency_us;bytes", '"{1}";"{0}"', 1e6, {}),
        ("| size (KiB) | time (ms) |\n|---|---|", "| {2:.12f} | {1} |", 1e3, {}),
    ],
)
def test_tables(fit, header, row, scale, options):
    rows = [row.format(size, (ALPHA + size * BETA) * scale, size / 1024) for size in SIZES]
    assert_recovered(fit("\n".join([header, *rows]), **options))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "empty"),
        ("size (bits),time (us)\n8,1\n16,2", "line 1: this header is not understood"),
        ("size (K),time (us)\n8,1\n16,2", "not understood"),
        ("hello", "no row of numbers"),
        ("1 2\n1 3", "at least 2 sizes"),
        ("1 2\n2 0", "line 2: the time must be more than 0"),
        ("1 2\n2 nan", "line 2: the time must be a plain number"),
        ("1 2\n2 1e999", "line 2: the time must be 0 or from"),
        ("-1 2\n2 3", "line 1: the size"),
        ("1 2 3\n2 3 4", "line 1: a table has 2 columns"),
        ("1;2\n1.024;3", "line 2: a separator"),
        ("1;900\n2;1,200", "line 2, column 2: .* could mark thousands"),
        (nccl_output(14, 7 / 4).replace("size count type", "type count size"), "no complete row"),
        ("size,MB/s\n1,2\n2,3", "bandwidth"),
        ("# OSU MPI Bandwidth Test v5.7\n1 2\n2 3", "cannot be fitted"),
        (nccl_output(14, 7 / 4) + "\n" + nccl_output(7, 7 / 8), "keep only one benchmark"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_timings_are_refused(fit, text, complaint):
    with pytest.raises(InputError, match=complaint):
        fit(text)


def test_a_pandas_index_is_passed_over(cli):
    result = cli("collective", "fit", FAULTS / "pandas-index-times.csv", "--json")
    assert (result["alpha"], result["beta"] * 1e6) == pytest.approx((20e-6, 4e-4))
    assert "the labels in column 1" in result["read"][0]["skipped"]


def test_columns_of_a_wider_table_are_chosen(fit):
    rows = (f"a100,{(ALPHA + size * BETA) * 1e3},7,{size / 1024}" for size in SIZES)
    text = "\n".join(["gpu,ping_ms,repeats,chunk_kib", *rows])
    with pytest.raises(InputError, match="choose them with --columns"):
        fit(text)
    assert_recovered(fit(text, layout=TableLayout(columns=["chunk_kib", "ping_ms"])))
    with pytest.raises(InputError, match="not understood"):
        fit(text.replace("kib", "bits"), layout=TableLayout(columns=[3, 1]))


def test_records_in_json(fit):
    records = [{"seconds": ALPHA + size * BETA, "bytes": size} for size in SIZES]
    assert_recovered(fit(json.dumps(records)))


def test_large_messages_do_not_drown_small_ones():
    rng = random.Random(4)
    points = [(2**k, (ALPHA + 2**k * BETA) * rng.uniform(0.95, 1.05)) for k in range(34)]
    result = fit_network(Timings(points))
    assert result.network.alpha == pytest.approx(ALPHA, rel=0.03)
    assert result.network.beta == pytest.approx(BETA, rel=0.03)
    assert result.median_error < result.worst_error < 0.08
    assert "alpha is poorly determined" in fit_network(Timings(points[24:])).notes[0]


@needs_shared
@pytest.mark.parametrize(
    ("name", "ranks", "algorithm", "gigabytes_a_second"),
    [
        ("nccl-allgather-8-old", None, "ring-allgather", 223),
        ("nccl-allreduce-16-2021", None, "ring-allreduce", 33),
        ("nccl-allreduce-2-v2.18", None, "ring-allreduce", 23),
        ("nccl-allreduce-mpirun-prefix", 8, "ring-allreduce", 483),
        ("osu-allreduce-16-v5.7", 16, "ring-allreduce", 2.9),
        ("osu-latency-v5.7.1", None, "point-to-point", 2.5),
    ],
)
def test_shared_benchmarks_fit_near_their_peak_rate(name, ranks, algorithm, gigabytes_a_second):
    result = fit_network(read_timings(SHARED / "bench" / f"{name}.txt"), ranks)
    assert result.algorithm == algorithm
    assert 1e-9 / result.network.beta == pytest.approx(gigabytes_a_second, rel=0.2)
    assert algorithm != "point-to-point" or 17e-6 < result.network.alpha < 20e-6


def test_ranking_and_its_crossover():
    ranking = rank_collective("allreduce", 8, 1e6, Network(1e-5, 1e-9))
    assert [option.name for option in ranking.options[:2]] == [
        "rabenseifner-allreduce",
        "ring-allreduce",
    ]
    assert ranking.options[1].seconds == pytest.approx(14e-5 + 1.75e-3)
    [crossover] = ranking.crossovers()
    assert (crossover.size, crossover.below) == (24_000, "recursive-doubling-allreduce")
    assert crossover.formula == "24*alpha/(10*beta + 17*gamma)"


def test_crossovers_agree_with_ranking_at_each_size():
    rng, seen = random.Random(5), 0
    for _ in range(40):
        collective, p = rng.choice(COLLECTIVES), rng.randint(1, 24)
        network = Network(*(rng.choice([0, x, x, 7 * x]) for x in (1e-5, 1e-9, 1e-10)))
        crossovers = rank_collective(collective, p, 1, network).crossovers()
        for size in (10**power for power in range(9)):
            ranking = rank_collective(collective, p, size, network)
            assert ranking.lower_bound <= ranking.options[0].seconds
            passed = [each.above for each in crossovers if each.size <= Fraction(size)]
            first = crossovers[0].below if crossovers else ranking.options[0].name
            seconds = {option.name: option.seconds for option in ranking.options}
            assert seconds[[first, *passed][-1]] == min(seconds.values())
        if not crossovers:
            ends = (rank_collective(collective, p, size, network) for size in (1e-9, 1e15))
            assert len({ranking.options[0].name for ranking in ends}) == 1
        seen += len(crossovers)
    assert seen > 5


@pytest.mark.parametrize("alpha", [-1, float("nan"), float("inf"), "1", True, 10**400])
def test_bad_networks_are_refused(alpha):
    with pytest.raises(InputError, match="alpha must be"):
        Network(alpha, 0)

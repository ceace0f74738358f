"""Inputs that look like something else. Each is read rightly or refused, never misread."""

import numpy as np
import pytest

import gcverify as gc


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_text(text)
        return tmp_path / "file"

    return save


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("np.transpose([[1, 2], [3, 4]])", "cannot apply"),
        ("toeplitz([1 1 0])", "cannot apply"),
        ("B = ones(2) - ...\n[1 2; 3 4];", "longer expression"),
        (r"\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} + I", "cannot apply"),
        (r"\begin{pmatrix} 1\frac{1}{2} & 2 \end{pmatrix}", "mixed number"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5\n", "Matrix Market"),
    ],
)
def test_matrices(saved, text, message):
    with pytest.raises(gc.InputError, match=message):
        gc.read_code(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        "round,gpu,seconds\n1,1,.5\n1,2,.6\n2,1,.7\n2,2,.8\n",
        "# round a b\n1.0e+00 .5 .6\n2.0e+00 .7 .8\n",
        "batch,a,b\n1,.5,.6\n2,.7,.8\n",
        "host,round,seconds\nada,1,.5\nmax,1,.6\nada,2,.7\nmax,2,.8\n",
        "| a | b |\n|-|-|\n| .5 | .6 |\n| .7 | .8 |\n",
    ],
)
def test_traces_that_are_read(saved, text):
    assert gc.read_trace(saved(text)).times.tolist() == [[0.5, 0.6], [0.7, 0.8]]


def test_a_first_round_of_dashes_is_no_row_of_units(saved):
    trace = gc.read_trace(saved("a,b\n-,-\n.5,.6\n.7,.8\n"))
    assert trace.times.tolist() == [[np.inf, np.inf], [0.5, 0.6], [0.7, 0.8]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("round,pod,seconds\n1,1,.5\n1,2,.6\n2,1,.7\n2,2,.8\n", "rounds repeat"),
        ("0,.5,.6\n10,.7,.8\n20,.5,.6\n30,.7,.9\n", "counts up"),
        ("a,b,c\n1.5,2.5,timeout\n1.1,1.2,timeout\n", "'timeout' is not a number"),
        ("1,234\t987\n2,345\t876\n", "thousands"),
        ("round,worker,start_time,time_end\n1,a,5,6\n1,b,5,7\n", "one column of times"),
    ],
)
def test_traces_that_are_refused(saved, text, message):
    with pytest.raises(gc.InputError, match=message):
        gc.read_trace(saved(text))


MEASURED = np.round(1 + np.random.default_rng(0).exponential(0.5, (40, 8)), 3)
MILLISECONDS = np.round(1000 * MEASURED).astype(int)
NAMES = [f"w{worker}" for worker in range(1, 9)]
SKIPPING = [number + (number > 20) for number in range(1, 41)]
LONG = [[r + 1, w + 1, time] for (r, w), time in np.ndenumerate(MEASURED)]


def table(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def beside(labels, times):
    return [[label, *row] for label, row in zip(labels, times, strict=True)]


@pytest.mark.parametrize("times", [MEASURED, MILLISECONDS], ids=["seconds", "milliseconds"])
@pytest.mark.parametrize(
    ("header", "index"),
    [
        (range(1, 9), None),
        (["", *range(8)], range(5, 45)),
        (["round", 0, 1, 2, 3, 5, 6, 7, 8], SKIPPING),
        (["Round #", *NAMES], SKIPPING),
        (["n", *NAMES], SKIPPING),
        (None, SKIPPING),
    ],
)
def test_numbers_that_label_a_trace_are_not_times(saved, times, header, index):
    rows = times.tolist() if index is None else beside(index, times.tolist())
    text = table(*([header] if header else []), *rows)
    layout = None
    if times is MILLISECONDS and (header is None or header[0] in (1, "n")):
        # Among whole times, only an option can tell numbers that have no name from times.
        with pytest.raises(gc.InputError, match=r"--header|--label-column"):
            gc.read_trace(saved(text))
        layout = gc.TableLayout(label_column=0) if index else gc.TableLayout(header=True)
    assert np.array_equal(gc.read_trace(saved(text), layout=layout).times, times)


def test_labels_are_told_by_their_values_in_any_format(saved, tmp_path):
    assert np.array_equal(gc.read_trace(saved(table(range(101, 109), *MEASURED))).times, MEASURED)
    np.save(tmp_path / "indexed.npy", beside(SKIPPING, MEASURED))
    assert np.array_equal(gc.read_trace(tmp_path / "indexed.npy").times, MEASURED)


@pytest.mark.parametrize("header", ["round_idx,worker_num,seconds", "global_step,local_rank,t", ""])
def test_a_long_trace_keeps_the_place_of_a_worker_that_it_never_names(saved, header):
    kept = [row for row in LONG if row[1] != 5 and (row[0] + row[1]) % 2]
    expected = np.full_like(MEASURED, np.inf)
    for round_, worker, time in kept:
        expected[round_ - 1, worker - 1] = time
    assert np.array_equal(gc.read_trace(saved(table([header], *kept))).times, expected)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*LONG, LONG[-1]], "line 321: worker '8' has a second time"),
        ([*LONG, *LONG], "line 321: worker '1' has a second time"),
        ([["t", "w", "seconds"], *LONG], "as in a long trace"),
        ([[*row, 1024] for row in LONG], "as in a long trace"),
        ([range(101, 109), *MILLISECONDS], "first row .* may be labels"),
        ([["time", *NAMES], *beside(1.7e9 + 1.37 * np.arange(40), MEASURED)], "like a clock"),
        (beside([""] * 40, MEASURED), "column 1 is empty"),
        ([["w0", *NAMES], *beside(["timeout"] * 40, MEASURED)], "column 1: the time 'timeout'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_traces_of_real_size_that_are_refused(saved, rows, message):
    with pytest.raises(gc.InputError, match=message):
        gc.read_trace(saved(table(*rows)))


def test_a_worker_that_is_named_like_the_others_may_slow_down_steadily(saved):
    rows = beside(SKIPPING, MEASURED)
    assert np.array_equal(gc.read_trace(saved(table(["w0", *NAMES], *rows))).times, rows)


@pytest.mark.parametrize("decimals", [0, 1, 3])
def test_plain_traces_are_never_taken_for_labelled_ones(saved, decimals):
    generator = np.random.default_rng(decimals)
    for _ in range(100):
        shape = generator.integers(25, 60), generator.integers(2, 17)
        speeds = generator.choice([10, 10, 10, 90], shape[1])
        spread = generator.choice([0.02, 0.2, 2])
        times = np.round(speeds * (1 + generator.exponential(spread, shape)), decimals)
        for ordered in (times, np.sort(times, axis=0), np.sort(times, axis=1)):
            text = table(*([f"{time:.12g}" for time in row] for row in ordered))
            assert np.array_equal(gc.read_trace(saved(text)).times, ordered)


def test_one_bad_entry_cannot_hide_in_a_long_rows_rounding():
    matrix = np.full((2, 100), 0.123)
    matrix[0, 0] = matrix[1, 5] = 0.132
    assert gc.check(gc.GradientCode(matrix), 1).verdict != "holds"


def test_an_entry_that_is_small_only_in_its_row_is_no_noise():
    assert gc.GradientCode([[1e9, 1.1], [0, 1.1]]).load == 2


def test_a_sampled_optimum_is_not_its_own_lower_bound():
    result = gc.search_order(13, 1, "exp(1)", work=0)
    assert result.lower_bound <= sum(1 / i for i in range(1, 14)) + 1e-12

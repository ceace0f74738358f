"""Tables as pandas, MATLAB, spreadsheets and training logs print them."""

from pathlib import Path

import pytest

import gcverify as gc

Layout = gc.TableLayout
HALVES = gc.GradientCode([[0.5, 1, 0], [0, 1, -1], [0.5, 0, 1]])


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_text(text, "utf-8")
        return tmp_path / "file"

    return save


def short(value):
    return value[:30] if isinstance(value, str) else ""


@pytest.mark.parametrize(
    "text",
    [
        ">> B\n\nB =\n\n  3×3 single matrix\n\n 0.5 1 0\n 0 1 -1\n 0.5 0 1\n\n>>",
        "worker 1: 0.5 1 0\nworker 2: 0 1 -1\nworker 3: 0.5 0 1",
        "Worker 1 0.5 1 0\nWorker 2 0 1 -1\nWorker 3 0.5 0 1",
        "          a  b  c\nworker\n1       0.5  1  0\n2       0.0  1 -1\n3       0.5  0  1",
        "Row Labels,1,2,3,Grand Total\n1,.5,1,0,1.5\n2,0,1,-1,0\n3,.5,0,1,1.5\nGrand Total,1,2,0,3",
        ",index,0,1,2\n0,7,0.5,1,0\n1,8,0,1,-1\n2,9,0.5,0,1",
    ],
    ids=short,
)
def test_codes(saved, text):
    assert gc.read_code(saved(text)) == HALVES


@pytest.mark.parametrize(
    ("text", "orders"),
    [
        ("   0  1\n0  1  2\n1  2  3\n2  3  1", ((0, 1), (1, 2), (2, 0))),
        ("worker 1: 1 2\nworker 2: 2 3\nworker 3: 3", ((0, 1), (1, 2), (2,))),
        ("1 2\n2 3\n3 1", ((0, 1), (1, 2), (2, 0))),
    ],
    ids=short,
)
def test_orders(saved, text, orders):
    assert gc.read_order(saved(text)).orders == orders


@pytest.mark.parametrize(
    "text",
    [
        "step 1 .5 .6\nstep 2 .7 .8",
        "         a    b\nround\n1      0.5  0.6\n2      0.7  0.8",
        "2024-05-01 10:00:00 .5 .6\n2024-05-01 10:00:02 .7 .8",
        "step,batch,rank,time\n1,32,0,.5\n1,64,1,.6\n2,32,0,.7\n2,64,1,.8",
        "round,0,1\n1,.5,.6\nround,0,1\n2,.7,.8",
        "Row Labels,0,1\n1,.5,.6\n2,.7,.8",
    ],
    ids=short,
)
def test_traces(saved, text):
    assert gc.read_trace(saved(text)).times.tolist() == [[0.5, 0.6], [0.7, 0.8]]


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (gc.read_code, "part1,part2,load\n1,1,2\n0,1,1", "'load'.*--columns"),
        (gc.read_code, "id,a,b\nx,1,0\ny,1,1\n,2,1", "line 4 has no label, and is the total"),
        (gc.read_code, "0,1,2\n1,1,0\n0,1,1", "may be labels or entries"),
        (gc.read_order, "task1,task2,load\n1,2,2\n2,1,2", "'load'.*--columns"),
        (gc.read_order, "1,1,2\n2,2,3\n3,3,1", "labels or tasks"),
        (gc.read_order, "   1  2\n1  1  2\n2  2  3\n3  3  1", "--header"),
        (gc.read_trace, ",time,time\nrank,0,1\n1,.5,.6\n2,.7,.8", "second row of the header"),
        (gc.read_trace, "1714557600.5,.7,.8\n1714557602.5,.5,.6", "like a clock"),
        (gc.read_trace, ",0,1,2\n0,1,1,.5\n1,1,2,.6\n2,2,1,.7\n3,2,2,.8", "as in a long trace"),
        (gc.read_trace, "ada,1,.5\nbob,1,.6\nada,2,.7\nbob,2,.8", "--round-column"),
        (gc.read_trace, '{"a": {"0": 0.5}, "b": {"0": 0.6}}', 'orient="records"'),
    ],
    ids=short,
)
def test_doubtful_tables(saved, reader, text, message):
    with pytest.raises(gc.InputError, match=message):
        reader(saved(text))


def test_the_reading_says_where_counting_numbers_were_taken_as_data(saved):
    assert gc.read_order(saved("1,2\n2,3\n3,1")).reading.assumed == (
        "the first row is data, not a header",
        "the first column is data, not labels",
    )


@pytest.mark.parametrize("report", ["report.md", "report.tex"])
def test_a_report_says_what_was_read(cli, report):
    Path("code.txt").write_text("B =\n1 1\n1 1\n")
    cli("check", "code.txt", "--report", report)
    assert "skipped the title in line 1" in Path(report).read_text("utf-8")

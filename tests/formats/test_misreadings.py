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
    ],
)
def test_traces_that_are_read(saved, text):
    assert gc.read_trace(saved(text)).times.tolist() == [[0.5, 0.6], [0.7, 0.8]]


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


def test_one_bad_entry_cannot_hide_in_a_long_rows_rounding():
    matrix = np.full((2, 100), 0.123)
    matrix[0, 0] = matrix[1, 5] = 0.132
    assert gc.check(gc.GradientCode(matrix), 1).verdict != "holds"


def test_an_entry_that_is_small_only_in_its_row_is_no_noise():
    assert gc.GradientCode([[1e9, 1.1], [0, 1.1]]).load == 2


def test_a_sampled_optimum_is_not_its_own_lower_bound():
    result = gc.search_order(13, 1, "exp(1)", work=0)
    assert result.lower_bound <= sum(1 / i for i in range(1, 14)) + 1e-12

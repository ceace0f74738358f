import gzip
import io
import math
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import sympy
from scipy import sparse
from scipy.io import savemat

import gcverify as gc

ROWS = [[0.5, 1, 0], [0, 1, -1], [0.5, 0, 1]]
CODE = gc.GradientCode(ROWS)


def read(tmp_path, content, reader=gc.read_code, **options):
    (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
    return reader(tmp_path / "file", **options)


def written(save, *arguments, **options):
    file = io.BytesIO()
    save(file, *arguments, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "0.5,1,0\n0,1,-1\n0.5,0,1",
        "\ufeffMy code\r\n\r\n0,5;1;0\r\n;;\r\n0;1;−1\r\n0,5;0;1\r\n",
        "0,5 1 0\n0 1 -1\n0,5 0 1\n",
        '"0,5",1,0\n0,1,-1\n"0,5",0,1\n',
        "1/2\t1\t0\n0\t1\t-1\n1/2\t0\t1\n".encode("utf-16"),
        ",0,1,2\n0,0.5,1,0\n1,0,1,-1\n2,0.5,0,1\n",
        "0,1,2\n0.5,1.0,0.0\n0.0,1.0,-1.0\n0.5,0.0,1.0\n",
        "     0  1  2\n0  0.5  1  0\n1  0.0  1 -1\n2  0.5  0  1\n",
        "worker,1,2,3\n1,0.5,1,0\n2,0,1,-1\n3,0.5,0,1\n",
        "a,b,c,worker,note\n0.5,1,0,1,good\n0,1,-1,2,\n0.5,0,1,3,bad\n",
        "w1,0.5,1,0\nw2,0,1,-1\nw3,0.5,0,1\n",
        "| | D1 | D2 | D3 |\n|---|---|---|---|\n| W1 | 1/2 | 1 | 0 |\n| W2 | 0 | 1 | -1 |\n"
        "| W3 | 1/2 | 0 | 1 |",
        '"V1" "V2" "V3"\n"1" 0.5 1 0\n"2" 0 1 -1\n"3" 0.5 0 1\n',
        "[1/2 1 0; 0 1 -1; 1/2 0 2 - 1]",
        "% a code\nB = [0.5, 1, ...\n 0\n 0, 1 -1; % second\n 0.5 0 1];\n",
        "[0.5 0 0.5; 1 1 0; 0 -1 1]'",
        "E = np.array([[0.5, 1, 0],\n  [0, 1, -1],\n  ['1/2', 0, 1],], dtype=float)",
        "[0.5, 1, 0]\n[0, 1, -1]\n[0.5, 0, 1]\n",
        "{{1/2, 1, 0}, {0, 1, -1}, {1/2, 0, 1}}",
        '```json\n{"rows": [[0.5, 1, 0], [0, 1, -1], [0.5, 0, 1]]}\n```',
        str(np.array(ROWS)),
        str(np.array(ROWS, complex)),
        repr(np.array(ROWS, complex)),
        r"\[ E=\begin{pmatrix} \frac12 & 1 & 0 \\[2pt] 0 & \phantom{-}1 & {-}1 \\ "
        r"\tfrac{1}{2} & 0 & 1 \\ \end{pmatrix}. \]",
        r"B = \frac{1}{2}\left[\begin{array}{c|cc} 1&2&0\\ \hline 0&2&-2\\1&0&2\end{array}\right]",
        r"\begin{bmatrix} .5&0&.5\\1&1&0\\0&-1&1\end{bmatrix}^\top",
        written(np.savetxt, ROWS, header="a b c"),
        written(np.savetxt, np.array(ROWS, complex)),
        written(np.savetxt, np.array(ROWS, complex), delimiter=","),
        gzip.compress(written(np.savetxt, ROWS), mtime=0),
        written(np.save, np.asfortranarray(ROWS, ">f4")),
        written(np.savez_compressed, B=ROWS, s=1),
        written(sparse.save_npz, sparse.csr_matrix(ROWS)),
        written(savemat, {"B": ROWS, "s": 1, "name": "x"}, do_compression=True),
        written(savemat, {"B": sparse.csc_matrix(ROWS)}),
    ],
    ids=lambda _: "form",
)
def test_matrices_as_people_have_them(tmp_path, content):
    assert read(tmp_path, content) == CODE


def test_latex_entries(tmp_path):
    entries = {
        r"1-\omega_6^2": "1 - w6^2",
        r"2\omega^{-1}_{12}": "2/w12",
        r"\frac{1+\sqrt{3}i}{2}": "w6",
        r"\mathrm{e}^{2\pi\mathrm{i}/5}": "w5",
        r"-\frac{\zeta_3}{1-\zeta_3}": "-w3/(1 - w3)",
        r"2\cos\left(\frac{\pi}{5}\right)": "2cos(pi/5)",
        r"\frac{1}{2}\cdot 10^{2}": "50",
    }
    code = read(tmp_path, r"\begin{pmatrix}" + "&".join(entries) + r"\end{pmatrix}")
    assert code == gc.GradientCode([list(entries.values())])


def test_python_matrices():
    for rows in (
        np.array(ROWS),
        np.array(ROWS, np.float32),
        sympy.Matrix(ROWS),
        list(np.array(ROWS)),
    ):
        assert gc.GradientCode(rows) == CODE
    root = sympy.exp(2 * sympy.pi * sympy.I / 5)
    entries = [root**2 / 3, 1 / sympy.sqrt(2), sympy.root(-1, 3), sympy.cos(sympy.pi / 7)]
    expected = ["w5^2/3", "sqrt(1/2)", "w6", "cos(pi/7)"]
    assert gc.GradientCode(sympy.Matrix([entries])) == gc.GradientCode([expected])
    for entry in (sympy.Symbol("w3"), math.nan, complex(1, math.inf)):
        with pytest.raises(gc.InputError, match=r"row 1, column 1|'w3' has a meaning"):
            gc.GradientCode([[entry]])


def bomb():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("B.npy", bytes(129 << 20))
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0,1,2\n1,2,0\n0,1,-1\n1,0,2\n", "may be labels or entries"),
        ("1,1,2,0\n2,0,1,-1\n3,1,0,2\n", "the first column counts"),
        ("1,(2.5)\n1,0\n", "negative"),
        ("#DIV/0!,1\n1,1\n", "row 1, column 1"),
        (" " * 100_000 + "-" * 100_000 + "x", "no row of numbers"),
        ("1,1\n1\n", "line 2 has 1 cells"),
        ("0,5;1.5\n1;1\n", "one decimal mark"),
        ("[1 2; 3", "cut short"),
        ("A = [1 2]\nB = [3 4]", "several"),
        ("[[1 ... 2]\n [1 ... 2]]", "left out"),
        ("   1.0e+03 *\n\n 1.0 2.0\n", "abridged"),
        (r"\begin{pmatrix} \omega & 1 \end{pmatrix}", "needs its order"),
        (r"\begin{pmatrix} 1 & \cdots \end{pmatrix}", "row 1, column 2"),
        (r"\begin{pmatrix} 1 & 2 \ 3 & 4 \end{pmatrix}", "side by side"),
        (r"\begin{pmatrix} 1 \end{pmatrix}^{-1}", "cannot apply"),
        (r"\begin{pmatrix}" + "{" * 5000 + r"\end{pmatrix}", "nested"),
        (pickle.dumps(ROWS), "pickle"),
        (written(np.save, np.array([[1, None]])), "pickled"),
        (written(np.save, np.ones((2, 2, 2))), "2 dimensions"),
        (written(np.save, np.ones((20, 20)))[:200], "cut short"),
        (written(np.savez, A=ROWS, B=ROWS), "--variable"),
        (written(savemat, {"B": ROWS})[:150], "damaged"),
        (bomb, "128 MiB"),
    ],
    ids=lambda _: "form",
)
def test_doubtful_matrices_are_refused(tmp_path, content, message):
    with pytest.raises(gc.InputError, match=message):
        read(tmp_path, content() if callable(content) else content)


def test_a_variable_and_standard_input(cli):
    Path("two.npz").write_bytes(written(np.savez, A=np.eye(3), B=ROWS))
    assert cli("check", "two.npz", "--variable", "B", "--json")["stragglers"] == 1
    assert cli("check", "-", "--json", stdin=written(np.save, ROWS))["stragglers"] == 1


@pytest.mark.parametrize(
    "content",
    [
        "1,2,3\n2,3,\n3,1\n",
        "1 2 3\n2 3\n3 1\n",
        "1: 1 2 3\n2: 2 3\n3: 3 1\n",
        "W1,1,2,3\nW2,2,3\nW3,3,1\n",
        "Plan\nworker;1;2;3\n1;1;2;3\n2;2;3;\n3;3;1;\n",
        ",0,1,2\n0,1,2,3.0\n1,2,3,\n2,3,1,\n",
        "a,b,c,worker\n-,-,-,-\n1,2,3,1\n2,3,,2\n3,1,,3\n",
        "[1 2 3; 2 3 NaN; 3 1 NaN]",
        written(np.savetxt, [[1, 2, 3], [2, 3, math.nan], [3, 1, math.nan]]),
        written(np.save, [[1, 2, 3], [2, 3, math.nan], [3, 1, math.nan]]),
    ],
    ids=lambda _: "form",
)
def test_orders_as_people_have_them(tmp_path, content):
    assert read(tmp_path, content, gc.read_order).orders == ((0, 1, 2), (1, 2), (2, 0))


TIMES = [[1.5, 2], [0.25, math.inf]]


@pytest.mark.parametrize(
    "content",
    [
        "a,b,round,note\n[s],[s],-,-\n1.5,2,1,fine\n0.25,,2,\n",
        "round,a,b,max\n1,1.5,2,2\n2,0.25,,0.25\nmean,0.9,2,1.1\n",
        "host,rank,step,loss,time_s\nx,0,1,9,1.5\nx,1,1,9,2\nx,0,2,8,0.25\n",
        '[{"round": 1, "worker": 1, "seconds": 1.5}, {"round": 1, "worker": 2, "seconds": 2},'
        '{"round": 2, "worker": 1, "seconds": 0.25}]',
        "1,1,1.5\n1,2,2\n2,1,0.25\n2,2,\n",
        "[1.5 2; 0.25 NaN]",
        written(np.save, TIMES),
        written(savemat, {"T": TIMES}),
    ],
    ids=lambda _: "form",
)
def test_traces_as_people_have_them(tmp_path, content):
    assert read(tmp_path, content, gc.read_trace).times.tolist() == TIMES


def test_a_trace_with_a_row_per_worker(tmp_path):
    text = "worker,r1,r2\n1,1.5,0.25\n2,2,\n"
    assert read(tmp_path, text, gc.read_trace, transpose=True).times.tolist() == TIMES

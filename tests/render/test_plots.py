import os
import subprocess
import sys
from pathlib import Path

import pytest

import gcverify as gc
from tests.conftest import EXAMPLES

TIMES = EXAMPLES / "collectives" / "times.csv"


@pytest.fixture(scope="module")
def delays():
    return {"a_$b": gc.evaluate_delay(gc.odd_cycle_code(3), "exp(1)")}


def test_jupyters_backend_and_usetex_without_latex(tmp_path):
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\npdf.fonttype: 3\n")
    settings = {"MPLBACKEND": "module://matplotlib_inline.backend_inline", "PATH": ""}
    command = [sys.executable, "-m", "gcverify", "collective", "fit", TIMES, "--plot", "fit.pdf"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | settings, capture_output=True)
    assert done.returncode == 0, done.stderr
    content = (tmp_path / "fit.pdf").read_bytes()
    assert b"/FontFile2" in content
    assert b"/Type3" not in content


def test_plots_take_labels_and_return_their_figure(delays):
    figure = gc.plot_delays(delays, title="Ours", xlabel="$t$", legend={"a_$b": "$E^*$"})
    body, tail = figure.axes
    assert (figure.get_suptitle(), body.get_xlabel(), tail.get_xlabel()) == ("Ours", "$t$", "$t$")
    assert body.get_ylabel() == "share of rounds done"
    assert [text.get_text() for text in body.get_legend().get_texts()] == ["$E^*$"]
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"title": r"$\nonsense$"}, "cannot typeset"),
        ({"legend": {"b": "c"}}, "no entry 'b'"),
        ({"colour": "red"}, "no colour"),
    ],
)
def test_bad_labels(delays, tmp_path, labels, message):
    with pytest.raises(gc.InputError, match=message):
        gc.plot_delays(delays, tmp_path / "plot.png", **labels)
    assert not os.listdir(tmp_path)


def test_labels_on_the_command_line(cli):
    arguments = ["collective", "fit", "-", "--title", "Our cluster"]
    labelled = [*arguments, "--legend", "standard input=p = 8", "--plot", "fit.svg"]
    cli(*labelled, stdin=TIMES.read_text())
    picture = Path("fit.svg").read_text(encoding="utf-8")
    assert "<!-- Our cluster -->" in picture
    assert "<!-- p = 8 -->" in picture
    assert "needs --plot" in cli(*arguments, status=2).stderr


def test_a_legend_that_does_not_fit_leaves_no_file(cli, tmp_path):
    outputs = "-o", tmp_path / "model.json", "--plot", tmp_path / "fit.svg"
    cli("fit", EXAMPLES / "floats" / "trace.csv", *outputs, "--legend", "nope=x", status=2)
    assert not list(tmp_path.glob("*.*"))

"""While a kernel compiles, progress says so and time limits hold."""

import os
import subprocess
import sys

import numba
import pytest

import gcverify.core.compiled  # noqa: F401  It listens to numba.
from gcverify.core import budget as budgets
from gcverify.core.budget import Budget


def new_kernel(module="gcverify.example"):
    def twice(number):
        return 2 * number

    twice.__module__ = module
    return numba.njit(twice)


@pytest.fixture(autouse=True)
def eager_reports(monkeypatch):
    monkeypatch.setattr(budgets, "_SECONDS_BETWEEN_REPORTS", 0)


@pytest.mark.parametrize("in_a_thread", [False, True])
def test_progress_says_that_a_kernel_compiles(in_a_thread):
    stages, twice = [], new_kernel()
    budget = Budget(progress=lambda progress: stages.append(progress.stage))
    assert (budget.in_parallel([lambda: twice(2)])[0] if in_a_thread else twice(2)) == 4
    budget.poll()
    assert any(stage.startswith("compiling") for stage in stages)
    assert stages[-1] == "working"


def test_the_time_limit_stops_a_compilation_that_can_begin_again():
    budget, twice = Budget(progress=lambda _: budget.end_in(0)), new_kernel()
    with budget.until_stopped():
        twice(2)
    assert "while compiling" in budget.reason
    assert not twice.signatures
    assert twice(2) == 4


def test_other_compilations_are_never_stopped():
    unguarded = Budget(progress=lambda _: unguarded.end_in(0))
    assert new_kernel()(2) == 4
    budget = Budget(progress=lambda _: budget.end_in(0))
    with budget.until_stopped():
        assert new_kernel("a_users_module")(2) == 4
    assert budget.reason is None


def test_a_program_does_not_wait_for_a_compilation_at_its_end(tmp_path):
    program = """if True:
        import gcverify as gc
        def stop(progress):
            if progress.stage.startswith("compiling"):
                raise gc.Undecided("stopped")
        code = gc.GradientCode([[1, 0], [0, 1], [1, 2]])
        print(gc.check(code, engine="compiled", progress=stop).reason)
    """
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert (run.returncode, run.stdout.strip(), run.stderr) == (0, b"stopped", b"")
    assert not list(tmp_path.rglob("*.nbc"))

"""Real processes, on loopback only, that never outlive their test."""

import json
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

_PATIENCE = 240


def write_recipe(runs):
    Path("recipe.toml").write_text(f'version = 1\nresults = "results"\n{runs}')
    return "recipe.toml"


def finished_jobs():
    journal = Path("results/journal.json")
    return dict(json.loads(journal.read_text())["finished"]) if journal.exists() else {}


def wait_for(condition):
    deadline = time.monotonic() + _PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def closed_address():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{unused.getsockname()[1]}"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def start():
    """Starts `python -m ...`."""
    started = []

    def run(*arguments, **options):
        started.append(subprocess.Popen([sys.executable, "-m", *arguments], text=True, **options))
        return started[-1]

    # A shell's background jobs ignore Ctrl-C, and their children would too.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield run
    signal.signal(signal.SIGINT, previous)
    for process in started:
        with process:
            process.kill()

"""The manual's examples run, and print what it shows. `...` stands for any text."""

import doctest
import re
import shlex
import shutil

import pytest
from click.testing import CliRunner

import gcverify
from gcverify.cli.main import main
from tests.conftest import EXAMPLES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = re.compile(r"^\$ gcverify (.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)


def pages_with(marker):
    chosen = [page for page in PAGES if marker in page.read_text(encoding="utf-8")]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def _beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pages_with("$ gcverify ")
def test_commands(page):
    for arguments, shown in COMMAND.findall(page.read_text(encoding="utf-8")):
        result = CliRunner().invoke(main, shlex.split(arguments))
        assert result.exit_code in (0, 1), result.output
        assert doctest.OutputChecker().check_output(shown, result.stdout, doctest.ELLIPSIS), (
            result.stdout
        )


@pages_with(">>> ")
def test_python(page):
    result = doctest.testfile(
        str(page), module_relative=False, optionflags=doctest.ELLIPSIS, encoding="utf-8"
    )
    assert result.attempted
    assert not result.failed


@pages_with("](")
def test_links(page):
    for target in re.findall(r"\]\(([^)#]*)[^)]*\)", page.read_text(encoding="utf-8")):
        assert "://" in target or (page.parent / target).exists()


def test_public_names_are_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    for name in gcverify.__all__:
        assert getattr(gcverify, name).__doc__, name
        assert name in manual

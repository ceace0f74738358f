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

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMAND = re.compile(r"^\$ gcverify (.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)


def pages_with(marker):
    chosen = [page for page in PAGES if marker in page.read_text(encoding="utf-8")]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: str(page.relative_to(ROOT)))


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


def prose(page):
    return re.sub(
        r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL
    )


def anchors(page):
    """The anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pages_with("](")
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose(page)):
        if "://" not in path:
            target = page.parent / path if path else page
            assert target.exists()
            if anchor:
                assert anchor in anchors(target), path


def test_public_names_are_documented():
    usage = (page for page in PAGES if page.parent.name != "methods")
    manual = "".join(page.read_text(encoding="utf-8") for page in usage)
    for name in gcverify.__all__:
        assert getattr(gcverify, name).__doc__, name
        assert name in manual

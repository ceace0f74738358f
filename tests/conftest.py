import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from gcverify.cli.main import main

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs gcverify in an empty folder, and insists on its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], input=stdin)
        assert result.exit_code == status, result.output
        assert "Traceback" not in result.output
        return json.loads(result.stdout) if "--json" in arguments and status != 2 else result

    return run

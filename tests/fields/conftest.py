import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from prinax.cli import app

DATA = Path(__file__).parent / "data"


@pytest.fixture(scope="session")
def data():
    return DATA


@pytest.fixture(scope="session")
def values():
    return json.loads((DATA / "values.json").read_text())


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Run the command in a scratch folder, and check how it ends."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, code=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke

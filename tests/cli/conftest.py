import json
import sys
from typing import NamedTuple

import pytest
from typer.testing import CliRunner

from prinax.cli import app


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command in this process, in a scratch folder. A crash fails the test."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, stdin=None):
        monkeypatch.setattr(sys, "argv", ["prinax", *map(str, arguments)])
        result = CliRunner().invoke(app, sys.argv[1:], stdin, catch_exceptions=False)
        return Ran(result.exit_code, result.stdout, result.stderr)

    return invoke

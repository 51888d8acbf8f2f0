"""The examples in the README and docs/ run as written, and their links lead somewhere."""

import re
import shlex
import shutil
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from typer.testing import CliRunner

from prinax.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """Blocks marked `text` are left out: they need a cluster, a card or the reader's own files."""
    return re.findall(r"(?ms)^```(python|sh)\n(.*?)^```$", page.read_text("utf-8"))


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {}
    with warnings.catch_warnings():
        for language, code in examples(page):
            if language == "python":
                exec(compile(code, page.name, "exec"), names)
                continue
            for arguments in re.findall(r"(?m)(?:^|bin/)prinax (.*)", code):
                result = CliRunner().invoke(app, shlex.split(arguments, comments=True))
                assert result.exit_code == 0, f"prinax {arguments}\n{result.output}"
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]

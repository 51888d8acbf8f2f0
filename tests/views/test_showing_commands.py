"""`prinax fit --report`, `--plots` and `--color`, and `prinax explain`."""

import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pages import Page
from support import EXAMPLES, WORKED
from typer.testing import CliRunner

import prinax
from prinax.cli import app

IRIS = EXAMPLES / "iris.csv"
PLOTS = {
    "scree", "scores", "scores_3d", "biplot", "correlation_circle", "loadings", "heatmap",
    "outliers", "control_chart", "associations",
}  # fmt: skip


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, code=0, stdin=None):
        monkeypatch.setattr(sys, "argv", ["prinax", *map(str, arguments)])
        result = CliRunner().invoke(app, sys.argv[1:], stdin, catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        return result

    return invoke


@pytest.mark.parametrize(("kind", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_plots_are_saved_in_the_format_asked(run, kind, start):
    run("fit", IRIS, "--plots", "out", "--plot-format", kind)
    files = {path.name: path.read_bytes()[:4] for path in Path("out").iterdir()}
    assert files == {f"{name}.{kind}": start for name in PLOTS}


def test_a_column_of_the_metadata_colours_the_plots_and_the_report(run):
    states = pd.read_csv(EXAMPLES / "usarrests.csv")["State"][::-1]
    halves = states.map(lambda state: "early" if state < "N" else "late")
    pd.DataFrame({"State": states, "Half": halves}).to_csv("more.csv", index=False)
    showing = "--color", "Half", "--plots", "out", "--plot-format", "svg", "--report", "r.html"
    run("fit", EXAMPLES / "usarrests.csv", "--metadata", "more.csv", *showing)
    assert ">early<" in Path("out/scores.svg").read_text("utf-8")
    colours = Page(Path("r.html").read_text("utf-8")).data["labels"][0]
    assert [colours["levels"][code] for code in colours["values"]] == [*halves[::-1]]


def test_the_reports_command_gives_the_same_report_again(run):
    shutil.copy(EXAMPLES / "airquality.csv", ".")
    run("fit", "airquality.csv", "--weights", "Day", "--report", "my report.html")
    path = Path("my report.html")
    written = path.read_text("utf-8")
    path.unlink()
    text = Page(written).text
    assert "Filled with estimates: 44 empty cells" in text
    run(*shlex.split(text.partition("How to reproduce this prinax")[2].partition("Made by")[0]))
    assert path.read_text("utf-8") == written


def test_a_rotation_reaches_the_loadings_the_scores_the_plots_and_the_report(run):
    outputs = "--loadings l.csv --scores s.csv --report r.html --plots out --plot-format svg"
    look = "--size 3.5 3 --ellipses 0.68 --palette red,green,blue --shape Species --point-size 2"
    run("fit", IRIS, "-k", 2, "--rotate", "promax", *outputs.split(), *look.split())
    rotation = prinax.rotate(prinax.fit(IRIS, 2, scale="zscore"), "promax")
    scores, names = np.asarray(rotation.transform(pd.read_csv(IRIS))), ["RC1", "RC2"]
    np.testing.assert_allclose(pd.read_csv("l.csv")[names], rotation.loadings)
    np.testing.assert_allclose(pd.read_csv("s.csv")[names], scores)
    page = Page(Path("r.html").read_text("utf-8"))
    np.testing.assert_allclose(page.data["scores"], scores.T, rtol=1e-4)
    np.testing.assert_allclose(page.data["variables"]["loadings"], rotation.loadings.T, rtol=1e-4)
    assert "PC1" not in page.text.partition("Findings")[2]
    picture = Path("out/scores.svg").read_text("utf-8")
    for part in ">RC2 (", "where 68% of each", "#008000", 'width="252pt" height="216pt"':
        assert part in picture


def test_a_pipe_can_be_reported(run):
    run("fit", "-", "--report", "r.html", stdin=IRIS.read_bytes())
    assert "from setosa (low) to virginica (high)" in Page(Path("r.html").read_text("utf-8")).text


def test_characters_that_the_font_lacks_give_one_notice(run):
    pd.DataFrame(WORKED, columns=["長さ", "幅", "重さ"]).to_csv("t.csv", index=False)
    assert run("fit", "t.csv", "--plots", "out").stderr.count("font") == 1
    assert "font" not in run("fit", "t.csv", "--report", "r.html").stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--color", "Species"], "Add --plots or --report"),
        (["--color", "Kind", "--report", "r.html"], "Kind"),
        (["--plot-format", "svg"], "Add --plots"),
        (["--hulls"], "Add --plots or --report"),
        (["--plots", "out", "--ellipses", "68"], "--ellipses 68.0 must be a share"),
        (["--plots", "out", "--palette", "nonesuch"], "--palette nonesuch must be colours"),
        (["--plots", "out", "--shape", "Sepal.Length"], "Use --color"),
        (["--plots", "out", "--size", "350", "300"], "inches"),
        (["--loadings", "l.csv", "--cutoff", "0.4"], "need --loadings as"),
        (["--loadings", "l.md", "--cutoff", "4"], "from 0 to 1"),
        (["--plots", IRIS], "is a file"),
        (["--report", IRIS], "iris.csv"),
        (["--report", "absent/r.html", "--plots", "out"], "absent"),
    ],
)
def test_a_mistake_is_refused_and_nothing_is_written(run, tmp_path, options, message):
    assert message in run("fit", IRIS, *options, code=1).stderr
    assert not list(tmp_path.iterdir())


def test_explain_takes_a_tutorials_transposed_table_and_names_its_own_options(run):
    Path("t.csv").write_text("x,2,3,5,2\ny,1,4,3,4\nz,1,1,4,2\n")
    options = "--no-header", "--transpose", "--scale", "none", "-k", "0.9"
    text = " ".join(run("explain", "t.csv", *options).stdout.split())
    for passage in ("4 observations (rows) of 3 variables", "--scale zscore", "3.79076, 1.87591"):
        assert passage in text


def test_explain_prints_markup_and_control_characters_as_text(run, hostile):
    hostile.iloc[:, [6, 7, 8]].to_csv("t.csv")
    printed = run("explain", "t.csv").output
    assert "[bold red]x[/]" in printed
    assert printed.replace("\n", "").isprintable()

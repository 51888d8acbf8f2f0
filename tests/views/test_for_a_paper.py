"""Figures and the table of loadings, as a paper needs them."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text
from pages import Page
from scipy.spatial import ConvexHull
from support import EXAMPLES, signal
from typer.testing import CliRunner

import prinax
from prinax import plot
from prinax.cli import app
from prinax.views.loadings import loadings_table

SIZE = {"size": (3.5, 3)}
FIGURES = {
    "scree": lambda m, x: plot.scree(m, recommended=2, **SIZE),
    "scores": lambda m, x: plot.scores(m, x, color="group", shape="Competition", **SIZE),
    "colour bar": lambda m, x: plot.scores(m, x, color=x.columns[1], shape="Competition", **SIZE),
    "scores_3d": lambda m, x: plot.scores_3d(m, x, color="Competition", **SIZE),
    "biplot": lambda m, x: plot.biplot(m, x, color="group", ellipses=0.68, **SIZE),
    "circle": lambda m, x: plot.correlation_circle(m, **SIZE),
    "bars": lambda m, x: plot.loadings(prinax.rotate(m), **SIZE),
    "curves": lambda m, x: plot.loadings(m, kind="curves", **SIZE),
    "heatmap": lambda m, x: plot.heatmap(m, x, **SIZE),
    "associations": lambda m, x: plot.associations(m, x, **SIZE),
    "compare": lambda m, x: plot.compare(m, m.flip(0), **SIZE)[0],
    "outliers": lambda m, x: plot.outliers(prinax.outliers(x, 2), **SIZE),
    "chart": lambda m, x: plot.control_chart(prinax.outliers(x, 2), **SIZE)[0],
    "contributions": lambda m, x: plot.contributions(prinax.outliers(x, 2), **SIZE),
}


def wordy(decathlon):
    names = {x: f"{x} result at the meeting, in SI units" for x in decathlon.columns[1:-1]}
    groups = [f"A long name for training group {row % 5}" for row in range(41)]
    return decathlon.rename(columns=names).assign(group=groups)


@pytest.mark.filterwarnings("error:constrained_layout")
@pytest.mark.parametrize("name", FIGURES)
def test_nothing_is_clipped_at_the_width_of_a_column(name, decathlon):
    table = wordy(decathlon)
    figure = FIGURES[name](prinax.fit(table, 5, scale="zscore"), table).figure
    figure.draw_without_rendering()
    assert tuple(figure.get_size_inches()) == (3.5, 3)
    boxes = [figure.get_tightbbox().transformed(figure.dpi_scale_trans)]
    for ax in figure.axes:  # The tight box of the axes leaves out the lengths of these.
        texts = [ax.xaxis.label, ax.yaxis.label, *(x for x in ax.get_children() if type(x) is Text)]
        boxes += [x.get_window_extent() for x in texts if x.get_text() and x.get_visible()]
    assert all(figure.bbox.padded(1).contains(*xy) for box in boxes for xy in box.corners())
    assert figure.axes[0].bbox.width > 0.3 * figure.bbox.width


def test_a_second_label_gets_shapes_and_each_group_its_colour_and_hull(iris):
    model, halves = prinax.fit(iris, 2), np.array(["a", "b"] * 75)
    palette = {"virginica": "#0000ff", "setosa": "#ff0000", "versicolor": "#008000"}
    look = {"shape": halves, "palette": palette, "point_size": 3, "hulls": True}
    ax, scores = plot.scores(model, iris, color="Species", **look), model.transform(iris).to_numpy()
    for at, (name, rows) in enumerate(iris.groupby("Species").indices.items()):
        first, second = ax.collections[2 * at : 2 * at + 2]
        np.testing.assert_allclose(np.sort(second.get_offsets(), 0), np.sort(scores[rows[1::2]], 0))
        assert len(first.get_paths()[0].vertices) != len(second.get_paths()[0].vertices)
        assert (to_hex(first.get_facecolor()[0]), set(first.get_sizes())) == (palette[name], {9})
        hull = ConvexHull(ax.patches[at].get_xy()).volume
        assert hull == pytest.approx(ConvexHull(scores[rows]).volume)
    assert len(ax.patches) == 3


def test_ordered_numbers_get_colours_from_dark_to_light():
    rows = signal(60, 3)
    ax = plot.scores(prinax.fit(rows), rows, color=np.arange(60) % 6 + 7)
    lightness = [marks.get_facecolor()[0, :3] @ [0.3, 0.6, 0.1] for marks in ax.collections]
    assert (np.diff(lightness) > 0).all()


def test_no_component_is_dropped_without_a_word(decathlon):
    model = prinax.fit(decathlon, 5, scale="zscore")
    assert len(plot.loadings(prinax.rotate(model)).get_legend().get_texts()) == 5
    assert plot.loadings(model).get_title("left") == "The first 3 of 5 components"


def test_the_circle_of_an_oblique_rotation_shows_correlations_with_its_scores(iris):
    rotation = prinax.rotate(prinax.fit(iris, 2), "promax")
    expected = np.corrcoef(iris.iloc[:, :4].T, rotation.transform(iris).T)[:4, 4:]
    tips = {x.get_text(): x.get_position() for x in plot.correlation_circle(rotation).texts}
    np.testing.assert_allclose([tips[name] for name in iris.columns[:4]], expected)


def test_the_heatmap_of_labels_holds_their_correlations():
    data = prinax.read(EXAMPLES / "decathlon.csv", labels=["Rank", "Points"])
    ax = plot.associations(model := prinax.fit(data, 3, scale="zscore"), data)
    points = pd.read_csv(EXAMPLES / "decathlon.csv")["Points"]
    expected = np.corrcoef(points, np.asarray(model.transform(data)).T)[0, 1:]
    row = [tick.get_text() for tick in ax.get_yticklabels()].index("Points (r)")
    np.testing.assert_allclose(ax.images[0].get_array()[row], expected)


@pytest.mark.parametrize("kind", [None, "promax", "sparse:3", "kernel"])
def test_a_communality_is_the_r_squared_of_a_variable_on_the_scores(decathlon, kind):
    rows = decathlon.select_dtypes("number")
    model = prinax.fit(
        rows, 3, scale="pareto", whiten=True, kind=None if kind == "promax" else kind
    )
    model = prinax.rotate(model, kind) if kind == "promax" else model
    residuals = np.linalg.lstsq(np.c_[model.transform(rows), np.ones(41)], rows)[1]
    found = loadings_table(model, decimals=9).to_frame().loc[rows.columns, "Communality"]
    np.testing.assert_allclose(found, 1 - residuals / 40 / rows.var(), atol=1e-7)


def test_the_table_is_sorted_rounded_and_blank_where_small(decathlon):
    rotation = prinax.rotate(prinax.fit(decathlon, 3, scale="zscore"))
    exact, table = rotation.loadings.to_frame(), loadings_table(rotation, cutoff=0.4).to_frame()
    order = sorted(
        exact.index, key=lambda x: (exact.loc[x].abs().idxmax(), -exact.loc[x].abs().max())
    )
    assert list(table.index) == [*order, "Variance", "% of variance", "Cumulative %"]
    np.testing.assert_array_equal(
        table.iloc[:10, :3], exact.round(2)[exact.abs() >= 0.4].loc[order]
    )
    np.testing.assert_allclose(table.iloc[11, :3], (10 * np.square(exact).sum()).round(1))


def test_each_format_keeps_names_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["=1+1", "a|b_*c*", r"\input{x} 5% & $", "<b>x</b>"]
    table = pd.DataFrame(signal(30, 4), columns=names)
    table.to_parquet("t.parquet")
    for extension in "tex", "md", "html", "xlsx":
        words = f"fit t.parquet -k 2 --loadings l.{extension} --cutoff 0 --decimals 3".split()
        assert CliRunner().invoke(app, words).exit_code == 0
    loadings = prinax.fit(table, 2, scale="zscore").loadings
    cells = [f"{value:.3f}" for value in loadings[2]]
    tex = r"\textbackslash{}input\{x\} 5\% \& \$ & " + " & ".join(cells).replace("-", "$-$")
    assert tex in (tmp_path / "l.tex").read_text("utf-8")
    assert r"| a\|b\_\*c\* " in (tmp_path / "l.md").read_text("utf-8")
    page = Page((tmp_path / "l.html").read_text("utf-8"))
    assert ("<b>x</b>" in page.text, "b" in page.tags) == (True, False)
    np.testing.assert_allclose(pd.read_excel("l.xlsx", index_col=0).loc[names], loadings)
    rows = {row[0].value: row for row in openpyxl.load_workbook("l.xlsx").active.iter_rows()}
    name, first, *_ = rows["=1+1"]
    assert (name.data_type, first.number_format) == ("s", "0.000")
    assert first.value == pytest.approx(loadings[0, 0])

"""What each plot draws, read back from its axes."""

from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.patches import Ellipse, FancyArrowPatch
from matplotlib.text import Text
from sklearn.decomposition import PCA
from support import scaled_table, signal, svd

import prinax
from prinax import PrinaxError, plot
from prinax.errors import printable

PLOTS = {
    "scree": lambda model, data, ax: plot.scree(model, ax=ax),
    "scores": lambda model, data, ax: plot.scores(model, data, color=data.columns[-1], ax=ax),
    "scores_3d": lambda model, data, ax: plot.scores_3d(model, data, color=data.columns[-1], ax=ax),
    "biplot": lambda model, data, ax: plot.biplot(model, data, ax=ax),
    "circle": lambda model, data, ax: plot.correlation_circle(model, ax=ax),
    "bars": lambda model, data, ax: plot.loadings(model, ax=ax),
    "curves": lambda model, data, ax: plot.loadings(model, kind="curves", ax=ax),
    "heatmap": lambda model, data, ax: plot.heatmap(model, data, ax=ax),
    "outliers": lambda model, data, ax: plot.outliers(prinax.outliers(data, 2), ax=ax),
}


def points(ax):
    return np.concatenate([np.asarray(marks.get_offsets()) for marks in ax.collections])


def in_order(rows):
    return rows[np.lexsort(np.round(rows, 6).T)]


def arrows(ax):
    """Each label's text with the point that it names."""
    assert sum(isinstance(child, FancyArrowPatch) for child in ax.get_children())
    return {text.get_text(): text.get_position() for text in ax.texts}


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def note(ax):
    return ax.get_title("left").replace("\n", " ")


@pytest.mark.parametrize("name", PLOTS)
def test_a_plot_draws_on_the_axes_given_or_on_new_ones(name, decathlon):
    model = prinax.fit(decathlon, scale="zscore")
    ax = plt.figure().add_subplot(projection="3d" if name == "scores_3d" else None)
    assert PLOTS[name](model, decathlon, ax) is ax
    assert ax.has_data()
    assert len(plt.get_fignums()) == 1
    assert PLOTS[name](model, decathlon, None).figure is not ax.figure


@pytest.mark.parametrize("name", PLOTS)
def test_no_name_becomes_a_formula_or_keeps_a_control_character(name, hostile):
    figure = PLOTS[name](prinax.fit(hostile), hostile, None).figure
    figure.draw_without_rendering()
    for text in figure.findobj(Text):
        shown, is_formula = text._preprocess_math(text.get_text())
        assert not is_formula or shown.startswith("$\\mathdefault")
        assert shown.replace("\n", "").isprintable()


def test_hostile_groups_are_all_in_the_legend_as_written(hostile):
    ax = plot.scores(prinax.fit(hostile), hostile, color="<i>$a$")
    shown = {text._preprocess_math(text.get_text())[0] for text in ax.get_legend().get_texts()}
    assert shown >= {printable(name) for name in hostile["<i>$a$"] if len(name) < 28}


def test_scree_shows_every_share_the_running_total_and_the_cut(iris):
    values, _ = svd(iris.iloc[:, :4], "zscore")
    ax = plot.scree(prinax.fit(iris, 2, scale="zscore"))
    np.testing.assert_allclose([bar.get_height() for bar in ax.patches], values / 4)
    running, cut = ax.lines
    np.testing.assert_allclose(running.get_ydata(), values.cumsum() / 4)
    assert cut.get_xdata()[0] == 2.5
    assert "Cut: 2 components, 95.8%" in legend(ax)


@pytest.mark.parametrize("components", [(0, 2), ("PC1", "PC3"), np.array([0, 2])])
def test_scores_are_the_svds_on_equal_scales(iris, components):
    rows = iris.iloc[:, :4]
    ax = plot.scores(prinax.fit(iris, scale="zscore"), iris, components, color="Species")
    expected = scaled_table(rows, "zscore") @ svd(rows, "zscore")[1][[0, 2]].T
    np.testing.assert_allclose(in_order(points(ax)), in_order(expected), atol=1e-9)
    np.testing.assert_allclose(
        in_order(ax.collections[1].get_offsets()), in_order(expected[50:100]), atol=1e-9
    )
    assert legend(ax) == ["setosa", "versicolor", "virginica"]
    assert ax.get_xlabel() == "PC1 (73.0% of the variance)"
    assert ax.get_ylabel() == "PC3 (3.7% of the variance)"
    assert ax.get_aspect() == 1


@pytest.mark.parametrize(("asked", "level"), [(True, 0.95), (0.68, 0.68)])
def test_an_ellipse_holds_its_share_of_a_normal_group(asked, level):
    rows = np.random.default_rng(0).standard_normal((20_000, 2)) @ [[3, 1], [0, 1]]
    rows[::2] = rows[::2, ::-1] + 9
    model, groups = prinax.fit(rows), np.array(["a", "b"] * 10_000)
    ellipses = plot.scores(model, rows, color=groups, ellipses=asked).patches
    assert [type(patch) for patch in ellipses] == [Ellipse, Ellipse]
    for ellipse, name in zip(ellipses, "ab", strict=True):
        unit = ellipse.get_patch_transform().inverted().transform(model.transform(rows))
        assert (np.hypot(*unit[groups == name].T) < 1).mean() == pytest.approx(level, abs=0.007)


def test_numbers_get_a_colour_bar_and_codes_a_colour_each():
    rows = signal(3_000, 4)
    model = prinax.fit(rows)
    ax = plot.scores(model, rows, color=pd.Series(rows[:, 0], name="depth"))
    assert ax.collections[0].colorbar.ax.get_ylabel() == "depth"
    ax = plot.scores(model, rows, color=np.arange(3_000) % 12)
    assert legend(ax) == [str(code) for code in range(12)]
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == 12


def test_missing_and_rare_labels_are_named_as_such():
    rows = signal(100, 3)
    labels = [None, np.nan, *["common"] * 58, *(f"rare {i}" for i in range(40))]
    entries = legend(plot.scores(prinax.fit(rows), rows, color=labels))
    assert [entries[0], *entries[-2:]] == ["common", "34 others", "(missing)"]


@pytest.mark.parametrize("whiten", [False, True])
def test_a_biplots_scores_times_its_arrows_give_the_table_back(whiten):
    rows = np.random.default_rng(0).standard_normal((30, 2)) @ [[1, 2, 0], [0, 1, 3]]
    model = prinax.fit(rows, 2, whiten=whiten)
    ax = plot.biplot(model, rows)
    tips = np.array([arrows(ax)[name] for name in ("x1", "x2", "x3")])
    rebuilt, centred = in_order(points(ax) @ tips.T), in_order(scaled_table(rows))
    np.testing.assert_allclose(rebuilt / rebuilt.std(), centred / centred.std(), atol=1e-9)


@pytest.mark.parametrize("scale", [None, "zscore"])
def test_the_circle_shows_correlations_with_the_scores(decathlon, scale):
    rows = decathlon.select_dtypes("number")
    scores = scaled_table(rows, scale) @ svd(rows, scale)[1][:2].T
    tips = arrows(plot.correlation_circle(prinax.fit(decathlon, scale=scale)))
    expected = np.corrcoef(rows.T, scores.T)[:10, 10:]
    np.testing.assert_allclose([tips[name] for name in rows], expected, atol=1e-9)


@pytest.mark.parametrize("size", [(7, 5), (4, 3)])
@pytest.mark.parametrize("name", ["scores", "biplot", "circle"])
def test_labels_do_not_collide_at_any_size(name, size, decathlon):
    ax = PLOTS[name](prinax.fit(decathlon, scale="zscore"), decathlon, None)
    ax.figure.set_size_inches(size)
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts if text.get_visible()]
    assert len(boxes) >= len(ax.texts) * (1 if size == (7, 5) else 0.4)
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(ax.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_loadings_are_bars_but_curves_for_a_spectrum():
    rows = signal(30, 50)
    values, components = svd(rows)
    expected = components[:3].T * np.sqrt(values[:3])
    places = 900 + 2 * np.arange(50)
    ax = plot.loadings(prinax.fit(pd.DataFrame(rows, columns=places.astype(str))))
    np.testing.assert_allclose(ax.lines[2].get_xydata(), np.c_[places, expected[:, 1]])
    ax = plot.loadings(prinax.fit(rows), ["PC2"], most=5)
    heaviest = np.sort(np.argsort(-np.abs(expected[:, 1]))[:5])
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], expected[heaviest, 1])
    assert [tick.get_text() for tick in ax.get_yticklabels()] == [f"x{i + 1}" for i in heaviest]
    assert note(ax) == "The 5 heaviest of 50 variables"


def test_a_rotation_shows_its_own_loadings(iris):
    rotation = prinax.rotate(prinax.fit(iris, 2, scale="zscore"))
    ax = plot.loadings(rotation, ["RC2"])
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], rotation.loadings[:, 1])
    assert legend(ax) == [f"RC2 ({rotation.variance[1] / 4:.1%})"]


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_the_legend_is_within_the_figure_whatever_its_layout(iris, layout):
    figure, ax = plt.subplots(layout=layout)
    plot.scores(prinax.fit(iris), iris, color="Species", ax=ax)
    figure.draw_without_rendering()
    assert figure.bbox.contains(*ax.get_legend().get_window_extent().max)


@pytest.mark.parametrize(
    ("kind", "numpy_name"), [(None, None), ("frequency", "fweights"), ("relative", "aweights")]
)
def test_the_heatmap_is_numpys_matrix_under_either_kind_of_weights(kind, numpy_name):
    rows, weights = signal(40, 5), kind and np.arange(40) % 4
    if kind == "relative":
        weights = weights / weights.sum()
    model = prinax.fit(rows, 2, scale="zscore", weights=weights, weight_kind=kind or "frequency")
    expected = np.cov(rows.T, **({numpy_name: weights} if kind else {}))
    ax = plot.heatmap(model, rows, "covariance", weights=weights)
    np.testing.assert_allclose(ax.images[0].get_array(), expected)
    ax, spreads = plot.heatmap(model, rows, weights=weights), np.sqrt(expected.diagonal())
    np.testing.assert_allclose(ax.images[0].get_array(), expected / np.outer(spreads, spreads))


def test_of_20000_variables_a_stated_few_are_drawn_under_their_own_names():
    rows = signal(30, 20_000)
    model = prinax.fit(rows, 3)
    ax = plot.heatmap(model, rows)
    shown = [int(tick.get_text()[1:]) - 1 for tick in ax.get_yticklabels()]
    np.testing.assert_allclose(ax.images[0].get_array(), np.corrcoef(rows[:, shown].T))
    assert "40 heaviest of 20,000" in note(ax)
    for ax in (plot.biplot(model, rows), plot.correlation_circle(model)):
        tips = np.array([*arrows(ax).values()])
        assert len(tips) <= 20
        assert len(np.unique(np.sign(tips), axis=0)) == 4
        assert "of 20,000 variables" in note(ax)


def test_of_many_rows_a_stated_sample_is_drawn_that_keeps_the_outlier(crowd):
    model = prinax.fit(crowd, 2)
    ax = plot.scores(model, crowd)
    assert "A random 30,000 of 200,000 rows" in note(ax)
    assert len(points(ax)) < 30_100
    np.testing.assert_allclose(points(ax).std(axis=0), np.sqrt(model.eigenvalues), rtol=0.03)
    assert points(ax)[:, 0].max() == pytest.approx(model.transform(crowd)[123_456, 0])
    batched = plot.scores(model, lambda: iter(np.array_split(crowd, 7)))
    np.testing.assert_allclose(points(batched), points(ax), atol=1e-9)


def test_both_charts_keep_the_worst_of_many_rows_and_draw_the_limits(crowd):
    result = prinax.outliers(crowd, 2)
    ax = plot.outliers(result, labels=2)
    assert {text.get_text() for text in ax.texts} == {"row 7", "row 123,456"}
    np.testing.assert_allclose(points(ax).max(axis=0), [result.t2.max(), result.q.max()])
    assert ax.lines[0].get_xdata()[0] == result.t2_limit
    assert ax.lines[1].get_ydata()[0] == result.q_limit
    for panel, row in zip(plot.control_chart(result), (123_456, 7), strict=True):
        x, y = panel.lines[0].get_data()
        assert len(x) <= 2_000
        assert x[y.argmax()] == row


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_a_control_chart_runs_by_date_also_where_the_newest_row_comes_first(zone):
    dates = pd.date_range("2024-01-01", periods=60)
    rows = pd.DataFrame(signal(60, 5), dates[::-1].tz_localize(zone))
    result = prinax.monitor(signal(300, 5), 2).check(rows)
    upper, _ = plot.control_chart(result, ax=plt.subplots(2)[1])
    np.testing.assert_array_equal(upper.lines[0].get_xdata(), dates)
    np.testing.assert_allclose(upper.lines[0].get_ydata(), np.asarray(result.t2)[::-1])


def test_compare_shows_a_flip_as_a_mirror_image_and_says_so(iris):
    model = prinax.fit(iris)
    theirs = PCA().fit(iris.iloc[:, :4])
    theirs.components_[1] *= -1
    for other in (prinax.fit(iris.iloc[:, ::-1]).flip(1), theirs, theirs.components_):
        left, right = plot.compare(model, other)
        for name, (x, y) in arrows(left).items():
            assert arrows(right)[name] == pytest.approx((x, -y))
        assert "PC1: the same axis, same sign" in note(right)
        assert "PC2: the same axis, sign flipped" in note(right)
    assert "PC1: another direction" in note(plot.compare(model, model.components[::-1])[1])


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda m, x: plot.scores(m, x, (0, 5)), "no component 5"),
        (lambda m, x: plot.scores(m, x, (0, 0)), "different components"),
        (lambda m, x: plot.scores(m, x, color="Kind"), "Kind"),
        (lambda m, x: plot.scores(m, x, color=[1, 2]), "each of the 150 rows"),
        (lambda m, x: plot.scores(m, x.iloc[:, 1:]), "Sepal.Length"),
        (lambda m, x: plot.scores_3d(m, x), "three components, not 2"),
        (lambda m, x: plot.scores(m.truncate(0), x), "keeps no component"),
        (lambda m, x: plot.loadings(m, kind="pie"), "kind='pie'"),
        (lambda m, x: plot.biplot(m, x, most=0), "most=0"),
        (lambda m, x: plot.scree(m, most=0), "most=0"),
        (lambda m, x: plot.heatmap(m, x, most=0), "most=0"),
        (lambda m, x: plot.heatmap(m, x, weights=np.ones(150)), "without weights"),
        (lambda m, x: plot.heatmap(prinax.fit(x, weights=np.ones(150)), x), "as weights="),
        (lambda m, x: plot.outliers(m), "prinax.outliers"),
        (lambda m, x: plot.scores(m, x, ellipses=68), "ellipses=68"),
        (lambda m, x: plot.scores(m, x, point_size=0), "point_size=0"),
        (lambda m, x: plot.scores(m, x, color="Species", palette=["red"]), "for 1 of 3 groups"),
        (lambda m, x: plot.scores(m, x, color="Species", palette={"setosa": "k"}), "virginica"),
        (lambda m, x: plot.scree(m, size=(3, 3), ax=plt.gca()), "cannot go with ax"),
        (lambda m, x: plot.scree(m, recommended=9), "recommended=9"),
        (lambda m, x: plot.associations(m, x.iloc[:, :4]), "no label"),
        (lambda m, x: plot.scree(x), "DataFrame"),
        (lambda m, x: plot.compare(m, m, ax=plt.subplots(3)[1]), "two panels"),
    ],
)
def test_a_mistake_is_refused_by_name(iris, draw, message):
    with pytest.raises(PrinaxError, match=message):
        draw(prinax.fit(iris, 2), iris)

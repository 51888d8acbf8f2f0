"""The rows on two or three components, alone or under the variables' arrows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from prinax.core import Array
from prinax.errors import PrinaxError, counted
from prinax.model import Model
from prinax.views.plots import style
from prinax.views.plots.arrows import draw_arrows, longest
from prinax.views.plots.categories import draw_categories
from prinax.views.plots.colouring import Colouring
from prinax.views.plots.labels import Labels
from prinax.views.plots.look import Look
from prinax.views.plots.marks import draw_marks
from prinax.views.plots.outlines import draw_outlines
from prinax.views.plots.style import GREY, Component
from prinax.views.rotated import as_shown
from prinax.views.sampling import Sample, random_keys, sample_rows, spreads
from prinax.views.words import distinct, number

ALL_NAMED, FEW_NAMED = 60, 8  # up to so many rows all get their name; of more, so many
CHANCE_EXTREMES = 30  # normal rows drawn for being far out; more would show as a ring


def scores(
    model: Any,
    data: Any,
    components: Sequence[Component] | None = None,
    *,
    color: Any = None,
    shape: Any = None,
    palette: Any = None,
    point_size: float | None = None,
    ellipses: bool | float = True,
    hulls: bool = False,
    labels: int | None = None,
    size: style.Size = None,
    ax: Axes | None = None,
) -> Axes:
    """The rows on two components, with equal scales; on one, against their row numbers.

    Args:
        model: A fitted model, or a rotation of one.
        data: Any rows that the model can transform.
        components: Indices from 0, or names such as "PC3". By default the first two.
        color: A column's name, or a value for each row: categories, numbers or dates.
        shape: The same for a second label, whose groups each get a shape.
        palette: A Matplotlib colour map or its name, a list of colours, or a colour by group.
        point_size: The width of a mark, in points.
        ellipses: The share of a normal group that its ellipse would hold. True is 0.95.
        hulls: Whether each group gets its convex hull, in place of the default ellipse.
        labels: How many rows to name, the outermost first. By default all of a few named rows.
        size: The width and the height of a new figure, in inches.
        ax: The axes to draw on, which it returns. By default those of a new figure.

    >>> ax = prinax.plot.scores(model, rows, color=list('aabb'))
    """
    model = as_shown(model)
    sample = sample_rows(model, data, plane := style.chosen(model, components, 2))
    look = Look(color, shape, palette, point_size, ellipses, hulls).checked()
    colours = look.colours(sample.rows)
    return draw_scores(model, sample, plane, colours, look, style.axes(ax, size), labels)


def biplot(
    model: Any,
    data: Any,
    components: Sequence[Component] | None = None,
    *,
    color: Any = None,
    shape: Any = None,
    palette: Any = None,
    point_size: float | None = None,
    ellipses: bool | float = False,
    hulls: bool = False,
    labels: int | None = None,
    most: int = 15,
    size: style.Size = None,
    ax: Axes | None = None,
) -> Axes:
    """`scores` under an arrow for each variable, or for up to `most` that weigh much in the plane.

    The further a row lies along an arrow, the higher its value of that variable. `model`, `data`,
    `components`, `color`, `shape`, `palette`, `point_size`, `ellipses`, `hulls`, `labels`, `size`
    and `ax` are as for `scores`. Returns the axes.

    >>> ax = prinax.plot.biplot(model, rows)
    """
    model = as_shown(model)
    sample = sample_rows(model, data, plane := style.chosen(model, components, 2))
    look = Look(color, shape, palette, point_size, ellipses, hulls).checked()
    colours, most = look.colours(sample.rows), style.checked_most(most)
    return draw_scores(model, sample, plane, colours, look, style.axes(ax, size), labels, most)


def scores_3d(
    model: Any,
    data: Any,
    components: Sequence[Component] | None = None,
    *,
    color: Any = None,
    shape: Any = None,
    palette: Any = None,
    point_size: float | None = None,
    size: style.Size = None,
    ax: Axes | None = None,
) -> Axes:
    """`scores(model, data, components)` in three dimensions. Returns `ax`, a 3-D axes.

    `color`, `shape`, `palette`, `point_size` and `size` are as for `scores`.

    >>> ax = prinax.plot.scores_3d(prinax.fit(cloud, 3), cloud)
    """
    model = as_shown(model)
    first = range(min(3, model.n_components))
    space = style.chosen(model, first if components is None else components, 3)
    if len(space) < 3:
        raise PrinaxError(f"A 3-D plot needs three components, not {len(space)}. Use plot.scores.")
    if ax is not None and ax.name != "3d":
        raise PrinaxError('A 3-D plot needs axes made with projection="3d".')
    sample = sample_rows(model, data, space)
    look = Look(color, shape, palette, point_size).checked()
    colours = look.colours(sample.rows)
    return draw_scores_3d(
        model, sample, space, colours, look, style.axes(ax, size, projection="3d")
    )


def draw_scores(
    model: Model,
    sample: Sample,
    plane: list[int],
    colours: Colouring | None,
    look: Look,
    ax: Axes,
    named: int | None = None,
    arrows: int = 0,
) -> Axes:
    flat = len(plane) == 1
    points, (shown, remoteness) = sample.of(plane), _shown(model, sample, plane)
    if flat:
        points = np.column_stack([points, sample.rows.numbers])
        ax.set_ylabel("Row")
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        ax.set_ylabel(style.component_label(model, plane[1]))
        ax.set_aspect("equal", adjustable="datalim")
    ax.set_xlabel(style.component_label(model, plane[0]))
    style.cross(ax, horizontal=not flat)
    outermost, large = (
        _named(sample, points, shown, remoteness, named, bool(arrows) or style.is_narrow(ax)),
        _strays(remoteness),
    )
    large[outermost] = True
    draw_marks(ax, points, shown, colours, look.shapes(sample.rows), large, look.point_size)
    notes, labels = _sample_notes(sample, shown), Labels(ax)
    labels.avoid(points[shown])
    if colours and not flat:
        notes += draw_outlines(ax, points, sample.random, colours, look)
    if arrows:
        # Scores times these give the table back, which is what makes the plot a biplot.
        whitened = model.decomposition.whiten
        weights = (model.loadings if whitened else model.components.T)[:, plane]
        notes += draw_categories(ax, labels, model, plane, 2 * arrows)
        weights = weights[: len(weights) - model.pipeline.scaler.indicators]
    if arrows and len(weights):
        picked, cut = longest(weights, arrows)
        reach = np.quantile(np.linalg.norm(sample.of(plane)[sample.random], axis=1), 0.97)
        stretch = (reach or 1) / (np.linalg.norm(weights[picked], axis=1).max() or 1)
        names = style.names_of(model, picked, ax)
        span = points[:, 1].min(), points[:, 1].max()
        draw_arrows(ax, labels, weights[picked] * stretch, names, span)
        notes.append(f"Arrows: {'loadings' if whitened else 'weights'} × {number(stretch, 3)}{cut}")
    labels.add(points[outermost], distinct([*map(sample.rows.name, outermost)], 24), GREY, size=7)
    ax.margins(0.1 if arrows else 0.05)
    style.note(ax, *notes)
    return ax


def draw_scores_3d(
    model: Model, sample: Sample, space: list[int], colours: Colouring | None, look: Look, ax: Axes
) -> Axes:
    cube: Any = ax
    points, (shown, remoteness) = sample.of(space), _shown(model, sample, space)
    shapes, large = look.shapes(sample.rows), _strays(remoteness)
    draw_marks(cube, points, shown, colours, shapes, large, look.point_size, depthshade=False)
    low, high = points[shown].min(axis=0), points[shown].max(axis=0)
    # Equal scales, in a box that is not too flat to carry its ticks.
    sides = np.maximum(high - low, 0.6 * (high - low).max() or 1) * 1.05
    for name, index, middle, side in zip("xyz", space, (low + high) / 2, sides, strict=True):
        label = style.component_label(model, index).replace(" of the variance", "")
        cube.set(**{f"{name}label": label, f"{name}lim": (middle - side / 2, middle + side / 2)})
        axis = getattr(cube, f"{name}axis")
        axis.set_major_locator(MaxNLocator(int(6 * side / sides.max()), steps=[1, 2, 5, 10]))
        axis.labelpad = -5 if style.is_narrow(ax) else 4 if name == "z" else 10
    cube.set_box_aspect(sides, zoom=0.85)
    cube.tick_params(labelsize=style.font(ax, 8.33), pad=-2 if style.is_narrow(ax) else 3.5)
    style.note(cube, *_sample_notes(sample, shown))
    return ax


def _shown(model: Model, sample: Sample, components: list[int]) -> tuple[Array, Array]:
    """The rows to draw, shuffled so that no group hides another, and how far out each row is."""
    remoteness = ((sample.of(components) / spreads(model, components)) ** 2).sum(axis=1)
    far = remoteness > 2 * np.log(sample.n_rows / CHANCE_EXTREMES) + 2.5 * (len(components) - 2)
    shown = np.flatnonzero(sample.random | far)
    return shown[np.argsort(random_keys(sample.rows.places[shown]))], remoteness


def _strays(remoteness: Array) -> Array:
    """The few rows that lie well beyond the rest, where a tiny mark would be overlooked."""
    strays: Array = remoteness > 1.5 * np.sort(remoteness)[-min(20, len(remoteness))]
    return strays


def _named(
    sample: Sample, points: Array, shown: Array, remoteness: Array, count: int | None, crowded: bool
) -> Array:
    """The rows that get a label, the outermost first."""
    outermost = shown[np.argsort(-remoteness[shown], kind="stable")]
    if count is not None:
        return outermost[: max(count, 0)]
    if sample.rows.names is None:
        return outermost[:0]
    few = len(points) <= (ALL_NAMED // 3 if crowded else ALL_NAMED)
    return outermost if few else _apart(points, outermost, FEW_NAMED)


def _apart(points: Array, candidates: Array, count: int) -> Array:
    """The first of the outer candidates that are not neighbours of one taken before."""
    candidates, near = candidates[: max(2 * count, len(candidates) // 20)], 0.05
    scaled = points / np.maximum(np.ptp(points, axis=0), 1e-300)
    taken: list[int] = []
    while len(candidates) and len(taken) < count:
        taken.append(candidates[0])
        candidates = candidates[np.abs(scaled[candidates] - scaled[taken[-1]]).max(axis=1) > near]
    return np.array(taken, int)


def _sample_notes(sample: Sample, shown: Array) -> list[str]:
    notes, drawn = [], int(sample.random.sum())
    if not sample.is_whole:
        extra = f", and {len(shown) - drawn:,} that lie far out" * (len(shown) > drawn)
        notes.append(f"A random {drawn:,} of {sample.n_rows:,} rows{extra}")
    if sample.n_left_out:
        notes.append(f"Without {counted(sample.n_left_out, 'row')} that the fit leaves out")
    return notes

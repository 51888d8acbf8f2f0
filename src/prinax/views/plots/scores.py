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
from prinax.views.plots.colouring import Colouring, colouring
from prinax.views.plots.labels import Labels
from prinax.views.plots.marks import draw_ellipses, draw_marks
from prinax.views.plots.style import GREY, Component
from prinax.views.sampling import Sample, random_keys, sample_rows, spreads
from prinax.views.words import number, percent

ALL_NAMED, FEW_NAMED = 60, 8  # up to so many rows all get their name; of more, so many
CHANCE_EXTREMES = 30  # normal rows drawn for being far out; more would show as a ring


def scores(
    model: Any,
    data: Any,
    components: Sequence[Component] | None = None,
    *,
    color: Any = None,
    ellipses: bool = True,
    labels: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The rows on two components, with equal scales; on one, against their row numbers.

    Args:
        model: A fitted model.
        data: Any rows that the model can transform.
        components: Indices from 0, or names such as "PC3". By default the first two.
        color: A column's name, or a value for each row: categories, numbers or dates.
        ellipses: Whether each category gets the ellipse that would hold 95% of normal rows.
        labels: How many rows to name, the outermost first. By default all of a few named rows.
        ax: The axes to draw on, which it returns. By default those of a new figure.

    >>> ax = prinax.plot.scores(model, rows, color=list('aabb'))
    """
    model = style.as_model(model)
    sample = sample_rows(model, data, plane := style.chosen(model, components, 2))
    return draw_scores(model, sample, plane, colouring(sample.rows, color), ax, labels, ellipses)


def biplot(
    model: Any,
    data: Any,
    components: Sequence[Component] | None = None,
    *,
    color: Any = None,
    ellipses: bool = False,
    labels: int | None = None,
    most: int = 15,
    ax: Axes | None = None,
) -> Axes:
    """`scores` under an arrow for each variable, or for up to `most` that weigh much in the plane.

    The further a row lies along an arrow, the higher its value of that variable. `model`, `data`,
    `components`, `color`, `ellipses`, `labels` and `ax` are as for `scores`. Returns the axes.

    >>> ax = prinax.plot.biplot(model, rows)
    """
    model = style.as_model(model)
    sample = sample_rows(model, data, plane := style.chosen(model, components, 2))
    colours = colouring(sample.rows, color)
    most = style.checked_most(most)
    return draw_scores(model, sample, plane, colours, ax, labels, ellipses, most)


def scores_3d(
    model: Any,
    data: Any,
    components: Sequence[Component] | None = None,
    *,
    color: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """`scores(model, data, components, color=…)` in three dimensions. Returns `ax`, a 3-D axes.

    >>> ax = prinax.plot.scores_3d(prinax.fit(cloud, 3), cloud)
    """
    model = style.as_model(model)
    first = range(min(3, model.n_components))
    space = style.chosen(model, first if components is None else components, 3)
    if len(space) < 3:
        raise PrinaxError(f"A 3-D plot needs three components, not {len(space)}. Use plot.scores.")
    if ax is not None and ax.name != "3d":
        raise PrinaxError('A 3-D plot needs axes made with projection="3d".')
    sample = sample_rows(model, data, space)
    return draw_scores_3d(model, sample, space, colouring(sample.rows, color), ax)


def draw_scores(
    model: Model,
    sample: Sample,
    plane: list[int],
    colours: Colouring | None,
    ax: Axes | None,
    named: int | None = None,
    ellipses: bool = True,
    arrows: int = 0,
) -> Axes:
    ax, flat = style.axes(ax), len(plane) == 1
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
    outermost, large = _named(sample, points, shown, remoteness, named, arrows), _strays(remoteness)
    large[outermost] = True
    draw_marks(ax, points, shown, colours, large)
    notes, labels = _sample_notes(sample, shown), Labels(ax)
    labels.avoid(points[shown])
    if ellipses and not flat and colours and draw_ellipses(ax, points, sample.random, colours):
        notes.append("Ellipses: where 95% of each group would lie, if it were bell-shaped")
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
        names = [model.feature_names[index] for index in picked]
        span = points[:, 1].min(), points[:, 1].max()
        draw_arrows(ax, labels, weights[picked] * stretch, names, span)
        notes.append(f"Arrows: {'loadings' if whitened else 'weights'} × {number(stretch, 3)}{cut}")
    labels.add(points[outermost], [*map(sample.rows.name, outermost)], GREY, size=7)
    ax.margins(0.1 if arrows else 0.05)
    style.note(ax, *notes)
    return ax


def draw_scores_3d(
    model: Model, sample: Sample, space: list[int], colours: Colouring | None, ax: Axes | None
) -> Axes:
    cube: Any = style.axes(ax, projection="3d")
    points, (shown, remoteness) = sample.of(space), _shown(model, sample, space)
    draw_marks(cube, points, shown, colours, _strays(remoteness), depthshade=False)
    low, high = points[shown].min(axis=0), points[shown].max(axis=0)
    # Equal scales, in a box that is not too flat to carry its ticks.
    sides = np.maximum(high - low, 0.6 * (high - low).max() or 1) * 1.05
    for name, index, middle, side in zip("xyz", space, (low + high) / 2, sides, strict=True):
        label = f"PC{index + 1} ({percent(model.explained_variance_ratio[index])})"
        cube.set(**{f"{name}label": label, f"{name}lim": (middle - side / 2, middle + side / 2)})
        axis = getattr(cube, f"{name}axis")
        axis.set_major_locator(MaxNLocator(int(6 * side / sides.max()), steps=[1, 2, 5, 10]))
        axis.labelpad = 4 if name == "z" else 10
    cube.set_box_aspect(sides, zoom=0.85)
    cube.tick_params(labelsize="small")
    style.note(cube, *_sample_notes(sample, shown))
    drawn: Axes = cube
    return drawn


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
    sample: Sample, points: Array, shown: Array, remoteness: Array, count: int | None, arrows: int
) -> Array:
    """The rows that get a label, the outermost first."""
    outermost = shown[np.argsort(-remoteness[shown], kind="stable")]
    if count is not None:
        return outermost[: max(count, 0)]
    if sample.rows.names is None:
        return outermost[:0]
    few = len(points) <= (ALL_NAMED // 3 if arrows else ALL_NAMED)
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

"""The variables as arrows: the correlation circle, and two models side by side."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyArrowPatch

from prinax.analysis.describe.measures import describe_variables
from prinax.analysis.rotate import Rotation
from prinax.core import Array
from prinax.errors import PrinaxError
from prinax.model import Model, agreement
from prinax.storage import on_host
from prinax.views.plots import style
from prinax.views.plots.labels import Labels
from prinax.views.plots.style import BLUE, GREY, INK, MANY_MARKS, PALE, Component
from prinax.views.rotated import as_shown, is_oblique
from prinax.views.sampling import largest

SAME_AXIS = 0.9  # the least |cosine| of two components that are called the same
STUBBY = 0.2  # of the longest arrow; a shorter one is not worth a name


def correlation_circle(
    model: Any,
    components: Sequence[Component] | None = None,
    *,
    most: int = 20,
    size: style.Size = None,
    ax: Axes | None = None,
) -> Axes:
    """Each variable's correlations with two components. Near the circle, the two explain it.

    Up to `most` well explained variables are arrows, and the others dots.
    `components`, `size` and `ax` are as for `scores`. Returns the axes.

    >>> ax = prinax.plot.correlation_circle(model)
    """
    model, ax = as_shown(model), style.axes(ax, size, (5.8, 5.6))
    plane = style.chosen(model, components, 2)
    tips = describe_variables(model).correlation[:, plane]
    picked, cut = longest(tips, most)
    labels = _frame(ax, model, plane, 1.0)
    if len(plane) == 2:
        if not is_oblique(model):  # On components that correlate, an arrow can be longer than 1.
            ax.add_patch(Circle((0, 0), 1, fill=False, color=GREY, linewidth=0.8))
        rest = np.delete(tips, picked, axis=0)
        many = len(rest) > MANY_MARKS
        ax.scatter(rest[:, 0], rest[:, 1], s=2 if many else 7, color=PALE, lw=0, rasterized=many)
        cut += "; dots: the others" * bool(cut)
    draw_arrows(ax, labels, tips[picked], style.names_of(model, picked, ax), color=BLUE)
    style.note(ax, f"Correlations with the component{'s' * (len(plane) - 1)}{cut}")
    return ax


def compare(
    first: Any,
    second: Any,
    components: Sequence[Component] | None = None,
    *,
    names: tuple[str, str] = ("First model", "Second model"),
    most: int = 12,
    size: style.Size = None,
    ax: Axes | Sequence[Axes] | None = None,
) -> tuple[Axes, Axes]:
    """Two models' weights side by side, where a flipped sign shows as a mirror image.

    `first` is a model, and `second` may also be a k × d array or a fitted scikit-learn PCA.
    `names` head them. Returns two axes (`ax`), each a `correlation_circle(…, components, most)`.
    `size` is the figure's, in inches.

    >>> left, right = prinax.plot.compare(model, model.flip(0))
    """
    if isinstance(first, Rotation) or isinstance(second, Rotation):
        raise PrinaxError("plot.compare takes models, not rotations. Pass the model itself.")
    first = as_shown(first)
    second = on_host(getattr(second, "model_", getattr(second, "components_", second)))
    cosines = agreement(first, second)
    plane = style.chosen(first.truncate(len(cosines)), components, 2)
    weights = first.components[plane].T
    if not isinstance(second, Model):
        others, second = np.atleast_2d(np.asarray(second, float))[plane].T, None
        others = others / np.maximum(np.linalg.norm(others, axis=0), 1e-300)
    elif first.columns and second.columns:
        rows = dict(zip(second.feature_names, second.components[plane].T, strict=True))
        others = np.array([rows.get(name, np.zeros(len(plane))) for name in first.feature_names])
    else:
        others = second.components[plane].T
    picked, cut = longest(weights, most)
    reach = max(np.abs(weights[picked]).max(), np.abs(others[picked]).max())
    panels = style.two_panels(ax, size, stacked=False)
    for panel, model, tips in zip(panels, (first, second), (weights, others), strict=True):
        labels, drawn = _frame(panel, model, plane, reach), picked[tips[picked].any(axis=1)]
        draw_arrows(panel, labels, tips[drawn], style.names_of(first, drawn, panel), color=BLUE)
    lines = (
        [f"Weights{cut}", *[" "] * (len(plane) - 1)],
        [_verdict(i, cosines[i]) for i in plane],
    )
    for panel, name, text in zip(panels, names, lines, strict=True):
        points = style.font(panel, 10 if style.room(panel) > 2.5 else 8)
        width = int(style.room(panel) * (95 if style.is_narrow(panel) else 140) / points)
        title = "\n".join(textwrap.fill(line, width) for line in [style.plain(name, 50), *text])
        panel.set_title(title, loc="left", fontsize=points)
    return panels


def _verdict(index: int, cosine: float) -> str:
    if abs(cosine) < SAME_AXIS:
        what = "another direction"
    else:
        axis = "the same axis" if abs(cosine) > 0.9995 else "nearly the same axis"
        what = f"{axis}, {'same sign' if cosine > 0 else 'sign flipped'}"
    return f"PC{index + 1}: {what} (cosine {cosine:z.2f})".replace("-", "−")


def longest(tips: Array, most: int) -> tuple[Array, str]:
    """The variables to draw as arrows, the longest first, and words for what that leaves out."""
    lengths, count = np.linalg.norm(tips, axis=1), len(tips)
    if count <= style.checked_most(most):
        picked, cut = np.arange(count), ""
    elif count > 3 * most and tips.shape[1] == 2:
        # The longest of very many would be one bundle, so each direction names its own.
        sectors = np.rint(np.arctan2(tips[:, 1], tips[:, 0]) * most / (2 * np.pi)) % most
        order = np.argsort(-lengths, kind="stable")
        picked = order[np.unique(sectors[order], return_index=True)[1]]
        picked = picked[lengths[picked] >= STUBBY * lengths.max()]
        cut = f", for {len(picked)} of {count:,} variables, the longest in each direction"
    else:
        picked = np.flatnonzero(largest(lengths, most))
        cut = f", for the {most} longest of {count:,} variables"
    return picked[np.argsort(-lengths[picked], kind="stable")], cut


def draw_arrows(
    ax: Axes,
    labels: Labels,
    tips: Array,
    names: Sequence[str],
    span: tuple[float, float] = (-1, 1),
    color: str = INK,
) -> None:
    """Named arrows from the origin. On one component they would coincide, so they are stacked."""
    tails = np.zeros((len(tips), 2))
    if tips.shape[1] == 1:
        tails[:, 1] = np.linspace(span[1], span[0], len(tips) + 2)[1:-1]
        tips = np.column_stack([tips, tails[:, 1]])
    for tail, tip in zip(map(tuple, tails), map(tuple, tips), strict=True):
        look: dict[str, Any] = {"mutation_scale": 9, "shrinkA": 0, "shrinkB": 0, "zorder": 3}
        ax.add_artist(FancyArrowPatch(tail, tip, arrowstyle="-|>", color=color, lw=0.9, **look))
    ax.update_datalim(np.concat([tips, tails]))
    for part in np.linspace(0.2, 1, 12):
        labels.avoid(tails + part * (tips - tails))
    labels.add(tips, names, INK, headings=tips - tails, size=8.5)


def _frame(ax: Axes, model: Model | None, plane: list[int], reach: float) -> Labels:
    """Equal axes around the origin, with room for labels beyond `reach`."""
    names = [f"PC{i + 1}" if model is None else style.component_label(model, i) for i in plane]
    if tiny := style.room(ax) < 2.5:
        names = [name.replace(" of the variance", "") for name in names]
    corner = np.array([1.38, 1.2]) * reach
    ax.set(xlabel=names[0], xlim=(-corner[0], corner[0]))
    style.cross(ax, horizontal=len(plane) == 2)
    if len(plane) == 2:
        ax.set(ylabel=names[1], ylim=(-corner[1], corner[1]), aspect="equal")
        if tiny:  # The layout cannot follow a box that changes its shape, so the limits give way.
            ax.update_datalim([-corner, corner])
            ax.set(adjustable="datalim", autoscale_on=True, xmargin=0, ymargin=0)
    else:
        ax.set(ylim=(-1, 1), yticks=[])
        ax.spines["left"].set_visible(False)
    return Labels(ax)

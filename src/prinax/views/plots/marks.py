"""Rows as coloured marks, with their legend or colour bar."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse

from prinax.core import Array
from prinax.views.plots import style
from prinax.views.plots.colouring import Colouring
from prinax.views.plots.style import BLUE, MANY_MARKS, PALE

ELLIPSE_RADIUS = np.sqrt(-2 * np.log(0.05))  # holds 95% of a normal distribution
FULL_SIZE = 22  # square points


def mark_size(count: int) -> float:
    return float(np.clip(9_000 / count, 3, FULL_SIZE))


def draw_marks(
    ax: Axes, points: Array, shown: Array, colours: Colouring | None, large: Array, **look: Any
) -> None:
    """Draw the `shown` points in that order, and those of the mask `large` at full size."""
    many = len(shown) > MANY_MARKS
    sizes = np.where(large, FULL_SIZE, mark_size(len(shown)))
    look |= {"alpha": 0.6 if many else 0.9, "linewidths": 0, "rasterized": many}

    def scatter(rows: Array, **paint: Any) -> Any:
        return ax.scatter(*points[rows].T, **{"s": sizes[rows], **paint, **look})

    if colours is None:
        scatter(shown, color=BLUE)
        return
    values = colours.values[shown]
    if not colours.groups:
        gaps, dated = np.isnan(values), values.dtype.kind == "M"
        if gaps.any():
            scatter(shown[gaps], color=PALE)
        amounts = date2num(values[~gaps]) if dated else values[~gaps]  # type: ignore[no-untyped-call]
        label = style.plain(colours.title, 40) + " (grey: missing)" * bool(gaps.any())
        _colour_bar(ax, scatter(shown[~gaps], c=amounts, cmap="viridis"), label, dated)
        return
    if many:  # Shapes would be too small to tell, and one group after another would hide the first.
        scatter(shown, c=to_rgba_array([group.color for group in colours.groups])[values])
    entries = []
    for code, (name, color, marker) in enumerate(colours.groups):
        if not many:
            scatter(shown[values == code], color=color, marker=marker)
        key = Line2D([], [], ls="", mew=0, color=color, marker="o" if many else marker)
        entries.append((key, name))
    style.legend(ax, entries, colours.title)


def _colour_bar(ax: Axes, marks: Any, label: str, dated: bool) -> None:
    pad = 0.08 if ax.name == "3d" else 0.02
    bar = ax.figure.colorbar(marks, ax=ax, label=label, shrink=0.8, pad=pad)
    if bar.solids is not None:
        bar.solids.set_alpha(1)
    if dated:
        date_ticks(bar.ax.yaxis)


def date_ticks(axis: Any) -> None:
    locator = AutoDateLocator()  # type: ignore[no-untyped-call]
    axis.set_major_locator(locator)
    axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def draw_ellipses(ax: Axes, points: Array, random: Array, colours: Colouring) -> bool:
    drawn = False
    for code, group in enumerate(colours.groups):
        members = points[random & (colours.values == code)]
        if len(members) < 4 or group.color not in style.PALETTE:
            continue
        variances, axes = np.linalg.eigh(np.cov(members.T))
        height, width = 2 * ELLIPSE_RADIUS * np.sqrt(np.maximum(variances, 0))
        angle = np.degrees(np.arctan2(axes[1, 1], axes[0, 1]))
        look = {"edgecolor": group.color, "fill": False, "linewidth": 1}
        ax.add_patch(Ellipse(members.mean(axis=0), width, height, angle=angle, **look))
        drawn = True
    return drawn

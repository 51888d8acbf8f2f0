"""Rows as coloured marks, with their legend or colour bar."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.lines import Line2D

from prinax.core import Array
from prinax.views.plots import style
from prinax.views.plots.colouring import Colouring
from prinax.views.plots.style import BLUE, MANY_MARKS, PALE

FULL_SIZE = 22  # square points


def mark_size(count: int) -> float:
    return float(np.clip(9_000 / count, 3, FULL_SIZE))


def draw_marks(
    ax: Axes,
    points: Array,
    shown: Array,
    colours: Colouring | None,
    shapes: Colouring | None,
    large: Array,
    point_size: float | None,
    **look: Any,
) -> None:
    """Draw the `shown` points in that order, and those of the mask `large` at full size."""
    many = len(shown) > MANY_MARKS
    sizes = np.where(large, FULL_SIZE, mark_size(len(shown))) * (0.5 if style.is_narrow(ax) else 1)
    sizes[:] = sizes if point_size is None else point_size**2
    look |= {"alpha": 0.6 if many else 0.9, "linewidths": 0, "rasterized": many}

    def scatter(rows: Array, marker: str = "o", c: Array | None = None, **paint: Any) -> Any:
        """`c` has a colour or an amount for each of `rows`."""
        markers = [marker] if shapes is None else [group.marker for group in shapes.groups]
        for code, each in enumerate(markers):
            part = slice(None) if shapes is None else shapes.values[rows] == code
            paint |= {"s": sizes[rows[part]], "c": None if c is None else c[part], "marker": each}
            marks = ax.scatter(*points[rows[part]].T, **(paint | look))
        return marks

    entries = []
    if colours is None:
        scatter(shown, color=BLUE)
    elif not colours.groups:
        values = colours.values[shown]
        gaps, dated = np.isnan(values), values.dtype.kind == "M"
        if gaps.any():
            scatter(shown[gaps], color=PALE)
        amounts = date2num(values[~gaps]) if dated else values[~gaps]  # type: ignore[no-untyped-call]
        label = style.plain(colours.title, 40) + " (grey: missing)" * bool(gaps.any())
        (norm := Normalize()).autoscale_None(amounts)
        marks = scatter(shown[~gaps], c=amounts, cmap=colours.colormap, norm=norm)
        bar = style.colour_bar(ax, marks, label)
        if bar.solids is not None:
            bar.solids.set_alpha(1)
        if dated:
            date_ticks(bar.ax.yaxis)
    else:
        values = colours.values[shown]
        if many:  # Shapes would be too small to tell, and each group would hide those before it.
            scatter(shown, c=to_rgba_array([group.color for group in colours.groups])[values])
        for code, (name, color, marker) in enumerate(colours.groups):
            if not many:
                scatter(shown[values == code], marker, color=color)
            entries.append((_key(color, "o" if many or shapes else marker), name))
    titles = [colours.title] if colours and entries else []
    if shapes is not None:
        entries += [(_key(style.GREY, marker), name) for name, _, marker in shapes.groups]
        titles = [f"Colour: {title}" for title in titles if title]
        titles += [f"Shape: {shapes.title}"] * bool(shapes.title)
    if entries:
        style.legend(ax, entries, titles)


def _key(color: str, marker: str) -> Line2D:
    return Line2D([], [], ls="", mew=0, color=color, marker=marker)


def date_ticks(axis: Any) -> None:
    locator = AutoDateLocator()  # type: ignore[no-untyped-call]
    axis.set_major_locator(locator)
    axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]

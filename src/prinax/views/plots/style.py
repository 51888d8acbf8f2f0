"""What all plots share: colours, axes, the choice of components and safe text."""

import textwrap
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.transforms import offset_copy

from prinax.errors import PrinaxError
from prinax.model import Model
from prinax.options import refusal
from prinax.views.words import brief_names, distinct, percent, short

# For colour-blind readers: Okabe and Ito's palette, then eight more for many groups.
PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#222222", "#F0E442",
    "#882255", "#999933", "#332288", "#99DDBB", "#663300", "#FFAABB", "#225522", "#AA4499",
)  # fmt: skip
BLUE, RED, INK = PALETTE[0], PALETTE[5], PALETTE[6]
GREY, PALE = "#666666", "#BBBBBB"
SIZE, WIDE = (6.8, 5.2), (9.0, 4.8)  # inches
NARROW = 4.5  # inches; a journal's column is about 3.5
MANY_MARKS = 2_000  # beyond this, a vector file holds the marks as an image

Size = tuple[float, float] | None
"""A figure's width and height in inches."""
Component = int | str
"""An index from 0, as in `Model.flip`, or a name such as "PC1"."""


def plain(text: object, most: int = 28) -> str:
    """Text from the data, short, and with no dollar sign left to start a formula."""
    return short(text, most).replace("$", r"\$")


def names_of(model: Model, indices: Iterable[int], ax: Axes) -> list[str]:
    """Of these variables, as short as the axes need them."""
    names = brief_names(model.feature_names, name_length(ax))
    return [names[index] for index in indices]


def room(ax: Axes) -> float:
    """The inches across that the axes have, with their ticks and their legend."""
    place, whole = ax.get_subplotspec(), ax.figure.bbox.width / ax.figure.dpi
    if place is None:
        return ax.get_position().width * whole
    return len(place.colspan) / place.get_gridspec().ncols * whole


def is_narrow(ax: Axes) -> bool:
    return room(ax) < NARROW


def name_length(ax: Axes) -> int:
    return 18 if is_narrow(ax) else 28


def font(ax: Axes, points: float) -> float:
    """This size of text, or a smaller one in a narrow figure."""
    return min(points, max(0.75 * points, 6)) if is_narrow(ax) else points


def checked_size(size: Size, default: tuple[float, float] = SIZE) -> tuple[float, float]:
    if size is None:
        return default
    if np.shape(size) != (2,) or not all(isinstance(x, Real) and 2 <= x <= 50 for x in size):
        raise refusal("size", size, "must be a width and a height, each from 2 to 50 inches")
    return size[0], size[1]


def axes(
    ax: Axes | None, size: Size = None, default: tuple[float, float] = SIZE, **keywords: Any
) -> Axes:
    """The caller's axes or those of a new figure, without the top and right of their frame."""
    if ax is None:
        import matplotlib.pyplot as plt

        figure = plt.figure(figsize=checked_size(size, default), layout="constrained")
        ax = figure.add_subplot(**keywords)
    elif size is not None:
        raise PrinaxError("size= is that of a new figure, so it cannot go with ax=.")
    if is_narrow(ax):
        _small_print(ax)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _small_print(ax: Axes) -> None:
    size = min(7, float(rcParams["font.size"]))
    ax.tick_params(labelsize=size)
    for name in "xyz"[: 2 + (ax.name == "3d")]:
        axis = getattr(ax, f"{name}axis")
        axis.label.set(fontsize=size + 0.5, wrap=ax.name != "3d")
        axis.offsetText.set_fontsize(size)


def colour_bar(ax: Axes, marks: Any, label: str) -> Colorbar:
    pad = 0.12 if ax.name == "3d" else 0.02
    bar = ax.figure.colorbar(marks, ax=ax, label=label, shrink=0.8, pad=pad)
    if is_narrow(ax):
        _small_print(bar.ax)
    return bar


def two_panels(ax: Axes | Sequence[Axes] | None, size: Size, stacked: bool) -> tuple[Axes, Axes]:
    """The caller's pair of axes, or two that share the place of one."""
    if ax is None or isinstance(ax, Axes):
        whole, size = axes(ax, size, WIDE), None
        place, figure = whole.get_subplotspec(), whole.figure
        if place is None:
            raise PrinaxError("This plot has two panels. Pass a pair of axes as ax=.")
        whole.remove()
        grid = place.subgridspec(1 + stacked, 2 - stacked)
        ax = [figure.add_subplot(grid[index]) for index in range(2)]
    if len(ax) != 2:
        raise PrinaxError(f"This plot has two panels, but ax= has {len(ax)} axes.")
    return axes(ax[0], size), axes(ax[1])


def chosen(
    model: Model, components: Sequence[Component] | Component | None, most: int
) -> list[int]:
    """The indices of the components to draw: those named, or the first `most` with variance."""
    count = model.n_components
    if not count:
        raise PrinaxError("The model keeps no component, so there is none to show. Keep some.")
    if components is None:
        return list(range(max(1, min(most, int((~model.decomposition.null).sum())))))
    wanted = [components] if isinstance(components, str | int | np.integer) else list(components)
    names = model.component_names
    known: dict[Component, int] = {name: at for at, name in enumerate(names)}
    known |= {at: at for at in range(count)}
    if unknown := [component for component in wanted if component not in known]:
        raise PrinaxError(
            f"There is no component {unknown[0]!r}: the model has {names[0]!r} to {names[-1]!r}, "
            f"or by index 0 to {count - 1}."
        )
    indices = [known[component] for component in wanted]
    if not 0 < len(set(indices)) == len(indices) <= most:
        raise PrinaxError(f"components={components!r} must name 1 to {most} different components.")
    return indices


def checked_most(most: int) -> int:
    if not isinstance(most, int | np.integer) or most < 1:
        raise PrinaxError(f"most={most!r} must be a whole number, 1 or more.")
    return most


def component_label(model: Model, index: int) -> str:
    share = percent(model.explained_variance_ratio[index])
    return f"{model.kind.prefix}{index + 1} ({share} of the variance)"


def cross(ax: Axes, horizontal: bool = True) -> None:
    """Faint lines through the origin."""
    ax.axvline(0, color=PALE, linewidth=0.6, zorder=0)
    if horizontal:
        ax.axhline(0, color=PALE, linewidth=0.6, zorder=0)


def note(ax: Axes, *sentences: str) -> None:
    """Small print over the axes on what was left out. It leaves the title to the caller."""
    size = font(ax, 8.33)
    width = min(72, int(room(ax) * 95 / size))
    if text := "\n".join(textwrap.fill(sentence, width) for sentence in sentences if sentence):
        ax.set_title(text, loc="left", fontsize=size, color=GREY, wrap=True)


def legend(
    ax: Axes,
    entries: Sequence[tuple[Artist, str]],
    titles: Sequence[str] = (),
    inches: float | None = None,
) -> None:
    """A legend where it hides nothing, if the figure's layout makes room for one outside the axes.

    That is beside them, or in a narrow figure below, where it may be so many `inches` wide.
    """
    labels = distinct([label for _, label in entries], name_length(ax))
    look: dict[str, Any] = {"frameon": False, "fontsize": font(ax, 8.33), "alignment": "left"}
    look |= {"title": "\n".join(map(plain, titles)) or None, "title_fontsize": font(ax, 10)}
    if ax.name == "3d":  # A cube leaves its left corner free.
        look |= {"loc": "upper left", "bbox_to_anchor": (-0.14, 1)}
    elif ax.figure.figure.get_layout_engine() is None:
        look |= {"loc": "best", "frameon": True, "edgecolor": "none"}
    elif is_narrow(ax):
        ticks = ax.xaxis.get_tightbbox() or ax.bbox
        drop = (ticks.y0 - ax.bbox.y0) / ax.figure.dpi
        below = offset_copy(ax.transAxes, ax.figure.figure, y=drop)
        each = (0.62 * max(map(len, labels)) + 2.2) * look["fontsize"] / 72
        look |= {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": below}
        look |= {"ncols": max(1, int((inches or room(ax) - 0.6) / each)), "labelspacing": 0.3}
        look |= {"handlelength": 1, "handletextpad": 0.4, "columnspacing": 0.8, "borderpad": 0}
    else:
        look |= {"loc": "upper left", "bbox_to_anchor": (1.0, 1)}
    box = ax.legend([handle for handle, _ in entries], [" "] * len(entries), **look)
    # Set afterwards, because Matplotlib hides an entry that starts with an underscore.
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(plain(label, 60))

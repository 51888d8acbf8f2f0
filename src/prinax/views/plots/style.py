"""What all plots share: colours, axes, the choice of components and safe text."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from prinax.analysis.rotate import Rotation
from prinax.core.plugin import PLOTS
from prinax.errors import PrinaxError
from prinax.model import Model, fitted
from prinax.views.words import percent, short

# For colour-blind readers: Okabe and Ito's palette, then eight more for many groups.
PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#222222", "#F0E442",
    "#882255", "#999933", "#332288", "#99DDBB", "#663300", "#FFAABB", "#225522", "#AA4499",
)  # fmt: skip
BLUE, RED, INK = PALETTE[0], PALETTE[5], PALETTE[6]
GREY, PALE = "#666666", "#BBBBBB"
SIZE, WIDE = (6.8, 5.2), (9.0, 4.8)  # inches
MANY_MARKS = 2_000  # beyond this, a vector file holds the marks as an image

Component = int | str
"""An index from 0, as in `Model.flip`, or a name such as "PC1"."""


def plain(text: object, most: int = 28) -> str:
    """Text from the data, short, and with no dollar sign left to start a formula."""
    return short(text, most).replace("$", r"\$")


def axes(ax: Axes | None, size: tuple[float, float] = SIZE, **keywords: Any) -> Axes:
    """The caller's axes or those of a new figure, without the top and right of their frame."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(figsize=size, layout="constrained").add_subplot(**keywords)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def two_panels(ax: Axes | Sequence[Axes] | None, stacked: bool) -> tuple[Axes, Axes]:
    """The caller's pair of axes, or two that share the place of one."""
    if ax is None or isinstance(ax, Axes):
        whole = axes(ax, WIDE)
        place, figure = whole.get_subplotspec(), whole.figure
        if place is None:
            raise PrinaxError("This plot has two panels. Pass a pair of axes as ax=.")
        whole.remove()
        grid = place.subgridspec(1 + stacked, 2 - stacked)
        ax = [figure.add_subplot(grid[index]) for index in range(2)]
    if len(ax) != 2:
        raise PrinaxError(f"This plot has two panels, but ax= has {len(ax)} axes.")
    return axes(ax[0]), axes(ax[1])


def as_model(model: Any) -> Model:
    """A Model, or the one inside a fitted estimator or a monitor."""
    if isinstance(model, Rotation):  # Its `model` is the unrotated one.
        raise PrinaxError("Of a rotation, only plot.loadings can be drawn. Pass the model itself.")
    return fitted(getattr(model, "model", model), PLOTS)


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
    return f"PC{index + 1} ({percent(model.explained_variance_ratio[index])} of the variance)"


def cross(ax: Axes, horizontal: bool = True) -> None:
    """Faint lines through the origin."""
    ax.axvline(0, color=PALE, linewidth=0.6, zorder=0)
    if horizontal:
        ax.axhline(0, color=PALE, linewidth=0.6, zorder=0)


def note(ax: Axes, *sentences: str) -> None:
    """Small print over the axes on what was left out. It leaves the title to the caller."""
    if text := "\n".join(textwrap.fill(sentence, 72) for sentence in sentences if sentence):
        ax.set_title(text, loc="left", fontsize="small", color=GREY)


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]], title: str = "") -> None:
    """A legend beside the axes, where it hides nothing, if the figure's layout makes room there."""
    # A cube leaves its left corner free.
    beside = {"loc": "upper left", "bbox_to_anchor": (-0.14 if ax.name == "3d" else 1.0, 1)}
    inside = {"loc": "best", "frameon": True, "edgecolor": "none"}
    has_room = ax.name == "3d" or ax.figure.figure.get_layout_engine() is not None
    look: dict[str, Any] = {"frameon": False, **(beside if has_room else inside)}
    handles, blanks = [handle for handle, _ in entries], [" "] * len(entries)
    look |= {"title": plain(title) or None, "fontsize": "small", "alignment": "left"}
    box = ax.legend(handles, blanks, **look)
    # Set afterwards, because Matplotlib hides an entry that starts with an underscore.
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set_text(plain(label))

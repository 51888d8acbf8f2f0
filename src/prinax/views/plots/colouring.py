"""A column as colours: a few categories, a range of numbers, or dates."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from prinax.analysis.amounts import PROBED, are_codes, as_amounts, cell_text
from prinax.core import Array
from prinax.errors import PrinaxError
from prinax.schema.names import identifying
from prinax.storage.beside import in_row_order
from prinax.views.plots.style import PALE, PALETTE
from prinax.views.rows import Picked

MOST_CATEGORIES = len(PALETTE)
COMMONEST = 7  # of more categories, so many keep a colour of their own
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
OTHERS = "#999999"
UNGROUPED = OTHERS, PALE  # the colours of the rare categories together, and of gaps


class Group(NamedTuple):
    name: str
    color: str
    marker: str


class Colouring(NamedTuple):
    """`values` are indices into `groups`; or, without groups, floats or dates with gaps."""

    title: str
    values: Array
    groups: tuple[Group, ...] = ()
    lumped: bool = False  # there were too many categories, so the rare ones share a colour
    colormap: Any = "viridis"  # without groups


def colouring(rows: Picked, color: Any, name: str = "color") -> Colouring | None:
    """From a column's name, or from a value for each row of the data."""
    if color is None:
        return None
    if isinstance(color, str):
        return classify(color, rows.column(color))
    cells = in_row_order(color, rows.given, name)
    if cells.shape != (rows.given.n_rows or len(np.atleast_1d(cells)),):
        raise PrinaxError(
            f"{name} has the shape {cells.shape}: give a column's name, or one value for each "
            f"of the {rows.given.n_rows or 0:,} rows."
        )
    title = getattr(color, "name", None)
    return classify("" if title is None else str(title), cells[rows.places])


def label_colourings(rows: Picked) -> list[Colouring]:
    """One for each label, except those that only name the rows."""
    found = (classify(name, cells) for name, cells in rows.labels.items() if not names_rows(cells))
    return [colours for colours in found if len(colours.groups) != 1]


def names_rows(cells: Array) -> bool:
    if len(cells) <= MOST_CATEGORIES // 2 or as_amounts(cells[:PROBED]) is not None:
        return False
    return identifying(cells)


def most_natural(colourings: Sequence[Colouring]) -> Colouring | None:
    """The first that puts the rows into a few groups, or else the first of dates."""
    grouped = (c for c in colourings if not c.lumped and 1 < len(c.groups) <= len(c.values) / 2)
    return next(grouped, next((c for c in colourings if c.values.dtype.kind == "M"), None))


def classify(title: str, cells: Array) -> Colouring:
    amounts = as_amounts(cells)
    if amounts is None:
        return _grouped(title, [cell_text(cell) for cell in cells.tolist()])
    if not are_codes(amounts):
        return Colouring(title, amounts)
    return _grouped(title, [cell_text(cell) for cell in cells], amounts)


def _grouped(title: str, texts: list[str], amounts: Array | None = None) -> Colouring:
    names = np.array(sorted(set(texts)), object)
    places = {name: place for place, name in enumerate(names)}
    codes = np.array([places[text] for text in texts])
    _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
    named = np.flatnonzero(names != "")
    own = named
    if lumped := len(named) > MOST_CATEGORIES:
        own = np.sort(named[np.argsort(-counts[named], kind="stable")[:COMMONEST]])
    paints = list(PALETTE)
    if amounts is not None:
        own = own[np.argsort(amounts[firsts[own]])]
        if len(own) > 2:  # Colours that run from dark to light show the order.
            paints = list(map(to_hex, colormaps["viridis"](np.linspace(0, 0.88, len(own)))))
    groups = list(map(Group, names[own], paints, cycle(MARKERS)))
    index = np.full(len(names), len(groups))
    index[own] = np.arange(len(own))
    if lumped:
        groups.append(Group(f"{len(named) - len(own):,} others", OTHERS, "o"))
    if len(named) < len(names):
        index[names == ""] = len(groups)
        groups.append(Group("(missing)", PALE, "X"))
    return Colouring(title, index[codes], tuple(groups), lumped)

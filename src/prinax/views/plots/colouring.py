"""A column as colours: a few categories, a range of numbers, or dates."""

import re
from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from prinax.core import FLOAT64, Array
from prinax.errors import PrinaxError
from prinax.schema.names import identifying, is_absent
from prinax.storage.beside import in_row_order
from prinax.views.plots.style import PALE, PALETTE
from prinax.views.rows import Picked

MOST_CATEGORIES = len(PALETTE)
COMMONEST = 7  # of more categories, so many keep a colour of their own
# The first group is the local time, without its zone.
ISO_DATE = re.compile(r"(\d{4}-\d\d(-\d\d([T ]\d\d:\d\d(:[\d.]+)?)?)?)(Z|[+-]\d\d:\d\d)?")
PROBED = 50  # cells, which settle most columns without a look at the others
MARKERS = ("o", "s", "^", "D", "v", "P", "X")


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


def colouring(rows: Picked, color: Any) -> Colouring | None:
    """From a column's name, or from a value for each row of the data."""
    if color is None:
        return None
    if isinstance(color, str):
        return classify(color, rows.column(color))
    cells = in_row_order(color, rows.given, "color")
    if cells.shape != (rows.given.n_rows or len(np.atleast_1d(cells)),):
        raise PrinaxError(
            f"color has the shape {cells.shape}: give a column's name, or one value for each "
            f"of the {rows.given.n_rows or 0:,} rows."
        )
    title = getattr(color, "name", None)
    return classify("" if title is None else str(title), cells[rows.places])


def label_colourings(rows: Picked) -> list[Colouring]:
    """One for each label, except those that only name the rows."""
    found = (classify(name, cells) for name, cells in rows.labels.items() if not _names(cells))
    return [colours for colours in found if len(colours.groups) != 1]


def _names(cells: Array) -> bool:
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
        return _grouped(title, [_text(cell) for cell in cells.tolist()])
    known = np.unique(amounts[~np.isnan(amounts)])
    # A few whole numbers that repeat, such as the digits 0 to 9, are codes and not amounts.
    few = len(known) <= min(MOST_CATEGORIES, max(3, len(cells) // 2))
    if not few or (amounts.dtype.kind == "f" and (known % 1).any()):
        return Colouring(title, amounts)
    return _grouped(title, [_text(cell) for cell in cells], amounts)


def as_amounts(cells: Array) -> Array | None:
    """The cells as floats or as dates, where all of them are the one or the other."""
    if cells.dtype.kind == "M":
        return cells
    if cells.dtype.kind in "biuf":
        amounts = cells.astype(FLOAT64)
    else:
        if len(cells) > PROBED and as_amounts(cells[:PROBED]) is None:
            return None
        texts = [_text(cell) for cell in cells.tolist()]
        try:
            if all(not text or ISO_DATE.fullmatch(text) for text in texts):
                return np.array([ISO_DATE.sub(r"\1", text) for text in texts], "datetime64[s]")
            amounts = np.array([float(text or "NaN") for text in texts])
        except ValueError:
            return None
    return np.where(np.isfinite(amounts), amounts, np.nan)


def _text(cell: object) -> str:
    """A cell as text, which is empty for any library's missing value."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else f"{cell:.15g}"
    if isinstance(cell, np.datetime64):
        return "" if np.isnat(cell) else str(np.datetime_as_string(cell, "auto"))
    return "" if is_absent(cell) else str(cell)


def _grouped(title: str, texts: list[str], amounts: Array | None = None) -> Colouring:
    names = np.array(sorted(set(texts)), object)
    places = {name: place for place, name in enumerate(names)}
    codes = np.array([places[text] for text in texts])
    _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
    named = np.flatnonzero(names != "")
    own = named
    if lumped := len(named) > MOST_CATEGORIES:
        own = np.sort(named[np.argsort(-counts[named], kind="stable")[:COMMONEST]])
    if amounts is not None:
        own = own[np.argsort(amounts[firsts[own]])]
    groups = list(map(Group, names[own], PALETTE, cycle(MARKERS)))
    index = np.full(len(names), len(groups))
    index[own] = np.arange(len(own))
    if lumped:
        groups.append(Group(f"{len(named) - len(own):,} others", "#999999", "o"))
    if len(named) < len(names):
        index[names == ""] = len(groups)
        groups.append(Group("(missing)", PALE, "X"))
    return Colouring(title, index[codes], tuple(groups), lumped)

"""The corner of a large table, with digits that suit its numbers."""

import math
from collections.abc import Sequence

import numpy as np

from prinax.core import Array
from prinax.results.labelled import Table
from prinax.views.words import distinct, short


def corner(
    cells: Sequence[Sequence[str]],
    rows: Sequence[object],
    columns: Sequence[object],
    shape: tuple[int, int] = (0, 0),
) -> Table:
    """The first cells of a table of this shape, with dots for the rest."""
    names = [short(name, 22) for name in rows[: len(cells)]]
    titles = distinct(columns[: len(cells[0])], 14)
    body = dict(zip(titles, map(list, zip(*cells, strict=True)), strict=True))
    if shape[1] > len(titles):
        body[f"+{shape[1] - len(titles):,} more"] = ["…"] * len(names)
    if shape[0] > len(names):
        names.append(f"+{shape[0] - len(names):,} more")
        body = {title: [*column, "…"] for title, column in body.items()}
    return Table(names, body)


def figures(values: Array, sizes: Array | float | None = None) -> list[list[str]]:
    """A matrix as text. The decimals of each column suit its size, so its points line up."""
    if sizes is None:
        sizes = np.abs(values).max(axis=0)
    patterns = [_pattern(size) for size in np.broadcast_to(sizes, values.shape[1:])]
    return [[format(*pair) for pair in zip(row, patterns, strict=True)] for row in values.tolist()]


def _pattern(size: float) -> str:
    if size and not 1e-4 <= size < 1e12:
        return "z.3e"
    power = math.floor(math.log10(size * (1 + 1e-9) or 1))
    return f"z.{max(0, 4 - power - (power < 0))}f"

"""Steps made of sentences, formulas and tables, for a terminal and for a notebook."""

import math
import shutil
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from html import escape
from typing import NamedTuple

import numpy as np

from prinax.core.arrays import Array
from prinax.errors import printable
from prinax.results.labelled import Table
from prinax.views.words import distinct, short


class Formula(NamedTuple):
    """A line of arithmetic, which holds no text from the data."""

    text: str

    def __str__(self) -> str:
        return self.text.replace("-", "−")


Part = str | Table | Formula


class Section(NamedTuple):
    title: str
    parts: list[Part]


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


def as_text(steps: Sequence[Section]) -> str:
    width = min(shutil.get_terminal_size().columns, 100)
    paragraphs = []
    for step in steps:
        paragraphs.append(f"{step.title}\n{'-' * len(step.title)}")
        for part in step.parts:
            if isinstance(part, Table):
                pieces = _within(part, width - 4)
                paragraphs += [textwrap.indent(piece.as_text(), " " * 4) for piece in pieces]
            elif isinstance(part, Formula):
                paragraphs.append(textwrap.indent(textwrap.fill(str(part), width - 4), " " * 4))
            else:
                paragraphs.append(textwrap.fill(printable(part), width, break_on_hyphens=False))
    return "\n\n".join(paragraphs)


def _within(table: Table, width: int) -> list[Table]:
    """The table in as many pieces as it takes to fit the terminal, each with the row names."""
    longest = max(map(len, table.as_text().splitlines()))
    columns = list(table.columns.items())
    if longest <= width or len(columns) == 1:
        return [table]
    halves = columns[: (len(columns) + 1) // 2], columns[(len(columns) + 1) // 2 :]
    return [part for half in halves for part in _within(replace(table, columns=dict(half)), width)]


def as_html(steps: Sequence[Section]) -> str:
    def html(part: Part) -> str:
        if isinstance(part, Formula):
            return f"<pre>{escape(str(part))}</pre>"
        return f"<p>{escape(printable(part))}</p>" if isinstance(part, str) else part.as_html()

    body = "".join(f"<h4>{step.title}</h4>{''.join(map(html, step.parts))}" for step in steps)
    # The classes stop a notebook from typesetting dollar signs in names.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'

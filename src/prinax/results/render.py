"""Headings, sentences, formulas and tables, as text for a terminal and as HTML for a notebook."""

import textwrap
from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple, Protocol

from prinax.errors import printable


class Tabular(Protocol):
    @property
    def prose(self) -> bool: ...

    def cells(self) -> list[list[str]]: ...


class Title(NamedTuple):
    text: str


class Formula(NamedTuple):
    """A line of arithmetic, which holds no text from the data."""

    text: str

    def __str__(self) -> str:
        return self.text.replace("-", "−")


Passage = str | Title | Formula | Tabular


def as_text(parts: Sequence[Passage], width: int | None = None) -> str:
    """A line for each part; or, within a `width`, paragraphs with tables and formulas set in."""

    def text(part: Passage) -> Iterator[str]:
        if isinstance(part, Title):
            yield f"{part.text}\n{'-' * len(part.text)}"
        elif isinstance(part, str):
            safe = printable(part)
            yield textwrap.fill(safe, width, break_on_hyphens=False) if width else safe
        elif isinstance(part, Formula):
            yield textwrap.indent(textwrap.fill(str(part), (width or 100) - 4), " " * 4)
        elif width:
            yield from (textwrap.indent(x, " " * 4) for x in _within(part.cells(), width - 4))
        else:
            yield _aligned(part.cells(), part.prose)

    return ("\n\n" if width else "\n").join(piece for part in parts for piece in text(part))


def _aligned(lines: list[list[str]], prose: bool = False) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    widths = [*widths[:-1], 0] if prose else widths
    padded = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in lines)
    return "\n".join("  ".join(line).rstrip() for line in padded)


def _within(lines: list[list[str]], width: int) -> list[str]:
    """A table in as many pieces as it takes to fit the terminal, each with the row names."""
    text, half = _aligned(lines), len(lines[0]) // 2 + 1
    if max(map(len, text.splitlines())) <= width or len(lines[0]) <= 2:
        return [text]
    halves = [line[:half] for line in lines], [line[:1] + line[half:] for line in lines]
    return [piece for part in halves for piece in _within(part, width)]


def as_html(parts: Sequence[Passage]) -> str:
    def line(cells: list[str], tag: str) -> str:
        rest = "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells[1:])
        return f"<tr><th>{escape(cells[0])}</th>{rest}</tr>"

    def html(part: Passage) -> str:
        if isinstance(part, str):
            return f"<p>{escape(printable(part))}</p>"
        if isinstance(part, Title):
            return f"<h4>{escape(part.text)}</h4>"
        if isinstance(part, Formula):
            return f"<pre>{escape(str(part))}</pre>"
        header, *rows = part.cells()
        body = "".join(line(row, "td") for row in rows)
        return f"<table><thead>{line(header, 'th')}</thead><tbody>{body}</tbody></table>"

    # The classes stop a notebook from typesetting dollar signs in names.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(html, parts))}</div>'

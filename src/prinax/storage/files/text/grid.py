"""A table of text cells held in memory: a small file, a sheet, or a file to be transposed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from prinax.errors import PrinaxError, announce, option
from prinax.options import ReadOptions, Wanted
from prinax.schema import cells as cell
from prinax.schema.roles import Role
from prinax.schema.text import TRUTHS, text_roles
from prinax.storage.files.limits import check_width
from prinax.storage.files.part import Batch, Part, row_spans
from prinax.storage.files.text.layout import Layout, Rows, find_layout, is_blank, no_rows


@dataclass
class Cells:
    """Rows of text laid end to end, with the number of the line that each came from."""

    text: pl.Series
    width: int
    lines: np.ndarray

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self, start: int, stop: int) -> "Cells":
        text = self.text[start * self.width : stop * self.width]
        return Cells(text, self.width, self.lines[start:stop])

    def top(self) -> "Cells":
        return self.rows(0, max(50, 200_000 // self.width))

    def lists(self) -> list[list[str]]:
        text = self.text.fill_null("").to_list()
        return [text[at : at + self.width] for at in range(0, len(text), self.width)]

    def columns(self, positions: Sequence[int]) -> pl.Series:
        if list(positions) == list(range(self.width)):
            return self.text
        index = np.arange(len(self))[:, None] * self.width + np.array(positions, dtype=np.int64)
        return self.text.gather(index.ravel())

    def without_blanks(self) -> "Cells":
        if not cell.are_blank(self.columns([self.width - 1])).any():
            return self
        keep = ~cell.are_blank(self.text).reshape(-1, self.width).all(axis=1)
        text = self.text.filter(pl.Series(keep.repeat(self.width)))
        return Cells(text, self.width, self.lines[keep])


def even_rows(rows: Rows, lines: Sequence[int], kinds: Sequence[Role], place: str) -> Cells:
    """Drop blank rows, and refuse one with too few or too many fields."""
    width = len(kinds)
    needed = max((j + 1 for j, kind in enumerate(kinds) if kind is not Role.BLANK), default=0)
    kept = [i for i, row in enumerate(rows) if not is_blank(row)]
    for i in kept:
        row = rows[i]
        if len(row) < needed or not is_blank(row[width:]):
            raise PrinaxError(
                f"{place}, line {lines[i]}: found {len(row)} field{'s' * (len(row) > 1)} where "
                f"the table has {needed}. Correct the line, check {option('separator')}, or leave "
                f"out lines around the table with {option('skip_rows')} or {option('skip_footer')}."
            )
    return Cells(cell.flatten([rows[i] for i in kept], width), width, np.array(lines)[kept])


class TextPart(Part):
    """What streamed and in-memory text have in common."""

    options: ReadOptions
    decimal: str | None
    takes: Sequence[str] = "decimal", "header", "skip_rows", "skip_footer", "separator", "encoding"

    def inspect(self, top: Cells, header: Sequence[str] | None) -> None:
        """Settle the names, the kinds and the decimal mark from the first rows."""
        names = header and cell.as_labels(pl.Series(header)).fill_null("").to_list()
        self.set_names(names, top.width)
        self.kinds = text_roles(top.text, header, top.width, self.options["missing_values"])
        first = top.rows(0, 1000)
        truths = first.text.str.contains(r"(?i)^\s*(true|false)\s*$").fill_null(False).to_numpy()
        truths = truths.reshape(-1, top.width).sum(axis=0)
        self.truths = [j for j in self.numeric if truths[j] and _is_flag(first, j, truths[j])]
        texts = (j for j, kind in enumerate(self.kinds) if kind is Role.TEXT)
        self.units = {j: unit for j in texts if (unit := cell.common_unit(top.columns([j])))}
        for j, unit in self.units.items():
            self.kinds[j] = Role.NUMBER
            self.notices.append(f"{self.place}: read {self.names[j]!r} as numbers, in {unit}.")
        self.decimal = self.options["decimal"]
        if self.decimal is None:
            self.decimal, notices = self._decimal_mark(top, self.numeric)
            self.notices += notices
        self.description += ", decimal comma" * (self.decimal == ",")

    def late_decimal(self, cells: Cells, variables: Sequence[int]) -> str | None:
        """The decimal mark of a table whose first rows held only whole numbers."""
        decimal, notices = self._decimal_mark(cells, variables)
        announce(*notices)
        return decimal

    def _decimal_mark(self, cells: Cells, variables: Sequence[int]) -> tuple[str | None, list[str]]:
        implied = "," if self.options["separator"] == ";" else "."
        return cell.decimal_mark(self.bare(cells, variables), implied, self.place)

    def bare(self, cells: Cells, variables: Sequence[int]) -> pl.Series:
        """The cells of these columns, each without its column's unit, and true as 1."""
        text = cells.columns(variables)
        if self.truths:
            flags = pl.Series(np.tile(np.isin(variables, self.truths), len(cells)))
            words = text.str.strip_chars().str.to_lowercase().replace(TRUTHS)
            text = words.zip_with(flags, text)
        if self.units.keys().isdisjoint(variables):
            return text
        units = pl.Series([self.units.get(j, "") for j in variables])
        bare = pl.first().str.strip_chars().str.strip_suffix(pl.last())
        pairs = pl.DataFrame([text.alias("text"), units[np.arange(len(text)) % len(units)]])
        return pairs.select(bare).to_series()

    def numbers(
        self, cells: Cells, variables: Sequence[int], decimal: str, where: Callable[[int, int], str]
    ) -> cell.Floats:
        text = self.bare(cells, variables)
        values, unread = cell.to_numbers(text, decimal, self.options["missing_values"])
        if unread.any():
            at = int(unread.argmax())
            row, j = at // len(variables), variables[at % len(variables)]
            raise cell.not_a_number(where(cells.lines[row], j), self.names[j], text[at], decimal)
        return values.reshape(len(cells), len(variables))

    def labels(self, cells: Cells, labels: Sequence[int]) -> pl.DataFrame:
        return pl.DataFrame({self.names[j]: cell.as_labels(cells.columns([j])) for j in labels})


def _is_flag(cells: Cells, column: int, truths: int) -> bool:
    """A stray true among numbers is a mistake."""
    return bool(truths > (cell.classify(cells.columns([column]))[0] == cell.Cell.NUMBER).sum())


class Grid(TextPart):
    def __init__(
        self,
        cells: Cells,
        layout: Layout,
        options: ReadOptions,
        place: str,
        description: str,
        unit: str = "line",
        source_lines: np.ndarray | None = None,
    ) -> None:
        """`source_lines` gives, in a transposed table, the line that each column came from."""
        if not len(cells):
            raise no_rows(place)
        self.cells, self.options, self.place, self.unit = cells, options, place, unit
        self.description, self.notices = description, layout.notices
        self.source_lines = source_lines
        self.n_rows = self.estimated_rows = len(cells)
        sample = cells if len(cells.text) <= 2_000_000 else cells.top()
        self.inspect(sample, layout.header)

    def _where(self, line: int, j: int) -> str:
        if self.source_lines is None:
            return f"{self.place}, {self.unit} {line}"
        return f"{self.place}, {self.unit} {self.source_lines[j]}, field {line}"

    def read(self, variables: Sequence[int], labels: Sequence[int]) -> Iterator[Batch]:
        decimal = self.decimal
        for start, stop in row_spans(len(self.cells), 4 * self.cells.width):
            cells = self.cells.rows(start, stop)
            decimal = decimal or self.late_decimal(cells, variables)
            values = self.numbers(cells, variables, decimal or ".", self._where)
            yield Batch(values, self.labels(cells, labels), stop / len(self.cells))

    def matrix(self, variables: Sequence[int]) -> cell.Floats:
        return np.concatenate([batch.values for batch in self.read(variables, [])])

    def locate(self, row: int) -> str:
        unit = self.unit if self.source_lines is None else "field"
        return f"{self.place}, {unit} {self.cells.lines[row]}"


def top_kinds(rows: Rows, layout: Layout, options: ReadOptions) -> list[Role]:
    """The kinds of the columns, judged by the rows that are sure to be data."""
    body = [row for row in rows[layout.start :] if not is_blank(row)]
    body = body[: max(50, 200_000 // layout.width)]
    text = cell.flatten(body, layout.width)
    found = cell.classify(text)[0].reshape(-1, layout.width)
    counts = (found == cell.Cell.NUMBER).sum(axis=1)
    solid = (counts >= np.max(counts) / 2).repeat(layout.width)
    text = text.filter(pl.Series(solid))
    return text_roles(text, layout.header, layout.width, options["missing_values"])


def transposed(
    cells: Cells,
    layout: Layout,
    options: ReadOptions,
    wanted: Wanted,
    place: str,
    description: str,
    unit: str = "line",
) -> Grid:
    """Turn a table whose variables are in rows. Its header then labels the rows."""
    if not len(cells):
        raise no_rows(place)
    text, lines = cells.text, cells.lines
    if layout.header is not None:
        text = pl.concat([pl.Series(layout.header, dtype=pl.String), text.alias("")])
        lines = np.concatenate([lines[:1] - 1, lines])
    check_width(len(lines), f"{place}, transposed,")
    order = np.arange(len(text), dtype=np.uint32).reshape(-1, cells.width).T.ravel()
    turned = Cells(text.rechunk().gather(order), len(lines), np.arange(1, cells.width + 1))
    turned = turned.without_blanks()
    top = turned.rows(0, max(12, 200_000 // turned.width))
    inner = options | {"header": None, "skip_rows": int(top.lines[0]) - 1}
    found = find_layout(top.lists(), top.lines.tolist(), inner, wanted, place)
    found.notices[:0] = layout.notices
    body = turned.rows(found.start, len(turned))
    grid = Grid(body, found, options, place, description, unit, lines)
    if layout.header is not None and grid.kinds[0] is Role.NUMBER:
        grid.kinds[0] = Role.INDEX
    grid.description += ", transposed"
    return grid

"""What the text of a cell means: a number, a gap or a word."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prinax.errors import PrinaxError, option
from prinax.options import ReadOptions
from prinax.schema.names import shorten

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

MISSING = ("na", "n/a", "#n/a", "nan", "null", "none", "<na>", "n.a.", "\\n", "--", *"?.-–—")

# Results that stand where a number should, and so must not turn their column into text.
_UNDER = r"(?:[<≤]=?\s*|b)(?:l?lo[dq]|m?dl)|blq|lo[dq]|n\.?d\.?|trace"
_FAILED = (
    rf"(?i)^(?:[<>≤≥~]=?\s*(?:[-+]?[\d.,]+(?:e[-+]?\d+)?|u?lo[dq])|{_UNDER}|#[a-z/0]+[!?]|#{{3,}})$"
)
UNKNOWN_LIMIT = 5e-324  # stands for <LOD until its column's smallest value is known
UNIT = (
    r"°.|[^\d\s_.,:;/+-]\S*/\S+|[kcdmµμunpMGh]?(?:m|g|s|[lL]|Pa|Hz|V|A|W|Wh|J|N|M|mol|bar)\^?[23²³]?"
    r"|[KCFhdt°‰]|deg.?[CF]?|min|sec|hr?s?|days?|years?|yrs?|pp[mbt]|rpm|psi|mmHg|k?cal|lbs?"
    r"|in|ft|mph|pH|a\.?u\.?|AU|dB|(?:wt|vol).?%"
)
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF)"
_TYPOGRAPHY = {chr(0xFF10 + digit): str(digit) for digit in range(10)} | {
    "．": ".", "，": ",", "－": "-", "−": "-", "–": "-", "’": "'",
    "\xa0": " ", "\u202f": " ", "\u2009": " ",
}  # fmt: skip


class NotANumberError(PrinaxError):
    """A cell of a variable that is neither a number nor a gap."""


class Cell(IntEnum):
    EMPTY = 0
    GAP = 1
    NUMBER = 2
    FAILED = 3
    WORD = 4


def flatten(rows: Sequence[Sequence[str]], width: int) -> pl.Series:
    """The cells row by row, each row cut or padded to `width`."""
    even = (row if len(row) == width else [*row, *[""] * width][:width] for row in rows)
    return pl.Series(list(chain.from_iterable(even)), dtype=pl.String)


def end_to_end(frame: pl.DataFrame) -> pl.Series:
    """The cells of a frame whose columns have one type, row by row."""
    flat: pl.Series = pl.concat([column.alias("") for column in frame], rechunk=True)
    return flat.gather(np.arange(len(flat)).reshape(frame.width, -1).T.ravel())


def to_numbers(cells: pl.Series, decimal: str, missing: Sequence[str] = ()) -> tuple[Floats, Mask]:
    """Return the cells' values, NaN for a gap, and a mask of those that are neither."""

    def plain(text: pl.Series) -> Floats:
        text = text if decimal == "." else text.str.replace_many([".", ","], ["!", "."])
        return text.cast(pl.Float64, strict=False).to_numpy(writable=True)

    if missing:
        cells = cells.set(cells.str.strip_chars().is_in(list(missing)).fill_null(False), "")
    # Each way of reading is slower than the one before, and gets only what that one left.
    values, unread = plain(cells), np.zeros(len(cells), dtype=bool)
    if not (rest := np.flatnonzero(np.isnan(values))).size:
        return values, unread
    text = cells.gather(rest).str.strip_chars().fill_null("")
    gaps = text.str.to_lowercase().is_in(["", *MISSING]).to_numpy()
    values[rest] = plain(text)
    unread[rest] = np.isnan(values[rest]) & ~gaps
    formatted = unread[rest] & text.str.contains(rf"^(?:\P{{L}}|{_CURRENCY})").to_numpy()
    if formatted.any():
        values[rest[formatted]] = _formatted(text.filter(formatted), decimal)
    return values, unread & np.isnan(values)


def _formatted(text: pl.Series, decimal: str) -> Floats:
    """Read numbers as spreadsheets display them: 1,234.5, (12), 5-, $5, 12%."""
    point, group = (r"\.", "[, ']") if decimal == "." else (",", "[. ']")
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    number = rf"^[-+]?(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?$"
    bare = (
        pl.first()
        .str.replace_many(_TYPOGRAPHY)
        .str.replace(rf"^([-+(]?){_CURRENCY} *", "${1}")
        .str.replace(rf" *(?:%|{_CURRENCY})(\)?)$", "${1}")
        .str.replace(r"^\((.+)\)$", "-${1}")
        .str.replace(r"^(.+)-$", "-${1}")
        .str.replace(r"[dD]([-+][0-9]+)$", "e${1}")  # Fortran's exponent
    )
    digits = pl.col("bare").str.replace_all(group, "").str.replace(",", ".", literal=True)
    value = pl.when(pl.col("bare").str.contains(number)).then(digits.cast(float, strict=False))
    read = text.to_frame().select(bare=bare, percent=pl.first().str.contains(r"%\)?$"))
    read = read.select("percent", value=value)
    return np.asarray(read["value"].to_numpy() / np.where(read["percent"].to_numpy(), 100, 1))


def are_blank(cells: pl.Series) -> Mask:
    return np.asarray(cells.str.strip_chars().fill_null("") == "")


def classify(cells: pl.Series, missing: Sequence[str] = ()) -> tuple[NDArray[np.int8], Floats]:
    """Return each cell's `Cell` kind and its value, under whichever decimal mark reads it."""
    values, unread = to_numbers(cells, ".", missing)
    kinds = np.where(np.isnan(values), Cell.GAP, Cell.NUMBER).astype(np.int8)
    if len(gaps := np.flatnonzero(kinds == Cell.GAP)):
        kinds[gaps[are_blank(cells.gather(gaps))]] = Cell.EMPTY
    rest = np.flatnonzero(unread)
    if rest.size:
        text = cells.gather(rest).str.strip_chars()
        values[rest], unread = to_numbers(text, ",")
        word = np.where(text.str.contains(_FAILED).to_numpy(), Cell.FAILED, Cell.WORD)
        kinds[rest] = np.where(unread, word, Cell.NUMBER)
    return kinds, values


def decimal_mark(cells: pl.Series, implied: str, place: str) -> tuple[str | None, list[str]]:
    """Return the mark that the cells use, if any, and a notice if they leave it in doubt."""
    if implied == "." and not cells.str.contains(",", literal=True).any():
        return ("." if cells.str.contains(".", literal=True).any() else None), []
    marked = cells.filter(cells.str.contains("[.,]"))
    point, comma = (~np.isnan(to_numbers(marked, mark)[0]) for mark in ".,")
    votes = int((point & ~comma).sum()), int((comma & ~point).sum())
    if votes[0] != votes[1]:
        return ("." if votes[0] > votes[1] else ","), []
    if not (point & comma).any():
        return (implied if votes[0] else None), []
    example = marked.filter(pl.Series(point & comma))[:1]
    return implied, [
        f"{place}: {example[0].strip()!r} can be read in two ways, and was read as "
        f"{to_numbers(example, implied)[0][0]:.10g}. If that is wrong, pass "
        f"{option('decimal', other_mark(implied))}."
    ]


def common_unit(cells: pl.Series) -> str:
    """The unit behind most of a column's numbers, as in 12.5 kg, or "" if they are no measurements.

    A few whole numbers, such as doses of 5 mg and 10 mg, are categories. Seat 12A is a label.
    """
    cells = cells.str.strip_chars().filter(cells.str.contains(r"\d"))
    found = cells.str.extract_groups(rf"^([-+−]?[\d.,]*\d)(\s*)({UNIT})$").struct.unnest()
    number, space, unit = found.drop_nulls().get_columns()
    if 2 * len(unit) <= len(cells):
        return ""
    commonest: str = unit.mode().sort()[0]
    if 4 * (unit == commonest).sum() < len(unit):  # Each has its own, so they are names.
        return ""
    whole = not number.str.contains("[.,]").any()
    coded = len(commonest) == 1 and (space == "").all()
    return "" if number.n_unique() < (10 if whole else 3) or (whole and coded) else commonest


def other_mark(decimal: str) -> str:
    return "," if decimal == "." else "."


def half_limits(cells: pl.Series, decimal: str) -> Floats:
    """0.25 for <0.5, `UNKNOWN_LIMIT` for <LOD, and NaN for any other cell."""
    cells = cells.str.strip_chars()
    limits = to_numbers(cells.str.extract(r"^[<≤]=?(.+)$"), decimal)[0]
    unknown = cells.str.contains(rf"(?i)^(?:{_UNDER})$").fill_null(False).to_numpy()
    return np.where(limits > 0, limits / 2, np.where(unknown, UNKNOWN_LIMIT, np.nan))


def read_numbers(cells: pl.Series, decimal: str, options: ReadOptions) -> tuple[Floats, int | None]:
    """The cells' values, and the place of the first that has none and is no gap."""
    values, unread = to_numbers(cells, decimal, options["missing_values"])
    if options["half_limit"] and unread.any():
        values[unread] = half_limits(cells.filter(pl.Series(unread)), decimal)
        unread &= np.isnan(values)
    return values, int(unread.argmax()) if unread.any() else None


def not_a_number(place: str, column: str, cell: str, decimal: str) -> PrinaxError:
    cell = cell.strip()
    found, alone = f"{place}, column {shorten(column)!r}: {shorten(cell)!r}", pl.Series([cell])
    if not to_numbers(alone, other_mark(decimal))[1][0]:
        return NotANumberError(
            f"{found} does not fit the decimal mark {decimal!r} of the others. Correct the cell, "
            f"or pass {option('decimal', other_mark(decimal))}."
        )
    if half_limits(alone, decimal)[0] > 0:
        return NotANumberError(
            f"{found} is not a number, but says that one is under a limit. It is small, not "
            f"missing: {option('half_limit', True)} gives such cells half of the limit."
        )
    return NotANumberError(
        f"{found} is not a number. Correct the cell, count it as a gap with "
        f"{option('missing_values')}, or make the column a label with {option('labels')}."
    )


def guard_formulas(text: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    number = text.str.contains(r"^[-+][0-9.,]+(?:[eE][-+]?[0-9]+)?$")
    risky = text.str.contains(r"(?s)^'*\s*[=+\-@].") & ~number
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(text.name)


def as_labels(text: pl.Series) -> pl.Series:
    """Cells as labels: without padding or `guard_formulas`' apostrophe, and null where empty."""
    text = text.str.strip_chars().str.replace(r"(?s)^'('*\s*[=+\-@].)", "${1}")
    return text.set((text == "").fill_null(False), None)

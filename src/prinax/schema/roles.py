"""Which columns hold measurements, and which only label the rows."""

import re
from collections.abc import Sequence
from enum import Enum

import numpy as np
import polars as pl

from prinax.schema.cells import Cell, Floats, classify


class Role(Enum):
    NUMBER = "number"
    TEXT = "text"
    DATE = "date"
    INDEX = "index"
    IDENTIFIER = "identifier"
    BLANK = "blank"  # no name and no values, as a separator at the end of each line leaves


DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b|\d{4}-\d\d(-\d\dT|$)|\d{4}[- ]?[QM]\d\d?$|\d\d?/\d{4}$"
    r"|\d\d?:\d\d|(\d\d?[- ])?(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*[- ]\d"
)
_INDEX_NAME = re.compile(r"|Unnamed: \d+|__index_level_\d+__|rownames|\.\.\.1")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?id|id[\W_].*|zip|zip.?code|post.?code)|.*[a-z](Id|ID)")
_COUNTER_NAME = re.compile(
    r"(?i)#|index|idx|key|(.*[\W_])?(no|nr|num|number|code)\.?|row|obs|observation|sample|subject"
    r"|patient|participant|case|run|record|specimen"
)
_DATE_NAME = re.compile(r"(?i)(.*[\W_])?(date|datum|fecha|datetime|timestamp)")
_TIME_NAME = re.compile(r"(?i)(time|year|month|week|day|epoch)( ?[(\[].*)?")


def column_kinds(
    cells: pl.Series, header: Sequence[str] | None, width: int, missing: Sequence[str] = ()
) -> list[Role]:
    """Judge each column by its name and by `cells`, the first rows of the table end to end."""
    flat, flat_values = classify(cells, missing)
    kinds, values = flat.reshape(-1, width), flat_values.reshape(-1, width)
    words, empty = (kinds == Cell.WORD).any(axis=0), (kinds == Cell.EMPTY).all(axis=0)
    numbers = kinds == Cell.NUMBER
    whole = numbers.any(axis=0) & ((values == np.floor(values)) | ~numbers).all(axis=0)
    # Leading zeros, or more digits than a float keeps, mark a code.
    coded = cells.str.contains(r"^\s*(0[0-9]+|[0-9]{17,})\s*$").fill_null(False).to_numpy()
    codes = whole & coded.reshape(-1, width).any(axis=0)
    first = int(np.argmin(empty))

    def judge(j: int) -> Role:
        name = header[j].strip() if header else ""
        if empty[j]:
            return Role.NUMBER if name else Role.BLANK
        if words[j] and not _mostly_numbers(text := cells.gather_every(width, j), kinds[:, j]):
            found = text.filter(pl.Series(kinds[:, j] == Cell.WORD))[:20]
            return Role.DATE if all(DATE.match(cell.strip()) for cell in found) else Role.TEXT
        if header and (name or j == first) and _INDEX_NAME.fullmatch(name):
            return Role.INDEX
        if _DATE_NAME.fullmatch(name) or (_TIME_NAME.fullmatch(name) and _ordered(values[:, j])):
            return Role.DATE
        if whole[j] and (codes[j] or _identifies(name, values[:, j], j == first)):
            return Role.IDENTIFIER
        return Role.NUMBER

    return [judge(j) for j in range(width)]


def _mostly_numbers(text: pl.Series, kinds: np.ndarray) -> bool:
    """Whether the words are strays among numbers, to be reported, or the column is text."""
    word = kinds == Cell.WORD
    number = (kinds == Cell.NUMBER) | (kinds == Cell.FAILED)
    if number.sum() >= word.sum():
        return True
    return text.filter(pl.Series(number)).n_unique() > 2 * text.filter(pl.Series(word)).n_unique()


def _ordered(values: Floats) -> bool:
    if len(values) < 4 or not np.isfinite(values).all():
        return False
    return bool((values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all())


def _identifies(name: str, values: Floats, leads: bool) -> bool:
    if _ID_NAME.fullmatch(name):
        return True
    if not leads and not _COUNTER_NAME.fullmatch(name):
        return False
    counts = values[0] in (0, 1) and np.array_equal(values, values[0] + np.arange(len(values)))
    if _COUNTER_NAME.fullmatch(name):
        return counts or _ordered(values) or (leads and len(set(values)) == len(values) >= 10)
    return counts and len(values) >= 20

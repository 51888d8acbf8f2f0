"""Columns whose cells are text: their roles, and their numbers."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from prinax.options import ReadOptions
from prinax.schema.cells import Cell, Floats, classify, not_a_number, read_numbers
from prinax.schema.names import is_absent
from prinax.schema.roles import DATE, Role, is_telling, judged_rows, number_role

TRUTHS = {"true": "1", "false": "0"}


def text_roles(
    cells: pl.Series, header: Sequence[str] | None, width: int, missing: Sequence[str] = ()
) -> list[Role]:
    """Judge each column by its name and by `cells`, the first rows of the table end to end."""
    kinds, values = (flat.reshape(-1, width) for flat in classify(cells, missing))
    words, empty = (kinds == Cell.WORD).any(axis=0), (kinds == Cell.EMPTY).all(axis=0)
    whole = ((values == np.floor(values)) | (kinds != Cell.NUMBER)).all(axis=0)
    # Leading zeros, or more digits than a float keeps, mark a code.
    codes = whole
    if whole.any():
        coded = cells.str.contains(r"^\s*(0[0-9]+|[0-9]{17,})\s*$").fill_null(False).to_numpy()
        codes = whole & coded.reshape(-1, width).any(axis=0)
    first, head = int(np.argmin(empty)), values[: judged_rows(width)]

    def judge(j: int) -> Role:
        name = header[j].strip() if header else None
        if empty[j]:
            return Role.NUMBER if name else Role.BLANK
        if words[j] and not _mostly_numbers(text := cells.gather_every(width, j), kinds[:, j]):
            found = text.filter(pl.Series(kinds[:, j] == Cell.WORD)).str.strip_chars()
            if found.str.to_lowercase().is_in(list(TRUTHS)).all():
                return Role.NUMBER
            return Role.DATE if all(map(DATE.match, found[:20])) else Role.TEXT
        telling = j == first or (name and is_telling(name))
        role = number_role(name, head[:, j], j == first) if telling else Role.NUMBER
        return Role.IDENTIFIER if codes[j] and role is Role.NUMBER else role

    odd = (words | empty | codes | (np.arange(width) == first)).tolist()
    names = zip(odd, header or [""] * width, strict=True)
    return [
        judge(j) if x or (name and is_telling(name)) else Role.NUMBER
        for j, (x, name) in enumerate(names)
    ]


def _mostly_numbers(text: pl.Series, kinds: np.ndarray) -> bool:
    """Whether the words are strays among numbers, to be reported, or the column is text."""
    word = kinds == Cell.WORD
    number = (kinds == Cell.NUMBER) | (kinds == Cell.FAILED)
    if number.sum() >= word.sum():
        return True
    return text.filter(pl.Series(number)).n_unique() > 2 * text.filter(pl.Series(word)).n_unique()


def as_series(name: str, cells: np.ndarray) -> pl.Series:
    """A column of any library as polars holds it. Objects become text, and their gaps nulls."""
    if cells.dtype.kind in "Mm":
        return pl.Series(name, cells.astype(f"{cells.dtype.kind}8[us]"))
    if cells.dtype != object:
        return pl.Series(name, cells, nan_to_null=True)
    return pl.Series(name, [None if is_absent(x) else str(x) for x in cells.tolist()], pl.String)


def as_frame(columns: dict[str, np.ndarray]) -> pl.DataFrame:
    return pl.DataFrame([as_series(*column) for column in columns.items()])


def parsed(text: pl.Series, locate: Callable[[int], str], options: ReadOptions) -> Floats:
    """The numbers of one column that was stored as text."""
    decimal = options["decimal"] or "."
    values, bad = read_numbers(text, decimal, options)
    if bad is not None:
        raise not_a_number(locate(bad), text.name, text[bad], decimal)
    return values

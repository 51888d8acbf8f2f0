"""Lines of very many numbers. polars pays for each column, so it gets them all as one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

WIDE = 200  # columns


def count_of(data: bytes | memoryview, character: str) -> int:
    """`bytes.count`, several times faster."""
    codes, step = np.frombuffer(data, np.uint8), 2**18
    pieces = (codes[at : at + step] for at in range(0, len(codes), step))
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in pieces)


def parse_wide(
    data: bytes, separator: str, width: int, variables: Sequence[int], **how: Any
) -> tuple[np.ndarray, bytes] | None:
    """The numbers of adjacent columns, and the lines with one field in their place.

    None where the lines need a closer look.
    """
    before, after = variables[0], width - 1 - variables[-1]
    mark, view, start = separator.encode(), memoryview(data), 0
    numbers, rests = list[Any](), list[bytes]()
    while (end := data.find(b"\n", start)) >= 0:
        if count_of(view[start:end], separator) != width - 1:
            return None
        left, right = start, end - (data[end - 1] == ord("\r"))
        for _ in range(before):
            left = data.index(mark, left) + 1
        for _ in range(after):
            right = data.rindex(mark, left, right)
        numbers.append(view[left:right])
        rests.append(data[start:left] + b"0" + data[right : end + 1])
        start = end + 1
    joined = mark.join([*numbers, b""])
    if how["decimal_comma"] and b"." in joined:  # polars would read 1.234 as a fraction.
        return None
    how |= {"has_header": False, "quote_char": None, "separator": "\n", "eol_char": separator}
    try:
        column = pl.read_csv(joined, schema={"numbers": pl.Float64}, **how).to_series()
    except pl.exceptions.PolarsError:
        return None
    if len(column) != len(rests) * len(variables):
        return None
    values = column.to_numpy().reshape(len(rests), -1)
    blank = column.has_nulls() and np.isnan(values).all(axis=1).any()
    return None if blank else (values, b"".join(rests))

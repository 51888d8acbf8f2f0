"""Numbers and names as a reader wants them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from prinax.core import Array
from prinax.errors import printable

USUAL_SHARE = 0.9  # of the variance, which the views measure by where nothing else was asked for


class Point(NamedTuple):
    """An item of a list: its subject, which is set in bold, and the rest."""

    subject: str
    text: str


def short(text: object, most: int = 28) -> str:
    """A name on one line. A long one loses its middle, as names often differ only at the end."""
    whole = printable(str(text))
    if len(whole) <= most:
        return whole
    head = 2 * most // 3
    return f"{whole[:head]}…{whole[head + 1 - most :]}"


def column(name: str) -> str:
    """A column's name within a sentence, where a bare number would read as a value."""
    return f"column {short(name)}" if name.replace(".", "").isdecimal() else short(name)


def fewest_passing(shares: Array, goal: float) -> int:
    """How many components keep more than a share; one more than are given if they do not."""
    return int(shares.cumsum().searchsorted(goal + 1e-10, side="right")) + 1


def in_prose(items: Sequence[str], most: int = 6) -> str:
    """A, B and C; or the first few and a count of the others."""
    if len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} others"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def percent(share: float) -> str:
    """A share that rounding does not turn into all or nothing."""
    if 1e-12 < share < 0.00095:
        return "<0.01%" if share < 0.0001 else f"{share:.2%}"
    if 0.9995 <= share < 1 - 1e-12:
        return ">99.9%"
    return f"{share:.1%}"


def number(value: float, digits: int = 4) -> str:
    """So many significant digits, without an exponent for everyday sizes."""
    if 10**digits <= abs(value) + 0.5 < 1e15:
        return f"{value:,.0f}"
    return f"{value:z.{digits}g}"


def to_spread(value: float, spread: float) -> str:
    """A value with the digits that matter among others of this standard deviation."""
    if not 1e-4 < spread < 1e15:
        return number(value)
    text = f"{value:z,.{max(0, 2 - math.floor(math.log10(spread)))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def distinct(names: Sequence[object], most: int) -> list[str]:
    """Short names, unless that would make two of them alike."""
    shortened = [short(name, most) for name in names]
    return shortened if len(set(shortened)) == len(names) else [str(name) for name in names]

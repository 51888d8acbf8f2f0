"""Numbers and names as a reader wants them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from prinax.core import Array
from prinax.errors import printable

USUAL_SHARE = 0.9  # of the variance, which the views measure by where nothing else was asked for
WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+|\d+|.")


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


def column(names: tuple[str, ...], index: int) -> str:
    """A column's name within a sentence, where a bare number would read as a value."""
    name = brief_names(names, 40)[index]
    return f"column {name}" if name.replace(".", "").isdecimal() else name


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
    """Short names that keep the part which tells them apart, or whole ones where none does."""
    whole = [printable(str(name)) for name in names]
    brief = _telling_parts(whole, most)
    counts = Counter(brief)
    return [text if counts[text] == 1 else name for text, name in zip(brief, whole, strict=True)]


def _telling_parts(names: list[str], most: int) -> list[str]:
    """Long names that begin or end alike lose the words that they share."""
    brief = [short(name, most) for name in names]
    for alike in slice(-most // 2, None), slice(most // 2):
        families = defaultdict(list)
        for at, name in enumerate(names):
            if len(name) > most:
                families[name[alike]].append(at)
        for family in (family for family in families.values() if len(family) > 1):
            words = [WORD.findall(names[at]) for at in family]
            start = _shared(words)
            end = _shared([each[start:][::-1] for each in words])
            if not (start or end) or most < 12:
                continue
            middles = ["".join(each[start : len(each) - end]).strip(" _") for each in words]
            head = "".join(words[0][:start])
            if len(head) > (lead := max(most // 4, most - max(map(len, middles)) - 1)):
                head = short(head, lead) if lead > 12 else f"{head[: lead - 1].rstrip()}…"
            parts = _telling_parts(middles, most - len(head) - bool(end))
            for at, part in zip(family, parts, strict=True):
                brief[at] = f"{head}{part}{'…' * bool(end)}".replace("……", "…")
    return brief


def _shared(lists: list[list[str]]) -> int:
    """How many items they all begin with."""
    return sum(1 for _ in takewhile(lambda items: len(set(items)) == 1, zip(*lists, strict=False)))


@lru_cache(maxsize=8)  # A report asks many times, and there may be 100,000 names.
def brief_names(names: tuple[str, ...], most: int = 28) -> list[str]:
    """`distinct` for a model's variables, so that each has one short name wherever it stands."""
    return distinct(names, most)

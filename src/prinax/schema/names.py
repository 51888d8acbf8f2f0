"""Column names: making them distinct, and finding the ones that a user or a model asks for."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from prinax.errors import PrinaxError, listing


def shorten(text: str, most: int = 60) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def made_up(count: int) -> list[str]:
    return [f"x{position}" for position in range(1, count + 1)]


def distinct(header: Sequence[str], place: str) -> tuple[list[str], list[str]]:
    """Name the unnamed columns and number the repeated ones. Return the names and a notice."""
    given = [unicodedata.normalize("NFC", name.strip()) for name in header]
    taken = set(given)
    if len(taken) == len(given) and "" not in taken:
        return given, []
    copies: dict[str, int] = {}
    names = []
    for position, name in enumerate(given):
        stem = name or (f"x{position + 1}" if position else "row")
        if stem in copies or (not name and stem in taken):
            name = stem
            while name in taken:
                copies[stem] = copies.get(stem, 1) + 1
                name = f"{stem}_{copies[stem]}"
        names.append(name or stem)
        copies.setdefault(stem, 1)
        taken.add(names[-1])
    repeated = [name for name, count in copies.items() if count > 1]
    notice = f"{place} repeats the names {listing(repeated)}. Later ones end in _2, _3 and so on."
    return names, [notice] if repeated else []


def as_number(name: str) -> float | None:
    try:
        value = float(name.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in name else None


def loose(name: str) -> str | float:
    """What stays of a name when a file is saved again: 950 is 950.0, and case does not count."""
    number = as_number(name)
    if number is not None:
        return number
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def match(wanted: Iterable[str], names: Sequence[str]) -> dict[str, int]:
    """The position of each wanted name that is there: exactly, or else loosely and only once."""
    exact = {name: position for position, name in enumerate(names)}
    wanted = list(wanted)
    found = {name: exact[name] for name in wanted if name in exact}
    if len(found) < len(wanted):
        near: dict[str | float, list[int]] = {}
        for name, position in exact.items():
            if name not in found:
                near.setdefault(loose(name), []).append(position)
        for name in wanted:
            if name not in found and len(near.get(loose(name), ())) == 1:
                found[name] = near.pop(loose(name))[0]
    return found


def no_such_column(absent: Sequence[str], names: Sequence[str], place: str) -> PrinaxError:
    from difflib import get_close_matches

    others = [name for name in names[:5000] if name not in absent]
    close = get_close_matches(absent[0], others, n=1, cutoff=0.8)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    known = f"Its columns are {listing(map(shorten, names), 12)}."
    return PrinaxError(f"{place} has no column {listing(absent)}. {hint}{known}")


def pick(requests: Sequence[str], names: Sequence[str], place: str) -> dict[str, bool]:
    """Resolve names, lists with commas and ranges. The value says if a column was named itself."""
    picked: dict[str, bool] = {}
    whole = match(requests, names) if requests else {}
    for request in requests:
        items = [request] if request in whole else [item.strip() for item in request.split(",")]
        found = whole if request in whole else match(items, names)
        for item in filter(None, items):
            if item in found:
                picked[names[found[item]]] = True
            elif f"{item}[0]" in names:  # a column of vectors
                picked |= {name: True for name in names if name.startswith(f"{item}[")}
            elif ":" in item:
                for name in _span(item, names, place):
                    picked.setdefault(name, False)
            else:
                raise no_such_column([item], names, place)
    return picked


def items_of(requests: Sequence[str], names: Sequence[str]) -> list[str]:
    """Each name or range on its own."""
    lists = ([request] if request in names else request.split(",") for request in requests)
    return [item for items in lists for item in items]


def present(requests: Sequence[str], names: Sequence[str]) -> dict[str, bool]:
    """Like `pick`, for a table that need not have all of the columns."""
    picked: dict[str, bool] = {}
    for item in items_of(requests, names):
        with suppress(PrinaxError):
            picked |= pick([item], names, "")
    return picked


def _span(request: str, names: Sequence[str], place: str) -> Sequence[str]:
    """The columns from one end to the other, both included. An end may be left open."""
    ends = [end.strip() for end in request.split(":", 1)]
    numbers = list(map(as_number, ends))
    numbers = [numbers[0] if ends[0] else -math.inf, numbers[1] if ends[1] else math.inf]
    if any(ends) and None not in numbers:
        low, high = sorted(number for number in numbers if number is not None)
        inside = [x for x in names if (at := as_number(x)) is not None and low <= at <= high]
        if not inside:
            raise PrinaxError(
                f"{place} has no column whose name is a number in the range {request!r}. A range "
                f"runs between names, not positions. Its columns are {listing(names, 12)}."
            )
        return inside
    found = match(ends, names)
    if absent := [end for end in ends if end and end not in found]:
        raise no_such_column(absent, names, place)
    first, last = sorted((found.get(ends[0], 0), found.get(ends[1], len(names) - 1)))
    return names[first : last + 1]


def identifying(names: Any) -> bool:
    """Whether an array of labels tells the rows apart, and does not merely group them."""
    some = names[:: 1 + len(names) // 5_000]
    return len(set(map(str, some))) > 0.7 * len(some)


def is_absent(cell: object) -> bool:
    """Whether a label is any library's missing value."""
    return not isinstance(cell, str) and str(cell) in ("None", "nan", "<NA>", "NaT")

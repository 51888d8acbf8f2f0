"""Which way a column of dates runs."""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np
import polars as pl

from prinax.errors import PrinaxError

_DAYS = (
    "%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%d-%B-%Y", "%d-%B-%y", "%B-%d-%Y",
)  # fmt: skip
_TIMES = ("", "-%H:%M", "-%H:%M:%S", "-%I:%M-%p", "-%I:%M:%S-%p")


def _readings(dates: pl.Series) -> Iterator[np.ndarray]:
    """The dates as numbers, once for each convention under which all of them are valid."""
    if dates.dtype != pl.String:
        yield dates.to_physical().cast(pl.Float64).to_numpy()
        return
    numbers = dates.str.replace(",", ".").cast(pl.Float64, strict=False)
    if not numbers.has_nulls():
        yield numbers.to_numpy()
        return
    text = (
        dates.str.replace(r"(:\d\d)(?:\.\d+)?(?:Z| ?UTC| ?[-+]\d\d:?\d\d)?$", "${1}")
        .str.replace(r"(\d)T(\d)", "${1}-${2}")
        .str.replace_all(r"[-/., ]+", "-")
        .str.replace(r"^(\d{4})-?[QM]?(\d\d?)$", "${1}-${2}-01")
        .str.replace(r"^([A-Za-z]+-\d{2,4}|\d\d?-\d{4})$", "01-${1}")
        .str.replace(r"^(\d\d?:)", "2000-01-01-${1}")
    )
    for day, time in product(_DAYS, _TIMES):
        first = text[:1].str.to_datetime(day + time, strict=False)
        if first.has_nulls() or first.dt.year()[0] < 1000:
            continue
        parsed = text.str.to_datetime(day + time, strict=False)
        if parsed.null_count() <= len(parsed) // 20:
            yield parsed.drop_nulls().to_physical().to_numpy()


def runs_backwards(files: Iterable[pl.Series], place: str) -> bool:
    """Whether the dates, given file by file, go from the newest to the oldest."""
    pieces = [dates.drop_nulls() for dates in files]
    dates = pl.concat(pieces)
    if len(dates) < 2:
        return False
    readings = [np.sign(np.diff(reading)) for reading in _readings(dates)]
    if not readings:
        return False
    # Of day-first and month-first, the true reading is the one that keeps the rows in order.
    order = [abs(steps.sum()) / max(1, np.count_nonzero(steps)) for steps in readings]
    best = [steps for steps, share in zip(readings, order, strict=True) if share == max(order)]
    if len({steps.sum() < 0 for steps in best}) > 1:
        raise PrinaxError(
            f"{place}: the dates in the column {dates.name!r} run forwards or backwards, "
            "depending on whether the day or the month comes first. Write them as 2024-01-31."
        )
    steps = best[0]
    backwards = bool(steps.sum() < 0 and max(order) > 0.3)
    joints = np.cumsum([len(piece) for piece in pieces])[:-1] - 1
    joints = joints[joints < len(steps)]
    if backwards and len(steps) == len(dates) - 1 and (steps[joints] > 0).any():
        raise PrinaxError(
            f"{place}: each file runs from the newest {dates.name!r} to the oldest, but the "
            "files do not follow each other in that order. Name the newest file first."
        )
    return backwards

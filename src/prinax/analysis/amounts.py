"""A label's cells as numbers or dates, whichever way they were stored."""

import re

import numpy as np

from prinax.core import FLOAT64, Array
from prinax.schema.names import is_absent

# The first group is the local time, without its zone.
ISO_DATE = re.compile(r"(\d{4}-\d\d(-\d\d([T ]\d\d:\d\d(:[\d.]+)?)?)?)(Z|[+-]\d\d:\d\d)?")
PROBED = 50  # cells, which settle most columns without a look at the others
MOST_CODES = 16


def as_amounts(cells: Array) -> Array | None:
    """The cells as floats or as dates, where all of them are the one or the other."""
    if cells.dtype.kind == "M":
        return cells
    if cells.dtype.kind in "biuf":
        amounts = cells.astype(FLOAT64)
    else:
        if len(cells) > PROBED and as_amounts(cells[:PROBED]) is None:
            return None
        texts = [cell_text(cell) for cell in cells.tolist()]
        try:
            if all(not text or ISO_DATE.fullmatch(text) for text in texts):
                return np.array([ISO_DATE.sub(r"\1", text) for text in texts], "datetime64[s]")
            amounts = np.array([float(text or "NaN") for text in texts])
        except ValueError:
            return None
    return np.where(np.isfinite(amounts), amounts, np.nan)


def cell_text(cell: object) -> str:
    """A cell as text, which is empty for any library's missing value."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else f"{cell:.15g}"
    if isinstance(cell, np.datetime64):
        return "" if np.isnat(cell) else str(np.datetime_as_string(cell, "auto"))
    return "" if is_absent(cell) else str(cell)


def are_codes(amounts: Array) -> bool:
    """A few whole numbers that repeat, such as the digits 0 to 9, may stand for groups."""
    known = np.unique(amounts[~np.isnan(amounts)])
    few = len(known) <= min(MOST_CODES, max(3, len(amounts) // 2))
    return few and not (amounts.dtype.kind == "f" and (known % 1).any())

"""Anything that NumPy takes for an array."""

from typing import Any

import numpy as np

from prinax.core import FLOAT64, Array
from prinax.core.memory import ArraySource, check_table
from prinax.errors import PrinaxError


def open_source(data: Any, *_: object) -> ArraySource:
    return ArraySource(as_array(data))


def as_array(data: Any) -> Array:
    """Anything that NumPy takes for a table of real numbers, without a copy where possible."""
    try:
        array = data if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
    except ValueError:
        raise _ragged(data) from None
    if array.ndim == 0:
        raise PrinaxError(f"prinax cannot read a {type(data).__name__} as a table of numbers.")
    check_table(array.shape, array.dtype.kind)
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind not in "OUST":
        raise PrinaxError(f"The data must be numbers, but its dtype is {array.dtype}.")
    try:
        return array.astype(FLOAT64)
    except (TypeError, ValueError):
        pass
    for (row, column), value in np.ndenumerate(array.astype(object)):
        try:
            np.array([value], object).astype(FLOAT64)
        except (TypeError, ValueError):
            raise PrinaxError(
                f"{value!r} at row {row}, column {column} is not a real number. "
                "Pass a data frame to have text columns set aside."
            ) from None
    raise PrinaxError("The data must be numbers.")


def _ragged(rows: Any) -> PrinaxError:
    lengths = [len(row) if hasattr(row, "__len__") else 1 for row in rows]
    for row, length in enumerate(lengths):
        if length != lengths[0]:
            return PrinaxError(f"Row {row} has {length} values, but row 0 has {lengths[0]}.")
    return PrinaxError("The data must be a table of numbers, but some of its cells are lists.")

"""A kernel that picks columns, several times faster than NumPy's `take`."""

import numpy as np

from prinax.core import Array
from prinax.core.compiling import kernel


@kernel
def _gather(rows: Array, columns: Array, out: Array) -> None:
    for i in range(len(rows)):
        row, target = rows[i], out[i]
        for j in range(len(columns)):
            target[j] = row[columns[j]]


def gathered(rows: Array, columns: Array) -> Array:
    """`rows` are C-ordered floats, and `columns` unsigned."""
    out = np.empty((len(rows), len(columns)), rows.dtype)
    _gather(rows, columns, out)
    return out

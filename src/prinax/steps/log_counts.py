"""A kernel for sparse counts that divides by the total, takes log1p and keeps some columns."""

import math

import numpy as np

from prinax.core import FLOAT64, Array, Block
from prinax.core.arrays import precision_of
from prinax.core.compiling import kernel

TABLED = 32  # Nearly all counts are under this, so a row needs few logarithms.


@kernel
def _measure(counts: Array) -> tuple[float, float, float]:
    """Four running sums do not wait for each other."""
    a = b = c = d = 0.0
    low = high = counts.dtype.type(0)
    for at in range(0, len(counts) - 3, 4):
        w, x, y, z = counts[at], counts[at + 1], counts[at + 2], counts[at + 3]
        a, b, c, d = a + w, b + x, c + y, d + z
        low, high = min(low, min(min(w, x), min(y, z))), max(high, max(max(w, x), max(y, z)))
    for x in counts[len(counts) // 4 * 4 :]:
        a, low, high = a + x, min(low, x), max(high, x)
    return (a + b) + (c + d), float(low), float(high)


@kernel
def _pick(counts: Array, own: Array, places: Array, kept: Array, columns: Array) -> int:
    """A column that is not kept is overwritten by the next, which spares a branch."""
    n, whole = np.uintp(0), len(counts) // 4 * 4
    # A load may wait for the addresses of earlier stores, so four places are loaded at once.
    for quarter in range(len(counts) // 4):
        at = 4 * quarter
        a, b = places[np.uintp(own[at])], places[np.uintp(own[at + 1])]
        c, d = places[np.uintp(own[at + 2])], places[np.uintp(own[at + 3])]
        w, x, y, z = counts[at], counts[at + 1], counts[at + 2], counts[at + 3]
        second = n + np.uintp(a >= 0)
        third = second + np.uintp(b >= 0)
        fourth = third + np.uintp(c >= 0)
        kept[n], kept[second], kept[third], kept[fourth] = w, x, y, z
        columns[n], columns[second], columns[third], columns[fourth] = a, b, c, d
        n = fourth + np.uintp(d >= 0)
    for at in range(whole, len(counts)):
        kept[n], columns[n] = counts[at], places[own[at]]
        n += np.uintp(columns[n] >= 0)
    return np.intp(n)  # type: ignore[return-value]


@kernel
def _log_counts(
    data: Array, indices: Array, indptr: Array, target: float, unit: float, places: Array,
    values: Array, columns: Array, ends: Array,
) -> bool:  # fmt: skip
    logs, count = np.zeros(TABLED), 0
    picks, kept = len(places) > 0, np.empty(len(places) + 1, data.dtype)
    for row in range(len(indptr) - 1):
        counts, own = data[indptr[row] : indptr[row + 1]], indices[indptr[row] : indptr[row + 1]]
        total, low, high = _measure(counts)
        if not (low >= 0 and total < np.inf):
            return False
        factor = target / total if total > 0 else 1.0
        for number in range(1, int(min(high, TABLED - 1)) + 1):
            logs[number] = math.log1p(number * factor) * unit
        if picks:
            counts = kept[: _pick(counts, own, places, kept, columns[count:])]
        logged = values[count:]
        for at in range(len(counts)):
            x = counts[at]
            whole = np.int32(min(x, TABLED - 1))
            logged[at] = logs[np.uintp(whole)] if whole == x else math.log1p(x * factor) * unit
        count += len(counts)
        ends[row + 1] = count
    return True


def log_counts(block: Block, target: float, base: float, kept: Array | None) -> Block | None:
    """Of the `kept` columns, or of all. None where a value is no count."""
    rows, places, dtype = block.values, np.empty(0, np.int32), FLOAT64
    (n_rows, width), columns = rows.shape, rows.indices
    if kept is not None:
        places, columns = np.full(width, -1, np.int32), np.empty(rows.nnz + 1, columns.dtype)
        places[kept.astype(np.intp)] = np.arange(width := len(kept))
        # The choice of columns needed all digits, but now float32 counts may stay float32.
        dtype = precision_of(rows.dtype)
    values, ends = np.empty(rows.nnz, dtype), np.zeros_like(rows.indptr)
    stored = rows.data, rows.indices, rows.indptr
    if not _log_counts(*stored, target, 1 / math.log(base), places, values, columns, ends):
        return None
    result = type(rows)((n_rows, width))  # Its constructor would copy these slices.
    result.data, result.indices, result.indptr = values[: ends[-1]], columns[: ends[-1]], ends
    return block.holding(result)

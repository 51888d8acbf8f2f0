"""XᵀX in 16-bit integers, which a processor multiplies twice as fast as float32.

Each chunk of rows is centred, and then packed so that every column's squares sum to under 2³¹.
By Cauchy-Schwarz, no sum of products overflows either. Whole numbers that fit are exact. Others
may be rounded, up or down at random and without bias, so that the errors are independent
whatever the data: repeated values cannot line them up.
"""

from typing import NamedTuple

import numpy as np

from prinax.core.arrays import FLOAT32, FLOAT64, Array
from prinax.core.compiling import VECTOR_BYTES, aligned_zeros, kernel, rounded_up
from prinax.core.staging import for_kernels, number, shift_for, stage, upcoming
from prinax.core.tiles import PAIR_ROWS, PANEL, pair_tile

BEATS_BLAS = VECTOR_BYTES >= 32
CHUNK = 256  # rows; a longer chunk must be rounded more coarsely
# What a column's squares and its largest value may reach, less room for rounding.
MOST_SQUARES, MOST_VALUE = 0.97 * 2**31, 32_700
RANGE = 1e-12, 1e15  # of the values whose squares float32 can sum


class IntegerGram(NamedTuple):
    """Σ(x − shift) and Σ(x − shift)(x − shift)ᵀ of the first `n_rows` rows."""

    n_rows: int
    shift: Array
    sums: Array
    products: Array
    steps: Array  # for each column, the coarsest step that it was rounded to, or 0
    excess: Array  # what rounding added to the diagonal


@kernel
def _survey(rows: Array, n_rows: int, sums: Array, squares: Array, peaks: Array) -> None:
    """Four rows at a time. Those past the end are 0."""
    sums[:], squares[:], peaks[:] = 0, 0, 0
    for i in range(0, n_rows, 4):
        r0, r1, r2, r3 = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
        for j in range(len(sums)):
            a, b, c, d = r0[j], r1[j], r2[j], r3[j]
            sums[j] += (a + b) + (c + d)
            squares[j] += (a * a + b * b) + (c * c + d * d)
            peaks[j] = max(peaks[j], max(max(abs(a), abs(b)), max(abs(c), abs(d))))


@kernel
def _coarseness(n_rows: int, total: float, squares: float, peak: float, centre: float) -> float:
    """The finest step in which a column fits, measured from this centre."""
    spread = max(squares - centre * (2 * total - n_rows * centre), 0.0)
    return max(np.sqrt(spread / MOST_SQUARES), (peak + abs(centre)) / MOST_VALUE)


@kernel
def _scrambled(number: int) -> np.uint32:
    """32 well-mixed bits, by the last step of SplitMix64."""
    bits = np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.uint32(bits >> np.uint64(32))


@kernel
def _round_pair(
    upper: Array, lower: Array, centres: Array, scales: Array, keys: Array, seed: int,
    dither: np.float32, words: Array, squares: Array,
) -> None:  # fmt: skip
    """Two rows as one of words. Each cell's random bits are a hash of its row and its column."""
    factor, addend = _scrambled(2 * seed), _scrambled(2 * seed + 1)
    turn = np.uint32(_scrambled(~seed) & 0xFFFF)
    for j in range(len(words)):
        bits = np.uint32(keys[j] * factor + addend)
        high = np.int32(np.uint32(bits >> 16))
        low = np.int32(np.uint32(np.uint32(bits * 0x9E3779B1) >> 16) + turn & 0xFFFF)
        a, b = (upper[j] - centres[j]) * scales[j], (lower[j] - centres[j]) * scales[j]
        squares[j] += a * a + b * b
        first = np.int32(np.floor(a + np.float32(high) * dither))
        second = np.int32(np.floor(b + np.float32(low) * dither))
        words[j] = (first & 0xFFFF) | (second << 16)


@kernel
def _add_chunk(
    rows: Array, n_rows: int, whole: bool, may_round: bool, seed: int, keys: Array, pairs: Array,
    products: Array, means: Array, rests: Array, coarsest: Array, excess: Array,
    ahead: int, n_bytes: int,
) -> bool:  # fmt: skip
    """Add the staged rows' products about a centre, which is `rests` short of their `means`."""
    width, depth = len(keys), (n_rows + 1) // 2
    sums, squares = np.empty(width, np.float32), np.empty(width, np.float32)
    peaks, centres = np.empty(width, np.float32), np.empty(width, np.float32)
    scales, steps, words = np.ones(width, np.float32), np.ones(width), np.empty(width, np.int32)
    rows[n_rows : n_rows + 3] = 0
    _survey(rows, n_rows, sums, squares, peaks)
    for j in range(width):
        if not (squares[j] < np.inf and (peaks[j] == 0 or RANGE[0] < peaks[j] < RANGE[1])):
            return False
        centres[j] = np.rint(sums[j] / n_rows)
        whole &= _coarseness(n_rows, 1.0 * sums[j], squares[j], peaks[j], 1.0 * centres[j]) <= 1
    if not (whole or may_round):
        return False
    for j in range(width):
        mean = np.float64(sums[j]) / n_rows
        means[j] = mean
        if whole:
            rests[j] = mean - centres[j]
        elif peaks[j] > 0:
            centres[j] = mean
            scales[j] = 1 / _coarseness(n_rows, 1.0 * sums[j], squares[j], peaks[j], mean)
            steps[j] = 1 / np.float64(scales[j])
            coarsest[j] = max(coarsest[j], steps[j])
        rows[n_rows, j], squares[j] = centres[j], 0  # An odd row's partner adds nothing.
    dither = np.float32(0 if whole else 2.0**-16)
    for i in range(depth):
        upper, lower = rows[2 * i], rows[2 * i + 1]
        _round_pair(upper, lower, centres, scales, keys, seed + 2 * i, dither, words, squares)
        for panel in range(len(pairs)):
            for j in range(PANEL):
                pairs[panel, i, j] = words[np.uintp(panel * PANEL + j)]
    for j in range(0 if whole else width):
        excess[j] -= products[j, j] + squares[j] * steps[j] ** 2
    size, stride = pairs[0].size, products.shape[1]
    pace = -(-n_bytes // (depth * len(pairs) * (len(pairs) + 1) // 2 * (PANEL // PAIR_ROWS)))
    for top in range(len(pairs)):
        for left in range(top, len(pairs)):
            for i in range(0, PANEL, PAIR_ROWS):
                row, column = top * PANEL + i, left * PANEL
                pair_tile(
                    pairs, top * size + i, left * size, depth, steps, products, row, column, stride,
                    ahead, pace,
                )  # fmt: skip
                ahead += depth * pace
    for j in range(0 if whole else width):
        excess[j] += products[j, j]
    return True


@kernel
def _stage_chunk(x: Array, first: int, n_rows: int, anchor: Array, rows: Array) -> bool:
    """Measured from the chunk's first row, no offset costs float32 any digits."""
    for j in range(len(anchor)):
        anchor[j] = number(x[first, j])
    return stage(x, first, n_rows, anchor, rows)  # type: ignore[no-any-return]


@kernel
def _add_mirrored(upper: Array, out: Array) -> None:
    for top in range(0, len(out), PANEL):
        for j in range(top, len(out)):
            for i in range(top, min(top + PANEL, j + 1)):
                out[i, j] = out[j, i] = out[i, j] + upper[i, j]


def integer_gram(x: Array, start: int, may_round: bool, centred: bool) -> IntegerGram | None:
    """Stops at the first chunk that does not fit. None where that is the very first."""
    (n_rows, width), cells = x.shape, for_kernels(x)
    padded, firsts = rounded_up(width, PANEL), range(0, n_rows, CHUNK)
    # A cache line more than a row needs keeps a column's cells out of each other's cache sets.
    rows = aligned_zeros(CHUNK + 3, padded + 16, FLOAT32)
    upper = aligned_zeros(padded, padded + 8, FLOAT64)
    pairs = aligned_zeros(padded, CHUNK // 2 + 1, np.dtype(np.int32))
    pairs = pairs.reshape(-1, CHUNK // 2 + 1, PANEL)
    keys = np.random.default_rng(0).integers(2**32, size=padded, dtype=np.uint32)
    anchors = np.empty((len(firsts), width), shift_for(x, None, FLOAT32).dtype)
    means, rests = np.zeros((2, len(firsts), padded))
    steps, excess = np.zeros((2, padded))
    counts = []
    for chunk, first in enumerate(firsts):
        count = min(CHUNK, n_rows - first)
        whole = _stage_chunk(cells, first, count, anchors[chunk], rows)
        if not _add_chunk(
            rows, count, whole, may_round, start + first, keys, pairs, upper, means[chunk],
            rests[chunk], steps, excess, *upcoming(cells, first + CHUNK, CHUNK),
        ):  # fmt: skip
            break
        counts.append(count)
    if not counts:
        return None
    done, weights = len(counts), np.array(counts, FLOAT64)
    anchors, means, rests = (
        anchors[:done].astype(FLOAT64),
        means[:done, :width],
        rests[:done, :width],
    )
    # Anchors are subtracted from each other first, which is exact when they are close.
    shift = anchors[0] + weights @ (anchors - anchors[0] + means) / weights.sum()
    shift *= centred
    means = anchors - shift + means
    roots = np.sqrt(weights)[:, None]
    between, within = means * roots, rests * roots
    if within.any():
        products = np.concat([between, within]).T @ np.concat([between, -within])
    else:
        products = between.T @ between
    _add_mirrored(upper, products)
    return IntegerGram(sum(counts), shift, weights @ means, products, steps[:width], excess[:width])

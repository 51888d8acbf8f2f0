"""Kernels on genotypes that stay packed.

The codes of four variants make one byte for each sample. Samples with the same byte are treated
alike, so one addition serves four calls: the idea of the mailman algorithm (Liberty and Zucker,
2009). A missing call is a code like any other, and costs nothing more.
"""

import numpy as np

from prinax.core import FLOAT64, Array
from prinax.core.compiling import aligned_zeros, kernel
from prinax.core.simd import LANES, add_scaled, load, scaled, store


@kernel
def _count_codes(codes: Array, width: int, counts: Array, gaps: Array) -> None:
    whole = width // 4
    for variant in range(len(codes)):
        row, low, high, both = codes[variant], 0, 0, 0
        for place in range(4):
            own, shift = gaps[place], np.uint8(2 * place)
            for at in range(whole + (place < width % 4)):
                code = np.uint8(row[at] >> shift) & np.uint8(3)
                own[at] += np.int32(code == 1)
                low += code == 1
                high += code == 2
                both += code == 3
        counts[variant, 0] = width - low - high - both
        counts[variant, 1], counts[variant, 2], counts[variant, 3] = low, high, both


def count_codes(codes: Array, width: int) -> tuple[Array, Array]:
    """How often each variant has each code, and how many calls each sample lacks."""
    counts, gaps = np.empty((len(codes), 4), np.int64), np.zeros((4, codes.shape[1]), np.int32)
    _count_codes(codes, width, counts, gaps)
    return counts, gaps.T.ravel()[:width]


@kernel
def _unpack(codes: Array, copies: Array, out: Array) -> None:
    for variant in range(len(codes)):
        row, target = codes[variant], out[variant]
        c0, c1, c2, c3 = copies[variant]
        for at in range(len(row)):
            for place in range(4):
                code = row[at] >> (2 * place)
                low, high = (c1 if code & 1 else c0), (c3 if code & 1 else c2)
                target[4 * at + place] = high if code & 2 else low


def unpacked(codes: Array, copies: Array, width: int) -> Array:
    out = np.empty((len(codes), 4 * codes.shape[1]))
    _unpack(codes, copies, out)
    return out[:, :width]


@kernel
def _regroup(codes: Array, first: int, keys: Array) -> None:
    """From a byte for four samples to a byte for four variants. Past the end, the last repeats."""
    last, size = len(codes) - 1, codes.shape[1]
    a, b = codes[min(first, last)], codes[min(first + 1, last)]
    c, d = codes[min(first + 2, last)], codes[min(first + 3, last)]
    for place in range(4):
        own, shift = keys[place * size : (place + 1) * size], np.uint8(2 * place)
        for at in range(size):
            low = (a[at] >> shift & 3) | (b[at] >> shift & 3) << 2
            own[at] = low | (c[at] >> shift & 3) << 4 | (d[at] >> shift & 3) << 6


@kernel
def _weigh_sums(table: Array, copies: Array, first: int, scores: Array) -> None:
    """Add each variant's codes times their sums. Each round folds one variant out of the table."""
    for variant in range(3, -1, -1):
        size, (c0, c1, c2, c3) = 4**variant, copies[first + variant]
        s0 = s1 = s2 = s3 = scaled(0, load(scores, first))
        for at in range(size):
            t0, t1 = load(table, at), load(table, size + at)
            t2, t3 = load(table, 2 * size + at), load(table, 3 * size + at)
            s0, s1 = add_scaled(s0, c0, t0), add_scaled(s1, c1, t1)
            s2, s3 = add_scaled(s2, c2, t2), add_scaled(s3, c3, t3)
            store(table, at, add_scaled(add_scaled(t0, 1, t1), 1, add_scaled(t2, 1, t3)))
        total = add_scaled(add_scaled(s0, 1, s1), 1, add_scaled(s2, 1, s3))
        store(scores, first + variant, add_scaled(load(scores, first + variant), 1, total))


@kernel
def _tabulate(table: Array, copies: Array, first: int, scores: Array, weights: Array) -> None:
    """For each byte, what these four variants add to a sample that has it."""
    table[0] = 0
    for variant in range(4):
        size, (c0, c1, c2, c3) = 4**variant, copies[first + variant]
        score = scaled(weights[first + variant], load(scores, first + variant))
        for at in range(size):
            before = load(table, at)
            store(table, at, add_scaled(before, c0, score))
            store(table, size + at, add_scaled(before, c1, score))
            store(table, 2 * size + at, add_scaled(before, c2, score))
            store(table, 3 * size + at, add_scaled(before, c3, score))


@kernel
def _products(
    codes: Array, copies: Array, weights: Array, panel: Array, tables: Array, scores: Array,
    out: Array,
) -> None:  # fmt: skip
    """Add X · panel to `scores`, and then XᵀW · scores to `out`. Either may be without rows."""
    length = max(len(panel), len(out))
    keys_one, keys_other = np.zeros(length, np.uint8), np.zeros(length, np.uint8)
    words_one, words_other = keys_one.view(np.uint64), keys_other.view(np.uint64)
    one, other = tables[:256], tables[256:]
    for first in range(0, len(codes), 8):
        _regroup(codes, first, keys_one)
        _regroup(codes, first + 4, keys_other)
        if len(panel):
            tables[:] = 0
            # A load may wait for the addresses of earlier stores, so eight keys are loaded at once.
            for word in range(len(words_one)):
                some, more = words_one[word], words_other[word]
                for at in range(8):
                    vector, shift = load(panel, 8 * word + at), np.uint64(8 * at)
                    a, b = np.uint8(some >> shift), np.uint8(more >> shift)
                    store(one, a, add_scaled(load(one, a), 1, vector))
                    store(other, b, add_scaled(load(other, b), 1, vector))
            _weigh_sums(one, copies, first, scores)
            _weigh_sums(other, copies, first + 4, scores)
        if len(out):
            _tabulate(one, copies, first, scores, weights)
            _tabulate(other, copies, first + 4, scores, weights)
            for word in range(len(words_one)):
                some, more = words_one[word], words_other[word]
                for at in range(8):
                    sample, shift = 8 * word + at, np.uint64(8 * at)
                    a, b = np.uint8(some >> shift), np.uint8(more >> shift)
                    both = add_scaled(load(one, a), 1, load(other, b))
                    store(out, sample, add_scaled(load(out, sample), 1, both))


def products(
    codes: Array, copies: Array, width: int, matrix: Array | None, start: Array,
    weights: Array | None, back: bool,
) -> tuple[Array, Array]:  # fmt: skip
    """T = X · matrix + start for the variants X of `width` samples, and with `back`, XᵀWT."""
    (n_rows, size), count = codes.shape, start.shape[-1]
    padded, factors = np.zeros((n_rows + 8, 4)), np.zeros(n_rows + 8)
    padded[:n_rows], factors[:n_rows] = copies, 1 if weights is None else weights
    # The kernels have the first sample of every byte first, then the second, and so on.
    order, length = np.arange(width) % 4 * size + np.arange(width) // 4, 8 * -(-size // 2)
    found, image = np.empty((n_rows, count)), np.empty((width * back, count))
    for first in range(0, count, LANES):
        columns, lanes = slice(first, first + LANES), slice(min(LANES, count - first))
        lengths = length * (matrix is not None), 512, n_rows + 8, length * back
        panel, tables, scores, out = (aligned_zeros(each, LANES, FLOAT64) for each in lengths)
        scores[:n_rows, lanes] = start[..., columns]
        if matrix is not None:
            panel[order, lanes] = matrix[:, columns]
        _products(codes, padded, factors, panel, tables, scores, out)
        found[:, columns] = scores[:n_rows, lanes]
        if back:
            image[:, columns] = out[order, lanes]
    return found, image

"""A bounded sample of a source's rows, the same whatever the storage and the blocks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prinax.core import FLOAT64, Array, ArraySource, Block, Needs, Source
from prinax.core.source import R
from prinax.core.weights import with_weights
from prinax.solvers import Goal, ScaledTable, Scaling, Solution, solve

# 2³² over the golden ratio. Its multiples spread evenly, in step with no cycle in the data.
GOLDEN = np.uint32(2654435769)


class Drawn(NamedTuple):
    """The rows come in their own order."""

    keys: Array
    values: Array
    weights: Array
    n_rows: int  # that have weight, drawn or not

    def fewest(self, count: int) -> "Drawn":
        """A smaller sample of the same kind."""
        if len(self.keys) <= count:
            return self
        kept = _least(self.keys, count)
        return Drawn(self.keys[kept], self.values[kept], self.weights[kept], self.n_rows)


def dense_values(block: Block) -> Array:
    return block.fetch(block.dense().values).astype(FLOAT64)


def study(
    source: Source,
    count: int,
    finish: Callable[[Drawn], R],
    take: Callable[[Block], Array] = dense_values,
    paired: bool = False,
) -> R:
    """`finish` of `take` of up to `count` rows with weight. On a cluster, the rows stay there.

    No row may have been dropped from the source. With `paired`, each comes after the one before it.
    """
    # Where the length is known, most rows are ruled out by their keys alone.
    last = int(min(1.2 * (count + 20) / (source.n_rows or 1), 1) * (2**32 - 1))

    def of_block(block: Block) -> list[Drawn]:
        keys = np.arange(block.n_rows, dtype=np.uint32)
        keys += np.uint32(block.start % 2**32)
        keys *= GOLDEN
        weights = block.weights
        rows = np.flatnonzero(keys <= last if weights is None else weights)
        n_rows, rows = block.n_rows if weights is None else len(rows), rows[rows >= paired]
        rows, bare = rows[_least(keys[rows], count)], block.weighted(None)
        values = take(bare if len(rows) == block.n_rows else bare.holding(bare.take(rows)))
        if paired:
            values = np.stack([take(bare.holding(bare.take(rows - 1))), values], axis=1)
        own = np.ones(len(rows)) if weights is None else weights[rows]
        return [Drawn(keys[rows], values, own, n_rows)]

    def merge(total: list[Drawn], more: list[Drawn]) -> list[Drawn]:
        total += more
        many = len(total) > 64 or sum(len(part.keys) for part in total) > 2 * count
        return [joined(total)] if many else total

    def joined(parts: list[Drawn]) -> Drawn:
        *arrays, counts = zip(*parts, strict=True)
        return Drawn._make([*map(np.concat, arrays), sum(counts)]).fewest(count)

    needs = Needs(overlap=int(paired), in_place=True)
    return source.conclude(of_block, merge, lambda parts: finish(joined(parts)), needs)


def _least(keys: Array, count: int) -> Array:
    if len(keys) <= count:
        return np.arange(len(keys))
    return np.flatnonzero(keys <= np.partition(keys, count - 1)[count - 1])


def solve_sample(values: Array, weights: Array, scaling: Scaling, goal: Goal) -> Solution:
    """Of the weights of a sample, only the ratios mean anything."""
    table = ScaledTable(ArraySource(values), scaling)
    if np.ptp(weights):
        source = with_weights(table.source, weights)
        table = ScaledTable(source, scaling._replace(relative_weights=True), weights)
    return solve(table, goal, "auto")[0]

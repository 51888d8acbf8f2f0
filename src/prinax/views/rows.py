"""A few rows of a table, with their labels and names, without holding the others."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from prinax.arrays import Array
from prinax.model import Model
from prinax.sources import Block, Needs, Source
from prinax.sources.base import Wrapped
from prinax.sources.gaps import Filler, find_gaps

T = TypeVar("T")


@dataclass(frozen=True)
class Picked:
    """Some rows of a table by their places in it, in order, and their other columns."""

    given: Source
    places: Array

    @cached_property
    def labels(self) -> dict[str, Array]:
        """The cells of each label column."""
        table = getattr(self.given, "table", None)
        if table is None or not table.labels:
            return {name: self.given.column(name)[self.places] for name in self.given.labels}
        import polars as pl

        # A whole column of text could outweigh everything else, so files are streamed.
        frames, start = [], 0
        for batch in table.select(table.variables[:1]).batches(labels=True):
            first, last = np.searchsorted(self.places, [start, start + len(batch.labels)])
            frames.append(batch.labels[self.places[first:last] - start])
            start += len(batch.labels)
        return {column.name: column.to_numpy() for column in pl.concat(frames)}

    def column(self, name: str) -> Array:
        if name in self.given.labels:
            return self.labels[name]
        return self.given.column(name)[self.places]

    @cached_property
    def names(self) -> Array | None:
        """What tells the rows apart, if anything does."""
        if (table := getattr(self.given, "table", None)) is not None:
            return None if table.row_label is None else identifying(self.labels[table.row_label])
        names = self.given.row_names()
        return None if names is None else identifying(names[self.places])

    @property
    def numbers(self) -> Array:
        """People count the rows of a file from 1, and those of an array from 0."""
        return self.places + hasattr(self.given, "table")

    def name(self, index: int) -> str:
        number = self.places[index] + hasattr(self.given, "table")
        return row_name(None if self.names is None else self.names[index], number)


def identifying(names: Array) -> Array | None:
    """The names, unless so many repeat that they are groups."""
    some = names[:: 1 + len(names) // 5_000]
    return names if len(set(map(str, some))) > 0.7 * len(some) else None


def row_name(name: object, number: int) -> str:
    if isinstance(name, np.datetime64):
        return str(np.datetime_as_string(name, "auto"))
    if name is None:
        return f"row {number:,}"
    return f"row {name}" if str(name).isdecimal() else str(name)


def first_rows(
    model: Model, given: Source, count: int, among: Array | None = None
) -> tuple[Array, Picked]:
    """The first rows, or the first at these places, as the model takes them before scaling."""

    def head(block: Block, usable: Array) -> tuple[Array, Array]:
        if among is not None:
            usable = np.isin(block.start + np.arange(block.n_rows), among)
        first = np.flatnonzero(usable)[:count]
        rows = block.holding(block.take(first)).dense().shifted(None)
        return block.start + first, rows.fetch(rows.values)

    def merge(total: tuple[Array, Array], more: tuple[Array, Array]) -> tuple[Array, Array]:
        return np.concat([total[0], more[0]])[:count], np.concat([total[1], more[1]])[:count]

    places, rows = over_rows(model, given, head, merge)
    return rows, Picked(given, places)


def over_rows(
    model: Model, given: Source, fn: Callable[[Block, Array], T], merge: Callable[[T, T], T]
) -> T:
    """Reduce over the filled blocks, each with a mask of the rows that a fit would count."""
    source = model.open(given)
    if model.filler is None:
        return source.reduce(lambda block: fn(block, np.ones(block.n_rows, bool)), merge)
    assert isinstance(source, Wrapped)
    filled = partial(_filled, model.filler, model.missing == "drop")
    return source.inner.reduce(lambda block: fn(*filled(block)), merge, Needs(dense=True))


def _filled(filler: Filler, drops: bool, block: Block) -> tuple[Block, Array]:
    block, gaps = find_gaps(block)
    if gaps is None:
        return block, np.ones(block.n_rows, bool)
    left_out = (block.xp.any if drops else block.xp.all)(gaps, axis=1)
    return filler.fill(block), ~block.fetch(left_out)

"""A few rows of a table, with their labels and names, without holding the others."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from prinax.analysis.outliers.residuals import weights_of
from prinax.core import Block, Needs, Source
from prinax.core.arrays import Array
from prinax.model import Model
from prinax.steps.gaps import find_gaps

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
            if last == len(self.places):
                break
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


class Head(NamedTuple):
    """A few rows as the model takes them before scaling."""

    places: Array
    values: Array
    filled: Array  # for each cell, whether it was a gap
    weights: Array


def first_rows(model: Model, numbers: Source, count: int, among: Array | None = None) -> Head:
    """The first rows that a fit would count, or the first of those at these places."""

    def head(block: Block, usable: Array) -> Head:
        if among is not None:
            usable = np.isin(block.start + np.arange(block.n_rows), among)
        first = np.flatnonzero(usable)[:count]
        rows = block.holding(block.take(first)).dense().shifted(None)
        gaps = np.isnan(rows.fetch(rows.values))
        values = rows.fetch(filled(model, rows).values)
        return Head(block.start + first, values, gaps, weights_of(block)[first])

    def merge(total: Head, more: Head) -> Head:
        return Head._make(np.concat(pair)[:count] for pair in zip(total, more, strict=True))

    return over_rows(model, numbers, head, merge)


def over_rows(
    model: Model, numbers: Source, fn: Callable[[Block, Array], T], merge: Callable[[T, T], T]
) -> T:
    """Reduce over the blocks, gaps and all, each with a mask of the rows that a fit would count."""
    model.open(numbers)  # refuses data of another width
    gappy, drops = model.filler is not None, model.missing == "drop"

    def masked(block: Block) -> T:
        usable = weights_of(block) > 0
        if gappy and (gaps := find_gaps(block)[1]) is not None:
            usable &= ~block.fetch((block.xp.any if drops else block.xp.all)(gaps, axis=1))
        return fn(block, usable)

    return model.recipe.apply(numbers, gappy).reduce(masked, merge, Needs(dense=gappy))


def filled(model: Model, block: Block) -> Block:
    return block if model.filler is None else model.filler.fill(block)

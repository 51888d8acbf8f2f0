"""A few rows of a table, with their labels and names, without holding the others."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prinax.core import Array, Block, Rows, Source, weights_of
from prinax.steps.prepared import Prepared


@dataclass(frozen=True)
class Picked:
    """Some rows of a table by their places in it, in order, and their other columns."""

    given: Source
    places: Array

    @cached_property
    def labels(self) -> dict[str, Array]:
        """The cells of each label column."""
        return self.given.labels_at(self.places)

    def column(self, name: str) -> Array:
        return self.labels[name] if name in self.labels else self.given.column(name)[self.places]

    @property
    def names(self) -> Array | None:
        """What tells the rows apart, if anything does."""
        return None if self.given.naming is None else self.labels[self.given.naming]

    def name(self, index: int) -> str:
        number = self.places[index] + self.given.origin.first_row
        return row_name(None if self.names is None else self.names[index], number)

    @property
    def numbers(self) -> Array:
        return self.places + self.given.origin.first_row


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
    weights: Array


def first_rows(rows: Prepared, count: int) -> Head:
    """The first rows that a fit would count."""

    def head(block: Block, gaps: Rows | None) -> Head:
        first = np.flatnonzero(weights_of(block) > 0)[:count]
        values = block.fetch(block.holding(block.take(first)).dense().shifted(None).values)
        return Head(block.start + first, values, weights_of(block)[first])

    def merge(total: Head, more: Head) -> Head:
        return Head._make(np.concat(pair)[:count] for pair in zip(total, more, strict=True))

    return rows.reduce_settled(head, merge)

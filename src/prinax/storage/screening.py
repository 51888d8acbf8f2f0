"""The look for codes for gaps, which rides on a table's first pass."""

from collections.abc import Callable
from functools import partial

import numpy as np

from prinax.core import NO_NEEDS, Block, Merge, Needs, Source, T
from prinax.options import ReadOptions, Wanted
from prinax.schema.codes import CodeTally, numbers_among

Tallied = tuple[T, CodeTally | None]
Real = tuple[float, ...] | None


def real_values(options: ReadOptions, wanted: Wanted) -> Real:
    """For `Watched.real`. A model's new rows are not screened: its monitor should flag them."""
    return numbers_among(options["real_values"]) if wanted is None else None


class Watched(Source):
    """A table with a schema. Its first whole `reduce` refuses numbers such as -999."""

    real: Real = None  # the numbers that the user vouches for; None where there is no need to look

    def reduce(self, fn: Callable[[Block], T], merge: Merge[T], needs: Needs = NO_NEEDS) -> T:
        if self.real is None:
            return super().reduce(fn, merge, needs)
        both = partial(tallied, fn, needs.overlap), partial(merged, merge, CodeTally.below)
        found: Tallied[T] = super().reduce(*both, needs)
        return self.screened(found)

    def screened(self, tallied: Tallied[T]) -> T:
        result, tally = tallied
        if tally is not None and tally.counts:
            tally.refuse(self.real or (), self.schema.variables, self.schema.place)
        self.real = None
        return result


def tallied(fn: Callable[..., T], overlap: int, block: Block, *more: object) -> Tallied[T]:
    dense = isinstance(block.values, np.ndarray)
    tally = CodeTally.of(block.values[overlap:]) if dense else None
    return fn(block, *more), tally


def merged(
    merge: Merge[T], join: Merge[CodeTally], one: Tallied[T], other: Tallied[T]
) -> Tallied[T]:
    tally = join(one[1], other[1]) if one[1] and other[1] else None
    return merge(one[0], other[0]), tally

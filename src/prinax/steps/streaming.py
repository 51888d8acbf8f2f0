"""A result for each row, with its labels, a piece at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from prinax import options
from prinax.core import Array, Block, Needs, Rows
from prinax.errors import announce
from prinax.steps.census import MOST_NAMED
from prinax.steps.prepared import BACKWARDS, Prepared
from prinax.storage import on_device
from prinax.storage.files.writing import check_outputs, open_writer


class Piece(NamedTuple):
    values: Array  # NaN throughout for a row without any value
    labels: pl.DataFrame
    places: Array  # among the given rows
    empty: Array


def pieces(rows: Prepared, fn: Callable[[Block], Rows], width: int = 0) -> Iterator[Piece]:
    """`fn` of the stepped rows. A result that is wider than they are should give its `width`."""
    arrived: list[pl.DataFrame] = []
    pipeline, tapped, first = rows.pipeline, copy(rows), rows.kept.start or 0
    tapped.numbers = on_device(rows.given.tapped(arrived.append, width), rows.device)
    announce(*[BACKWARDS] * rows.backwards)
    source, skip, blank, count = tapped.stepped(), first, list[int](), 0

    needs = Needs(dense=pipeline.filler is not None, growth=max(1, width // source.width))
    for values in map(source.fetch, source.stream(fn, needs)):
        waiting = pl.concat(arrived) if arrived and arrived[0].width else pl.DataFrame()
        arrived[:] = [waiting[skip + len(values) :]]
        empty = np.asarray(np.isnan(values[:, :1]).any(axis=1))
        empty[empty] = np.isnan(values[empty]).all(axis=1)
        places = np.arange(first, first := first + len(values))
        blank += places[empty][: MOST_NAMED - len(blank)].tolist()
        count += int(empty.sum())
        yield Piece(values, waiting[skip : skip + len(values)], places, empty)
        skip = 0
    if count:
        announce(f"Left blank, for want of any value: {rows.listing(blank, count)}.")


def write_rows(
    path: options.Path, rows: Prepared, names: Sequence[str], found: Iterable[Piece]
) -> Path:
    check_outputs([path], rows.given.origin.paths)
    with open_writer(path, names) as write:
        for piece in found:
            write(piece.values, piece.labels)
    return Path(path)

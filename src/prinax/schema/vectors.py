"""Columns whose cells are vectors, as embeddings are stored, and which are the variables."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from prinax.errors import PrinaxError, listing, option
from prinax.options import ReadOptions, Wanted
from prinax.schema.names import items_of, match

JUDGED = 20  # cells


def vector_length(cells: Any) -> int:
    """The length of a column's first cells, or 0 unless most are as many numbers, two or more."""
    vectors = [cell for cell in cells if isinstance(cell, list | tuple | np.ndarray) and len(cell)]
    if not vectors or not all(isinstance(vector[0], Real) for vector in vectors):
        return 0
    lengths = [len(vector) for vector in vectors]
    usual = max(lengths, key=lengths.count)
    # One short vector is a fault to report, and lists of many lengths are only labels.
    return usual if usual > 1 and lengths.count(usual) >= 0.9 * len(lengths) else 0


def entries(name: str, length: int) -> list[str]:
    return [f"{name}[{at}]" for at in range(length)]


def chosen_vectors(
    found: Sequence[str], names: Sequence[str], options: ReadOptions, wanted: Wanted, place: str
) -> list[str]:
    """Those that a model or `columns` names; or else the only one that is not set aside."""
    if wanted is not None:
        stems = {name.rpartition("[")[0] for name in wanted}
        if (named := [name for name in found if name in stems]) or match(wanted[:1], names):
            return named
    elif options["columns"]:
        asked = [item.strip().partition("[")[0] for item in items_of(options["columns"], names)]
        return [found[at] for at in match(asked, found).values()]
    aside = items_of([*options["exclude"], *options["labels"]], names)
    left = [name for at, name in enumerate(found) if at not in match(aside, found).values()]
    if len(left) > 1:
        raise PrinaxError(
            f"{place} has several columns of vectors: {listing(left)}. Choose with "
            f"{option('columns', left[0])}."
        )
    return left


def in_words(lengths: Mapping[str, int], place: str) -> str:
    vectors = " and ".join(f"the {size:,} entries of {name!r}" for name, size in lengths.items())
    others = f"Its other columns are labels. {option('columns')} overrides this."
    return f"{place}: the variables are {vectors}. {others}"

"""From the data as given to the rows that count: weights, the recipe and dropped rows."""

from typing import Any, NamedTuple

import numpy as np

from prinax.core import Source
from prinax.core.arrays import Array
from prinax.core.weights import (
    as_weights,
    require_length,
    with_weight_column,
    with_weights,
    without_weightless_rows,
)
from prinax.fitting.options import Options
from prinax.solvers.sides import ScaledTable
from prinax.storage.opening import as_source, on_device


class Prepared(NamedTuple):
    source: Source  # the rows that count, with their weights, and still with their gaps
    columns: tuple[str, ...] | None  # the names of the input's variables
    given: Source
    weights: Array | None  # where they came as a vector

    def table(self, options: Options) -> ScaledTable:
        return ScaledTable(self.source, options.scaling, self.weights)

    def check_weights(self) -> None:
        """A stream's length is known only after a pass."""
        if self.weights is not None:
            require_length(self.weights, self.given.n_rows)


def weigh(given: Source, options: Options) -> tuple[Source, Array | None]:
    """Every row with its weight, and the weights where they came as a vector."""
    if options.weights is None:
        return on_device(given, options.device), None
    if isinstance(options.weights, str):
        return on_device(with_weight_column(given, options.weights), options.device), None
    if given.remote and hasattr(options.weights, "dask"):
        from prinax.storage.dask.arrays import with_lazy_weights

        return on_device(with_lazy_weights(given, options.weights), options.device), None
    weights = as_weights(options.weights, given.n_rows)
    if options.weight_kind == "relative" and weights.any():
        weights = weights / weights.max()
    return with_weights(on_device(given, options.device), weights), weights


def prepare(data: Any, options: Options) -> Prepared:
    given = as_source(data)
    source, weights = weigh(given, options)
    columns, gaps_allowed = source.names, options.missing != "error"
    source = options.recipe.apply(source, gaps_allowed)
    if options.weights is not None and (weights is None or not np.all(weights)):
        source = without_weightless_rows(source, gaps_allowed)
    return Prepared(source, columns, given, weights)

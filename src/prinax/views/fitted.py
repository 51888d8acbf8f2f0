"""A model together with the rows that it was fitted to, weighted and filled as they were then."""

from functools import cached_property, partial
from operator import add
from typing import Any

import numpy as np

from prinax.analysis.outliers.residuals import fitted_rows, weights_of
from prinax.core import Block, Source
from prinax.core.arrays import FLOAT64, Array
from prinax.core.weights import without_weightless_rows
from prinax.errors import PrinaxError
from prinax.fitting.options import Options
from prinax.fitting.preparing import weigh
from prinax.model import Model
from prinax.solvers.columns import Scaling
from prinax.solvers.sides import ScaledTable, Tall
from prinax.storage.opening import as_source

MOST_SPOOLED = 125_000_000  # numbers (1 GB) of a file that are kept, to parse it only once


class Fitted:
    """`given` is the data with its labels, and `numbers` its variables with any weights.

    Weights of either kind become counts that add up to the model's effective number of rows,
    which gives the fit's own divisor, so that nothing later needs to know the kind.
    """

    def __init__(self, model: Model, data: Any, weights: Any = None, reread: bool = True) -> None:
        if weights is None and model.weights is True:
            raise PrinaxError("The model was fitted with weights. Pass them again, as weights=.")
        if weights is not None and not model.weights:
            raise PrinaxError("The model was fitted without weights, so weights= cannot apply.")
        self.model, self.given = model, as_source(data, model.columns)
        model.open(self.given)  # refuses data of another width
        weights = model.weights or None if weights is None else weights
        self.numbers, _ = weigh(self.given, Options(weights=weights))
        cells = (self.given.estimated_rows or 0) * self.given.width
        if reread and hasattr(self.given, "table") and cells <= MOST_SPOOLED:
            self.numbers = self.numbers.for_many_passes()
        self.weight_factor = 1.0
        if weights is not None:
            total = self._rows().reduce(lambda block: weights_of(block).sum(), add)
            self.weight_factor = model.effective_samples / (total or 1)
            self.numbers = self.numbers.then(partial(_reweighted, self.weight_factor))

    @cached_property
    def rows(self) -> Source:
        """The rows that were decomposed, before their scaling."""
        return self._rows()

    def _rows(self) -> Source:
        model, gaps_allowed = self.model, self.model.filler is not None
        rows = model.recipe.apply(self.numbers, gaps_allowed)
        if model.weights:
            rows = without_weightless_rows(rows, gaps_allowed)
        return fitted_rows(model, rows)

    def covariance(self, variables: Array, scaling: Scaling) -> Array:
        """The matrix of these variables alone, however many others there are."""
        source = self.rows
        if len(variables) < source.width:
            source = source.then(partial(_columns, variables))
            source.width, source.density = len(variables), None
        matrix, _ = Tall(ScaledTable(source, scaling)).matrix(FLOAT64)
        symmetric: Array = (matrix + matrix.T) / 2
        return symmetric


def _reweighted(factor: float, block: Block) -> Block:
    return block.weighted(factor * weights_of(block))


def _columns(variables: Array, block: Block) -> Block:
    values = block.values
    if block.xp is np:
        return block.holding(values[:, variables]).dense()
    return block.holding(block.xp.stack([values[:, int(at)] for at in variables], axis=1))

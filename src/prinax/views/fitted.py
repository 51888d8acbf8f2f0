"""A model together with the rows that it was fitted to, weighted and filled as they were then."""

from functools import partial
from operator import add
from typing import Any

from prinax.core import FLOAT64, Array, Block, weights_of
from prinax.errors import PrinaxError
from prinax.model import Model
from prinax.solvers import ScaledTable, Scaling, Tall
from prinax.steps.prepared import Prepared
from prinax.steps.step import narrowed


class Fitted(Prepared):
    """Weights of either kind become counts that add up to the model's effective number of rows.

    That gives the fit's own divisor, so nothing later needs to know the kind.
    """

    def __init__(self, model: Model, data: Any, weights: Any = None, reread: bool = True) -> None:
        if model.pipeline.of_matrix:
            raise PrinaxError("This needs the rows of the fit, and the model is that of a matrix.")
        known = model.pipeline.weights
        if weights is None and known is True:
            raise PrinaxError("The model was fitted with weights. Pass them again, as weights=.")
        if weights is not None and not known:
            raise PrinaxError("The model was fitted without weights, so weights= cannot apply.")
        super().__init__(model.pipeline, data, known or None if weights is None else weights)
        self.model, self.weight_factor = model, 1.0
        if reread:
            self.numbers = self.numbers.for_views()
        if self.weighted:
            total = self.counted().reduce(lambda block: weights_of(block).sum(), add)
            self.weight_factor = model.effective_samples / (total or 1)
            self.numbers = self.numbers.then(partial(_reweighted, self.weight_factor))

    def covariance(self, variables: Array, scaling: Scaling) -> Array:
        """The matrix of these variables alone, however many others there are."""
        source = self.decomposed()
        if len(variables) < source.width:
            source = narrowed(variables, source)
        matrix, _ = Tall(ScaledTable(source, scaling)).matrix(FLOAT64)
        symmetric: Array = (matrix + matrix.T) / 2
        return symmetric


def _reweighted(factor: float, block: Block) -> Block:
    return block.weighted(factor * weights_of(block))

"""A variable's values as the reader knows them."""

from typing import NamedTuple

import numpy as np

from prinax.core import FLOAT64, Array, Block
from prinax.model import Model
from prinax.steps import Diff, Step
from prinax.steps.categories import Categories
from prinax.views.words import column, to_spread


class Wording(NamedTuple):
    """Says the values that come out of a model's steps, in the table's own units if it can."""

    model: Model

    @property
    def _altering(self) -> list[Step]:
        return [x for x in self.model.steps if x.alters and not isinstance(x, Categories)]

    @property
    def are_changes(self) -> bool:
        return any(isinstance(step, Diff) for step in self.model.steps)

    @property
    def are_own(self) -> bool:
        if self.model.pipeline.scaler.indicators:  # No other step's way back would suit them.
            return not self._altering
        nothing = Block(np.empty((0, 1)))
        return all(step.by_column and step.undo(nothing) is not None for step in self._altering)

    @property
    def usual(self) -> str:
        """The mean of logs taken back is no average, nor is one without the outliers."""
        logged = self.are_own and self._altering
        return "a typical value" if logged or self.model.n_set_aside else "an average"

    @property
    def verb(self) -> str:
        if self.are_own:
            return "is"
        plain = self.are_changes and len(self._altering) == 1
        return "changed by" if plain else "is, as prepared,"

    def restored(self, values: Array) -> Array:
        block = Block(np.array(values, FLOAT64, ndmin=2))
        for step in reversed(self._altering) if self.are_own else ():
            with np.errstate(over="ignore"):
                block = step.undo(block) or block
        return np.reshape(block.values, np.shape(values))

    def against(self, index: int, value: float, words: str, other: float) -> str:
        """A variable's value, and what it is compared with."""
        model = self.model
        own, compared, above = self.restored(np.array([value, other, other + model.std[index]]))
        texts = to_spread(own, min(above - compared, abs(own) or np.inf)), _rough(compared, own)
        if self.verb == "changed by":
            texts = tuple("+" * (x[0] != "-" and x != "0") + x for x in texts)  # type: ignore[assignment]
        first, second = (text.replace("-", "−") for text in texts)
        return f"{column(model.feature_names, index)} {self.verb} {first}, {words} {second}"


def _rough(value: float, beside: float) -> str:
    """An estimate, with the digits that tell it from the value beside it."""
    return to_spread(value, 10 * min(abs(value - beside), abs(value) or np.inf))

"""What a step writes itself into, to be exported: ONNX's operators, and a few sums over rows."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from prinax.core import Array

OPSET = 17


class Graph(ABC):
    """A value is known by its name. Rows are n × d, with NaN for a gap, and their sums n × 1."""

    @abstractmethod
    def op(self, operator: str, *inputs: str | float | Array, **attributes: Any) -> str:
        """Add a node, and return the name of its first output.

        A number or an array of floats becomes a constant in the dtype of the rows.
        """

    def columns(self, rows: str, places: Array) -> str:
        return self.op("Gather", rows, places.astype(np.int64), axis=1)

    def row_sums(self, rows: str) -> str:
        """Over the cells that have a value."""
        known = self.op("Where", self.op("IsNaN", rows), 0, rows)
        return self.op("ReduceSum", known, np.array([1]))

    def row_counts(self, rows: str) -> str:
        return self.row_sums(self.op("Add", self.op("Mul", rows, 0), 1))

    def centred(self, rows: str) -> str:
        for _ in range(2):  # The second round removes what rounding left of a large mean.
            rows = self.op("Sub", rows, self.op("Div", self.row_sums(rows), self.row_counts(rows)))
        return rows

    def divided(self, rows: str, divisors: str) -> str:
        """A row stays as it is where its divisor is 0."""
        usable = self.op("Greater", self.op("Abs", divisors), 0)
        return self.op("Div", rows, self.op("Where", usable, divisors, 1))

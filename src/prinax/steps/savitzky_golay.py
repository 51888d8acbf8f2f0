"""Smoothing and derivatives along a spectrum (Savitzky and Golay, 1964)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prinax.core import Array, Block
from prinax.steps.graph import Graph
from prinax.steps.step import Step

MOST_WINDOW = 2001


@dataclass(frozen=True)
class SavitzkyGolay(Step):
    """Fit a polynomial to each window of columns, and keep its value or its derivative."""

    spectral = True

    window: int
    order: int
    derivative: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.window % 2 and self.window <= MOST_WINDOW, "an odd window, up to 2,001")
        self.require(0 <= self.derivative <= self.order, "a derivative from 0 to its order")
        self.require(self.order < self.window, "a window longer than its order")

    @cached_property
    def _weights(self) -> tuple[Array, Array, Array]:
        """From a window to the first columns of a row, to its own middle, and to the last ones."""
        from scipy.signal import savgol_filter

        # The filter is linear, so its result for one window serves every kind of array.
        weights = savgol_filter(np.eye(self.window), self.window, self.order, self.derivative)
        half = self.window // 2
        return weights[:, :half], weights[:, half], weights[:, half + 1 :]

    def apply(self, block: Block) -> Block:
        (first, middle, last), values = self._weights, block.values
        count = values.shape[1] - self.window + 1
        inner = values[:, :count] * float(middle[0])
        for at in range(1, self.window):
            inner += values[:, at : at + count] * float(middle[at])
        left = values[:, : self.window] @ block.load(np.ascontiguousarray(first))
        right = values[:, count - 1 :] @ block.load(np.ascontiguousarray(last))
        return block.holding(block.xp.concat([left, inner, right], axis=1))

    def export(self, graph: Graph, rows: str, width: int) -> str:
        (first, middle, last), window = self._weights, np.arange(self.window)
        starts = np.arange(width - self.window + 1)
        inner = graph.op("MatMul", graph.columns(rows, starts[:, None] + window), middle)
        if self.window == 1:
            return inner
        left = graph.op("MatMul", graph.columns(rows, window), first)
        right = graph.op("MatMul", graph.columns(rows, starts[-1] + window), last)
        return graph.op("Concat", left, inner, right, axis=1)

    def words(self) -> str:
        what = f"derivative {self.derivative}" if self.derivative else "smoothed"
        return f"{what} by Savitzky-Golay (window {self.window}, order {self.order})"

    def width(self, width: int) -> int:
        self.require(width >= self.window, f"a window within the {width:,} columns")
        return width

"""Multiplicative scatter correction (Geladi, MacDougall and Martens, 1985)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from prinax.core import Array, Block, Source
from prinax.core.plugin import learned
from prinax.steps.census import observed_columns
from prinax.steps.graph import Graph
from prinax.steps.norms import centred_rows, observed
from prinax.steps.step import Step


@dataclass(frozen=True)
class MSC(Step):
    """Fit each spectrum as a + b · the mean spectrum, and keep (spectrum − a) / b."""

    spectral = True

    reference: Array = learned()

    evens_rows = True

    def learn(self, rows: Source) -> Self:
        reference = observed_columns(rows)[0]
        self.require(np.ptp(reference) > 0, "a mean spectrum that is not flat")
        return replace(self, reference=reference)

    def apply(self, block: Block) -> Block:
        xp, rows = block.xp, centred_rows(block)
        reference = block.load(self.reference[None, :])
        if not block.all_finite(rows.values):  # Each row is fitted where it has values.
            reference = reference + 0 * rows.values
        centred = centred_rows(block.holding(reference))
        x, y = observed(centred)[0].values, observed(rows)[0].values
        spread = xp.vecdot(x, x)
        slopes = xp.vecdot(x, y) / xp.where(spread > 0, spread, 1.0)
        # A flat row has no slope to divide by, and stays flat.
        corrected = rows.divide_rows(xp.where(slopes != 0, slopes, 1.0)).values
        corrected += reference - centred.values
        return block.holding(corrected)

    def export(self, graph: Graph, rows: str, width: int) -> str:
        reference = graph.op("Add", graph.op("Mul", rows, 0), self.reference)  # with the row's gaps
        x, y = graph.centred(reference), graph.centred(rows)
        along, spread = (graph.row_sums(graph.op("Mul", x, other)) for other in (y, x))
        corrected = graph.divided(y, graph.divided(along, spread))
        return graph.op("Add", corrected, graph.op("Sub", reference, x))

    def words(self) -> str:
        return "rows corrected for scatter (MSC)"

    def width(self, width: int) -> int:
        self.require(self.reference.shape == (width,), "the columns that it learned from")
        return width

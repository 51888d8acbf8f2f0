"""Each row scaled by its own observed cells. A row without any spread or length becomes zeros."""

from dataclasses import dataclass

import numpy as np

from prinax.core import FLOAT64, Block, Rows
from prinax.steps.graph import Graph
from prinax.steps.step import Step

SQUARABLE = 1e-280, 1e280  # sums of squares that have neither lost digits nor overflowed


@dataclass(frozen=True)
class L2(Step):
    """Scale each row to length 1, as for embeddings."""

    evens_rows = spectral = True

    def apply(self, block: Block) -> Block:
        return _to_unit(block, 0, block.values.shape[1])

    def export(self, graph: Graph, rows: str, width: int) -> str:
        return _export_unit(graph, rows, 0, width)

    def words(self) -> str:
        return "rows normalised (l2)"

    def keeps_zeros(self) -> bool:
        return True


@dataclass(frozen=True)
class SNV(Step):
    """Give each row mean 0 and deviation 1, as for spectra (standard normal variate)."""

    evens_rows = spectral = True

    def apply(self, block: Block) -> Block:
        return _to_unit(centred_rows(block), 1, 1)

    def export(self, graph: Graph, rows: str, width: int) -> str:
        return _export_unit(graph, graph.centred(rows), 1, 1)

    def words(self) -> str:
        return "rows normalised (snv)"

    def width(self, width: int) -> int:
        self.require(width > 1, "at least two columns")
        return width


def observed(block: Block) -> tuple[Block, Rows | int]:
    """The block with zeros for its gaps, and each row's number of other cells."""
    if block.all_finite(block.cells):
        return block, block.values.shape[1]
    block = block.dense()
    xp, gaps = block.xp, block.xp.isnan(block.values)
    counts = xp.sum(block.cast(~gaps, FLOAT64), axis=1)
    return block.holding(xp.where(gaps, 0.0, block.values)), counts


def centred_rows(block: Block) -> Block:
    for _ in range(2):  # The second round removes what rounding left of a large mean.
        known, count = observed(block)
        block = block.holding(block.values - (block.xp.sum(known.values, axis=1) / count)[:, None])
    return block


def _to_unit(block: Block, lost: int, cells: int) -> Block:
    """Scale to a mean square of 1 / `cells`, with `lost` degrees of freedom less than values."""
    xp, (known, count) = block.xp, observed(block)
    squares = known.row_squares()
    if xp.any(extreme := ~((squares > SQUARABLE[0]) & (squares < SQUARABLE[1]))):
        # A power of two changes no digit, and brings such a row to where it can be squared.
        powers = np.where(block.fetch(squares) > 1, 2.0**600, 2.0**-600)
        units = block.load(np.where(block.fetch(extreme), powers, 1.0))
        block, squares = block.divide_rows(units), known.divide_rows(units).row_squares()
    lengths = xp.sqrt(squares * cells / (count - lost))
    return block.divide_rows(xp.where(lengths > 0, lengths, 1.0))


def _export_unit(graph: Graph, rows: str, lost: int, cells: int) -> str:
    squares = graph.op("Mul", graph.row_sums(graph.op("Mul", rows, rows)), cells)
    mean_square = graph.op("Div", squares, graph.op("Sub", graph.row_counts(rows), lost))
    return graph.divided(rows, graph.op("Sqrt", mean_square))

"""Centred log ratios (Aitchison, 1982), for parts of a whole."""

from dataclasses import dataclass

from prinax.core import Block, CellError
from prinax.errors import option
from prinax.steps.graph import Graph
from prinax.steps.log import Log
from prinax.steps.norms import centred_rows
from prinax.steps.step import Step


@dataclass(frozen=True)
class CLR(Step):
    """Take the log of each value plus `offset`, less the row's mean log, as for compositions."""

    offset: float = 0

    evens_rows = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.offset >= 0, "an offset of 0 or more")

    def apply(self, block: Block) -> Block:
        if found := block.first((block.values < 0) | (block.values <= -self.offset)):
            row, column, value = found
            advice = "A part of a whole cannot be negative."
            if value == 0:
                advice = f"Add a small amount to each part, as {option('steps', 'clr:0.5')} does."
            raise CellError(f"Cannot take a log ratio of {value:g}", row, column, advice)
        return centred_rows(Log(offset=self.offset).apply(block))

    def export(self, graph: Graph, rows: str, width: int) -> str:
        return graph.centred(Log(offset=self.offset).export(graph, rows, width))

    def words(self) -> str:
        return "centred log ratios" + f" of x + {self.offset:g}" * (self.offset > 0)

    def width(self, width: int) -> int:
        self.require(width > 1, "at least two columns")
        return width

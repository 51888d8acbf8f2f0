"""Logarithms, which turn ratios into distances."""

import math
from dataclasses import dataclass

from prinax.core import Block, CellError
from prinax.errors import option
from prinax.steps.graph import Graph
from prinax.steps.step import Step


@dataclass(frozen=True)
class Log(Step):
    """Take the logarithm of each value plus `offset`."""

    base: float = math.e
    offset: float = 0

    by_column = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.base > 1 and self.offset >= 0, "a base over 1 and an offset of 0 or more")

    def apply(self, block: Block) -> Block:
        xp, cells, floor = block.xp, block.cells, 0 - self.offset
        if found := block.first(cells <= floor):
            row, column, value = found
            zeros = f" For counts with zeros, use {option('log', 'log1p')}." * (value == 0)
            advice = f"Every value must be over {floor:g}.{zeros}"
            raise CellError(f"Cannot take the {self.words()} of {value:g}", row, column, advice)
        logs = xp.log1p(cells) if self.offset == 1 else xp.log(cells - floor if floor else cells)
        return block.with_cells(logs if self.base == math.e else logs / math.log(self.base))

    def export(self, graph: Graph, rows: str, width: int) -> str:
        logs = graph.op("Log", graph.op("Add", rows, self.offset) if self.offset else rows)
        return logs if self.base == math.e else graph.op("Div", logs, math.log(self.base))

    def undo(self, block: Block) -> Block:
        xp, logs = block.xp, block.values * math.log(self.base)
        return block.holding(xp.expm1(logs) if self.offset == 1 else xp.exp(logs) - self.offset)

    def words(self) -> str:
        name = "log" if self.base == math.e else f"log{self.base:g}"
        if (name, self.offset) == ("log", 1):
            return "log1p"
        return f"{name}(x + {self.offset:g})" if self.offset else name

    def keeps_zeros(self) -> bool:
        return self.offset == 1

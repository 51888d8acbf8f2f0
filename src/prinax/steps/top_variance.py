"""Keeping the columns that vary most, as is usual for genes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from prinax.core import Array, Block, Source
from prinax.core.plugin import learned
from prinax.steps.census import observed_columns
from prinax.steps.graph import Graph
from prinax.steps.step import Step, columns_at

TIED = 1e-10  # variances this close, relatively, differ by the rounding of one storage or another


@dataclass(frozen=True)
class TopVariance(Step):
    """Keep the n columns that vary most, in their own order, or all of a narrower table."""

    n: int
    kept: Array = learned()

    alters = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(self.n > 0, "at least one column")

    def learn(self, rows: Source) -> Self:
        if rows.width <= self.n:
            return replace(self, kept=np.arange(rows.width))
        variances = observed_columns(rows)[1]
        last = np.partition(variances, -self.n)[-self.n]
        # Of the columns that tie for the last places, the first ones are kept.
        ranks = np.where(np.abs(variances - last) <= TIED * last, last, variances)
        return replace(self, kept=np.sort(np.argsort(-ranks, kind="stable")[: self.n]))

    def apply(self, block: Block) -> Block:
        return columns_at(self.kept.astype(np.intp, copy=False), block)

    def export(self, graph: Graph, rows: str, width: int) -> str:
        return graph.columns(rows, self.kept)

    def words(self) -> str:
        if self.kept is not None and len(self.kept) < self.n:
            return f"all {len(self.kept):,} columns, as there are under {self.n:,}"
        return f"the {self.n:,} columns that vary most"

    def keeps_zeros(self) -> bool:
        return True

    def width(self, width: int) -> int:
        kept = self.kept
        sound = kept.shape == (min(self.n, width),) and ((kept >= 0) & (kept < width)).all()
        self.require(sound, "the columns that it learned from")
        return len(kept)

    def traced(self, width: int, column: int) -> int:
        return int(self.kept[column])

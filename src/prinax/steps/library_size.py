"""Taking the sequencing depth out of counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import iadd
from typing import Self

import numpy as np

from prinax.core import FLOAT64, Array, Block, CellError, Needs, Rows, Source
from prinax.core.plugin import learned
from prinax.errors import PrinaxError, option
from prinax.steps.graph import Graph
from prinax.steps.log import Log
from prinax.steps.norms import observed
from prinax.steps.step import Step, columns_at
from prinax.steps.top_variance import TopVariance

BY_TOTAL = f"To divide by each row's total instead, pass {option('steps', 'library-size')}."


@dataclass(frozen=True)
class LibrarySize(Step):
    """Scale each row's total to `target`, or with "median-ratio" divide by DESeq2's size factor."""

    method: str = "total"
    target: float = 1e6
    reference: Array = learned()  # each column's geometric mean, which any zero makes 0

    evens_rows = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require(
            self.method in ("total", "median-ratio"), 'the method "total" or "median-ratio"'
        )
        self.require(self.target > 0, "a target over 0")
        if self.method == "total":
            object.__setattr__(self, "reference", np.empty(0))

    def learns(self) -> bool:
        return self.method != "total"

    def learn(self, rows: Source) -> Self:
        """The median of ratios is by Anders and Huber (2010)."""
        logs, weights, zeros = rows.reduce(_log_sums, iadd, Needs(dense=True))
        usable = (zeros == 0) & (weights > 0)
        if not usable.any():
            raise PrinaxError(
                "The median of ratios needs columns without a zero, and each of these has one. "
                f"{BY_TOTAL} For single cells, pass {option('preset', 'single-cell')}."
            )
        return replace(self, reference=usable * np.exp(logs / np.where(usable, weights, np.inf)))

    def apply(self, block: Block) -> Block:
        _require_counts(block)
        known = observed(block)[0]
        sizes = known.values @ known.load(np.full(block.values.shape[1], 1 / self.target))
        if self.method != "total":
            sizes = self._size_factors(block, block.fetch(sizes) > 0)
        return block.divide_rows(block.xp.where(sizes > 0, sizes, 1.0))  # Zeros stay zeros.

    def _size_factors(self, block: Block, counted: Array) -> Rows:
        usable = np.flatnonzero(self.reference)
        ratios = block.fetch(columns_at(usable, block).dense().values) / self.reference[usable]
        # A new row may have zeros or gaps where the training rows had none. They sort last.
        counts = (ratios > 0).sum(axis=1)
        ratios = np.sort(np.where(ratios > 0, ratios, np.inf), axis=1)
        if (lost := counted & (counts == 0)).any():
            problem = "No count in any column that the median of ratios rests on"
            raise CellError(problem, block.start + int(lost.argmax()), None, BY_TOTAL)
        low, high = (ratios[np.arange(len(ratios)), at // 2] for at in (counts - 1, counts))
        return block.load(np.where(counts > 0, np.sqrt(low * high), 0))

    def joined(self, later: Sequence[Step]) -> tuple[Step, int]:
        if self.learns() or not (later and type(log := later[0]) is Log and log.keeps_zeros()):
            return self, 0
        top = later[1] if len(later) > 1 and type(later[1]) is TopVariance else None
        return _LogCounts(self, log, top), 1 + (top is not None)

    def export(self, graph: Graph, rows: str, width: int) -> str:
        if self.method == "total":
            return graph.divided(rows, graph.op("Div", graph.row_sums(rows), self.target))
        usable = np.flatnonzero(self.reference)
        ratios = graph.op("Div", graph.columns(rows, usable), self.reference[usable])
        ratios = graph.op("Where", graph.op("Greater", ratios, 0), ratios, 0)
        falling = graph.op("TopK", ratios, np.array([len(usable)]))
        counts = graph.op("Cast", graph.row_sums(graph.op("Sign", ratios)), to=7)  # int64
        ends = graph.op("Sub", counts, np.array(1)), counts
        low, high = (
            graph.op("GatherElements", falling, graph.op("Div", end, np.array(2)), axis=1)
            for end in ends
        )
        return graph.divided(rows, graph.op("Sqrt", graph.op("Mul", low, high)))

    def words(self) -> str:
        if self.method == "total":
            return f"rows scaled to a total of {self.target:,.10g}"
        return "rows divided by their size factors (median of ratios)"

    def keeps_zeros(self) -> bool:
        return True

    def width(self, width: int) -> int:
        if self.learns():
            sound = self.reference.shape == (width,) and self.reference.min() >= 0
            self.require(sound and self.reference.any(), "the columns that it learned from")
        return width


@dataclass(frozen=True)
class _LogCounts(Step):
    """The steps for single cells, which a kernel takes in one visit to each count."""

    size: LibrarySize
    log: Log
    top: TopVariance | None

    def apply(self, block: Block) -> Block:
        logs = self.log.apply(self.size.apply(block))
        return self.top.apply(logs) if self.top else logs

    def shortcut(self, block: Block) -> Block | None:
        rows = block.values
        if not (block.compiled and hasattr(rows, "indptr") and rows.dtype.char in "fdilHB"):
            return None
        from prinax.steps.log_counts import log_counts

        kept = self.top.kept if self.top else None
        return log_counts(block, self.size.target, self.log.base, kept)

    def keeps_zeros(self) -> bool:
        return True

    def width(self, width: int) -> int:
        return self.top.width(width) if self.top else width

    def traced(self, width: int, column: int) -> int:
        return self.top.traced(width, column) if self.top else column


def _require_counts(block: Block) -> None:
    if found := block.first(block.cells < 0):
        advice = "A library size takes raw counts. If these are normalised already, leave it out."
        raise CellError(f"A negative count ({found[2]:g})", *found[:2], advice)


def _log_sums(block: Block) -> Array:
    """For each column: the sum of its logs, the weight of its counts, and that of its zeros."""
    block = block.dense().shifted(None)
    _require_counts(block)
    xp, values = block.xp, block.values
    parts = xp.log(xp.where(values > 0, values, 1.0)), values > 0, values == 0
    return np.array([block.holding(block.cast(part, FLOAT64)).sums() for part in parts])

"""The verdict on each row: its T² and Q against their limits, and the variables to blame."""

from typing import NamedTuple, Self

import numpy as np

from prinax.analysis.outliers.limits import Limits
from prinax.core import FLOAT32, FLOAT64, Array, Block, CellError, Needs, Rows, Source
from prinax.kinds.ruler import Ruler
from prinax.model import Model
from prinax.steps.gaps import Filler, find_gaps, mean_filler
from prinax.steps.pipeline import Pipeline
from prinax.steps.step import columns_at

BLAMED = 3  # variables named for each flagged row
SQUARABLE = 1e145  # a wilder value would make every variable's part infinite
# What a row has besides its distances. A gap and a change flag it, and an empty row is not judged.
EMPTY, SOUND, GAP, CHANGE = -1, 0, 1, 2
CAUSE, VARIABLES, SHARES, WIDTH = 2, 3, 3 + BLAMED, 3 + 2 * BLAMED  # columns of `Gauge.judge`


def ruler_of(model: Model) -> Ruler:
    """A component without variance counts towards Q."""
    real = ~model.decomposition.null
    return Ruler.of(model.pipeline.scaler, model.components[real], model.eigenvalues[real])


class Gauge(NamedTuple):
    """Judges the blocks that come out of a model's steps, gaps and all."""

    ruler: Ruler
    filler: Filler | None
    complete: Array | None = None  # for a monitor, a mask of the variables that never had a gap
    constant: Array | None = None  # and the places of those that never varied, if there are any

    @classmethod
    def of(cls, model: Model, monitoring: bool = False) -> Self:
        pipeline = model.pipeline
        if not monitoring:
            return cls(ruler_of(model), pipeline.filler)
        gaps = np.zeros(model.n_features) if pipeline.gaps is None else pipeline.gaps
        constant = None if model.std.all() else np.flatnonzero(model.std == 0)
        return cls(ruler_of(model), pipeline.filler or mean_filler(model.mean), gaps == 0, constant)

    def pipeline_of(self, model: Model) -> Pipeline:
        """The model's, but one that lets gaps through where this gauge takes them."""
        missing = "error" if self.filler is None else "impute"
        return model.pipeline._replace(missing=missing, filler=self.filler)

    def needs(self, source: Source) -> Needs:
        """Of a pass that calls `judge`. A block with gaps is made dense."""
        expects_gaps = self.filler is not None and (
            self.complete is None or not self.complete.all()
        )
        return Needs(dense=True) if expects_gaps else self.ruler.needs(source)

    def filled(self, block: Block) -> Block:
        return block if self.filler is None else self.filler.fill(block)

    def shares(self, block: Block, limits: Limits) -> Array:
        """Rows × variables: what `judge` blames, for every variable and whether flagged or not."""
        if not block.n_rows:
            return np.zeros((0, len(self.ruler.matrix)))
        verdicts = Verdicts.of(block.fetch(self.judge(block, limits)), limits)
        scaled = block.fetch(self.ruler.scaler.apply(self.filled(block))).clip(
            -SQUARABLE, SQUARABLE
        )
        by_t2 = (verdicts.t2 * limits.q >= verdicts.q * limits.t2)[:, None]
        parts = np.where(by_t2, self.ruler.parts(scaled, "t2"), self.ruler.parts(scaled, "q"))
        if self.filler is not None and (gaps := find_gaps(block)[1]) is not None:
            parts[block.fetch(gaps)] = 0
        parts[broken := np.flatnonzero(verdicts.cause > SOUND)] = 0
        at = broken[:, None], verdicts.variables[broken].astype(int)
        np.add.at(parts, at, verdicts.shares[broken])
        shares: Array = parts / parts.sum(axis=1, keepdims=True).clip(1e-300)
        return shares

    def judge(self, block: Block, limits: Limits) -> Rows:
        """A row for each row, as `Verdicts` reads them."""
        table, gaps = np.zeros((block.n_rows, WIDTH)), None
        try:
            t2, q = self.ruler.distances(block)
        except CellError:
            if self.filler is None:
                raise
            block, found = find_gaps(block)
            gaps = None if found is None else block.fetch(found)
            t2, q = self.ruler.distances(block := self.filler.fill(block))
        table[:, 0], table[:, 1] = t2, q
        over_t2, over_q = ~(t2 <= limits.t2), ~(q <= limits.q)
        if over_t2.any() or over_q.any():
            # A row over both limits is explained by the one that it passes by the larger factor.
            by_t2 = over_t2 & (~over_q | (t2 * limits.q > q * limits.t2))
            for statistic, chosen in (("t2", by_t2), ("q", over_q & ~by_t2)):
                for rows in self.ruler.in_pieces(chosen):
                    scaled = block.fetch(self.ruler.scaler.apply(block.holding(block.take(rows))))
                    parts = self.ruler.parts(scaled.clip(-SQUARABLE, SQUARABLE), statistic)
                    if gaps is not None:  # A filled cell is an estimate, and never to blame.
                        parts[gaps[rows]] = 0
                    _blame(table, rows, parts)
        if self.constant is not None:
            values = block.fetch(columns_at(self.constant, block).dense().values)
            changed = _differs(values, self.ruler.scaler.mean[self.constant])
            _mark(table, CHANGE, changed, self.constant)
        if gaps is not None:
            table[gaps.all(axis=1), CAUSE] = EMPTY
            if self.complete is not None and self.complete.any():
                _mark(table, GAP, gaps[:, self.complete], np.flatnonzero(self.complete))
        return block.load(table, FLOAT64)


def _blame(table: Array, rows: Array, parts: Array, variables: Array | None = None) -> None:
    totals, each = parts.sum(axis=1).clip(1e-300), np.arange(len(rows))
    for rank in range(BLAMED):
        worst = parts.argmax(axis=1)
        table[rows, VARIABLES + rank] = worst if variables is None else variables[worst]
        table[rows, SHARES + rank] = parts[each, worst] / totals
        parts[each, worst] = 0


def _mark(table: Array, cause: int, cells: Array, variables: Array) -> None:
    rows = np.flatnonzero(cells.any(axis=1))
    table[rows, CAUSE] = cause
    _blame(table, rows, cells[rows].astype(FLOAT64), variables)


def _differs(values: Array, usual: Array) -> Array:
    """By more than rounding, which includes that of a fraction on its way through float32."""
    narrowed = (values.astype(FLOAT32) == usual.astype(FLOAT32)) & (usual % 1 != 0)
    return np.asarray((np.abs(values - usual) > 1e-13 * np.abs(usual)) & ~narrowed)


class Verdicts(NamedTuple):
    """The columns of what `Gauge.judge` returns. They are lazy where that is."""

    t2: Rows
    q: Rows
    over_t2: Rows
    over_q: Rows
    cause: Rows
    variables: Rows
    shares: Rows

    @classmethod
    def of(cls, table: Rows, limits: Limits) -> Self:
        t2, q, blame = table[:, 0], table[:, 1], (table[:, VARIABLES:SHARES], table[:, SHARES:])
        return cls(t2, q, ~(t2 <= limits.t2), ~(q <= limits.q), table[:, CAUSE], *blame)

    @property
    def flagged(self) -> Rows:
        return self.over_t2 | self.over_q | (self.cause > SOUND)

    def blame(self, row: int, names: tuple[str, ...]) -> list[tuple[str, float]]:
        """The variables that contribute most to a flagged row, and their shares."""
        pairs = zip(self.variables[row].tolist(), self.shares[row].tolist(), strict=True)
        least = 1e-12 if self.cause[row] > SOUND else 0.005
        return [(names[int(variable)], share) for variable, share in pairs if not share < least]

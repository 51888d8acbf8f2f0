"""Points on the components, and the pass over the data that places its rows."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from prinax.core import FLOAT64, Array, Block, Needs, Rows, Source
from prinax.core.block import split_centre
from prinax.errors import PrinaxError
from prinax.model import Model
from prinax.results.labelled import Labelled, Names, Result, Table
from prinax.steps.prepared import Prepared

SHORT_TITLES = {"coordinates": "", "correlation": "corr", "contribution": "contrib%"}


@dataclass(frozen=True, eq=False, repr=False)
class Points(Result):
    """Variables, rows or categories, with several measures on each component."""

    coordinates: Labelled

    measures: ClassVar[tuple[str, ...]]

    @property
    def names(self) -> Names:
        return self.coordinates.rows

    def table(self) -> Table:
        columns = {
            f"{component} {measure}": getattr(self, measure)[:, index]
            for measure in self.measures
            for index, component in enumerate(self.coordinates.columns)
        }
        return Table(self.names, columns, self.coordinates.corner)

    def parts(self) -> list[str | Table]:
        """The first components, each with its measures beside it."""
        measures = [name for name in self.measures if not self._repeats_coordinates(name)]
        components = self.coordinates.columns
        shown = components[: 10 // len(measures)]
        columns = {
            f"{component} {SHORT_TITLES.get(name, name)}".strip(): getattr(self, name)[:, index]
            for index, component in enumerate(shown)
            for name in measures
        }
        style = {title: ".1f" if "%" in title else ".3f" for title in columns}
        if not 0.1 < np.abs(self.coordinates[:, :1]).max(initial=0) < 1e5:
            style.update(dict.fromkeys(shown, ".4g"))
        rest = f"The first {len(shown)} of {len(components):,} components."
        table = Table(self.names, columns, self.coordinates.corner, style)
        return [table] if shown == components else [table, rest]

    def _repeats_coordinates(self, measure: str) -> bool:
        """After z-scoring, a variable's coordinates are its correlations."""
        return measure == "correlation" and np.allclose(getattr(self, measure), self.coordinates)


def share(part: Array | float, whole: Array) -> Array:
    """part / whole, or 0 where the whole is 0."""
    quotient: Array = part / np.where(whole > 0, whole, np.inf)
    return quotient


@dataclass
class Placement:
    """The rows that have a result: with diff and lags, the earliest have none."""

    model: Model
    rows: Prepared
    scores: Array
    squares: Array  # each row's squared distance from the centre
    weights: Array  # 0 for a row that the fit left out

    @property
    def has_weights(self) -> bool:
        """False where the fit had weights and they were not given again."""
        return self.rows.weighted or not self.model.pipeline.weights

    def row_weights(self) -> Array:
        if not self.has_weights:
            raise PrinaxError(
                "The model was fitted with weights, which it does not keep. Pass them to describe "
                "as weights=, for the rows' contributions and for supplementary columns."
            )
        return self.weights

    def counts(self) -> Array:
        """The weights, of either kind, as so many repeated rows."""
        if not (weights := self.row_weights()).any():
            raise PrinaxError("No row counts: each has a gap or a weight of 0.")
        if self.model.pipeline.weights:
            return np.asarray(weights * (self.model.effective_samples / weights.sum()))
        return weights


def split_offset(model: Model, source: Source) -> tuple[Array | None, Array]:
    """The part of the offset to take from the rows, and the rest. Sparse rows stay sparse."""
    dense = source.density is None and not model.pipeline.scaler.indicators
    return split_centre(model.offset, model.std, FLOAT64, 0 if dense else 30)


def place(model: Model, rows: Prepared) -> Placement:
    source, pipeline, count = rows.stepped(), model.pipeline, model.n_components
    shift, rest = split_offset(model, rows.filled())
    # With y = x − shift, the squared distance is Σ(y / scale)² − 2 y · rest / scale² + a constant.
    inverse_squares = model.scale[:, None] ** -2.0
    matrix = np.hstack([(model.components / model.scale).T, -2 * rest[:, None] * inverse_squares])
    offset = rest @ matrix
    offset[count] /= 2
    matrix, offset = np.pad(matrix, ((0, 0), (0, 1))), np.append(offset, -1.0)

    def of_block(block: Block) -> Rows:
        """Scores, then the squared distance, then the weight."""
        xp, block = block.xp, pipeline.settle(block)[0]
        moved = block.shifted(shift)
        result = moved.scores(matrix, offset)
        squared = moved.with_cells(moved.cells**2)
        result[:, count] += squared.scores(inverse_squares, np.zeros(1))[:, 0]
        if not xp.all(xp.isfinite(result[:, count])):
            block.require_finite()
        if block.weights is not None:
            result[:, -1] = block.load(block.weights, FLOAT64)
        return result

    found = source.fetch(source.map(of_block, Needs(dense=pipeline.filler is not None)))
    scores, squares = found[:, :count], found[:, count]
    # At the centre itself, what is left of the distance is rounding.
    squares[squares <= 1e-13 * -offset[count] + 1e-26 * model.total_variance] = 0
    rows.check_weights()
    return Placement(model, rows, scores, squares, found[:, -1])

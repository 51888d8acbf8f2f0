"""The values of the rows that a report holds, and why the unusual ones are so."""

from operator import iadd
from typing import NamedTuple

import numpy as np

from prinax.analysis.outliers.residuals import row_numbers
from prinax.core import Array, Block, Rows
from prinax.kinds.ruler import DENSE_CELLS
from prinax.views.plots.overview import Overview
from prinax.views.report.reasons import Reasons, deviations
from prinax.views.report.units import Wording

STANDOUTS = 3  # variables of each row


class RowCells(NamedTuple):
    """Of some rows, in the units of `Wording`."""

    values: Array  # of the variables that were asked for
    standouts: Array  # the variables that lie furthest from their mean
    standing: Array  # their values
    sizes: Array  # and their `deviations`
    reasons: Array  # a sentence, or None


def row_cells(overview: Overview, rows: Array, variables: Array, explained: Array) -> RowCells:
    """For these rows of the sample, which ascend, with reasons for those also in `explained`."""
    model, verdicts = overview.model, overview.sample.verdicts
    places, units = overview.sample.rows.places[rows], Wording(model)
    reasons = Reasons(overview) if len(explained) else None
    wanted = np.isin(rows, explained)
    distances = None if verdicts is None else np.c_[verdicts.t2[rows], verdicts.q[rows]]

    def of_piece(at: Array, values: Array) -> RowCells:
        sizes = deviations(model, values)
        count = min(STANDOUTS, values.shape[1])
        far = np.argpartition(-np.abs(sizes), count - 1, axis=1)[:, :count]
        far = np.take_along_axis(far, np.argsort(-np.abs(np.take_along_axis(sizes, far, 1))), 1)
        texts = np.full(len(at), None)
        if reasons and distances is not None:
            for index in np.flatnonzero(wanted[at]):
                texts[index] = reasons.of(values[index], *distances[at[index]])
        held, standing = map(
            units.restored, (values[:, variables], np.take_along_axis(values, far, 1))
        )
        return RowCells(held, far, standing, np.take_along_axis(sizes, far, 1), texts)

    def of_block(block: Block, gaps: Rows | None) -> list[RowCells]:
        numbers, pieces = row_numbers(block), []
        mine = np.flatnonzero(np.isin(numbers, places))
        for start in range(0, len(mine), step := max(1, DENSE_CELLS // model.n_features)):
            some = mine[start : start + step]
            values = block.fetch(block.holding(block.take(some)).dense().shifted(None).values)
            if gaps is not None:
                values = np.where(block.fetch(gaps)[some], np.nan, values)
            pieces.append(of_piece(places.searchsorted(numbers[some]), values))
        return pieces

    pieces = overview.fitted.reduce_settled(of_block, iadd)
    return RowCells._make(map(np.concat, zip(*pieces, strict=True)))

"""The table on its way through a model's steps."""

from collections.abc import Callable

import numpy as np

from prinax.analysis.outliers.residuals import row_numbers
from prinax.core import Array, Block
from prinax.results.labelled import Table
from prinax.steps.drawing import dense_values
from prinax.steps.step import narrowed
from prinax.views.explain.excerpts import corner, figures
from prinax.views.fitted import Fitted
from prinax.views.rows import Picked


def table_after(fitted: Fitted, n_steps: int, n_rows: int, shown: Callable[[int], int]) -> Table:
    """The first rows after so many steps, with their gaps. `shown` cuts a count of columns."""
    rows = fitted.but(steps=fitted.pipeline.steps[:n_steps])
    names = rows.pipeline.variable_names()
    width = shown(len(names))

    def head(block: Block) -> tuple[Array, Array, int]:
        first = block.holding(block.take(np.arange(min(n_rows, block.n_rows)))).shifted(None)
        return row_numbers(block)[:n_rows], dense_values(first)[:, :width], block.n_rows

    def merge(
        total: tuple[Array, Array, int], more: tuple[Array, Array, int]
    ) -> tuple[Array, Array, int]:
        places, values = (np.concat([total[at], more[at]])[:n_rows] for at in (0, 1))
        return places, values, total[2] + more[2]

    places, values, count = rows.stepped().reduce(head, merge)
    texts = figures(values, np.abs(np.nan_to_num(values)).max(axis=0))
    cells = [["empty" if text == "nan" else text for text in line] for line in texts]
    picked = Picked(rows.given, places)
    return corner(cells, [*map(picked.name, range(len(places)))], names, (count, len(names)))


def extremes(fitted: Fitted, width: int) -> tuple[Array, Array]:
    """The minimum and the maximum of each of the first variables, over the rows that count."""

    def of_block(block: Block) -> tuple[Array, Array]:
        values = dense_values(block.shifted(None))
        return values.min(axis=0, initial=np.inf), values.max(axis=0, initial=-np.inf)

    def merge(total: tuple[Array, Array], more: tuple[Array, Array]) -> tuple[Array, Array]:
        return np.minimum(total[0], more[0]), np.maximum(total[1], more[1])

    return narrowed(np.arange(width), fitted.decomposed()).reduce(of_block, merge)

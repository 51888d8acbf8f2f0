"""From a table's columns to the variables that are decomposed, and back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prinax.core import Array, Block, Rows, Source, weights_of
from prinax.schema.grid import Grid
from prinax.schema.names import made_up
from prinax.steps.gaps import Filler, find_gaps, usable_rows
from prinax.steps.scaler import UNFITTED, Scaler
from prinax.steps.step import LabelColumns, Step, columns_at, narrowed, through


class Pipeline(NamedTuple):
    """Empty columns are set aside, the steps run, gaps are filled, and the variables are scaled."""

    columns: tuple[str, ...] | None  # the input's names, where it had any
    n_columns: int
    weights: str | bool = False  # the column that weighed the rows, or True for a vector
    missing: str = "error"
    aside: tuple[int, ...] = ()  # the places of the columns that were too empty
    steps: tuple[Step, ...] = ()
    filler: Filler | None = None
    gaps: Array | None = None  # for each variable, how many values were missing
    scaler: Scaler = UNFITTED
    notices: tuple[str, ...] = ()
    max_missing: float = 0.5
    weight_kind: str | None = None  # as given; or "relative", for weights that are not whole
    of_matrix: bool = False  # it was given a covariance matrix, so it knows no means
    outliers: int = 0  # the rows that the kind of PCA set aside
    gap_codes: tuple[float, ...] = ()  # such as -999, which mark a gap in new rows too
    layer: str = ""
    grid: Grid = ()

    @property
    def history(self) -> int:
        """How many of the earliest rows have no result."""
        return sum(step.history() for step in self.steps) if self.steps else 0

    @property
    def used(self) -> Array:
        return np.delete(np.arange(self.n_columns), self.aside)

    @property
    def filled_cells(self) -> int:
        return 0 if self.gaps is None or self.missing == "drop" else int(self.gaps.sum())

    @property
    def impute_rank(self) -> int | None:
        """How many components filled the gaps, where any were imputed."""
        imputed = self.filler and self.missing == "impute" and self.filled_cells
        return len(self.filler.factors) if self.filler and imputed else None

    def column_names(self) -> Sequence[str]:
        """Of the columns that new data must have; x1, x2, … where the input had no names."""
        names = self.columns or made_up(self.n_columns)
        return [names[column] for column in self.used.tolist()] if self.aside else names

    def variable_names(self) -> tuple[str, ...]:
        names = tuple(self.column_names())
        for step in self.steps:
            names = step.names(names)
        return names

    def widths(self) -> list[int]:
        """Before each step, and after the last."""
        widths = [self.n_columns - len(self.aside)]
        for step in self.steps:
            widths.append(step.width(widths[-1]))
        return widths

    def traced(self, variables: Sequence[int]) -> Array:
        """The input column that each of these variables comes from."""
        for step, width in reversed(list(zip(self.steps, self.widths(), strict=False))):
            variables = [step.traced(width, variable) for variable in variables]
        return self.used[list(variables)]

    def apply(self, source: Source, backwards: bool, labels: LabelColumns | None = None) -> Source:
        """The source after the steps, and still with its gaps."""
        if self.aside and source.width == self.n_columns:
            source = narrowed(self.used, source)
        return through(self.steps, source, self.missing != "error", backwards, labels)

    def settle(self, block: Block) -> tuple[Block, Rows | None]:
        """Fill a block's gaps, and take the weight from the rows that a fit leaves out.

        The second result marks the gaps, or is None where there are none.
        """
        if self.filler is None:
            return block, None
        block, gaps = find_gaps(block)
        if gaps is None:
            return block, None
        weights = weights_of(block) * usable_rows(self.missing, block, gaps)
        return self.filler.fill_in(block, gaps).weighted(weights), gaps

    def lasting(self) -> Step | None:
        """The last step that cannot be undone. The way back ends there."""
        no_rows = Block(np.empty((0, self.widths()[-1])))
        return next((step for step in reversed(self.steps) if step.undo(no_rows) is None), None)

    @property
    def restores_columns(self) -> bool:
        """Whether the way back also has a column, of NaN, for each one that was set aside."""
        return bool(self.aside) and len(set(self.widths())) == 1

    def undo(self, block: Block) -> Block:
        """From unscaled variables back towards the original units."""
        for step in reversed(self.steps):
            if (undone := step.undo(block)) is None:
                break
            block = undone
        if not self.restores_columns:
            return block
        places = np.full(self.n_columns, len(self.used))
        places[self.used] = np.arange(len(self.used))
        padded = block.xp.concat([block.values, block.values[:, :1] * np.nan], axis=1)
        return columns_at(places, block.holding(padded))

    def restored_names(self) -> Sequence[str]:
        everything = self.columns or made_up(self.n_columns)
        return everything if self.restores_columns else self.variable_names()

"""How alike neighbours in time are, and so how few independent rows a series is worth."""

import math
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from prinax.core import Array, Source
from prinax.errors import PrinaxError, option
from prinax.model import Model
from prinax.steps.drawing import Drawn, study

PAIRS, CELLS = 2000, 1_000_000  # of neighbouring rows that are compared, and their cells
NOTABLE = 0.15  # a lower correlation, beyond chance, changes no limit
FORGOTTEN = 0.2  # rows with a lower correlation count as strangers
FEWEST_INDEPENDENT = 12


class Persistence(NamedTuple):
    """The rows are taken for an autoregression of order 1."""

    correlation: float  # of a row with the next, over all variables; 0 where it is not notable
    n_rows: int

    @classmethod
    def of(cls, model: Model, rows: Source) -> Self:
        """`rows` have been through the model's steps."""
        count, n = min(PAIRS, max(CELLS // rows.width, 20)), model.n_samples
        found = study(rows, count, partial(_correlation, model.mean, model.scale), paired=True)
        if not found:
            return cls(0.0, n)
        # A short series wanders about its own mean, which hides part of it (Kendall, 1954).
        return cls(min(found + (1 + 3 * found) / n, 1 - 1 / n), n)

    @property
    def span(self) -> float:
        """How many rows tell as much about a variance as one independent row does."""
        return (1 + self.correlation**2) / (1 - self.correlation**2)

    @property
    def margin(self) -> int:
        """How many rows it takes to forget one."""
        if not self.correlation:
            return 0
        return min(math.ceil(math.log(FORGOTTEN) / math.log(self.correlation)), self.n_rows // 8)

    def require_enough_rows(self) -> None:
        if self.correlation and self.n_rows < FEWEST_INDEPENDENT * self.span:
            needed = 2 * FEWEST_INDEPENDENT * self.span
            needed = round(needed, 1 - int(math.log10(needed)))
            raise PrinaxError(
                f"Each row is much like the one before (correlation {self.correlation:.2f}), so "
                f"these {self.n_rows:,} are worth about {self.n_rows / self.span:.0f} independent "
                f"rows, and limits from them would raise many false alarms. Give at least "
                f"{needed:,.0f} rows. If the values drift, watch their changes, with "
                f"{option('diff', True)}. If the rows are not in time, shuffle them."
            )


def _correlation(mean: Array, scale: Array, drawn: Drawn) -> float:
    pairs = (drawn.values - mean) / scale
    pairs = np.where(np.isnan(pairs).any(axis=1, keepdims=True), 0, pairs)
    # No pair counts for more than a typical one, or a stray row would hide what the others share.
    sizes = np.abs(pairs).max(axis=(1, 2), keepdims=True)
    pairs /= sizes.clip(float(np.median(sizes)) or 1) if len(pairs) else 1
    found = 2 * float(np.vdot(pairs[:, 0], pairs[:, 1])) / (float(np.vdot(pairs, pairs)) or 1)
    return found if found > NOTABLE + 2 / math.sqrt(max(len(pairs), 1)) else 0.0

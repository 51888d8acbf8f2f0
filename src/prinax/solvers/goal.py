"""What a solver is asked for, and what it returns."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prinax.core.arrays import FLOAT32, FLOAT64, Array
from prinax.errors import PrinaxError, option
from prinax.solvers.columns import Columns

# The promised relative error of each kept eigenvalue, by the precision of the input.
TOLERANCE = {FLOAT32: 1e-4, FLOAT64: 1e-8}
# Eigenvalues closer than this, relatively, define only the subspace of their components.
TIE = {FLOAT32: 1e-6, FLOAT64: 1e-8}

Rule = Callable[[Array, Columns], int]
"""From all min(n, d) eigenvalues to the number of components to keep."""


class Goal(NamedTuple):
    """How many components (a count, a fraction, a rule, or None for all), and how exact."""

    keep: int | float | Rule | None
    tolerance: float
    tie: float
    at_least: int = 0

    @property
    def needs_all_values(self) -> bool:
        return self.keep is None or callable(self.keep)

    def how_many(self, values: Array, columns: Columns) -> int:
        """The number to solve for. Where too few values are given, a number above theirs."""
        most = min(columns.n_rows, len(columns.mean))
        if self.keep is None:
            return most
        if isinstance(self.keep, int):
            check_count(self.keep, columns.n_rows, len(columns.mean))
            count = self.keep
        elif isinstance(self.keep, float):
            # The fraction must be passed by more than rounding.
            needed = (
                self.keep + min(self.tolerance / 100, (1 - self.keep) / 2)
            ) * columns.total_variance
            count = int(np.searchsorted(values.cumsum(), needed, side="right")) + 1
            count = max(1, min(count, columns.rank))
        else:
            count = self.keep(values[:most], columns)
        return min(max(count, min(self.at_least, columns.rank)), most)


def check_count(count: int, n_rows: int | None, width: int) -> None:
    if count > min(width, n_rows or width):
        shape = f"{width:,} variables" + (f" and {n_rows:,} rows" if n_rows else "")
        raise PrinaxError(
            f"{option('n_components', count)} is more than fit: {shape} give at most "
            f"{min(width, n_rows or width):,}. Ask for fewer."
        )


class Solution(NamedTuple):
    """`components` may be fewer than `n_components`: the rest have no variance."""

    columns: Columns
    n_components: int
    values: Array  # descending; all of them where `complete`, else the last is an estimate
    complete: bool
    components: Array
    error: float  # the estimated relative error of the kept eigenvalues
    basis: Array | None = None  # every component, where the route had them anyway


class SolverReport(NamedTuple):
    """What ran, and why."""

    name: str
    reason: str
    passes: int
    error_bound: float

    def __str__(self) -> str:
        passes = "1 pass" if self.passes == 1 else f"{self.passes} passes"
        return (
            f"{self.name} ({self.reason}); {passes} over the data; "
            f"eigenvalues within {self.error_bound:.0e} relative"
        )

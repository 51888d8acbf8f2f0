"""Regularised iterative PCA (Josse and Husson, 2012).

At its fixed point each gap equals its row's reconstruction from the components of the completed
table, each shrunk by the noise. Given the components, every row can be solved for on its own. So
only the components are iterated, and no filled table is ever kept.
"""

import numpy as np

from prinax.core import EPSILON, FLOAT64, Array, Source
from prinax.errors import ConvergenceError
from prinax.kinds.kind import Solved
from prinax.solvers import Columns, Goal, ScaledTable, Scaling, Solution, solve
from prinax.steps.gaps import EXACT, Filler, filler_from, mean_filler

MOST_ROUNDS = 1000
PATIENCE = 150  # rounds, where the rank is not the caller's and a lower one may take its place
SETTLED = 1e-8  # the largest change in a round, in standard deviations
# The same where a round takes long and the rank is an estimate, and the cells from which it does.
ROUGHLY, MANY_CELLS = 3e-3, 500_000
MEMORY = 10  # rounds that the extrapolation looks back on


def filler_for_new_rows(solution: Solution, missing: str, rank: int | None = None) -> Filler:
    """After a fit that met no gap to learn from, and is to take no further pass."""
    if missing == "mean":
        return mean_filler(solution.columns.mean)
    columns, most = solution.columns, min(most_rank(solution.columns), len(solution.components))
    if rank is None:
        # Generalised cross-validation (Josse and Husson, 2012), among the kept components.
        n, d, ranks = (
            columns.effective_rows,
            np.count_nonzero(columns.variances),
            np.arange(most + 1),
        )
        left = np.maximum(columns.total_variance - np.append(0, solution.values[:most].cumsum()), 0)
        left += 1e-13 * columns.total_variance
        rank = int(np.argmin(left / np.maximum((n - 1 - ranks) * (d - ranks), 1e-9) ** 2))
    return filler_from(solution, min(rank, most))


def most_rank(columns: Columns) -> int:
    """All components would reproduce any filling."""
    return max(0, min(columns.rank - 1, int(columns.effective_rows) - 2))


class Imputation:
    def __init__(self, source: Source, scaling: Scaling, solver: str = "auto") -> None:
        self._source, self._scaling, self._solver = source, scaling, solver
        self.passes = 0

    def solve(self, filler: Filler, goal: Goal, error: float = EXACT) -> Solved:
        table = ScaledTable(filler.apply(self._source, error), self._scaling)
        solution, report = solve(table, goal, self._solver)
        self.passes += report.passes
        return solution, report._replace(passes=self.passes)

    def run(self, start: Filler, rank: int, goal: Goal, insist: bool) -> tuple[Filler, Solved]:
        """Fill from `rank` components. If they never settle, take fewer, or with `insist` fail."""
        each_round = goal._replace(keep=rank, at_least=0, tolerance=1e-9)
        if rank == 0:
            return (start := mean_filler(start.offset)), self.solve(start, goal)
        solution, report = self.solve(start, each_round)
        filler = filler_from(solution, rank := min(rank, most_rank(solution.columns)))
        if not len(filler.factors):
            return filler, self.solve(filler, goal)
        chart, extrapolation = _Chart(solution, filler), _Anderson()
        rough = not insist and solution.columns.n_rows * self._source.width > MANY_CELLS
        settled, error = (ROUGHLY, ROUGHLY / 3) if rough else (SETTLED, EXACT)
        for _ in range(MOST_ROUNDS if insist else min(PATIENCE, MOST_ROUNDS)):
            solution, report = self.solve(filler, each_round, error)
            improved = _turned_towards(filler_from(solution, rank), filler)
            point, target = chart.point(filler), chart.point(improved)
            change = float(np.abs(target - point).max())
            # Lanczos stops at a residual that leaves more in its vectors than rounding does.
            if change <= max(settled, chart.resolution, 1e-6 * (report.name == "lanczos")):
                if rough:
                    return improved, self.solve(improved, goal)
                if goal.keep == each_round.keep and rank >= goal.at_least:
                    return filler, (solution, report)
                return filler, self.solve(filler, goal)
            filler = chart.filler(extrapolation.next(point, target))
        if not insist:
            return self.run(mean_filler(start.offset), rank // 2, goal, False)
        raise ConvergenceError(
            f"The imputation from {rank} components still moved by {change:.0e} standard "
            f"deviations after {MOST_ROUNDS:,} rounds. Give no number to impute from, and "
            "prinax finds the one that predicts best."
        )


def _turned_towards(filler: Filler, other: Filler) -> Filler:
    """Only FᵀF matters, so turn F to lie nearest the other's, and the two can be compared."""
    factors = np.zeros_like(other.factors)
    factors[: len(filler.factors)] = filler.factors
    left, _, right = np.linalg.svd(other.factors @ factors.T)
    return filler._replace(factors=left @ right @ factors)


class _Chart:
    """A filler as one vector of dimensionless numbers, and back."""

    def __init__(self, solution: Solution, origin: Filler) -> None:
        self._origin = origin
        self._units = np.where(solution.columns.std > 0, solution.columns.std, np.inf)
        self.resolution = float(100 * EPSILON[FLOAT64] * np.abs(origin.offset / self._units).max())

    def point(self, filler: Filler) -> Array:
        offset = (filler.offset - self._origin.offset) / self._units
        scale = np.log(filler.scale / self._origin.scale)
        return np.concat([offset, scale, filler.factors.ravel()])

    def filler(self, point: Array) -> Filler:
        rows = point.reshape(-1, len(self._units))
        offset = self._origin.offset + rows[0] * np.nan_to_num(self._units, posinf=0)
        # An extrapolation may overshoot, and factors longer than 1 would magnify.
        lengths, turn = np.linalg.eigh(rows[2:] @ rows[2:].T)
        factors = (turn / np.sqrt(np.maximum(lengths, 1))) @ turn.T @ rows[2:]
        return Filler(offset, self._origin.scale * np.exp(rows[1]), factors)


class _Anderson:
    """Anderson's acceleration: the mix of recent rounds whose change is least."""

    def __init__(self) -> None:
        self._targets: list[Array] = []
        self._changes: list[Array] = []

    def next(self, point: Array, target: Array) -> Array:
        change = target - point
        if self._changes and np.linalg.norm(change) > 1.5 * np.linalg.norm(self._changes[-1]):
            self._targets, self._changes = [], []  # The last extrapolation misled.
        self._targets = [*self._targets[-MEMORY:], target]
        self._changes = [*self._changes[-MEMORY:], change]
        if len(self._changes) == 1:
            return target
        mix = np.linalg.lstsq(np.diff(self._changes, axis=0).T, change, rcond=1e-10)[0]
        leap: Array = -mix @ np.diff(self._targets, axis=0)
        # A leap against the plain step heads for a saddle, which plain steps would leave.
        if (leap + change) @ change <= 0:
            self._targets, self._changes = [target], [change]
            return target
        extrapolated: Array = target + leap * min(1, 0.3 / max(float(np.abs(leap).max()), 1e-300))
        return extrapolated

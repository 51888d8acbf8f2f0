"""Regularised iterative PCA (Josse and Husson, 2012).

At its fixed point each gap equals its row's reconstruction from the components of the completed
table, each shrunk by the noise. Given the components, every row can be solved for on its own. So
only the components are iterated, and no filled table is ever kept.
"""

import numpy as np

from prinax.core import EPSILON, FLOAT64, Array, Source
from prinax.errors import ConvergenceError, option
from prinax.fitting.request import Request
from prinax.kinds.kind import Solved
from prinax.solvers import Goal, ScaledTable, Solution, SolverReport, solve
from prinax.steps.gaps import Filler, mean_filler

MOST_ROUNDS = 1000
SETTLED = 1e-8  # the largest change in a round, in standard deviations
ROUGHLY = 1e-3  # settled enough to count the components again
MEMORY = 10  # rounds that the extrapolation looks back on
FALLBACK_FRACTION = 0.9

Filled = tuple[Filler, Solution, SolverReport]


def filler_for_new_rows(solution: Solution, missing: str) -> Filler:
    return filler_from(solution, 0 if missing == "mean" else imputation_rank(solution))


def imputation_rank(solution: Solution) -> int:
    """The kept components. All of them would reproduce any filling, so then it is those for 90%."""
    columns = solution.columns
    most = min(columns.rank - 1, int(columns.effective_rows) - 2, len(solution.components))
    if solution.n_components >= columns.rank:
        needed = FALLBACK_FRACTION * columns.total_variance
        return max(0, min(int(np.searchsorted(solution.values.cumsum(), needed)) + 1, most))
    return max(0, min(solution.n_components, most))


def filler_from(solution: Solution, rank: int) -> Filler:
    columns, rank = solution.columns, min(rank, len(solution.components))
    values = solution.values[:rank]
    if rank == 0:
        return mean_filler(columns.mean)
    # The residual variance over its degrees of freedom, as in the R package missMDA.
    n, d = columns.effective_rows, int(np.count_nonzero(columns.variances))
    residual = max(columns.total_variance - float(values.sum()), 0.0)
    noise = n * d / min(d, n - 1) * residual / ((n - 1 - rank) * (d - rank))
    noise = min(noise, solution.values[rank])
    factors = np.sqrt(np.maximum(1 - noise / values, 0))[:, None] * solution.components[:rank]
    return Filler(columns.offset, columns.scale, factors * (columns.variances > 0))


class Imputation:
    def __init__(self, source: Source, request: Request) -> None:
        self._source, self._request = source, request
        self._passes = 0

    def run(self, means: Filler, goal: Goal) -> tuple[Filler, Solved]:
        """Gaps filled with means look like noise, so a fraction or a rule is counted again."""
        solution, report = self._solve(means, goal)
        filler, rank = means, imputation_rank(solution)
        tried = set[int]()
        while not isinstance(goal.keep, int) and rank not in tried:
            tried.add(rank)
            filler, solution, report = self._converge(solution, rank, goal, ROUGHLY)
            rank = imputation_rank(solution)
        filler, solution, report = self._converge(solution, rank, goal, SETTLED)
        return filler, (solution, report._replace(passes=self._passes))

    def _solve(self, filler: Filler, goal: Goal) -> Solved:
        table = ScaledTable(filler.apply(self._source), self._request.scaling)
        solution, report = solve(table, goal, self._request.options["solver"])
        self._passes += report.passes
        return solution, report

    def _converge(self, solution: Solution, rank: int, goal: Goal, settled: float) -> Filled:
        filler = filler_from(solution, rank)
        if not len(filler.factors):
            return filler, *self._solve(filler, goal)
        chart, extrapolation = _Chart(solution, filler), _Anderson()
        each_round = goal._replace(keep=rank, at_least=0, tolerance=1e-9)
        for _ in range(MOST_ROUNDS):
            solution, report = self._solve(filler, each_round)
            improved = _turned_towards(filler_from(solution, rank), filler)
            point, target = chart.point(filler), chart.point(improved)
            change = float(np.abs(target - point).max())
            # Lanczos stops at a residual that leaves more in its vectors than rounding does.
            if change <= max(settled, chart.resolution, 1e-6 * (report.name == "lanczos")):
                if goal.keep == rank >= goal.at_least:
                    return filler, solution, report
                return improved, *self._solve(improved, goal)
            filler = chart.filler(extrapolation.next(point, target))
        raise ConvergenceError(
            f"The imputation from {rank} components still moved by {change:.0e} standard "
            f"deviations after {MOST_ROUNDS:,} rounds. Keep fewer components, leave out the "
            f"emptiest columns, or pass {option('missing', 'mean')} or 'drop'."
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

"""Which route to take, and handing over from one to another."""

from contextlib import nullcontext

import numpy as np

from prinax.core.memory import ONE_BLOCK, ArraySource, available_memory, gather
from prinax.core.threads import own_threads
from prinax.core.weights import with_weights
from prinax.errors import PrinaxError, option
from prinax.solvers.costs import COVARIANCE, GRAM, LANCZOS, WIDE_LANCZOS, Costs, Route
from prinax.solvers.direct import solve_directly
from prinax.solvers.forecast import count_from_sample, forecast
from prinax.solvers.goal import Goal, Solution, SolverReport
from prinax.solvers.krylov import Ritz
from prinax.solvers.lanczos import solve_iteratively
from prinax.solvers.qr import factorize, solve_factor
from prinax.solvers.sides import ScaledTable, Side, Tall, Wide

FEW_COLUMNS = 128
# Values that may be gathered in memory for want of access by column, and where each pass would
# have to parse text or fill gaps.
GATHERABLE, GATHERABLE_IF_DEAR = 4_000_000, 32_000_000
GUESSED_COUNT = 8
# Idle BLAS threads spin, and take a core from the next pass, which on the wide side is sure to
# come. On a smaller matrix, that costs more than they gain.
THREADED_EIGEN: dict[type[Side], int] = {Tall: 600, Wide: 1000}
LANCZOS_RISK = 1.15  # a flat spectrum would waste its first steps


def solve(table: ScaledTable, goal: Goal, solver: str) -> tuple[Solution, SolverReport]:
    source = table.source
    if solver == "auto" and source.width <= min(FEW_COLUMNS, 4 * (source.n_rows or FEW_COLUMNS)):
        solution, name, reason = _directly(Tall(table), goal, 0), "covariance", "few columns"
    elif solver == "auto":
        solution, name, reason = _Planner(table, goal).cheapest()
    else:
        solution, name, reason = _Planner(table, goal).forced(solver), solver, "as asked"
    return solution, SolverReport(name, reason, table.passes, solution.error)


def _directly(side: Side, goal: Goal, likely_count: int) -> Solution:
    source, small = side.table.source, side.size < THREADED_EIGEN[type(side)]
    has_threads = source.local and (source.n_rows or 0) * source.width > ONE_BLOCK
    with own_threads() if small and has_threads else nullcontext():
        return solve_directly(side, goal, likely_count)


class _Planner:
    def __init__(self, table: ScaledTable, goal: Goal) -> None:
        self.table, self.goal, width = table, goal, table.source.width
        n_rows = table.source.estimated_rows
        if n_rows is None and width > 1000:
            table.source = table.source.for_many_passes()
            n_rows = table.columns.n_rows
        self.n_rows = max(n_rows or 100 * width, 1)
        most = min(self.n_rows, width)
        self.count = min(max(self._likely_count(most), goal.at_least, 1), most)
        self.variables = table.source.transposed()
        self.costs = Costs(table.source, self.n_rows, self.variables, goal.tolerance)

    def _likely_count(self, most: int) -> int:
        keep, table = self.goal.keep, self.table
        if not isinstance(keep, float):
            return keep if isinstance(keep, int) else most
        # Without a sample, a fraction is taken to need few until Lanczos shows otherwise.
        if most < 400 or (rows := table.source.sample(min(most // 8, 200))) is None:
            return GUESSED_COUNT
        with own_threads(), np.errstate(all="ignore"):
            return count_from_sample(rows, table.scaling.kind is not None, keep)

    def forced(self, solver: str) -> Solution:
        table, width = self.table, self.table.source.width
        if solver == "qr":
            require_memory("The qr solver", 64 * width * min(self.n_rows, width))
            table.passes += 1
            return solve_factor(factorize(table.source, table.scaling), table.scaling, self.goal)
        if solver == "gram" and table.source.remote:
            raise PrinaxError(
                f"{option('solver', 'gram')} cannot take data on a cluster: it would fetch every "
                f"row. Leave {option('solver', 'auto')}."
            )
        if solver == "lanczos" and callable(self.goal.keep):
            raise PrinaxError(
                f"A rule for {option('n_components')} needs every eigenvalue, which "
                f"{option('solver', 'lanczos')} does not compute. Pass a count or a fraction."
            )
        named = [route for route in (COVARIANCE, GRAM, *self._iterative()) if route.name == solver]
        route = min(named, key=self._seconds)
        require_memory(f"The {solver} solver", self.costs.memory(route, self.count))
        return self._run(route, None)[0]

    def cheapest(self) -> tuple[Solution, str, str]:
        routes = [COVARIANCE, GRAM] if self.variables or self._may_gather() else [COVARIANCE]
        routes += [] if self.goal.needs_all_values else self._iterative()
        memory = {route: self.costs.memory(route, self.count) for route in routes}
        require_memory("Even the leanest solver", min(memory.values()))
        best, *others = sorted(
            (route for route in routes if _fits(memory[route])), key=self._seconds
        )
        rival = next((route for route in others if route.name != best.name), None)
        solution, ran = self._run(best, rival)
        if ran is not best:
            return solution, ran.name, "the first steps of Lanczos showed that it would be slower"
        if rival is None:
            return solution, best.name, "the only route that fits"
        ratio = self._seconds(rival) / self._seconds(best)
        return solution, best.name, f"expected to be {ratio:,.1f}× as fast as {rival.name}"

    def _iterative(self) -> list[Route]:
        return [LANCZOS, WIDE_LANCZOS] if self.variables else [LANCZOS]

    def _seconds(self, route: Route) -> float:
        return self.costs.seconds(route, self.count) * (
            LANCZOS_RISK if route.name == "lanczos" else 1
        )

    def _may_gather(self) -> bool:
        source = self.table.source
        small = self.n_rows * source.width <= (
            GATHERABLE_IF_DEAR if source.read_cost >= 1e-8 else GATHERABLE
        )
        return not source.remote and (small or 4 * self.count >= self.n_rows)

    def _run(self, route: Route, fallback: Route | None) -> tuple[Solution, Route]:
        table, costs = self.table, self.costs
        if route.name != "lanczos":
            known = isinstance(self.goal.keep, int) or self.count > GUESSED_COUNT
            return _directly(self._side(route), self.goal, self.count if known else 0), route

        def give_up(ritz: Ritz, wanted: int, steps: int) -> bool:
            if fallback is None or (steps == 1 and isinstance(self.goal.keep, float)):
                return False
            count, total = forecast(ritz, wanted, costs.block_width, self.goal)
            # The first step sees little. A forecast that has run out has still some way to go.
            remaining = max(total * (0.6 if steps == 1 else 1) - steps, steps / 4)
            return remaining * costs.step(route, count) > costs.after_statistics(fallback, count)

        table.source = table.source.for_many_passes()
        with own_threads() if table.source.local else nullcontext():
            solution = solve_iteratively(self._side(route), self.goal, costs.block_width, give_up)
        if solution is not None:
            return solution, route
        assert fallback is not None
        return self._run(fallback, None)

    def _side(self, route: Route) -> Side:
        table = self.table
        if not route.wide:
            return Tall(table)
        if self.variables is None:
            table.passes += 1
            rows, table.weights = gather(table.source)
            table.source, self.variables = ArraySource(rows), ArraySource(rows.T)
            if table.weights is not None:
                table.source = with_weights(table.source, table.weights)
        return Wide(table, self.variables)


def _fits(size: float) -> bool:
    return size < 1e8 or size <= available_memory()


def require_memory(what: str, size: float) -> None:
    if not _fits(size):
        raise PrinaxError(
            f"{what} would need {size / 1e9:,.1f} GB of memory, and this machine has "
            f"{available_memory() / 1e9:,.1f} GB. A fit of few components with "
            f"{option('solver', 'auto')} needs far less."
        )

"""Which route to take (`choose`), and taking it (`solve`)."""

from contextlib import nullcontext
from typing import NamedTuple

from prinax.core.memory import ONE_BLOCK, ArraySource, available_memory, gather, packs
from prinax.core.threads import own_threads
from prinax.core.weights import with_weights
from prinax.errors import PrinaxError, option
from prinax.solvers.costs import COVARIANCE, GRAM, LANCZOS, WIDE_LANCZOS, Route, Workload
from prinax.solvers.direct import solve_directly
from prinax.solvers.forecast import GUESSED_COUNT, forecast, likely_count
from prinax.solvers.goal import Goal, Solution, SolverReport
from prinax.solvers.krylov import Ritz
from prinax.solvers.lanczos import solve_iteratively
from prinax.solvers.qr import factorize, solve_factor
from prinax.solvers.sides import ScaledTable, Side, Tall, Wide

FEW_COLUMNS, MANY_COLUMNS = 128, 1000  # under one no route is weighed; over the other rows count
# Values that may be gathered for want of access by column, and where a pass is DEAR (seconds each).
GATHERABLE, GATHERABLE_IF_DEAR, DEAR = 4_000_000, 32_000_000, 1e-8
ALWAYS_FITS = 1e8  # bytes
THREADED = 1000  # under this size, BLAS threads gain less than their spinning costs the next pass
LANCZOS_RISK = 1.15  # a flat spectrum would waste its first steps


class RouteChoice(NamedTuple):
    route: Route
    fallback: Route | None  # what Lanczos may hand over to
    reason: str


def choose(work: Workload, memory: float, solver: str = "auto") -> RouteChoice:
    """The fastest route (of this name) within so many bytes, or the leanest where none fits."""
    routes = [COVARIANCE, GRAM, LANCZOS, WIDE_LANCZOS][: 3 + work.by_column]
    seconds = {r: work.seconds(r) * (LANCZOS_RISK if r.name == "lanczos" else 1) for r in routes}
    routes.sort(key=seconds.__getitem__)
    if solver != "auto":
        return RouteChoice(next(r for r in routes if r.name == solver), None, "as asked")
    limit = GATHERABLE_IF_DEAR if work.read_cost >= DEAR else GATHERABLE
    small = work.n_rows * work.width <= limit or 4 * work.wanted >= work.n_rows
    if not work.by_column and (work.remote or not small):
        routes.remove(GRAM)
    routes = [route for route in routes if not (work.all_values and route.name == "lanczos")]
    best, *rest = [r for r in routes if work.memory(r) <= memory] or [min(routes, key=work.memory)]
    if (rival := next((route for route in rest if route.name != best.name), None)) is None:
        return RouteChoice(best, None, "the only route that fits")
    ratio = seconds[rival] / seconds[best]
    return RouteChoice(best, rival, f"expected to be {ratio:,.1f}× as fast as {rival.name}")


def solve(table: ScaledTable, goal: Goal, solver: str) -> tuple[Solution, SolverReport]:
    source, name, reason = table.source, solver, "as asked"
    if solver == "auto" and source.width <= min(FEW_COLUMNS, 4 * (source.n_rows or FEW_COLUMNS)):
        solution, name, reason = _directly(Tall(table), goal, 0), "covariance", "few columns"
    elif solver == "qr":
        require_memory("The qr solver", 64 * source.width * min(_n_rows(table), source.width))
        table.passes += 1
        solution = solve_factor(factorize(table.source, table.scaling), table.scaling, goal)
    elif solver == "gram" and source.remote:
        raise PrinaxError(
            f"{option('solver', 'gram')} cannot take data on a cluster: it would fetch every "
            f"row. Leave {option('solver', 'auto')}."
        )
    elif solver == "lanczos" and callable(goal.keep):
        raise PrinaxError(
            f"A rule for {option('n_components')} needs every eigenvalue, which "
            f"{option('solver', 'lanczos')} does not compute. Pass a count or a fraction."
        )
    else:
        work = _workload(table, goal)
        choice = choose(work, max(ALWAYS_FITS, available_memory()), solver)
        what = "Even the leanest solver" if solver == "auto" else f"The {solver} solver"
        require_memory(what, work.memory(choice.route))
        solution, name, reason = _run(table, goal, work, choice)
    return solution, SolverReport(name, reason, table.passes, solution.error)


def _n_rows(table: ScaledTable) -> int:
    if (n_rows := table.source.estimated_rows) is None and table.source.width > MANY_COLUMNS:
        table.source = table.source.for_many_passes()
        n_rows = table.columns.n_rows
    return max(n_rows or 100 * table.source.width, 1)


def _workload(table: ScaledTable, goal: Goal) -> Workload:
    n_rows, source, columns = _n_rows(table), table.source, table.source.transposed()
    count = likely_count(source, table.scaling.kind is not None, goal, min(n_rows, source.width))
    return Workload(
        n_rows, source.width, count, goal.tolerance, goal.needs_all_values, bool(columns),
        bool(columns and columns.compiled), source.narrow, source.density, source.compiled,
        source.local, source.remote, source.read_cost, source.latency, source.speedup,
        packs(source, source.dtype),
        bool(columns and not table.scaling.scales and packs(columns, source.dtype)),
    )  # fmt: skip


def _run(
    table: ScaledTable, goal: Goal, work: Workload, choice: RouteChoice
) -> tuple[Solution, str, str]:
    route, fallback, reason = choice

    def give_up(ritz: Ritz, wanted: int, steps: int) -> bool:
        if fallback is None or (steps == 1 and isinstance(goal.keep, float)):
            return False
        count, remaining = forecast(ritz, wanted, steps, work.block_width, goal)
        now = work._replace(wanted=count, steps=steps + remaining)
        return remaining * now.step(route) > now.after_statistics(fallback)

    if route.name == "lanczos":
        table.source = table.source.for_many_passes()
        with own_threads() if table.source.local else nullcontext():
            if solution := solve_iteratively(_side(table, route), goal, work.block_width, give_up):
                return solution, route.name, reason
        assert fallback is not None
        route, reason = fallback, "the first steps of Lanczos showed that it would be slower"
    known = isinstance(goal.keep, int) or work.wanted > GUESSED_COUNT
    return _directly(_side(table, route), goal, work.wanted if known else 0), route.name, reason


def _directly(side: Side, goal: Goal, likely_count: int) -> Solution:
    source = side.table.source
    has_threads = source.local and (source.n_rows or 0) * source.width > ONE_BLOCK
    with own_threads() if side.size < THREADED and has_threads else nullcontext():
        return solve_directly(side, goal, likely_count)


def _side(table: ScaledTable, route: Route) -> Side:
    if not route.wide:
        return Tall(table)
    if (variables := table.source.transposed()) is None:
        table.passes += 1
        rows, table.weights = gather(table.source)
        table.source, variables = ArraySource(rows), ArraySource(rows.T)
        if table.weights is not None:
            table.source = with_weights(table.source, table.weights)
    return Wide(table, variables)


def require_memory(what: str, size: float) -> None:
    if size > ALWAYS_FITS and size > available_memory():
        raise PrinaxError(
            f"{what} would need {size / 1e9:,.1f} GB of memory, and this process may use "
            f"{available_memory() / 1e9:,.1f} GB. A fit of few components with "
            f"{option('solver', 'auto')} needs far less."
        )
